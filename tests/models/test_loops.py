"""A reply that is caught in a loop is told from a right log, however repetitive its program is."""

import pytest

import statebench_core as sb
from statebench_core.formats.asking.examples import solution
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import render
from statebench_core.models.base import Request
from statebench_core.models.loops import LoopWatch
from statebench_core.problems.problem import Problem
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace

SWAP = [(COPY, 2, 0), (COPY, 0, 1), (COPY, 1, 2)]
REPETITIVE = {
    "one constant": [(CONSTANT, 0, 7)] * 120,
    "one copy": [(COPY, 0, 1)] * 120,
    "one addition": [(INCREMENT, 0, 1)] * 120,
    "one swap": SWAP * 40,
}
SHORT = sb.render(sb.problem(variables=3, length=8))


def prompt_of(changes, format):
    trace = Trace.from_lines([(CONSTANT, 0, 7), (CONSTANT, 1, 8), (CONSTANT, 2, 9), *changes], 2, 100)
    return render(Problem("repetitive", "general", trace, trace.final_state, values=100), load_format(format))


def first_loop(prompt, reply):
    """How much of the reply has been written when it is taken for a loop. None if it never is."""
    watch = LoopWatch(Request.of(prompt, GENERATE))
    step = max(7, len(reply) // 100)
    return next((end for end in [*range(0, len(reply), step), len(reply)] if watch.is_loop(reply[:end])), None)


@pytest.mark.parametrize("format", BUILTIN_FORMATS)
@pytest.mark.parametrize("program", REPETITIVE)
def test_a_right_log_of_a_repetitive_program_is_no_loop(format, program):
    prompt = prompt_of(REPETITIVE[program], format)
    for short in (False, True):
        assert first_loop(prompt, solution(prompt, GENERATE, True, short)) is None


def test_a_log_of_every_line_of_filler_is_no_loop():
    [prompt] = sb.Grid(tiers="r-trivial", lengths=8, problems=1, filler=0.9)
    assert first_loop(prompt, prompt.prefix) is None


@pytest.mark.parametrize(
    "reply",
    [
        "-" * 120 + "\nANSWER: a = 1",
        "I count on: " + ", ".join(map(str, range(7, 100))),
        "| a | b |\n" + "|---" * 30,
    ],
)
def test_ruled_lines_and_counting_are_no_loop(reply):
    assert first_loop(SHORT, reply) is None


@pytest.mark.parametrize(
    "reply",
    [
        "a" * 4_000,
        "Let me see. " + "a <- b; -> a = 7\nb <- c; -> b = 9\n" * 200,
        "".join(f"Step {number}: a is {number % 7}\n" for number in range(600)),
    ],
    ids=["a letter", "two lines", "numbered lines"],
)
def test_a_loop_is_found_early(reply):
    assert first_loop(SHORT, reply) < len(reply) / 4
