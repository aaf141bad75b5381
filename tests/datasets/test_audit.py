from dataclasses import replace
from pathlib import Path

import pytest

from statebench_core.analysis.guessing.audit import GUESSER_NOTES, audit
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from tests.datasets.ai2_rows import rendered, training, write

GRID = Grid(tiers="general", variables=8, lengths=256, problems=60)


def scores(prompts, **options):
    return audit(prompts, **options).set_index("guesser")


def with_options(prompt, options):
    return replace(prompt, problem=replace(prompt.problem, options=tuple(options)))


def near_misses(prompt):
    """Each wrong option swaps two values of the right one, which leaves the right one in the middle."""
    answer = prompt.problem.answer
    wrong = [(*answer[:at], answer[at + 1], answer[at], *answer[at + 2 :]) for at in range(0, 8, 2)]
    return with_options(prompt, [*wrong, answer])


def test_leaky_options_are_caught():
    report = scores(map(near_misses, GRID))
    assert list(report.index) == [name for name in GUESSER_NOTES if name in report.index]
    assert report.accuracy["consensus"] == 1
    assert report.accuracy["position"] > 0.95
    assert report.beats_chance[["consensus", "position"]].all()


def test_strict_cures_the_solvable_tier():
    matched, strict = (scores(Grid(tiers="solvable", lengths=256, problems=100, strict=on)) for on in (False, True))
    assert matched.low["last-two-lines"] > 0.75
    assert strict.low["last-two-lines"] < 0.2 < strict.high["last-two-lines"]


def test_the_last_lines_guesser_reads_as_far_back_as_it_is_told():
    assert scores(GRID, last_lines=1_000).accuracy["last-lines"] == 1
    assert not scores(GRID, last_lines=3).beats_chance["last-lines"]


def test_a_problem_counts_once_however_often_it_is_shown():
    assert audit([*GRID, *GRID]).equals(audit(GRID))


def test_position_never_learns_from_the_same_problem():
    prompt = next(iter(GRID))
    options = prompt.problem.options
    other = [option if option == prompt.problem.answer else option[::-1] for option in options]
    assert scores([prompt, with_options(prompt, other)]).accuracy["position"] == pytest.approx(0.2)


def test_chance_follows_the_number_of_choices():
    row = rendered() | {"choices": rendered()["choices"][:2]}
    assert set(scores(Dataset(write(Path("old.jsonl"), [row]))).chance) == {0.5}


def test_rows_without_options_cannot_be_audited():
    with pytest.raises(WorkbenchError, match="has options to audit"):
        audit(Dataset(write(Path("train.jsonl"), [training("ruler")])))


def test_the_generate_mode_is_audited_too():
    published, sealed = (
        audit(Grid(lengths=256, problems=20, sealed=sealed), mode="generate") for sealed in (False, True)
    )
    best = published.groupby("tier")["accuracy"].max()
    assert (best[["r-trivial", "aperiodic", "solvable"]] > 0.8).all()
    assert "consensus" not in set(published["guesser"])
    assert sealed.loc[sealed["beats_chance"], ["tier", "guesser"]].to_numpy().tolist() == [["r-trivial", "order-blind"]]
    # The variables that are still written at the end are no secret.
    window = sealed.set_index(["tier", "guesser"]).loc["aperiodic", "window"]
    assert (window["variable_accuracy"], window["variable_chance"]) == pytest.approx((2 / 6, 0.01), abs=0.01)


def test_families_are_audited_apart():
    prompts = [prompt for sealed in (False, True) for prompt in Grid(tiers="aperiodic", lengths=16, sealed=sealed)]
    report = scores(prompts).loc["order-blind"]
    assert (list(report["sealed"]), list(report["beats_chance"])) == ([False, True], [True, False])
