"""Models that parse the prompt and predict a state: the baselines and the lab's networks."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random

from statebench_core.formats.asking.modes import BELIEFS, CHOICE, GENERATE, LETTERS, LIKELIHOOD, Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.format import Format
from statebench_core.formats.parsing import parse_prompt, parse_state
from statebench_core.formats.variants.cuts import program_in
from statebench_core.hashing import derive_seed
from statebench_core.models.base import Channel, Model, Reply, Request
from statebench_core.models.beliefs import NO_IDEA, Belief, as_reply
from statebench_core.problems.strategies import Prediction, agreement
from statebench_core.problems.trace import Trace

# A model may look at a prompt twice, to object and then to answer.
read_program = lru_cache(maxsize=2)(parse_prompt)


class Predictor(Model):
    modes = (GENERATE, CHOICE, LIKELIHOOD, BELIEFS)
    reads_format = True

    @abstractmethod
    def predict(self, program: Trace, rng: Random) -> Prediction:
        """The final value of each register; None where the model has no idea."""

    def check(self, protocol: Protocol, mode: Mode) -> None:
        super().check(protocol, mode)
        protocol.refuse(("memory",), f"{self.name} reads the program and not a history", "use a language model")

    def chances(self, program: Trace, counts: Sequence[int], rng: Random) -> list[list[dict[int, float]]]:
        """After each of these numbers of statements, each register's probability for each value."""
        states = (self.predict(program.head(count), rng) for count in counts)
        return [[{} if value is None else {value: 1.0} for value in state] for state in states]

    def _map_beliefs(self, request: Request, rng: Random) -> Reply:
        def belief(truth: int, chances: dict[int, float]) -> Belief:
            top = request.format.spell(max(chances, key=chances.__getitem__)) if chances else NO_IDEA
            return Belief(top, chances.get(truth, 0.0))

        program = program_in(request.prefix, request.format)
        cuts = program.cuts_to_read()
        rows = self.chances(program.trace, [cut.statements for cut in cuts], rng)
        beliefs = {
            cut.position: [
                None if truth is None else belief(truth, own) for truth, own in zip(cut.state, row, strict=True)
            ]
            for cut, row in zip(cuts, rows, strict=True)
        }
        return as_reply(beliefs, program.names)

    def answer(self, request: Request, channel: Channel) -> Reply:
        rng = Random(derive_seed(self.name, request.text, request.repeat))
        if request.mode is BELIEFS:
            return self._map_beliefs(request, rng)
        program = read_program(request.prefix, request.format)
        state = self.predict(program, rng)
        if not request.mode.has_options:
            return Reply("ANSWER: " + "; ".join(_pairs(state, program, request.format)))
        options = [parse_state(option, request.format, request.names) for option in request.options]
        return Reply(f"ANSWER: {LETTERS[nearest_option(state, options, rng)]}")


def _pairs(state: Prediction, program: Trace, format: Format) -> Iterator[str]:
    """A value that is unknown is marked as such, unless the model took no notice of the variable's arrival."""
    names = format.names(program.variables, program.has_scratch)
    for name, value, first_write in zip(names, state, program.first_writes.tolist(), strict=True):
        if value is not None and first_write >= 0:
            yield f"{name} = {format.spell(value)}"
        elif 0 <= first_write < program.opening:
            yield f"{name} = ?"


def nearest_option(state: Prediction, options: Sequence[Sequence[int]], rng: Random) -> int:
    shared = agreement(state, options)
    return rng.choice([index for index, count in enumerate(shared) if count == max(shared)])
