"""Reading step-by-step replies line by line."""

import json
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.formats.asking.examples import solution
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.scoring.logs.checking import ARITHMETIC, NO_UPDATE, OLDER, STRAY, read_log

PYTHON = load_format("python")
# Replies of SmolLM3-3B (4-bit, thinking off, greedy). Where there are `slip_lines`, a separate script found them.
REAL = list(map(json.loads, (Path(__file__).parents[1] / "fixtures" / "smollm3-logs.jsonl").read_text().splitlines()))
PROGRAM = "a = 1\nb = 2\nc = 3\nc = a\nc = b\nb = a\na = c\nc = 7"


def marks(reply, program=PROGRAM):
    signs = {"right": ".", "slip": "X", "unread": "?", "skipped": "-", "extra": "+"}
    return "".join(signs[step.verdict] for step in log(reply, program).steps)


def log(reply, program=PROGRAM):
    return read_log(reply, sb.parse_program(program).problem.trace, PYTHON)


def logged(*values):
    return "\n".join(f"{line} -> {line[0]} = {value}" for line, value in zip(PROGRAM.split("\n"), values, strict=False))


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
@pytest.mark.parametrize("short", [False, True])
def test_a_right_log_is_read_whole_in_every_format_and_tier(name, short):
    grids = (sb.Grid(formats=name, lengths=16, problems=1, **more) for more in ({}, {"sealed": True, "newcomers": 2}))
    for prompt in (prompt for grid in grids for prompt in grid):
        read = read_log(solution(prompt, GENERATE, True, short), prompt.problem.trace, prompt.format)
        assert [step.verdict for step in read.steps] == ["right"] * len(prompt.problem.trace)


def test_real_logs_slip_on_the_lines_that_a_separate_script_found_and_most_of_each_is_read():
    shares = []
    for case in REAL:
        trace = sb.problem("general", variables=4, length=16, seed=0, index=case["index"], sealed=True).trace
        read = read_log(case["reply"], trace, load_format(case["format"]))
        shares.append(len(read.checked) / len(trace))
        if case["slip_lines"] is not None:
            assert ([step.line + 1 for step in read.slips], read.lost_places) == (case["slip_lines"], 0)
    # One reply only copies out statements, in a loop.
    assert sorted(shares)[0] < 0.3 and sorted(shares)[1] > 0.7


def test_one_mistake_counts_once_and_is_explained():
    read = log(logged(1, 2, 3, 1, 2, 1, 3, 7))
    assert [(step.line, step.cause) for step in read.slips] == [(6, OLDER)]
    assert read.slips[0].sentence.startswith("Line 7 uses 3, which c held until line 4.")
    assert read.slips[0].chances[OLDER] == read.slips[0].chances[NO_UPDATE] == 0.5
    assert marks(logged(1, 2, 3, 1, 9, 1, 9, 7)) == "....X..."


def test_kinds_of_slip():
    assert log(logged(1, 2, 3, 3)).slips[0].cause == NO_UPDATE
    assert log(logged(1, 2, 3, "1; b = 5")).slips[0].cause == STRAY
    assert log(logged(1, 2, 3) + "\nc = a -> a = 3").slips[0].cause == STRAY
    assert log("a = 1 -> a = 1\na = (a + 5) % 100 -> a = 7", "a = 1\na = (a + 5) % 100").slips[0].cause == ARITHMETIC


def test_losing_the_place_is_no_slip_and_reading_goes_on():
    lines = logged(1, 2, 3, 1, 2, 1, 2, 7).split("\n")
    assert marks("\n".join(lines[:3] + lines[4:])) == "...-...."
    assert marks("\n".join(lines[:4] + lines[3:])) == "....+...."
    assert (
        marks("\n".join([*lines[:4], "b = c -> b = 1", "c = b -> c = 1", lines[5], "a = c -> a = 1", lines[7]]))
        == "....+...."
    )


@pytest.mark.parametrize(
    "layout",
    [
        "{n}. `{line}` → **{name} = {value}**",
        "Step {n}: {line}\n- {name}: {value}",
        "{line}  # {name} is now {value}",
        "{n}. {line} -> {value}",
    ],
)
def test_layouts(layout):
    values = zip(PROGRAM.split("\n"), (1, 2, 3, 1, 9, 1, 9, 7), strict=True)
    lines = [layout.format(n=n, line=line, name=line[0], value=value) for n, (line, value) in enumerate(values, 1)]
    assert marks("\n".join(lines)) == "....X..."


def test_a_table_and_a_program_that_is_copied_out_first():
    table = "| Step | a | b | c |\n|---|---|---|---|\n| a = 1 | 1 | | |\n| b = 2 | 1 | 2 | |\n| c = 3 | 1 | 2 | 3 |\n"
    assert marks(table + "| c = a | 1 | 2 | 2 |") == "...X"
    assert marks(f"{PROGRAM}\n\nNow the log:\n{logged(1, 2, 3, 1, 9, 1, 9, 7)}") == "....X..."


def test_what_cannot_be_read_is_never_right():
    assert marks("I ran it.\nANSWER: a = 2; b = 1; c = 7") == ""
    assert marks(PROGRAM) == "...????."
