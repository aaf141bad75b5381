"""Reduce a reply to the plain text that counts: no reasoning, no Markdown, no LaTeX, and no asides after the answer."""

import re
from collections.abc import Callable
from unicodedata import normalize

from statebench_core.formats.asking.turns import END_OF_TURN
from statebench_core.models.reasoning import REASONING_MARKER

# What a model says when it takes an answer back.
CORRECTION = re.compile(
    r"\b(?:wait|actually|correct(?:ion|ed)|sorry|apolog\w{1,4}|oops|instead(?! of)|revised?|scratch that|hold on"
    r"|on (?:second thought|reflection)|(?:my|made an?) (?:mistake|error)|I (?:mis[a-z]{3,12}|was wrong|forgot|meant)"
    r"|let me (?:re-?[a-z]{2,9}|correct|fix)"
    r"|(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|off|hasty|not (?:right|correct)|an? (?:mistake|error)))\b",
    re.IGNORECASE,
)
# What a LaTeX box becomes. Models box other things too, so it ranks below the other firm markers.
BOX = "BOXED:"
# The closing line that the prompt asks for, or a heading to the same effect; not "answer" in passing.
FIRM_MARKER = (
    rf"ANSWER ?[:=]|{BOX}"
    r"|(?i:(?:(?<![^\n])[#> -]{0,8}(?:(?:my|the|corrected|revised) )?|\bfinal )answer ?(?:[:=]|(?=\n)))"
)
_FIRM = re.compile(FIRM_MARKER)
# A sentence, with the line that it introduces if it ends in a colon. An answer line always stands alone.
_SENTENCE = re.compile(r"(?:[^\n.!?:]|[.!?](?!\s)|:(?:\n\n?(?!ANSWER).+)?)+")
_ASIDE = re.compile(
    r"\b(?:(?:for|by|in) (?:comparison|contrast|reference|example|instance)|hypothetically|common (?:mistake|error)"
    r"|(?:initial|starting|original) (?:values?|state) (?:were|was))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|had|without|otherwise|unless|suppose)\b", re.IGNORECASE)
_UNREAL = re.compile(r"\b(?:would|could|might|were)\b|['’]d\b", re.IGNORECASE)

_ANSWER_ABROAD = (
    r"(?:\b(?:r[ée]ponse|respuesta|resposta|risposta|(?:end)?antwort|antwoord|svar(?:et)?|vastaus|odpowiedź|odpověď"
    r"|válasz|răspuns|cevap|yanıt|jawaban|jawapan|jibu|idahun|đáp án|trả lời|ответ|відповідь|απάντηση)"
    r"|答案|答え|回答|解答|正解|정답|답변|답|उत्तर|উত্তর|คำตอบ|الإجابة|إجابة|الجواب|جواب|پاسخ|תשובה)"
    r"(?: (?:finale?|correcte|correcta|correta|corretta|akhir|cuối cùng|النهائية))?"
)
_IS_ABROAD = r"(?: (?:est|es|é|è|ist|lautet|is|är|er|adalah|là)\b| ?[是为為は은는])"
_REWRITES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\r\n?|<br ?/?>|\\\\", "\n"),
        (r"~~[^~\n]{1,400}~~", " "),
        # A box around one value of many begins no new answer.
        (r"(?<=[=:])([ $]{0,3})\\boxed\b", r"\1"),
        (r"<(?:final_)?answer>", " ANSWER: "),
        (r"\\(?:boxed|fbox)\b", f" {BOX} "),
        (r"</(?:final_)?answer>|</?(?:b|i|em|strong|code|p|li|ul)>|<\|[a-z_]{1,20}\|>", " "),
        (r"```[a-z]{0,12}(?=\n)", ""),
        (r"\\(?:begin|end)\{[a-z*]{1,12}\}(?:\{[lcr| ]{1,60}\})?", "\n"),
        (r"\\(?:leftarrow|gets|rightarrow|to|mapsto|coloneqq)\b|[＝←→⇒↦]", "="),
        (r"(?![0-9])\d", lambda digit: str(int(digit[0]))),
        (r"[Ａ-Ｚａ-ｚ（）]", lambda wide: normalize("NFKC", wide[0])),
        (r"\{,\}|٬|(?<=[0-9])，(?=[0-9]{3}\b)", ","),
        (r"\\!", ""),
        (r"&(?= ?=)", ""),
        (r"&", "|"),
        (r"\\[a-z]{1,20}|\\[,;: ()\[\]]|[~\u00a0\u2000-\u200a\u202f\u3000\t]", " "),
        (r"[*_`$\\\"“”{}\u200b]|(?<!\w)['‘’]|['‘’](?!\w)", ""),
        (r"−", "-"),
        (r"：", ":"),
        (r"[；，。]", ";"),
        (rf"{_ANSWER_ABROAD}{_IS_ABROAD}? {{0,3}}:", " ANSWER: "),
        (rf"{_ANSWER_ABROAD}{_IS_ABROAD}", " answer is "),
        # Chinese, Japanese and Korean put no space between their own words and a letter or a number.
        (r"(?<=[a-z0-9])(?=[\u3040-\u9fff\uac00-\ud7af])|(?<=[\u3040-\u9fff\uac00-\ud7af])(?=[a-z0-9])", " "),
        (r" {2,}", " "),
        (r" ?\n ?", "\n"),
    )
]


def first_turn(reply: str) -> str:
    """A model that goes on past its end-of-turn token may ask and answer questions of its own."""
    end = END_OF_TURN.search(reply)
    return reply[: end.start()] if end else reply


def final_text(reply: str) -> str:
    """What is scored."""
    return split_reasoning(first_turn(reply))[1]


def as_history(reply: str) -> str:
    """A reply as it goes back to the model. Some chat templates turn down reasoning marks in an earlier turn."""
    final = final_text(reply)
    return reply if final == reply else final.strip()


def split_reasoning(reply: str) -> tuple[str, str]:
    """The reasoning, and the rest. A block left open swallows everything: nothing is final yet."""
    reasoning: list[str] = []
    final: list[str] = []
    inside, position = False, 0
    for marker in REASONING_MARKER.finditer(reply):
        # A closing marker with no opening one was opened by the chat template.
        (reasoning if inside or marker["closes"] else final).append(reply[position : marker.start()])
        inside, position = not marker["closes"], marker.end()
    if inside:
        return "".join([*final, *reasoning, reply[position:]]), ""
    return "".join(reasoning), "".join([*final, reply[position:]])


def undecorated(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def without_asides(text: str) -> str:
    """Drop what follows an answer and speaks of another case, such as `Without the swap it would be A`."""
    if not (marker := _FIRM.search(text)):
        return text
    sentences = _SENTENCE.finditer(text, marker.end())
    answer = next((sentence for sentence in sentences if sentence[0].strip()), None)
    end = answer.end() if answer else len(text)
    return text[:end] + _SENTENCE.sub(lambda sentence: "" if _is_aside(sentence[0]) else sentence[0], text[end:])


def _is_aside(sentence: str) -> bool:
    opening = sentence.strip().partition("\n")[0]
    if _FIRM.match(opening):
        return False
    return bool(_ASIDE.search(opening) or (_CONDITION.search(opening) and _UNREAL.search(opening)))
