"""What the lesson says of an example is true of that example."""

import re
from dataclasses import replace

import pytest

from statebench_core.analysis.diagnosis import cause_totals, diagnose
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.formats.typed.program import parse_program, render_elsewhere
from statebench_core.problems.algebra import transition_monoid
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.teaching import lessons, remarks
from tests.helpers import record

PYTHON = load_format("python")


@pytest.mark.parametrize("length", [8, 16, 32, 128])
@pytest.mark.parametrize("seed", range(3))
def test_the_aperiodic_answer_is_where_the_sentence_says(length, seed):
    lines = statement_lines(make_problem(Spec("aperiodic", length=length, seed=seed)).trace, PYTHON)
    last_writes = sorted({line.split()[0]: number for number, line in enumerate(lines, 1)}.values())
    where = re.search(r"\*\*(.+)\*\*", remarks.reading_remark(lessons.reading_needed(length, seed)))[1]
    numbers = list(map(int, re.findall(r"\d+", where)))
    assert numbers == ([len(lines) - last_writes[0] + 1, len(lines)] if where.startswith("last") else last_writes)


def test_a_last_write_at_the_start_is_not_called_recent():
    assert "lines 1, 2, 6" in remarks.reading_remark(lessons.reading_needed(16, 0))
    assert "**last " in remarks.reading_remark(lessons.reading_needed(128, 0))


@pytest.mark.parametrize("seed", range(5))
def test_the_lines_named_as_a_swap_are_one(seed):
    trace = make_problem(lessons.teaching_spec(seed)).trace
    lines = statement_lines(trace, PYTHON)
    first, last, one, other = re.search(
        r"(\d+) to (\d+).*`(.)` and `(.)`", remarks.scratch_remark(trace, PYTHON)
    ).groups()
    assert lines[int(first) - 1 : int(last)] == [f"TMP = {one}", f"{one} = {other}", f"{other} = TMP"]


@pytest.mark.parametrize("format", list(map(load_format, BUILTIN_FORMATS)), ids=BUILTIN_FORMATS)
def test_the_percent_sign_is_explained_where_it_is_used(format):
    trace = make_problem(replace(lessons.teaching_spec(0), tier="solvable")).trace
    assert ("%" in remarks.wrapping_remark(trace, format)) == ("%" in "".join(statement_lines(trace, format)))


def test_one_operation_is_not_plural():
    assert remarks.monoid_remark(transition_monoid("general", 2)).startswith("Its one possible update gives **2 ")


def test_another_formats_names_and_values_are_mapped():
    typed = parse_program("b = 1\nc = 0")

    def remark(format):
        return remarks.renaming_remark(typed, render_elsewhere(typed.problem, format))

    assert "your `b` is `a` and your `c` is `b`" in remark(PYTHON)
    lights = load_format("status-lights")
    assert f"`1` is `{lights.values[1]}`" in remark(lights)
    assert remarks.renaming_remark(typed, typed) == ""


def test_a_baselines_question_mark_is_no_answer_and_no_cause(store):
    trial = record(store, "baseline/last-write", [parse_program("a = 1\nb = a")]).tally.latest
    assert [(mistake.given, mistake.cause) for mistake in diagnose(trial)] == [("?", "no answer")]
    assert not cause_totals([trial])[["observed", "by guessing"]].to_numpy().any()
