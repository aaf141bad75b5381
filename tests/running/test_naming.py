"""A run keeps its id and its name."""

import pytest

import statebench_core as sb
from statebench_core.errors import WorkbenchError
from tests.models.asking import problems, run


def sizes(store):
    return {run.name: size for run, size in store.runs().items()}


def test_two_names_for_the_same_trials_both_keep_working(store):
    for name, size in (("first", 2), ("second", 2), ("second", 5), ("first", 2)):
        assert len(sb.run("baseline/exact", problems(size), name=name)) == size
    assert sizes(store) == {"first": 2, "second": 5}
    assert (len(sb.results("first")), len(sb.results("second"))) == (2, 5)


def test_a_call_returns_its_own_trials_though_its_run_has_more(store):
    sb.run("baseline/exact", problems(5), name="mine")
    assert len(sb.run("baseline/exact", problems(2), name="mine")) == 2


def test_a_renamed_run_keeps_its_id_and_frees_its_name(store):
    first = run("baseline/exact", problems(), store, name="first").run
    store.rename_run(first.run_id, "kept")
    assert run("baseline/exact", problems(), store).run.run_id == first.run_id
    again = run("baseline/exact", problems(), store, name="first").run
    assert sizes(store) == {"kept": 1, "first": 1}
    with pytest.raises(WorkbenchError, match="Another run is called 'kept'"):
        store.rename_run(again.run_id, "kept")


def test_default_names_tell_runs_apart(store):
    for choices in ({}, {"formats": "python"}, {"tiers": "aperiodic"}, {"filler": 0.5}, {"seed": 1}, {}):
        run("baseline/exact", problems(**choices), store)
    assert len(sizes(store)) == len(store.runs()) == 5
    assert "exact, generate, general, python, length 8, 1 trial" in sizes(store)
