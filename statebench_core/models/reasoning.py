"""The marks with which models open and close their reasoning."""

import re

# Vendors dress the same few words differently: <think>, <seed:think>, ◁think▷, <|START_THINKING|>, <|end_of_thought|>.
_THINK = r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|scratchpad)"
_TAG = rf"(?:[a-z]{{1,12}}[:_])?(?:{_THINK}|analysis)(?:_[a-z]{{1,12}})?"
_REASONING_CLOSES = (
    rf"[<◁]\|?(?:/{_TAG}|end_(?:of_)?{_TAG}|{_THINK}_end)\|?[>▷]|\[/{_THINK}\]",
    r"<channel\|>|<unused95>",  # Gemma
    r"<\|channel\|>final\b(?:[^\n]{0,40}?<\|message\|>)?",  # gpt-oss
    r"(?-i:assistant ?final(?!ly|i[sz])|\A\s{0,4}final(?=[A-Z*]))",  # gpt-oss, where the server drops special tokens
    r"<\|inner_suffix\|>|\[BEGIN FINAL RESPONSE\]",
)
_REASONING_OPENS = (
    rf"[<◁]\|?(?:(?:begin|start)_(?:of_)?)?{_TAG}\|?[>▷]|\[{_THINK}\]",
    r"<\|channel>(?:thought)?|<unused94>(?:thought)?",
    r"<\|channel\|>(?:analysis|commentary)(?:<\|message\|>)?",
    r"(?-i:assistant(?:analysis|commentary)|\A\s{0,4}analysis(?=[^\s:,.]))",
    r"<\|inner_prefix\|>",
)
REASONING_MARKER = re.compile(f"(?P<closes>{'|'.join(_REASONING_CLOSES)})|{'|'.join(_REASONING_OPENS)}", re.IGNORECASE)

# No marker is longer than this.
_LONGEST_MARKER = 80


def opened_by(prompt: str) -> str:
    """The marker with which a chat template has begun the model's reasoning for it. Empty if there is none.

    It belongs at the start of the reply. Without it, a reply that never closes its reasoning would pass for an answer.
    """
    ending = prompt.rstrip()[-_LONGEST_MARKER:]
    for marker in REASONING_MARKER.finditer(ending):
        if marker.end() == len(ending) and not marker["closes"]:
            return marker[0]
    return ""


def begins_by_reasoning(reply: str) -> bool:
    """Whether the reply opens a block of reasoning and writes something in it."""
    reply = reply.lstrip()
    marker = REASONING_MARKER.match(reply)
    if not marker or marker["closes"]:
        return False
    inside = reply[marker.end() :].lstrip()
    # A closing marker may be only partly written so far.
    return len(inside) > _LONGEST_MARKER and not REASONING_MARKER.match(inside)
