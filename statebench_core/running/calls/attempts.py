"""One request, from budget to reply, with retries."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Condition, Event
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import CallFailed, Channel, Reply, Request, Stopped, TooLong
from statebench_core.models.keys import storable
from statebench_core.running.calls.budget import Budget
from statebench_core.running.plan import Plan
from statebench_core.store.columns import USAGE
from statebench_core.store.trial import Call, now

# The waits double from one second, so seven attempts outlast a limit that is counted by the minute.
MAX_ATTEMPTS = 7
MAX_BILLED_ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 300.0

_turns: dict[str, Channel] = {}
_turn_ended = Condition()


@contextmanager
def taking_turn(key: str, channel: Channel, closing: Event) -> Iterator[None]:
    """One turn per request in this process, so that two trials or two runs never pay for it twice."""
    with _turn_ended:
        # An abandoned call may be stuck on a silent socket, and nobody should wait for that.
        while key in _turns and not _turns[key].stop.is_set():
            _turn_ended.wait(0.1)
            if closing.is_set():
                raise Stopped
        _turns[key] = channel
    try:
        yield
    finally:
        with _turn_ended:
            if _turns.get(key) is channel:
                del _turns[key]
            _turn_ended.notify_all()


def make_call(plan: Plan, request: Request, budget: Budget, channel: Channel, closing: Event) -> Call:
    """Once `closing` is set no attempt begins. The channel's own signal abandons the one in flight."""
    attempts = billed = 0
    while True:
        try:
            return _attempt(plan, request, budget, channel, closing)
        except CallFailed as failure:
            # Jitter keeps concurrent calls from all returning at the same moment.
            wait = max(failure.retry_after or 0, FIRST_BACKOFF_SECONDS * 2**attempts * random.uniform(1, 1.25))
            attempts, billed = attempts + 1, billed + failure.maybe_billed
            is_hopeless = attempts == MAX_ATTEMPTS or billed == MAX_BILLED_ATTEMPTS or wait > LONGEST_WAIT_SECONDS
            if is_hopeless or not failure.retry:
                raise
            channel.status = f"Trying again in {wait:.0f} s. {failure}"
        closing.wait(wait)
        channel.restart()


def _attempt(plan: Plan, request: Request, budget: Budget, channel: Channel, closing: Event) -> Call:
    ceiling = plan.tariff.ceiling(request, plan.model.max_output_tokens) if plan.tariff else 0.0
    budget.reserve(ceiling, closing)
    bill: float | None = None
    call = None
    try:
        started = time.monotonic()
        reply = _tidied(plan.model.answer(request, channel))
        bill = plan.tariff.charge(reply) if plan.tariff else None
        _check_usable(reply)
        call = Call(reply, round(time.monotonic() - started, 3), bill, now())
        return call
    except (CallFailed, TooLong) as failure:
        bill = bill if failure.maybe_billed else 0.0
        raise
    except WorkbenchError:
        # A bad key, an unknown model or an empty account: the request never reached the model.
        bill = 0.0
        raise
    finally:
        budget.settle(ceiling, bill, answered=call is not None)


def _check_usable(reply: Reply) -> None:
    if reply.finish == "complete" and not reply.option_scores and not reply.text.strip():
        reason = "The reply was empty. Some servers answer this way when a prompt overflows their window."
        raise CallFailed(reason, maybe_billed=True)
    if not all(math.isfinite(total) and tokens > 0 for total, tokens in reply.option_scores):
        raise CallFailed("The model gave an option no finite log-probability.", maybe_billed=True)


def _tidied(reply: Reply) -> Reply:
    """Nothing odd in a reply that is paid for may keep it out of the store."""
    counts = {name: getattr(reply, name) for name in USAGE}
    odd: dict[str, Any] = {name: None for name, n in counts.items() if not (isinstance(n, int) and 0 <= n < 2**40)}
    return replace(reply, text=storable(reply.text), reasoning=storable(reply.reasoning), **odd)
