"""Models that parse the prompt and predict a state: the baselines and the lab's networks."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from statebench_core.formats.modes import CHOICE, GENERATE, LETTERS, LIKELIHOOD
from statebench_core.formats.parsing import parse_prompt, parse_state
from statebench_core.hashing import derive_seed
from statebench_core.models.base import Channel, Model, Reply, Request
from statebench_core.problems.strategies import Prediction, agreement
from statebench_core.problems.trace import Trace

# A model may look at a prompt twice, to object and then to answer.
read_program = lru_cache(maxsize=2)(parse_prompt)


class Predictor(Model):
    modes = (GENERATE, CHOICE, LIKELIHOOD)
    reads_format = True

    @abstractmethod
    def predict(self, program: Trace, rng: Random) -> Prediction:
        """The final value of each register; None where the model has no idea."""

    def answer(self, request: Request, channel: Channel) -> Reply:
        rng = Random(derive_seed(self.name, request.text, request.repeat))
        program = read_program(request.prefix, request.format)
        state = self.predict(program, rng)
        if request.in_conversation:
            # Only the variables that have arrived so far are asked for.
            held = dict(zip(request.format.names(program.variables, program.has_scratch), state, strict=True))
            state = [held.get(name) for name in request.names]
        if not request.mode.has_options:
            spelled = ("?" if value is None else request.format.spell(value) for value in state)
            return Reply("ANSWER: " + "; ".join(map("{} = {}".format, request.names, spelled)))
        options = [parse_state(option, request.format, request.names) for option in request.options]
        return Reply(f"ANSWER: {LETTERS[nearest_option(state, options, rng)]}")


def nearest_option(state: Prediction, options: Sequence[Sequence[int]], rng: Random) -> int:
    shared = agreement(state, options)
    return rng.choice([index for index, count in enumerate(shared) if count == max(shared)])
