"""One request, from budget to reply, with retries."""

import math
import random
import time
from dataclasses import replace

from statebench_core.models.base import CallFailed, Channel, Reply, Request, Stopped, TooLong
from statebench_core.runs.budget import Budget
from statebench_core.runs.plan import Plan
from statebench_core.runs.trial import Call, now

MAX_ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 300.0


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
    # Unless the bill is known, assume the worst.
    spent = ceiling
    try:
        started = time.monotonic()
        reply = plan.model.answer(request, channel)
        cost = plan.tariff.charge(reply) if plan.tariff else None
        spent = ceiling if cost is None else cost
    except (CallFailed, TooLong) as failure:
        spent = ceiling if failure.maybe_billed else 0.0
        raise
    finally:
        budget.settle(ceiling, spent)
    return Call(_checked(reply), round(time.monotonic() - started, 3), cost, now())


def _checked(reply: Reply) -> Reply:
    if reply.finish == "complete" and not reply.option_scores and not reply.text.strip():
        raise CallFailed("The reply was empty. Some servers answer this way when a prompt overflows their window.")
    if not all(math.isfinite(total) and tokens > 0 for total, tokens in reply.option_scores):
        raise CallFailed("The model gave an option no finite log-probability.")
    # Half of a surrogate pair can arrive through JSON, and cannot be stored.
    text, reasoning = (part.encode(errors="replace").decode() for part in (reply.text, reply.reasoning))
    return replace(reply, text=text, reasoning=reasoning)
