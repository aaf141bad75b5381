"""What calls cost, in US dollars."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from statebench_core.models.base import Model, Reply, Request

# What a provider may wrap around one message.
_FRAMING_TOKENS = 64
# Even a bare answer may come with a few sentences.
_LOWEST_CAP = 256
# A server that ignores the cap writes a little more before it notices that we have hung up.
_SHARE_BEFORE_HANGING_UP = 0.9
_SECONDS_A_DAY = 24 * 60 * 60
PRICED_PROVIDERS = ("openai", "anthropic", "google")


class Tariff:
    def __init__(self, cost: Callable[[int, int, int, int], float]) -> None:
        """`cost` takes input, output, cached and cache-write tokens. The last two are part of the first."""
        self.cost = cost
        self._longest_overrun = 0
        self._replies, self._output_tokens = 0, 0.0
        self.has_seen_a_reply = False
        # A run's prompts come in few sizes, and a look-up is slow. List prices can change from one day to the next.
        self._quote = lru_cache(maxsize=4096)(lambda _day, *tokens: cost(*tokens))

    def quote(self, input: int, output: int, written: int = 0, cached: int = 0) -> float:
        return float(self._quote(time.time() // _SECONDS_A_DAY, input, output, cached, written))

    def ceiling(self, request: Request, output_cap: int) -> float:
        """The most that a call can cost. No tokenizer makes more than one token of a byte."""
        texts = [request.text] if request.mode.has_reply else [request.text + option for option in request.options]
        unseen = _FRAMING_TOKENS * len(request.messages) + request.unseen_tokens
        sizes = (len(text.encode(errors="replace")) + unseen for text in texts)
        # A server that has once gone past the cap, as those do that leave reasoning out of it, may go further.
        output = max(output_cap, 2 * self._longest_overrun)
        return sum(self.quote(size, output, written=size) for size in sizes)

    def lowest_cap(self, model: Model) -> int:
        """How far a small budget may lower the output cap. Below the average reply, a call would likely be wasted."""
        if not model.takes_lower_cap:
            return model.max_output_tokens
        average = math.ceil(self._output_tokens / max(1, self._replies))
        return min(model.max_output_tokens, max(_LOWEST_CAP, average + 1))

    def lowest_ceiling(self, request: Request, model: Model) -> float:
        return self.ceiling(request, self.lowest_cap(model))

    def cap_within(self, request: Request, model: Model, room: float) -> int:
        """The highest output cap that `room` dollars cover, and at least the lowest."""
        caps = range(self.lowest_cap(model), model.max_output_tokens + 1)
        if model.may_ignore_cap:
            room *= _SHARE_BEFORE_HANGING_UP
        return caps[max(0, bisect_right(caps, room, key=lambda cap: self.ceiling(request, cap)) - 1)]

    def note_earlier(self, replies: int, output_tokens: float) -> None:
        self._replies += replies
        self._output_tokens += output_tokens

    def note(self, reply: Reply, cap: int) -> None:
        """Learn how long the model's replies are, and whether its server keeps to the cap."""
        self.has_seen_a_reply = True
        written = (reply.output_tokens or 0) // max(1, len(reply.option_scores))
        if written > cap:
            self._longest_overrun = max(self._longest_overrun, written)
        if written:
            self.note_earlier(1, written)

    def charge(self, reply: Reply) -> float | None:
        if not reply.input_tokens or reply.output_tokens is None:
            return None
        scored = max(1, len(reply.option_scores))
        read = reply.input_tokens * scored + sum(count for _, count in reply.option_scores)
        cached, written = reply.cached_tokens or 0, reply.cache_write_tokens or 0
        # Counts that contradict each other are no bill.
        return self.quote(read, reply.output_tokens, written, cached) if cached + written <= read else None


def find_tariff(model: Model, price: tuple[float, float] | None = None) -> Tariff | None:
    """`price` is the user's own, per million input and output tokens. None means that no price is known."""
    if price is not None:
        return Tariff(lambda input, output, *_: (input * price[0] + output * price[1]) / 1e6)
    provider, _, model_id = model.name.partition("/")
    if provider not in PRICED_PROVIDERS:
        return None
    from genai_prices import Usage, calc_price

    def listed(input: int, output: int, cached: int, written: int) -> float:
        usage = Usage(input_tokens=input, output_tokens=output, cache_read_tokens=cached, cache_write_tokens=written)
        return float(calc_price(usage, model_id, provider_id=provider).total_price)

    try:
        return Tariff(listed) if listed(1000, 1000, 0, 0) else None
    except LookupError:
        return None


class Listing(NamedTuple):
    """Dollars per million tokens of a short prompt, and the window in tokens."""

    input: float
    output: float
    window: int | None


def listing(provider: str, model_id: str) -> Listing | None:
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(input_tokens=1000, output_tokens=1000), model_id, provider_id=provider)
    except LookupError:
        return None
    return Listing(float(1000 * found.input_price), float(1000 * found.output_price), found.model.context_window)


def dollars(amount: float) -> str:
    """Never rounds a real cost down to nothing."""
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.{1 - math.floor(math.log10(amount))}f}"
