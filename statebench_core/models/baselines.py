"""Algorithms that read the prompt. The first four form a ladder: each solves one tier more."""

import re
from collections.abc import Callable
from functools import partial
from random import Random

from statebench_core.errors import unknown
from statebench_core.formats.asking.modes import LETTERS, Mode
from statebench_core.hashing import derive_seed
from statebench_core.models.base import Channel, Reply, Request
from statebench_core.models.predictor import Predictor
from statebench_core.problems.strategies import EVERY_KIND, Prediction, first_write, follow, opening_cast
from statebench_core.problems.trace import CONSTANT, INCREMENT, Trace

BASELINES = {
    "first-write": "Keeps the first value that each variable is given.",
    "last-write": "Keeps the last constant that each variable is given.",
    "accumulate": "Follows each variable on its own, sums included, and ignores copies.",
    "exact": "Runs the whole program.",
    "opening-cast": "Runs the program, but takes no notice of newcomers.",
    "random": "Guesses.",
    "window-16": "Runs only the last 16 statements. Any number works in place of 16.",
}
LADDER = tuple(BASELINES)[:4]
WINDOW = "window-16"


def strategy(name: str) -> Callable[[Trace], Prediction]:
    if window := re.fullmatch(r"window-([1-9][0-9]{0,8})", name):
        return partial(follow, kinds=EVERY_KIND, window=int(window[1]))
    kinds = {"last-write": (CONSTANT,), "accumulate": (CONSTANT, INCREMENT), "exact": EVERY_KIND}
    if name in kinds:
        return partial(follow, kinds=kinds[name])
    if name == "first-write":
        return first_write
    if name == "opening-cast":
        return opening_cast
    raise unknown("baseline", name, BASELINES)


class Baseline(Predictor):
    def __init__(self, name: str) -> None:
        self.name = f"baseline/{name}"
        self._strategy = strategy(name)

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return {}

    def predict(self, program: Trace, rng: Random) -> Prediction:
        return self._strategy(program)


class RandomBaseline(Predictor):
    name = "baseline/random"

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return {}

    def predict(self, program: Trace, rng: Random) -> Prediction:
        # Most prompts do not say how many values there are; the largest one seen is the best clue.
        values = program.modulus or max(1, int(program.operands[program.kinds == CONSTANT].max()) + 1)
        return [rng.randrange(values) for _ in range(program.registers)]

    def answer(self, request: Request, channel: Channel) -> Reply:
        if not request.mode.has_options:
            return super().answer(request, channel)
        rng = Random(derive_seed(self.name, request.text, request.repeat))
        return Reply(f"ANSWER: {LETTERS[rng.randrange(len(request.options))]}")
