from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.fitting import fit_grid, fit_length
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt, parse_state, scan, split_prompt
from statebench_core.formats.prompt import render
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.problems.family import FILLER_LEVELS
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from tests.helpers import flat_spec

WORD_FORMATS = [name for name in BUILTIN_FORMATS if load_format(name).values]


def prompt_for(name, *settings, **more):
    return render(make_problem(flat_spec(*settings, **more)), load_format(name))


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
@given(st.integers(2, 26), st.integers(3, 40), st.integers(2, 100), st.integers(0, 999), st.floats(0.01, 0.9))
@settings(max_examples=8)
def test_parsing_is_the_inverse_of_rendering(name, variables, length, values, seed, share):
    for tier, level in product(TIERS, [None, *FILLER_LEVELS]):
        prompt = prompt_for(name, tier, variables, length, values, seed, 0, share if level else 0, level)
        problem, format = prompt.problem, prompt.format
        trace = parse_prompt(prompt.prefix, format)
        assert list(trace.lines()) == list(problem.trace.lines())
        assert (trace.variables, trace.modulus) == (variables, values if tier == "solvable" else None)
        states = [parse_state(text, format, prompt.names) for text in (prompt.completion, *prompt.choices)]
        assert states == [problem.answer, *problem.options]
        pieces = enumerate(scan(split_prompt(prompt.prefix, format)[1], format))
        assert [index for index, (piece, _) in pieces if piece.is_filler] == list(prompt.filler_positions)


@pytest.mark.parametrize("level", FILLER_LEVELS)
@pytest.mark.parametrize("tier", TIERS)
def test_python_runs_to_the_right_answer(tier, level):
    prompt = prompt_for("python", tier, 26, 200, filler=0.5, filler_level=level)
    state = {}
    exec(f"{prompt.prefix}\n{prompt.completion}", state)
    assert tuple(state[name] for name in prompt.names) == prompt.problem.answer
    for wrong in set(prompt.choices) - {prompt.completion}:
        with pytest.raises(AssertionError):
            exec(wrong, state)


@pytest.mark.parametrize("name", WORD_FORMATS)
def test_only_sums_of_words_come_with_their_order(name):
    order = ", ".join(load_format(name).values[:7]) + "."
    assert [order in prompt_for(name, tier, values=7).prefix for tier in TIERS] == [False, False, True, False]


@pytest.mark.parametrize(("name", "counted"), [("integer-code", 23), ("spreadsheet", 24)])
@pytest.mark.parametrize("share", [0.001, 0.25, 0.5, 0.9])
def test_filler_is_a_share_of_statements_instruction_and_cue(name, counted, share):
    prompt = prompt_for(name, filler=share)
    assert len(prompt.filler_positions) == max(1, round(counted * share / (1 - share)))
    assert len(prompt.prefix.split("\n\n")[1].split("\n")) == 22 + len(prompt.filler_positions)


def test_tiers_and_levels_share_the_places_of_their_filler():
    prompts = [prompt_for("python", tier, filler=0.5, filler_level=level) for tier in TIERS for level in FILLER_LEVELS]
    assert len({tuple(prompt.filler_positions) for prompt in prompts}) == 1


def test_the_text_of_each_mode():
    prompt = prompt_for("cube-painting", variables=2)
    assert prompt.text("likelihood") == prompt.prefix
    assert prompt.text("Generate").endswith("ANSWER: cube 1 = <value>; cube 2 = <value>; the spare cube = <value>")
    assert f"\nE. {prompt.choices[4]}\n" in prompt.text("choice")


@pytest.mark.parametrize("mode", ["choice", "likelihood"])
def test_multiple_choice_says_when_there_are_no_options(mode):
    with pytest.raises(WorkbenchError, match="needs five different options"):
        prompt_for("python", variables=2, values=2).text(mode)


def test_only_numbers_go_beyond_a_hundred_values():
    assert "mod 10000;" in prompt_for("integer-code", "solvable", values=10_000).prefix
    with pytest.raises(WorkbenchError, match="has 100 values, not 101"):
        Grid(formats="status-lights", values=101)


def test_a_larger_grid_keeps_the_first_problems_and_pairs_them():
    small, large = (Grid(formats=["python", "spreadsheet"], lengths=[8, 4], problems=count) for count in (1, 3))
    prompts = list(large)
    assert len(prompts) == len(large) == 48
    assert [prompt.prefix for prompt in small] == [prompt.prefix for prompt in prompts[:16]]
    assert len({prompt.problem.problem_id for prompt in prompts}) == 6


@pytest.mark.parametrize("tokens", [150, 1_000, 30_000])
@pytest.mark.parametrize("spec", [Spec(), flat_spec("solvable", filler=0.75, filler_level="easy", variables=2)])
def test_a_fitted_length_nearly_fills_the_tokens(spec, tokens):
    length = fit_length(spec, load_format("python"), tokens)
    prompt = prompt_for("python", spec.tier, spec.variables, length, filler=spec.family.filler)
    assert 0.97 * tokens - 40 <= estimate_tokens(prompt.prefix) <= tokens


def test_a_grid_is_fitted_by_its_wordiest_cell():
    wordy = fit_length(Spec("solvable"), load_format("magic-numbers"), 2_000)
    assert fit_grid(Grid(formats=["python", "magic-numbers"]), 2_000) == wordy
    with pytest.raises(WorkbenchError, match="Allow at least that many"):
        fit_grid(Grid(), 10)
