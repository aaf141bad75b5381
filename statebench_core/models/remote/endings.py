"""One reading of how every provider says that a reply ended, and of what it used."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

Finish = Literal["complete", "cut-off", "refused"]

BLOCKS = frozenset(
    ("refusal", "content_filter", "content_filtered", "content_blocked", "guardrail_intervened", "sensitive")
) | {"safety", "recitation", "language", "prohibited_content", "spii", "blocklist", "model_armor", "jailbreak"}
_STOPS = ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed", "complete")
_CAPS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded", "incomplete")
# Gemini would bill the input again for each continuation, which no ceiling could bound. One hop is the cap.
_BUDGETS = ("requires_continuation", "budget_exceeded", "reasoning_deadline_exceeded")
# A model that loops would have gone on to its cap.
_LOOPS = ("repeat", "repetition")


def known_finish(reason: object) -> Finish | None:
    word = str(reason).lower()
    if word in BLOCKS:
        return "refused"
    if word in (*_CAPS, *_BUDGETS, *_LOOPS):
        return "cut-off"
    return "complete" if word in _STOPS else None


class Usage(NamedTuple):
    """Counts as a provider gave them, in whatever shape."""

    input: Any = None
    output: Any = None
    reasoning: Any = None
    total: Any = None
    cached: Any = None
    cache_write: Any = None

    def largest_reading(self, has_text: bool) -> dict[str, Any]:
        """A `Reply`'s counts. Parts are taken to lie inside their whole, unless the numbers show that they do not."""
        read, written, reasoning, total, cached, cache_write = map(as_count, self)
        if (from_cache := (cached or 0) + (cache_write or 0)) > (read or 0):
            read = (read or 0) + from_cache
        # Text takes at least one token that is not reasoning.
        if reasoning and reasoning + has_text > (written or 0):
            written = (written or 0) + reasoning
        if total and read:
            written = max(written or 0, total - read)
        elif total and written and total > written:
            read = total - written
        return {
            "input_tokens": read or None,
            "cached_tokens": cached,
            "cache_write_tokens": cache_write,
            "output_tokens": None if has_text and not written else written,
            "reasoning_tokens": reasoning,
        }


def as_count(value: Any) -> int | None:
    try:
        return int(value) if int(value) >= 0 else None
    except (TypeError, ValueError, OverflowError):
        return None


class Ending(NamedTuple):
    """A stream's terminal event. `reason` is in the provider's own words."""

    reason: str
    usage: Usage = Usage()
    items: Sequence[dict[str, Any]] = ()
    """The reply as the provider wants it sent back in a conversation, where that is more than its text."""
    model: Any = None
    """The model that the server says answered."""
    created: Any = None
    """When the server says that it made the reply, in seconds since 1970."""
    hosts: Sequence[str] = ()
    """Those that a gateway names as having served the request."""
