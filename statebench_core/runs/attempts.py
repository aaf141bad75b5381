"""One request, from budget to reply, with retries."""

import math
import random
import time
from dataclasses import replace
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import CallFailed, Channel, Reply, Request, Stopped, TooLong
from statebench_core.models.keys import storable
from statebench_core.runs.budget import Budget
from statebench_core.runs.plan import Plan
from statebench_core.store.trial import Call, now

MAX_ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 300.0
_COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")


def make_call(plan: Plan, request: Request, budget: Budget, channel: Channel) -> Call:
    for attempt in range(MAX_ATTEMPTS - 1):
        try:
            return _attempt(plan, request, budget, channel)
        except CallFailed as failure:
            # Jitter keeps concurrent calls from all returning at the same moment.
            wait = max(failure.retry_after or 0, FIRST_BACKOFF_SECONDS * 2**attempt * random.uniform(0.5, 1))
            if not failure.retry or wait > LONGEST_WAIT_SECONDS:
                raise
            channel.status = f"Trying again in {wait:.0f} s. {failure}"
        if channel.stop.wait(wait):
            raise Stopped
        channel.restart()
    return _attempt(plan, request, budget, channel)


def _attempt(plan: Plan, request: Request, budget: Budget, channel: Channel) -> Call:
    ceiling = plan.tariff.ceiling(request, plan.model.max_output_tokens) if plan.tariff else 0.0
    budget.reserve(ceiling, channel)
    bill: float | None = None
    try:
        started = time.monotonic()
        reply = _tidied(plan.model.answer(request, channel))
        bill = plan.tariff.charge(reply) if plan.tariff else None
    except (CallFailed, TooLong) as failure:
        bill = None if failure.maybe_billed else 0.0
        raise
    except WorkbenchError:
        # A bad key, an unknown model or an empty account: the request never reached the model.
        bill = 0.0
        raise
    finally:
        budget.settle(ceiling, bill)
    if reply.finish == "complete" and not reply.option_scores and not reply.text.strip():
        raise CallFailed("The reply was empty. Some servers answer this way when a prompt overflows their window.")
    if not all(math.isfinite(total) and tokens > 0 for total, tokens in reply.option_scores):
        raise CallFailed("The model gave an option no finite log-probability.")
    return Call(reply, round(time.monotonic() - started, 3), bill, now())


def _tidied(reply: Reply) -> Reply:
    """Nothing odd in a reply that is paid for may keep it out of the store."""
    counts = {name: getattr(reply, name) for name in _COUNTS}
    odd: dict[str, Any] = {name: None for name, n in counts.items() if not (isinstance(n, int) and 0 <= n < 2**40)}
    return replace(reply, text=storable(reply.text), reasoning=storable(reply.reasoning), **odd)
