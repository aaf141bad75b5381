"""Formats for a cast that grows, or is larger than 26."""

from itertools import product

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, builtin_text, format_from_text, load_format
from statebench_core.formats.parsing import parse_prompt, parse_state
from statebench_core.formats.prompt import render
from statebench_core.formats.statements import statement_lines
from statebench_core.formats.typed.program import parse_program
from statebench_core.problems.problem import make_problem
from tests.helpers import flat_spec

ROOMS = load_format("people-in-rooms")


def prompt_of(format=ROOMS, **settings):
    return render(make_problem(flat_spec(**settings)), format)


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
def test_two_hundred_entities_are_read_back_from_every_format(name):
    assert format_from_text(builtin_text(name)) == load_format(name)
    prompt = prompt_of(load_format(name), newcomers=195, length=300, filler=0.2, filler_level="hard")
    assert len(set(prompt.names)) == 201
    assert list(parse_prompt(prompt.prefix, prompt.format).lines()) == list(prompt.problem.trace.lines())
    assert parse_state(prompt.completion, prompt.format, prompt.names) == prompt.problem.answer


@pytest.mark.parametrize("name", ["people-in-rooms", "magic-numbers"])
def test_no_further_name_begins_another_or_is_one_letter_from_it(name):
    def shortened(word):
        return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}

    format = load_format(name)
    for new, other in product(map(str.lower, format.more_variables), map(str.lower, format.grown.variables)):
        if new != other:
            assert not new.startswith(other) and not other.startswith(new)
            assert shortened(new).isdisjoint(shortened(other)), (new, other)


def test_the_python_format_still_runs():
    prompt = prompt_of(load_format("python"), newcomers=195, length=300)
    exec(f"{prompt.prefix}\n{prompt.completion}", {})


def test_an_arrival_has_its_own_wording_in_both_twins():
    late, upfront = (prompt_of(newcomers=3, upfront=upfront) for upfront in (False, True))
    lines = statement_lines(late.problem.trace, late.format)
    assert [at for at, line in enumerate(lines) if " arrives, " in line] == late.problem.trace.arrivals.tolist()
    assert sorted(statement_lines(upfront.problem.trace, upfront.format)) == sorted(lines)
    assert statement_lines(late.problem.trace, late.format, 8, 20) == lines[8:20]


def test_a_format_with_no_arrival_uses_its_constant():
    prompt = prompt_of(load_format("integer-code"), tier="aperiodic", newcomers=3)
    assert prompt.prefix.count(" <- ") == prompt.prefix.count(";") == 9 + 16


@pytest.mark.parametrize("upfront", [False, True])
def test_the_question_lists_no_names(upfront):
    prompt = prompt_of(newcomers=3, upfront=upfront)
    question = prompt.text().removeprefix(prompt.prefix)
    assert "<name> = <value>" in question
    assert not any(name in question for name in prompt.names)


def test_only_prompts_that_use_the_growth_keys_depend_on_them():
    reworded = format_from_text(builtin_text("people-in-rooms").replace("arrives, and", "turns up, and"))
    assert prompt_of(reworded, variables=26).format.fingerprint == ROOMS.fingerprint
    grown = [prompt_of(format, newcomers=1).format for format in (ROOMS, reworded)]
    assert grown[0].fingerprint != grown[1].fingerprint
    assert prompt_of(variables=27).format == grown[0]
    assert Format.from_definition(grown[0].definition).fingerprint == grown[0].fingerprint


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Aaron"', '"ada"', "`growth.more_variables` has 'ada' more than once"),
        ('"Aaron"', '"kitchen"', "also names a variable"),
        ("{target} arrives, and goes to the {value}.", "{target} arrives.", "`statements.arrival` lacks {value}"),
        ("{target} arrives, and goes to the", "From last year's diary, not a move: {target} was in the", "mistaken"),
    ],
)
def test_growth_keys_are_checked(old, new, message):
    with pytest.raises(WorkbenchError, match=message):
        format_from_text(builtin_text("people-in-rooms").replace(old, new))


def test_a_format_with_too_few_names_says_so():
    text = builtin_text("python").partition("[growth]")[0]
    with pytest.raises(WorkbenchError, match="names for 26 variables, not 27"):
        prompt_of(format_from_text(text), newcomers=22)


@pytest.mark.parametrize("name", ["people-in-rooms", "python"])
@pytest.mark.parametrize("mode", ["generate", "choice"])
def test_a_prompt_with_newcomers_can_be_pasted_whole(name, mode):
    prompt = prompt_of(load_format(name), newcomers=30, length=60)
    pasted = parse_program(prompt.text(mode))
    assert dict(zip(pasted.names, pasted.problem.answer, strict=True)) == dict(
        zip(prompt.names, prompt.problem.answer, strict=True)
    )
