"""Reduce a reply to the plain text that counts: no reasoning, no Markdown, no LaTeX."""

import re

_REASONING_TAG = re.compile(
    r"[<\[](?P<close>/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]"
    r"|<\|channel\|>(?P<channel>analysis|final)<\|message\|>",
    re.IGNORECASE,
)
# What a model says when it takes an answer back.
CORRECTION = re.compile(
    r"\b(?:wait|actually|correct(?:ion|ed)|sorry|mistake|oops|instead(?! of)|revised?|on second thought)\b",
    re.IGNORECASE,
)
# The closing line that the prompt asks for, or a heading to the same effect; not "answer" in passing.
FIRM_MARKER = (
    r"ANSWER ?[:=]"
    r"|(?i:(?:(?<![^\n])[#> -]{0,8}(?:(?:my|the|corrected|revised) )?|\bfinal )answer ?(?:[:=]|(?=\n)))"
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\r\n?|<br ?/?>|\\\\", "\n"),
        (r"~~[^~\n]{1,400}~~", " "),
        # A box around one value of many begins no new answer.
        (r"(?<=[=:])([ $]{0,3})\\boxed\b", r"\1"),
        (r"<(?:final_)?answer>|\\(?:boxed|fbox)\b", " ANSWER: "),
        (r"</(?:final_)?answer>|</?(?:b|i|em|strong|code|p|li|ul)>|<\|[a-z_]{1,20}\|>", " "),
        (r"```[a-z]{0,12}(?=\n)", ""),
        (r"\\(?:begin|end)\{[a-z*]{1,12}\}(?:\{[lcr| ]{1,60}\})?", "\n"),
        (r"\\(?:leftarrow|gets|rightarrow|to|mapsto|coloneqq)\b|[＝←→⇒↦]", "="),
        (r"\{,\}", ","),
        (r"&(?= ?=)", ""),
        (r"&", "|"),
        (r"\\[a-z]{1,20}|\\[,;:! ()\[\]]|[~\u00a0\u2009\u202f\t]", " "),
        (r"[*_`$\\\"“”{}\u200b]|(?<!\w)['‘’]|['‘’](?!\w)", ""),
        (r"−", "-"),
        (r"：", ":"),
        (r"[；，。]", ";"),
        (r" {2,}", " "),
        (r" ?\n ?", "\n"),
    )
]


def split_reasoning(reply: str) -> tuple[str, str]:
    """The reasoning inside tags, and the rest. A block left open swallows everything: nothing is final yet."""
    reasoning: list[str] = []
    final: list[str] = []
    inside, position = False, 0
    for tag in _REASONING_TAG.finditer(reply):
        closing = bool(tag["close"]) or tag["channel"] == "final"
        # A closing tag with no opening one was opened by the chat template.
        (reasoning if inside or closing else final).append(reply[position : tag.start()])
        inside, position = not closing, tag.end()
    if inside:
        return "".join([*final, *reasoning, reply[position:]]), ""
    return "".join(reasoning), "".join([*final, reply[position:]])


def undecorated(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()
