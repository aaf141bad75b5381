"""Was the prompt cut, was the reply cut, or is it no reply of the model's? Live runs and logs all ask here."""

import re
from dataclasses import replace

from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import CallFailed, Reply, Request, Size, TooLong

# On the built-in formats, the GPT-2 and SmolLM2 tokenizers give 0.85 to 1.7 times the estimate.
LEAST_SHARE, MOST_SHARE = 0.85, 1.7
# Larger vocabularies give less: SmolLM3's gives 0.76 on the shell format. Below this share, a prompt has been cut.
_LENIENT_SHARE = 0.7
# A server that cuts a prompt keeps half of its window or nearly all of it, give or take this many tokens.
_CUT_SLACK = 16
# A shorter prompt is taken to fit, unless the window is known to be that small.
_SHORT_PROMPT = 256
_LONGEST_NOTICE = 600
_FAILURE = re.compile(r"error|fail|unavailable|timed? ?out|exceed|try again|出错|失败|错误", re.IGNORECASE)
_GATEWAYS_WORDS = re.compile(
    r"\A\W*(?:error\W+(?:message|code|type)|!doctype|html)|upstream|gateway|\bproxy\b|rate.?limit|too many requests"
    r"|overloaded|service (?:is )?(?:temporarily )?unavailable|internal server error|try again later|api.key|\bquota\b"
    r"|(?:http|status|code|error)\W{0,3}[45]\d\d\b|(?:request|connection) (?:has )?(?:failed|timed out|refused|reset)",
    re.IGNORECASE,
)
_VERSION_ENDING = re.compile(r"(?:[-@_](?:\d{4}-?\d\d-?\d\d|\d{3,4}|latest|preview)|:latest|\.gguf)+$")


def judged(request: Request, reply: Reply, cap: int | None, window: int | None, finish_is_known: bool = True) -> Reply:
    """The reply, marked if it was cut off. Raises `TooLong` or `CallFailed` if it must not be scored.

    `cap` and `window` are in tokens, and None where nobody has said.
    """
    check_prompt(request, reply.input_tokens, cap, window)
    if reply.finish != "complete" or reply.option_scores:
        return reply
    written, is_empty = reply.output_tokens or 0, not reply.text.strip()
    if reached_cap(reply, cap):
        return replace(reply, finish="cut-off")
    # Where a log says nothing of the ending, an empty reply is one whose hidden reasoning used up the cap.
    if not finish_is_known and (is_empty or (cap and written > cap)):
        return replace(reply, finish="cut-off")
    if is_empty and not reply.reasoning.strip() and not _ended_by_choice(request, reply, cap, window):
        reason = "The reply was empty. Some servers answer this way when a prompt overflows their window."
        raise CallFailed(reason, maybe_billed=True)
    if _is_a_gateways_notice(reply):
        notice = " ".join(reply.text.split())[:200]
        raise CallFailed(f"The server sent a failure of its own as the reply: {notice}", retry=True, maybe_billed=True)
    return reply


def reached_cap(reply: Reply, cap: int | None) -> bool:
    """Some servers say "stop" at the cap, and some count only the visible tokens against it."""
    if not cap or reply.option_scores:
        return False
    written = reply.output_tokens or 0
    return cap in (written, written - (reply.reasoning_tokens or 0))


def _ended_by_choice(request: Request, reply: Reply, cap: int | None, window: int | None) -> bool:
    """Whether an empty reply is the model's own: it had room to write, and chose the token that ends its turn."""
    if reply.output_tokens is None:
        return False
    # More tokens than its blank space and an end mark can explain mean that text was lost on the way.
    if reply.output_tokens - (reply.reasoning_tokens or 0) > len(reply.text) + 2:
        return False
    estimate = estimate_tokens(request.text)
    if not reply.input_tokens:
        fits_surely = window is not None and MOST_SHARE * estimate + (cap or 0) <= window
        return fits_surely and reply.output_tokens > 0
    # `check_prompt` has held this count against the window, if one is known. Some servers do not count the end mark.
    return reply.output_tokens > 0 or window is not None or estimate <= _SHORT_PROMPT


def fewest_tokens(text: str) -> int:
    """No usual tokenizer makes fewer tokens of this text."""
    return max(len(text.split()), int(_LENIENT_SHARE * _estimate_of_ascii(text)))


def _estimate_of_ascii(text: str) -> int:
    """Other scripts are left out, because the estimate takes each of their letters for a token."""
    return estimate_tokens(text.encode("ascii", "ignore").decode())


def check_prompt(request: Request, received: int | None, cap: int | None, window: int | None) -> None:
    """`received` is the count of the prompt's tokens that came with the reply. None or zero means unknown."""
    if not received:
        return
    # Our estimate may have been low, and then the reply had less room than its cap.
    if overflow := Size.within(window, received, cap or 0, exact=True).overflow:
        raise TooLong(overflow, maybe_billed=True)
    if falls_short(request, received, window):
        raise TooLong(
            f"The server read {received:,} of about {estimate_tokens(request.text):,} prompt tokens, so it cut "
            "the prompt. Load the model with a larger window.",
            maybe_billed=True,
        )


def falls_short(request: Request, received: int, window: int | None) -> bool:
    """Whether the server's count of the prompt's tokens shows that it cut the prompt."""
    expected = sum(_estimate_of_ascii(message.content) for message in request.messages)
    if not window or MOST_SHARE * expected <= window:
        return expected > _SHORT_PROMPT and received < _LENIENT_SHARE * expected
    # The prompt may not have fitted. A count that is only somewhat low is a cut if it is a size that servers cut to.
    is_size_of_a_cut = 0 <= received - window // 2 <= _CUT_SLACK or received >= window - _CUT_SLACK
    return received < (LEAST_SHARE if is_size_of_a_cut else _LENIENT_SHARE) * expected


def _is_a_gateways_notice(reply: Reply) -> bool:
    """A model that complains of an error in the program has written tokens, and uses none of a gateway's words."""
    if len(reply.text) > _LONGEST_NOTICE or reply.reasoning or "ANSWER" in reply.text:
        return False
    return bool(
        _GATEWAYS_WORDS.search(reply.text) or (not reply.output_tokens and _FAILURE.match(reply.text.lstrip("[(*⚠️ ")))
    )


def is_another(asked: str, answered: str | None) -> bool:
    """Whether the model that answered is not the one that was asked for. A dated or file name of it is the same."""

    def bare(name: str) -> str:
        return _VERSION_ENDING.sub("", re.split(r"[/\\]", name.strip().lower())[-1])

    return bool(answered) and bare(str(answered)) != bare(asked)
