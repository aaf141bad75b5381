"""The answer reader, on the shapes that models write."""

import json
import random
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.formats.asking.modes import MODES
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.models.base import Reply
from statebench_core.scoring.read_choice import read_choice
from statebench_core.scoring.read_state import read_state
from statebench_core.scoring.reply_text import split_reasoning
from statebench_core.scoring.score import SCORED_OUTCOMES, AnswerKey, score

OPTIONS = ((7, 5, 7), (5, 5, 7), (5, 7, 7), (7, 7, 5), (5, 7, 5))


def key_for(format_name="integer-code", answer=(5, 7, 7), options=OPTIONS):
    format = load_format(format_name)
    return AnswerKey(format, format.names(len(answer) - 1), answer, options)


def scored(text, mode="generate", key=None):
    return score(Reply(text), key or key_for(), MODES[mode])


def each(template, separator):
    return lambda pairs: separator.join(template.format(name, value) for name, value in pairs)


line = each("{} = {}", "; ")
SHAPES = {
    "as asked": lambda pairs: f"ANSWER: {line(pairs)}",
    "full stop": lambda pairs: f"ANSWER: {line(pairs)}.",
    "bold line": lambda pairs: f"**ANSWER: {line(pairs)}**",
    "bold marker": lambda pairs: f"**Answer:** {line(pairs)}",
    "bold values": lambda pairs: "ANSWER: " + each("{} = **{}**", "; ")(pairs),
    "code spans": lambda pairs: "ANSWER: " + each("`{}` = `{}`", ", ")(pairs),
    "angle brackets": lambda pairs: "ANSWER: " + each("{} = <{}>", "; ")(pairs),
    "fence": lambda pairs: f"```text\nANSWER: {line(pairs)}\n```",
    "upper case": lambda pairs: f"answer: {line(pairs).upper()}",
    "title case": lambda pairs: f"Final Answer: {line(pairs).title()}",
    "other order": lambda pairs: f"ANSWER: {line(pairs[::-1])}",
    "commas": lambda pairs: "ANSWER: " + each("{}={}", ",")(pairs),
    "spaces": lambda pairs: "ANSWER: " + each("{}={}", " ")(pairs),
    "bars": lambda pairs: "ANSWER: " + each("{} = {}", " | ")(pairs),
    "arrows": lambda pairs: "ANSWER: " + each("{} → {}", ", ")(pairs),
    "full width": lambda pairs: "ANSWER：" + each("{}＝{}", "；")(pairs),
    "windows lines": lambda pairs: "ANSWER:\r\n" + each("{} = {}", "\r\n")(pairs) + "\r\n",
    "bullets": lambda pairs: "### Final answer\n\n" + each("- **{}**: {}", "\n")(pairs),
    "numbered": lambda pairs: "Final values:\n" + "\n".join(f"{i}. {n} = {v}" for i, (n, v) in enumerate(pairs, 1)),
    "marker each": each("ANSWER: {} = {}", "\n"),
    "row each": lambda pairs: "| Name | Value |\n|---|---|\n" + each("| {} | **{}** |", "\n")(pairs),
    "column each": lambda pairs: "\n".join(
        f"| {' | '.join(row)} |" for row in ([n for n, _ in pairs], [":-:"] * len(pairs), [v for _, v in pairs])
    ),
    "json": lambda pairs: f"```json\n{json.dumps(dict(pairs), indent=2)}\n```",
    "json answer": lambda pairs: json.dumps({"answer": dict(pairs)}),
    "json records": lambda pairs: json.dumps([{"name": n, "value": v} for n, v in pairs], indent=2),
    "python dict": lambda pairs: f"ANSWER: {dict(pairs)}",
    "tuple": lambda pairs: f"So ({', '.join(n for n, _ in pairs)}) = ({', '.join(v for _, v in pairs)}).",
    "bare values": lambda pairs: "ANSWER: " + "; ".join(v for _, v in pairs),
    "boxed": lambda pairs: "$$\\boxed{" + each(r"\text{{{}}} = \text{{{}}}", r";\ ")(pairs) + "}$$",
    "boxed values": lambda pairs: "Therefore " + each(r"$\text{{{}}} = \boxed{{{}}}$", ", ")(pairs),
    "box each": lambda pairs: "Therefore " + each(r"$\boxed{{{} = {}}}$", ", ")(pairs),
    "aligned": lambda pairs: "\\[\\begin{aligned}" + each(r"\mathrm{{{}}} &= {}", r" \\ ")(pairs) + "\\end{aligned}\\]",
    "tags": lambda pairs: f"<answer>{line(pairs)}</answer>",
    "sentence": lambda pairs: "In the end, " + each("{} is {}", ", and ")(pairs) + ".",
    "sign-off": lambda pairs: f"ANSWER: {line(pairs)}\n\nLet me know if you would like to see each step!",
    "end token": lambda pairs: f"ANSWER: {line(pairs)}<|im_end|>",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_read_in_every_format(shape):
    for name in BUILTIN_FORMATS:
        key = key_for(name, (12, 1, 99, 0, 0))
        reply = SHAPES[shape](list(zip(key.names, key.spelled(key.answer), strict=True)))
        assert scored(reply, key=key).reading == key.spelled(key.answer), reply


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
def test_a_formats_own_assertions_are_read(name):
    key = key_for(name)
    stated = key.format.assertions(key.names, key.answer)
    for reply in (stated, f"ANSWER: {stated}", f"{key.format.cue}\n{stated}"):
        assert scored(reply, key=key).outcome == "correct"
        assert scored(reply, "choice", key).letter == "C"


@given(st.sampled_from(BUILTIN_FORMATS), st.sampled_from(list(SHAPES)), st.sampled_from([3, 6, 27]), st.data())
def test_the_last_answer_is_read_whatever_the_right_one_is(name, shape, registers, data):
    states = st.tuples(*[st.integers(0, 99)] * registers)
    key, withdrawn, said = key_for(name, data.draw(states)), data.draw(states), data.draw(states)
    first, last = (list(zip(key.names, key.spelled(state), strict=True)) for state in (withdrawn, said))
    result = scored(f"<think>ANSWER: {line(first)}</think>Here is what I get.\n\n{SHAPES[shape](last)}", key=key)
    assert result.reading == key.spelled(said)
    assert (result.outcome == "correct") == (said == key.answer)


RIGHT = "a = 5; b = 7; TMP = 7"
WRONG = "a = 1; b = 2; TMP = 3"


@pytest.mark.parametrize(
    "reply",
    [
        f"ANSWER: {WRONG}\nNo, that is off.\nANSWER: {RIGHT}",
        f"ANSWER: {WRONG}\nWait, I misread a line. It is {RIGHT}.",
        f"ANSWER: {WRONG}\nThat was hasty.\n\nFinal values: {RIGHT}",
        "ANSWER: a = 5; b = 2; TMP = 7\nCorrection: b = 7.",
        f"ANSWER: {RIGHT}\n\nExplanation: at first a = 1, b = 2 and TMP = 3.",
        f"ANSWER: {RIGHT}\nNote that b is 7 instead of 2, although a = 1 earlier.",
        f"ANSWER: {RIGHT}\nWait, let me check: a = 1, then a = 3, then b = 2, then b = 7. Yes.",
        f"ANSWER: {RIGHT}\n\nHow I got this answer:\nFirst a = 1.",
        f"ANSWER: {RIGHT}\n\nThe final swap: a = 5, b = 7.",
        f"ANSWER: {RIGHT}\nThat has the form ANSWER: a = <value>; b = <value>; TMP = <value>",
        f"Answer:\nLet's trace it.\n{WRONG}\na = 4\nSo at the end: {RIGHT}",
        f"Answer:\n{WRONG} at first.\n\nFinal state:\n{RIGHT}",
        f"Step 1: {WRONG}\nStep 2: {RIGHT}",
        f"a = 1\nb = 2\na = 4\n\nSo {RIGHT}. Note that b = 7 came last.",
        f"The answer is {RIGHT}.",
        f"{WRONG}</think>{RIGHT}",
        f"[THINK]{WRONG}[/THINK]{RIGHT}",
        f"<|channel|>analysis<|message|>ANSWER: {WRONG}<|end|><|channel|>final<|message|>{RIGHT}",
        f"ANSWER: ~~{WRONG}~~ {RIGHT}",
        "ANSWER: a = (98 + 7) mod 100 = 5; b = 07; TMP = 7.0",
        "ANSWER: a = 5; b = TMP = 7",
        "ANSWER: a = 5 (from b); b = 7 (unchanged); TMP = 7",
        "| step | a | b | TMP |\n|-|-|-|-|\n| 1 | 1 | 2 | 3 |\n| 2 | 5 | 7 | 7 |",
        "| variable | before | after |\n|-|-|-|\n| a | 1 | 5 |\n| b | 2 | 7 |\n| TMP | 3 | 7 |",
    ],
)
def test_the_answer_committed_to_is_told_from_the_rest(reply):
    assert scored(reply).reading == ("5", "7", "7")


@pytest.mark.parametrize(
    ("reply", "reading"),
    [
        ("ANSWER: a = 5; b = 7", ("5", "7", None)),
        ("TMP = 7\nANSWER: a = 5; b = 7", ("5", "7", None)),
        ("TMP = 7\n\nFinal values: a = 5; b = 7", ("5", "7", None)),
        (f"ANSWER: {RIGHT}\nANSWER: a = 5", ("5", None, None)),
        (f"ANSWER: {RIGHT}\nSorry.\nANSWER: {WRONG}", ("1", "2", "3")),
        ("ANSWER: a = 55; b = -7; TMP = 7", ("55", "-7", "7")),
        ("ANSWER: a = 5.5; b = 7 + 1; TMP = 7", (None, None, "7")),
        ("ANSWER: a = 5 or 6; b = 7; TMP = 7", (None, "7", "7")),
        ("ANSWER: a = 5; b = unknown; TMP = ?", ("5", "unknown", "?")),
    ],
)
def test_missing_partial_and_hedged_values_are_wrong(reply, reading):
    result = scored(reply)
    right = sum(given == true for given, true in zip(reading, "577", strict=True))
    assert (result.outcome, result.reading, result.variable_accuracy) == ("wrong", reading, right / 3)


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot work this out.",
        "ANSWER: a = <value>; b = <value>; TMP = <value>",
        f"ANSWER: {RIGHT}\nOn reflection:\nANSWER: I don't know",
        f"<think>ANSWER: {RIGHT}",
        f"<think>ANSWER: {RIGHT}</think>",
        f"ANSWER: {RIGHT}<think>or is it",
        f"{RIGHT}\nNext, a = 9",
        "a <- 1; a <- 5; b <- 7; TMP <- 7;",
        "ANSWER: 5; 7",
    ],
)
def test_no_answer_is_unparsed(reply):
    assert scored(reply).outcome == "unparsed"


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("spreadsheet", "ANSWER: A1 = 5; B1 = 7; spare = 7"),
        ("cube-painting", "Cube 1 is painted purple, Cube 2 ends up brown, and the spare cube is brown."),
        ("status-lights", "ANSWER: A = purple; B = brown; spare = brown"),
        ("people-in-rooms", "- Ada: the cellar\n- Ben is now in the garage\n- Guest's location: garage"),
        ("magic-numbers", "ANSWER: anchor = 9,990,608; basket = 7,135,241; spare = 7{,}135{,}241"),
        ("python", "```python\nassert a == 5\nassert b == 7\nassert TMP == 7\n```"),
    ],
)
def test_short_names_and_everyday_wording_are_read(name, reply):
    assert scored(reply, key=key_for(name)).outcome == "correct"


def test_words_that_look_like_decoration_can_be_a_formats_own():
    format = Format("arrows", "", ("x_1", "$y"), "*", "{target}:{value}", "{target} {value}", values=("→", "←", "**"))
    assert read_state("Done.\nANSWER: x_1 = ←; $y = →; * = **\n", format, format.names(2)) == ("←", "→", "**")


@pytest.mark.parametrize(
    "reply",
    [
        *("C", "c.", "(C)", "**C**", "Option C", "ANSWER: C", "answer: c", "ANSWER:C", "ANSWER:\n\nC", "ANSWER: <C>"),
        *("ANSWER: $C$", "ANSWER: **C**", "**ANSWER**: [C]", "ANSWER: `C`", "ANSWER: (C).", "ANSWER: Option C"),
        *(r"$\boxed{C}$", r"\boxed{\text{C}}", r"ANSWER: \(\mathbf{C}\)", r"ANSWER: $\boxed{C}$", "<answer>C</answer>"),
        '{"answer": "C"}',
        "## Answer\nC",
        "The correct answer is C because b ends at 7.",
        "I'll go with C.",
        "A is wrong. Option C is correct.",
        "Only option C matches.",
        "C. a ?= 5; b ?= 7; TMP ?= 7;",
        "ANSWER: C. a ?= 5; b ?= 7; TMP ?= 7;",
        "ANSWER: I think it is C",
        "Answer: the correct option is C",
        "Answer:\nA swap moves b into a. So the answer is C.",
        "ANSWER: A\nThat is off.\nANSWER: C",
        "ANSWER: A\nWait, actually it's C.",
        "ANSWER: C\n\nChoice B has the wrong TMP, and answer A swaps the two.",
        "ANSWER: C\nin the form ANSWER: <letter>",
        "<think>ANSWER: A</think>C",
    ],
)
def test_a_chosen_letter_is_read(reply):
    assert scored(reply, "choice").letter == "C"


@pytest.mark.parametrize(
    "reply",
    [
        *("Don't know", "None of the above", "ANSWER: Don't know", "ANSWER: None of the above", "ANSWER: <letter>"),
        *("ANSWER: AB", "ANSWER: A or B", "ANSWER: A, B", "ANSWER: A/C", "ANSWER: A B", "ANSWER: F", "ANSWER: C?"),
        "ANSWER: I cannot tell",
        "The answer is a matter of tracing.",
        "ANSWER: C\nOn reflection:\nANSWER: none",
        "<think>ANSWER: C",
        "A. a ?= 7; b ?= 5; TMP ?= 7;\nB. a ?= 5; b ?= 5; TMP ?= 7;\nC. a ?= 5; b ?= 7; TMP ?= 7;",
    ],
)
def test_no_single_valid_letter_is_unparsed(reply):
    assert scored(reply, "choice").outcome == "unparsed"


def test_likelihood_is_per_token_and_a_tie_picks_nothing():
    def by_scores(*scores):
        return score(Reply(option_scores=scores), key_for(), MODES["likelihood"])

    assert by_scores((-4, 2), (-5, 2), (-6, 6), (-9, 2), (-9, 2)).letter == "C"
    tied = by_scores(*[(0.0, 3)] * 5)
    assert (tied.outcome, tied.picked, tied.detail) == ("unparsed", None, "Options A, B, C, D, E tie.")


@pytest.mark.parametrize("finish", ["cut-off", "refused"])
def test_an_unfinished_reply_earns_nothing(finish):
    assert score(Reply(f"ANSWER: {RIGHT}", finish=finish), key_for(), MODES["generate"]).outcome == finish


def test_reasoning_is_split_from_the_rest():
    assert split_reasoning("<think>one</think>two<thinking>three</thinking>four") == ("onethree", "twofour")


FRAGMENTS = [
    *("ANSWER:", "answer is", "Final values:", "Wait", "<think>", "</think>", "<value>", "<letter>", "option"),
    *("a", "b", "TMP", "A", "C", "cube 1", "spare", "Ada", "red", "5", "007", "1,000", "9" * 30, "ſ", "İ", "K", "٣"),
    *(" = ", "=", ";", ", ", ":", " ", "\n", "|", "-", "+", "(", ")", "{", "}", "\\", r"\boxed", "~~", "```", "\0"),
]


def noise(rng):
    return "".join(rng.choices(FRAGMENTS, k=rng.randrange(40)))


def test_noise_always_gets_an_outcome():
    rng, keys = random.Random(0), [key_for(name) for name in BUILTIN_FORMATS]
    for _ in range(1_500):
        assert scored(noise(rng), rng.choice(["generate", "choice"]), rng.choice(keys)).outcome in SCORED_OUTCOMES


_SCANNERS = ("pairs", "_unnamed", "_loosely_named")


def _text_handled(reply):
    """Characters scanned: a count of work that, unlike time, is the same everywhere."""
    total = 0

    def count(frame, event, _):
        nonlocal total
        if event == "call" and "read_" in frame.f_code.co_filename and frame.f_code.co_name in _SCANNERS:
            total += 1 + len(frame.f_locals.get("text", "")) + len(frame.f_locals.get("section", ""))

    key = key_for()
    sys.setprofile(count)
    try:
        read_state(reply, key.format, key.names)
        read_choice(reply, 5)
    finally:
        sys.setprofile(None)
    return total


@pytest.mark.parametrize(
    "piece", ["ANSWER: ", "ANSWER: a = 1\n", "final step: a = 1 ", "a = 1 wait ", "ANSWER: <value>\n", "| a | b |\n"]
)
def test_repeated_markers_are_not_read_again_and_again(piece):
    assert _text_handled(piece * 400) < 5 * _text_handled(piece * 100)
