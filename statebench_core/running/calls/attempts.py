"""One request, from budget to reply, with retries."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Condition, Event
from typing import Any, NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import CallFailed, Channel, Model, Reply, Request, Stopped, TooLong
from statebench_core.models.keys import redact, storable
from statebench_core.models.pricing import Tariff
from statebench_core.running.calls.ledger import NO_LIMIT, Ledger, Limit, Need
from statebench_core.store.columns import USAGE
from statebench_core.store.trial import Call, precise_now

# The waits double from one second, so seven attempts outlast a limit that is counted by the minute.
MAX_ATTEMPTS = 7
MAX_BILLED_ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 300.0

_callers: dict[str, Channel] = {}
_call_ended = Condition()


@contextmanager
def sole_caller(key: str, channel: Channel, closing: Event) -> Iterator[None]:
    """Wait while another thread makes the call with this key, so that two trials or runs never pay for it twice."""
    with _call_ended:
        # An abandoned call may be stuck on a silent socket, and nobody should wait for that.
        while key in _callers and not _callers[key].stop.is_set():
            _call_ended.wait(0.1)
            if closing.is_set():
                raise Stopped
        _callers[key] = channel
    try:
        yield
    finally:
        with _call_ended:
            if _callers.get(key) is channel:
                del _callers[key]
            _call_ended.notify_all()


class Caller(NamedTuple):
    """All that a call needs besides its request. Once `closing` is set, no attempt begins."""

    model: Model
    tariff: Tariff | None
    ledger: Ledger
    closing: Event
    share: Limit = NO_LIMIT
    refuses_replay: bool = False


def make_call(caller: Caller, request: Request, channel: Channel) -> Call:
    """The channel's stop signal abandons the attempt in flight."""
    attempts = billed = 0
    while True:
        try:
            return _attempt(caller, request, channel)
        except CallFailed as failure:
            # Jitter keeps concurrent calls from all returning at the same moment.
            wait = max(failure.retry_after or 0, FIRST_BACKOFF_SECONDS * 2**attempts * random.uniform(1, 1.25))
            attempts, billed = attempts + 1, billed + failure.maybe_billed
            is_hopeless = attempts == MAX_ATTEMPTS or billed == MAX_BILLED_ATTEMPTS or wait > LONGEST_WAIT_SECONDS
            if is_hopeless or not failure.retry:
                raise
            channel.status = f"Trying again in {wait:.0f} s. {failure}"
        caller.closing.wait(wait)
        channel.restart()


def _need_of(model: Model, tariff: Tariff | None, request: Request) -> Need:
    if not tariff:
        return Need()
    ceiling = tariff.ceiling(request, model.max_output_tokens)
    least = partial(tariff.lowest_ceiling, request, model)
    return Need(ceiling, least, not tariff.has_seen_a_reply and model.may_ignore_cap)


def _attempt(caller: Caller, request: Request, channel: Channel) -> Call:
    model, tariff, ledger, closing, share, refuses_replay = caller
    set_aside, is_short = ledger.reserve(partial(_need_of, model, tariff, request), closing, share)
    bill: float | None = None
    failure: str | None = ""
    try:
        # Saving the reservation may have shown that the store can take no reply.
        if closing.is_set():
            bill = 0.0
            raise Stopped
        cap = tariff.cap_within(request, model, set_aside) if tariff and is_short else model.max_output_tokens
        request = replace(request, output_cap=cap if tariff else None, refuses_replay=refuses_replay)
        started = time.monotonic()
        reply = _tidied(model.answer(request, channel))
        if tariff:
            tariff.note(reply, cap)
            bill = tariff.charge(reply)
        _check_usable(reply := model.judged(request, reply))
        failure = None
    except (CallFailed, TooLong) as error:
        bill, failure = bill if error.maybe_billed else 0.0, redact(str(error))
        raise
    except WorkbenchError:
        # A bad key, an unknown model or an empty account: the request never reached the model.
        bill = 0.0
        raise
    finally:
        ledger.settle(set_aside, bill, failure)
    if reply.finish == "cut-off" and cap < model.max_output_tokens:
        # With its own cap the model might have been right, so the reply is neither scored nor stored.
        raise ledger.reached(_need_of(model, tariff, request).ceiling)
    return Call(reply, round(time.monotonic() - started, 3), bill, precise_now())


def _check_usable(reply: Reply) -> None:
    is_empty = not (reply.option_scores or reply.text.strip() or reply.reasoning.strip())
    # With a count of its tokens, an empty reply is known to be the model's own. A function's may hide any failure.
    if is_empty and reply.finish == "complete" and reply.output_tokens is None:
        raise CallFailed("The reply was empty.", maybe_billed=True)
    if not all(math.isfinite(total) and tokens > 0 for total, tokens in reply.option_scores):
        raise CallFailed("The model gave an option no finite log-probability.", maybe_billed=True)


def _tidied(reply: Reply) -> Reply:
    """Drop counts and characters that the store would refuse, since the reply has been paid for."""
    counts = {name: getattr(reply, name) for name in USAGE}
    odd: dict[str, Any] = {
        name: None for name, n in counts.items() if not (n is None or (isinstance(n, int) and 0 <= n < 2**40))
    }
    if not odd and reply.text.isascii() and reply.reasoning.isascii():
        return reply
    return replace(reply, text=storable(reply.text), reasoning=storable(reply.reasoning), **odd)
