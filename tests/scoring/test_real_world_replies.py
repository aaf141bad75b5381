"""Reasoning markers, talk after the answer, digit groups and other languages."""

import pytest

from tests.scoring.test_reading import RIGHT, WRONG, key_for, scored

MARKERS = [
    ("<|channel>thought\n", "<channel|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>"),
    ("analysis", "assistantfinal"),
]


@pytest.mark.parametrize(("opens", "closes"), MARKERS)
@pytest.mark.parametrize(("mode", "draft", "final"), [("generate", WRONG, RIGHT), ("choice", "A", "C")])
def test_only_what_follows_the_reasoning_counts(opens, closes, mode, draft, final):
    assert scored(f"{opens}First try.\nANSWER: {draft}\n{closes}{final}", mode).outcome == "correct"
    assert scored(f"First try.\nANSWER: {draft}\n{closes}{final}", mode).outcome == "correct"
    assert scored(f"{opens}Maybe\nANSWER: {final}\nbut let me go over it", mode).outcome == "unparsed"


@pytest.mark.parametrize("opening", ["Analysis: easy.", "analysis of the swaps:", "thought\nEasy.", "Finally,"])
def test_the_same_words_in_prose_hide_nothing(opening):
    assert scored(f"{opening}\nANSWER: {RIGHT}").outcome == "correct"


TALK = [
    "For comparison, the starting values were {}.",
    "If the last swap were left out, the answer would be {}.",
    "Without the last line the answer would instead be {}.",
    "Actually, if b had been 3, the final answer would be: {}",
    "Had there been no swap, we would get:\n\n{}",
    "Had there been no swap, we would get $\\boxed{{{}}}$.",
    "If the swap were skipped:\nFinal values: {}",
    "A common mistake is to answer {}.",
    "The number of swaps was $\\boxed{{1}}$.",
    "It took \\boxed{{6}} steps and \\boxed{{1}} swap.",
]
ANSWERS = ["ANSWER: {}", "**Final answer:**\n{}", "So we get $\\boxed{{{}}}$."]
BOTH_MODES = pytest.mark.parametrize(("mode", "right", "other"), [("generate", RIGHT, WRONG), ("choice", "C", "A")])


@BOTH_MODES
@pytest.mark.parametrize("answer", ANSWERS)
def test_talk_after_the_answer_does_not_replace_it(answer, mode, right, other):
    for talk in TALK:
        assert scored(f"{answer.format(right)}\n\n{talk.format(other)}", mode).outcome == "correct", talk
        assert scored(f"{answer.format(other)}\n\n{talk.format(right)}", mode).outcome == "wrong", talk


@BOTH_MODES
@pytest.mark.parametrize("talk", ["One step earlier it was $\\boxed{{{}}}$.", "For the first half the answer is {}."])
def test_nothing_but_a_correction_outranks_the_line_that_was_asked_for(talk, mode, right, other):
    assert scored(f"ANSWER: {right}\n\n{talk.format(other)}", mode).outcome == "correct"


@BOTH_MODES
@pytest.mark.parametrize("answer", ANSWERS)
def test_a_correction_replaces_it(answer, mode, right, other):
    for correction in (
        "Wait, I misread line 3. The answer is {}.",
        "That is wrong. It is $\\boxed{{{}}}$.",
        "Hmm, I forgot the swap, so the answer would be {}.",
        "Wait, if I redo the swap it would be:\nANSWER: {}",
        "There was \\boxed{{1}} swap. Sorry, the answer is {}.",
    ):
        assert scored(f"{answer.format(other)}\n\n{correction.format(right)}", mode).outcome == "correct", correction


@pytest.mark.parametrize("mark", [" ", "\u00a0", "\u202f", "\\,", "\\ ", ",\\!", "{,}", ",", ".", "'", "’", "_", "，"])
def test_digit_groups_are_one_number(mark):
    key = key_for("magic-numbers")
    values = [f"{int(value):,}".replace(",", mark) for value in key.spelled(key.answer)]
    assert scored("ANSWER: " + "; ".join(map("{} = {}".format, key.names, values)), key=key).outcome == "correct"
    assert scored("ANSWER: " + "; ".join(values), key=key).outcome == "correct"
    assert scored(f"ANSWER: a = 1{mark}234; b = 7; TMP = 7").reading == ("1234", "7", "7")


@pytest.mark.parametrize(
    ("values", "reading"),
    [
        ("a = 21,53,650; b = 5.000; TMP = 1.000.000", ("2153650", "5", "1000000")),
        ("a = ٥; b = ７; TMP = 2.000.650", ("5", "7", "2000650")),
        ("100 200 300", ("100", "200", "300")),
        ("100,200,300", ("100", "200", "300")),
    ],
)
def test_other_ways_of_writing_numbers(values, reading):
    assert scored(f"ANSWER: {values}").reading == reading


@BOTH_MODES
@pytest.mark.parametrize(
    "closing",
    [
        *("Réponse : {}", "**Réponse finale\u202f:** {}", "Respuesta: {}", "Endgültige Antwort: {}", "Ответ: {}"),
        *("最终答案：{}", "答案是{}。", "答えは{}です。", "정답: {}", "الإجابة: {}", "उत्तर: {}", "La réponse est {}."),
    ],
)
def test_the_marker_in_another_language(closing, mode, right, other):
    assert scored(f"({other})?\nJe suis les échanges un à un.\n{closing.format(right)}", mode).outcome == "correct"


@pytest.mark.parametrize("reply", ["გამოთვლა.\nპასუხი: C", "答案：Ｃ", "finalC"])
def test_a_letter_after_a_label_that_is_not_english(reply):
    assert scored(reply, "choice").letter == "C"
