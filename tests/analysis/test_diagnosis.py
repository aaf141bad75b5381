import re

import pytest

from statebench_core.analysis.diagnosis import cause_totals, diagnose
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import load_format
from statebench_core.formats.typed.program import parse_program
from statebench_core.models.baselines import LADDER
from statebench_core.problems.problem import Problem
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, COPY, Trace
from statebench_core.teaching import lessons
from statebench_core.teaching.feedback import feedback
from tests.helpers import record


def test_each_wrong_value_is_given_its_cause(store):
    prompt = parse_program("a = 1\nb = 2\nc = 3\nd = 4\na = 5\nb = 6")
    [stale, other, unseen] = diagnose(
        record(store, lambda _: "ANSWER: a = 1; b = 3; c = 77; d = 4", [prompt]).tally.latest
    )
    assert (stale.cause, stale.explanation) == ("stale", "a held 1 until statement 5")
    assert (other.cause, other.explanation) == ("another variable's", "c ends with 3")
    assert unseen.cause == "never seen"


def test_a_value_from_filler_is_recognised(store):
    [prompt] = Grid(tiers="aperiodic", lengths=8, problems=1, filler=0.5, filler_level="hard")
    held = set(map(str, prompt.problem.trace.written))
    lure = next(value for value in re.findall(r"version: \w+ <- (\d+)", prompt.prefix) if value not in held)
    [mistake] = diagnose(record(store, lambda _: f"ANSWER: a = {lure}", [prompt]).tally.latest)
    assert mistake.cause == "taken from filler"


@pytest.mark.slow
def test_a_guesser_matches_what_guessing_would_give(store):
    record(store, "baseline/random", Grid(tiers="general", lengths=256, problems=100))
    totals = cause_totals(store.trials())
    assert totals["observed"].tolist() == pytest.approx(totals["by guessing"].tolist(), abs=25)
    assert totals["observed"].sum() == pytest.approx(totals["by guessing"].sum())


@pytest.mark.parametrize(
    ("given", "line", "words"),
    [
        ((2, 1, 1), None, "All correct"),
        ((2, 2, 1), 5, "is skipped"),
        ((1, 1, 1), 4, "is skipped"),
        ((2, 1, 7), 3, "never holds 7"),
    ],
)
def test_feedback_names_the_line(given, line, words):
    lines = [(CONSTANT, 0, 1), (CONSTANT, 1, 2), (CONSTANT, 2, 9), (COPY, 2, 0), (COPY, 0, 1), (COPY, 1, 2)]
    trace = Trace.from_lines(lines, 2, 10)
    result = feedback(Problem("p", "general", trace, trace.final_state), load_format("python"), given)
    assert (result.line, result.correct) == (line, line is None)
    assert words in result.message


@pytest.mark.slow
def test_each_rung_of_the_ladder_solves_one_tier_more():
    solved = lessons.shortcut_scores(128, 0).query("accuracy == 1").groupby("strategy", sort=False)["tier"].agg(tuple)
    assert solved[list(LADDER)].tolist() == [TIERS[:count] for count in (1, 2, 3, 4)]


def test_the_aperiodic_answer_sits_in_the_last_lines():
    needed = lessons.reading_needed(256, 0).query("needed").groupby("tier")["line"]
    assert needed.max()["r-trivial"] == 6
    assert needed.min()["aperiodic"] > 240
    assert needed.size()["solvable"] > 50


def test_only_a_negative_eigenvalue_swaps():
    assert lessons.delta_rule_memory(2)["stored"].tolist() == pytest.approx(
        lessons.delta_rule_memory(2)["wanted"].tolist()
    )
    assert lessons.delta_rule_parity(2)["stored"].tolist()[:4] == [1, -1, 1, -1]
    for step_size in (0, 0.3, 1):
        memory = lessons.delta_rule_memory(step_size).pivot(index="step", columns="slot", values="stored")
        assert (memory["a"] >= memory["b"] - 1e-9).all()
