"""Replies for the stand-in whose truth is known: a model that samples, and one that is always wrong."""

import json
from itertools import count
from threading import Lock

from tests.planted import fading


def sampling(horizon, seed=0):
    """It is right half the time at `horizon`, and draws anew each time that it is asked a problem."""
    draws, lock = {}, Lock()

    def model(text):
        with lock:
            draw = next(draws.setdefault(text, count()))
        return fading(horizon, seed=f"{seed} {draw}")(text)

    return model


always_wrong = fading(1e-6)


def saying(**fields):
    """For `Script.raw`: a whole chat completion with more fields, as gateways add them."""

    def stream(text):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": "stop"}
        return f"data: {json.dumps({'choices': [choice], **fields})}\n\ndata: [DONE]\n\n"

    return stream
