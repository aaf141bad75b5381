from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt, split_prompt
from statebench_core.formats.prompt import render
from statebench_core.formats.typed.program import MAX_PROGRAM_CHARACTERS, parse_program, render_elsewhere
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from tests.helpers import flat_spec


def final_values(text):
    prompt = parse_program(text)
    assert parse_prompt(prompt.prefix, prompt.format).final_state == prompt.problem.answer
    return dict(zip(prompt.names, prompt.problem.answer, strict=True))


@pytest.mark.parametrize(
    ("text", "tier", "values"),
    [
        ("x = 1", "r-trivial", {"x": 1}),
        ("x = 1; y = 2; x = 1", "r-trivial", {"x": 1, "y": 2}),
        ("x := 1\r\n\r\ny ← −2\r\nx<-3", "aperiodic", {"x": 3, "y": -2}),
        ("x = 1\nx = x + 5\nx += 5\nx -= 2\nx++\nx = 3 + x", "solvable", {"x": 13}),
        ("x = 8\nx = (x + 5) % 10\nx = x - 4 mod 10\nx += 3 (mod 10)", "solvable", {"x": 2}),
        ("a = 1; b = 2; a, b = b, a", "general", {"a": 2, "b": 1, "TMP": 1}),
        ("a, b = 1, 2\nswap a and b\nSwap(a, b)", "general", {"a": 1, "b": 2, "TMP": 2}),
        ("a = 1; b = 2; tmp = a; a = b; b = tmp", "general", {"a": 2, "b": 1, "tmp": 1}),
        ("a = 1; tmp = 2; a, tmp = tmp, a", "general", {"a": 2, "tmp": 1, "TMP1": 1}),
        ("a = b = 4", "r-trivial", {"a": 4, "b": 4}),
        ("1. let größe = 3;\n2. int b = gro\u0308ße;", "general", {"größe": 3, "b": 3}),
        ("\ufeff# one\nx = 1 # x = 9\n// x = 9\nx = 2 // two\nx = 3 -- x = 9\n/* x = 9 */", "aperiodic", {"x": 3}),
        ("x = 2 // 2 apples\nx = 3 // x is three\nx = 4; // 4\nx = 5 -- this is it", "aperiodic", {"x": 5}),
        ("x = 5\nx = x -- 3 # eight", "solvable", {"x": 8}),
        ("VAR A = 12345\nVAR B = VAR A ", "general", {"A": 12345, "B": 12345}),
        ("VAR XJ = 7 VAR QW = VAR XJ. VAR VAR1 = VAR QW", "general", {"XJ": 7, "QW": 7, "VAR1": 7}),
        ("```python\n\tx\u00a0=\u00a01\n```", "r-trivial", {"x": 1}),
        ("# mine\nPaint  cube 3 blue.  // first\nPaint cube 7 to match cube 3.", "general", {"cube 3": 1, "cube 7": 1}),
    ],
)
def test_programs_as_people_write_them(text, tier, values):
    assert final_values(text) == values
    assert parse_program(text).problem.tier == tier


@given(st.permutations("abcde"), st.lists(st.sampled_from("abcde7"), min_size=1, max_size=5))
def test_tuple_assignment_agrees_with_python(targets, sources):
    text = f"a, b, c, d, e = 1, 2, 3, 4, 5\n{', '.join(targets[: len(sources)])} = {', '.join(sources)}"
    state = {}
    exec(text, {}, state)
    assert state.items() <= final_values(text).items()


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
@pytest.mark.parametrize("tier", TIERS)
def test_a_built_in_prompt_can_be_pasted_whole_or_bare(name, tier):
    for filler in (0, 0.5):
        prompt = render(make_problem(flat_spec(tier, filler=filler, filler_level="hard")), load_format(name))
        bare = split_prompt(prompt.prefix, prompt.format)[1]
        squeezed = prompt.prefix.replace("\n\n", " \r\n").replace("'", "’")
        with_answer = f"\n{prompt.prefix}\n{prompt.completion}\n"
        for text in (prompt.prefix, bare, squeezed, with_answer, prompt.text("generate"), prompt.text("choice")):
            pasted = parse_program(text)
            assert list(pasted.problem.trace.lines()) == list(prompt.problem.trace.lines())
            assert (pasted.problem.tier, pasted.problem.answer) == (tier, prompt.problem.answer)
            assert pasted.names == prompt.names


def test_a_stated_cycle_sets_the_modulus_and_cannot_be_reordered():
    prompt = render(make_problem(Spec("solvable", values=7)), load_format("status-lights"))
    assert parse_program(prompt.prefix).prefix == prompt.prefix
    assert parse_program(prompt.prefix).problem.answer == prompt.problem.answer
    with pytest.raises(WorkbenchError, match=r"Line 3: .* not reordered"):
        parse_program(prompt.prefix.replace("red, blue", "blue, red"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "no statements"),
        ("x = 1\n\ny = z", "Line 3: z has no value yet"),
        ("x += 1", "Line 1: x has no value yet"),
        ("x = 1\ny = x + 1", "Line 2: a sum may only add to the variable itself"),
        ("x = 1\nx = x * 2", "Line 2: cannot read 'x = x \\* 2'"),
        ("x = 9 // 2", "Line 1: cannot read"),
        ("x = 1.5", "Numbers are whole"),
        ("x = 1234567890", "up to nine digits"),
        ("x == 1", "Line 1: cannot read"),
        ("x = 1\nx = x + 5 % 10", "Line 2: without brackets"),
        ("x = 1\nx += 15 % 10", "Line 2: cannot read"),
        ("x = 1\nx = (x + 1) % 0", "Line 2: .*positive modulus"),
        ("x = 1\nx += 1\nx = (x + 1) % 5", "Line 3: all sums must wrap around at one"),
        ("a, b = 1, 2, 3", "Line 1: the left side needs"),
        ("x = 1\nX = 2", "Line 2: X differs from another name only in letter case"),
        ("\n".join(f"v{index} = 1" for index in range(201)), "Line 201: this is more than 200 variables"),
        ("x = 1\ny = \ud800", "Line 2: cannot read"),
        ("Paint cube 1 mud.\nPaint cube 2 red.", "Line 1 is not a statement of the cube-painting format"),
        ("Paint cube 1 red.\nAfter the last step:\nPaint cube 1 blue.", "Line 2 is not a statement"),
        ("Ada goes to the attic.\nBen goes to where Cleo is now.", "Line 2: Cleo has no value yet"),
        ("Type 1 into cell A1.\nIncrease cell A1 by 1, modulo 0.", "Line 2: .*positive modulus"),
        ("Paint the spare cube red.", "gives no variable a value"),
        ("x = 1\n" * 40_000, "over the limit of 200,000 characters"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_an_error_names_the_line_and_the_cause(text, message):
    with pytest.raises(WorkbenchError, match=message):
        parse_program(text)


@pytest.mark.parametrize(
    "line",
    [
        *("y = x // n", "y = x//size", "y = x // N # five", "y = 100 // 10 // 2", "y = x // m", "y = x // -2"),
        *("y = x // (n + 1)", "y = x // n + 1", "y = x // 2.0", "y = x // len(s)", "y = x // math.pi", "x //= 2"),
        *("y = x // n; x = 1", "y = x // n mod 3", "y = x // n if n else 0", "x, y = x // n, 1", "x += 8 // n"),
        *("y = x -- 3", "y = x -- n", "y = 5 -- 3", "-- x", "y = 1; -- x", "y = x /* n", "```y = 1```", "#define x 3"),
    ],
)
def test_text_that_might_be_code_is_never_dropped_as_a_comment(line):
    with pytest.raises(WorkbenchError, match=r"^Line 3: "):
        parse_program(f"x = 20\nn, size = 4, 2\n{line}")


@pytest.mark.parametrize(("name", "line"), [("python", "a += 5"), ("integer-code", "a <- a + 5;")])
def test_sums_with_no_modulus_can_be_shown_as_code(name, line):
    prompt = render_elsewhere(parse_program("x = 99; x += 5; x -= 2").problem, load_format(name))
    assert line in prompt.prefix
    assert parse_prompt(prompt.prefix, prompt.format).final_state == (102,)
    assert render_elsewhere(parse_program("x = 1").problem, load_format(name)).format == load_format(name)


def test_a_program_is_never_executed():
    with pytest.raises(WorkbenchError, match="Line 1: cannot read"):
        parse_program("x = open('made', 'w').write('1')")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "unit", [*" a(-9\n", "a,", "a=", "/* ", "a // ", "a -- a ", "swap ", "Paint cube 1 ", "A. ", "\u0301\u0316"]
)
def test_a_long_run_of_one_thing_is_refused_at_the_size_limit(unit):
    with pytest.raises(WorkbenchError, match=r"Line 1|no statements"):
        parse_program(unit * (MAX_PROGRAM_CHARACTERS // len(unit)))


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
def test_a_program_renders_in_every_format(name):
    problem = parse_program("x = 1; y = 2; x = (x + 9) % 10; x, y = y, x").problem
    prompt = render_elsewhere(problem, load_format(name))
    assert parse_prompt(prompt.prefix, prompt.format).final_state == (2, 0, 0)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("x = 500", "cube-painting", "can show the values 0 to 99, not 500"),
        ("x = 50; x = (x + 1) % 10", "cube-painting", "from 0 to 9"),
        ("x = 1; x = (x + 1) % 1000", "magic-numbers", "has 100 values"),
        ("x = 1; x += 1", "spreadsheet", "has no modulus"),
    ],
)
def test_a_format_says_why_it_cannot_show_a_program(text, name, message):
    with pytest.raises(WorkbenchError, match=message):
        render_elsewhere(parse_program(text).problem, load_format(name))
