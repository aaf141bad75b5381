"""Layouts that models write, and their near misses. A value that cannot be read is never a slip."""

import re

import pytest

import statebench_core as sb
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT
from statebench_core.scoring.logs.checking import RIGHT, SLIP, UNREAD, read_log

PLAIN = "{line} -> {name} = {new}"
COPIES = [
    "{line} -> {name} = {source} = {new}",
    "{line} -> {name} = {source} ({new})",
    "{line} -> {name} = {source} -> {new}",
    "{line}\n   {name} = {source} = {new}",
    "{line} ({source} is {new}, so {name} is {new})",
    "{line}: since {name} was {old} and {source} is {new}, {name} gets {new}",
    "{line} -> {name} = {new} (copied from {source} in step 3)",
]
SUMS = [
    "{line} -> {name} = ({old} + {delta}) % 100 = {new}",
    "{line} => `{name} = ({name} + {delta}) mod 100 = ({old} + {delta}) mod 100 = {total} mod 100 = {new}`",
    "{line}: {name} becomes {old} + {delta} = {total} → {new}",
    "{line} -> {name} = {new} ({old} + {delta})",
    "{line} -> {name} = {total} (mod 100)",
    "{name} += {delta}  # {name} = {new}",
    "{name} = {name} + {delta} -> {name} = {new}",
]
CHANGES = [
    PLAIN,
    "{line} ({name}: {old} → {new})",
    "{line} ({name}: {old}→{new})",
    "{line} $\\Rightarrow {name}: {old} \\to {new}$",
    "{line}: {old} -> {new}",
    "{line} ({new})",
    "{line} -> {name} = {new} (was {old})",
    "{line} -> {name} = {new} (previously {name} = {old})",
    "{line} -> {name} = {new}, overwriting {old}",
    "{line} - {name} changes from {old} to {new}",
    "{line} - {name} was {old}, now {new}",
    "{line}\n- Before: {name} = {old}\n- After: {name} = {new}",
    "{line}\n- After: {name} = {new}\n- Before: {name} = {old}",
    "{line} | old {name} = {old} | new {name} = {new}",
]
UNREADABLE = [
    "{line} -> {name} = {old} ~> {new}",
    "{line} -> {name} = {old}, and from here on {new}",
    "{line} -> {name}: {old}/{new}",
    "{line} -> {name} = something",
    "{line} -> {name} = ?",
    "{line} -> {old}, {new}",
    "{line} (before: {name} = {old})",
    "{line}\n   {name} = {old}\n   which gives {new}",
    "{line} -> no change",
]


def prompt_of(tier, format="integer-code", **settings):
    usual = {"tiers": tier, "formats": format, "lengths": 16, "problems": 1, "variables": 5}
    [prompt] = sb.Grid(**usual | settings)
    return prompt


def written(prompt, layout, wrong_line=None):
    """A log's entries. The first values are always plain. After a wrong line, the log follows its own state."""
    trace, spell, state, entries = prompt.problem.trace, prompt.format.spell, {}, []
    lines = zip(trace.lines(), statement_lines(trace, prompt.format), strict=True)
    for number, ((kind, target, operand), line) in enumerate(lines):
        old = state.get(target, 0)
        total = {CONSTANT: operand, COPY: state.get(operand), INCREMENT: old + operand}[kind] + (number == wrong_line)
        state[target] = total % 100
        fields = {"line": line, "name": prompt.names[target], "old": spell(old), "new": spell(state[target])}
        fields |= {"source": prompt.names[operand] if kind == COPY else "", "delta": operand, "total": total}
        suits_a_constant = not re.search("source|delta|total", layout)
        is_plain = number < trace.opening or (kind == CONSTANT and not suits_a_constant)
        entries.append((PLAIN if is_plain else layout).format(**fields))
    return entries


def read(prompt, entries):
    return read_log("\n".join([*entries, "", f"ANSWER: {prompt.completion}"]), prompt.problem.trace, prompt.format)


def verdicts(prompt, entries):
    return [step.verdict for step in read(prompt, entries).steps]


def assert_read_whole(prompt, layout):
    count = len(prompt.problem.trace)
    assert verdicts(prompt, written(prompt, layout)) == [RIGHT] * count
    assert verdicts(prompt, written(prompt, layout, 9)) == [SLIP if line == 9 else RIGHT for line in range(count)]


@pytest.mark.parametrize("format", ["integer-code", "python"])
@pytest.mark.parametrize(
    ("tier", "layout"),
    [
        *(("general", layout) for layout in COPIES + CHANGES),
        *(("solvable", layout) for layout in SUMS + CHANGES),
    ],
)
def test_working_is_read_and_a_planted_slip_is_found_in_it(format, tier, layout):
    assert_read_whole(prompt_of(tier, format), layout)


@pytest.mark.parametrize("format", ["people-in-rooms", "cube-painting", "spreadsheet", "magic-numbers", "shell"])
@pytest.mark.parametrize("layout", [COPIES[0], CHANGES[1], CHANGES[6], CHANGES[9]])
def test_working_is_read_with_other_names_and_values(format, layout):
    assert_read_whole(prompt_of("general", format), layout)


@pytest.mark.parametrize("tier", ["aperiodic", "solvable", "general"])
@pytest.mark.parametrize("layout", UNREADABLE)
def test_a_value_that_cannot_be_read_is_no_slip(tier, layout):
    prompt = prompt_of(tier)
    found = verdicts(prompt, written(prompt, layout))
    assert set(found) == {RIGHT, UNREAD} and found.count(UNREAD) > 8


def test_a_line_that_gives_only_the_sources_value_is_no_slip():
    prompt = prompt_of("general")
    assert set(verdicts(prompt, written(prompt, "{line} ({source} = {new})"))) == {RIGHT, UNREAD}


def first_values(prompt, pair="{} = {}", between=", ", off_by=0):
    """In the order of the names, which is not the program's. `off_by` spoils the first."""
    trace = prompt.problem.trace
    values = list(trace.state_after(trace.opening))
    values[0] += off_by
    return between.join(map(pair.format, prompt.names, map(prompt.format.spell, values)))


@pytest.mark.parametrize("format", ["integer-code", "python"])
@pytest.mark.parametrize("tier", ["r-trivial", "general"])
@pytest.mark.parametrize("settings", [{}, {"variables": 14}, {"simple": True, "lengths": 2}])
@pytest.mark.parametrize(
    ("heading", "pair", "between"),
    [
        ("Initial values: ", "{} = {}", ", "),
        ("To find the final values, we start with ", "{}={}", ", "),
        ("1. ", "`{}={}`", "; "),
        ("**Initial state:**\n", "- {} = {}", "\n"),
        ("Start: {", '"{}": {}', ", "),
    ],
)
def test_first_values_that_are_given_together_are_all_read(format, tier, settings, heading, pair, between):
    prompt = prompt_of(tier, format, **settings)
    trace = prompt.problem.trace
    changes = written(prompt, PLAIN)[trace.opening :]
    assert verdicts(prompt, [heading + first_values(prompt, pair, between), *changes]) == [RIGHT] * len(trace)


def test_a_wrong_first_value_is_a_slip_and_a_row_of_zeros_is_none():
    prompt = prompt_of("aperiodic")
    entries, opening = written(prompt, PLAIN), prompt.problem.trace.opening
    [slip] = read(prompt, [f"Initial values: {first_values(prompt, off_by=1)}", *entries[opening:]]).slips
    assert slip.line == prompt.problem.trace.first_writes[0]
    for heading in (first_values(prompt), ", ".join(f"{name} = 0" for name in prompt.names)):
        assert verdicts(prompt, [f"Initially {heading}", *entries]) == [RIGHT] * len(entries)


@pytest.mark.parametrize("format", ["integer-code", "python"])
def test_first_values_may_follow_a_copy_of_the_program(format):
    prompt = prompt_of("general", format)
    entries, opening = written(prompt, PLAIN), prompt.problem.trace.opening
    copied = statement_lines(prompt.problem.trace, prompt.format)
    reply = [*copied, "", f"Initial values: {first_values(prompt)}", *entries[opening:]]
    assert verdicts(prompt, reply) == [RIGHT] * len(entries)


def test_statements_side_by_side_keep_their_place():
    prompt = prompt_of("general", lengths=15)
    trace, entries = prompt.problem.trace, written(prompt, PLAIN)
    lines = list(statement_lines(trace, prompt.format))
    swaps = [
        f"{' '.join(lines[start : start + 3])} -> "
        + ", ".join(map("{} = {}".format, prompt.names, trace.state_after(start + 3)))
        for start in range(trace.opening, len(trace), 3)
    ]
    log = read(prompt, [" ".join(lines[: trace.opening]), *swaps])
    assert (log.slips, log.lost_places, len(log.steps)) == ([], 0, len(entries))
    assert [step.verdict for step in log.steps[: trace.opening]] == [RIGHT] * trace.opening


@pytest.mark.parametrize("line", [8, 12])
def test_the_values_of_a_statement_in_other_words_are_not_put_down_to_the_one_above(line):
    prompt = prompt_of("solvable", simple=True, lengths=8)
    entries = written(prompt, PLAIN)
    entries[line] = written(prompt, "Next we add {delta}, so {name} is {new}.")[line]
    log = read(prompt, entries)
    assert not log.slips and len(log.checked) >= len(entries) - 3
