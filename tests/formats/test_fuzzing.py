"""Damaged input is either read consistently or refused with a message. It never crashes."""

from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, builtin_text, format_from_text
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.typed.program import parse_program
from tests.fixtures.mutations import assert_readable, mutated_text, run_plainly

TYPED = ["x = 1\ny := 2 # two\nx += 5\nx, y = y, x\nswap(x, y)", "a = b = 3; tmp <- a; a = (a + 7) % 10; b ← tmp"]
PASTED = [prompt.text() for prompt in Grid(formats=BUILTIN_FORMATS, variables=2, lengths=4, values=3, problems=1)]
FORMAT_FILES = [builtin_text("python"), (Path(__file__).parents[1] / "fixtures" / "lockers.toml").read_text("utf-8")]


def damaged_program_is_read(rng):
    try:
        prompt = parse_program(mutated_text(rng.choice(rng.choice([TYPED, PASTED])), rng))
    except WorkbenchError as error:
        assert_readable(error)
        return False
    assert parse_prompt(prompt.prefix, prompt.format).final_state == prompt.problem.answer
    assert prompt.problem.answer == run_plainly(prompt.problem.trace)
    return True


def damaged_format_is_read(rng):
    try:
        format = format_from_text(mutated_text(rng.choice(FORMAT_FILES), rng))
        grid = Grid(tiers=["solvable", "general"], formats=format, variables=3, lengths=6, values=4, problems=1)
    except WorkbenchError as error:
        assert_readable(error)
        return False
    stored = Format.from_definition(format.definition)
    assert stored == replace(format, description="", arrival="", more_variables=())
    assert Format.from_definition(format.grown.definition) == replace(format.grown, description="")
    assert stored.fingerprint == format.fingerprint
    for prompt in grid:
        assert parse_prompt(prompt.prefix, format).final_state == prompt.problem.answer
    return True


@pytest.mark.slow
@pytest.mark.parametrize("is_read", [damaged_program_is_read, damaged_format_is_read])
def test_damaged_input_is_read_or_refused(is_read):
    assert {is_read(Random(seed)) for seed in range(200)} == {True, False}
