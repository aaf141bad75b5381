"""Whatever a note says leads to an option really does."""

import re

import pytest

from statebench_core.formats.grid import Grid
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching.distractors import distractor_notes


def explained(**settings):
    for prompt in Grid(**settings):
        notes = distractor_notes(prompt)
        assert [not note for note in notes] == [option == prompt.problem.answer for option in prompt.problem.options]
        for note, option in zip(notes, prompt.problem.options, strict=True):
            if note:
                yield prompt, note, option


def numbers(note):
    return [int(number) - 1 for number in re.findall(r"\d+", note)]


@pytest.mark.parametrize("cast", [{}, {"newcomers": 2}, {"newcomers": 2, "upfront": True}])
@pytest.mark.parametrize("tier", TIERS[1:])
def test_the_order_that_a_sealed_note_gives_ends_in_its_option(tier, cast):
    for prompt, note, option in explained(tiers=tier, lengths=[16, 20], sealed=True, **cast):
        if tier == "general":
            order = [start + line for start in numbers(note) for line in range(3)]
        else:
            order = numbers(note)[2:]
        trace = prompt.problem.trace
        assert trace.select([*range(min(order)), *order, *range(max(order) + 1, len(trace))]).final_state == option


def test_a_long_stretch_is_only_pointed_to():
    notes = [note for _, note, _ in explained(tiers=TIERS[1:], lengths=900, sealed=True, problems=2)]
    assert all(re.fullmatch(r"Statements [3-5]\d\d to [3-6]\d\d in another order\.", note) for note in notes)


def test_r_trivial_names_the_variables_whose_values_differ():
    for prompt, note, option in explained(tiers="r-trivial", lengths=32, sealed=True):
        differing = [
            name for name, *pair in zip(prompt.names, option, prompt.problem.answer, strict=True) if len(set(pair)) > 1
        ]
        assert re.split(", | and ", re.search("for (.*), which", note)[1]) == differing


def test_a_published_distractor_is_put_down_to_a_mistake_that_gives_it():
    slips = 0
    for prompt, note, option in explained(variables=3, lengths=[12, 20]):
        trace = prompt.problem.trace
        if note.startswith("Skipping"):
            [first] = numbers(note)
            skipped = range(first, first + (3 if "swap" in note else 1))
            assert trace.select([line for line in range(len(trace)) if line not in skipped]).final_state == option
            slips += 1
        for name, value, line in re.findall(r"(\w+) keeps (\d+), which it loses at statement (\d+)", note):
            register = prompt.names.index(name)
            held = [trace.state_after(int(line) + step)[register] for step in (-1, 0)]
            assert held[0] == int(value) == option[register] != held[1]
    assert slips >= 10
