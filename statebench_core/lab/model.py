"""A trained network as an ordinary model, `lab/NAME`."""

import hashlib
from collections.abc import Sequence
from random import Random

import safetensors.torch

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import Mode
from statebench_core.lab.checkpoints import find_weights, read_log
from statebench_core.lab.network import Network
from statebench_core.models.base import Request, Size
from statebench_core.models.device import best_device
from statebench_core.models.predictor import Predictor, read_program
from statebench_core.problems.trace import COPY, INCREMENT, State, Trace

# One call cannot be stopped halfway, and beyond this attention takes minutes of a CPU for each.
MAX_ATTENTION_STATEMENTS = 65_536


class LabModel(Predictor):
    def __init__(self, name: str) -> None:
        path = find_weights(name.lower())
        self.name = f"lab/{path.stem}"
        self.recipe = read_log(path.with_suffix(".json")).recipe
        self._network = Network(self.recipe)
        try:
            weights = path.read_bytes()
            self._network.load_state_dict(safetensors.torch.load(weights))
        except (OSError, RuntimeError, safetensors.SafetensorError):
            raise WorkbenchError(
                f"{path} is damaged, or does not match its log. Delete both and train the model again."
            ) from None
        self._network.to(best_device())
        self._revision = hashlib.sha256(weights).hexdigest()[:16]

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return {"revision": self._revision}

    def size(self, request: Request) -> Size:
        size = super().size(request)
        if self.recipe.recurrent or len(request.prefix) <= MAX_ATTENTION_STATEMENTS:
            return size
        statements = len(read_program(request.prefix, request.format))
        if statements <= MAX_ATTENTION_STATEMENTS:
            return size
        reason = (
            f"{self.name} has attention layers and reads at most {MAX_ATTENTION_STATEMENTS:,} statements. "
            "Use a shorter problem, or a gdn model."
        )
        return Size(size.tokens, overflow=reason)

    def objection(self, request: Request) -> str:
        program = read_program(request.prefix, request.format)
        variables, values = self.recipe.variables, self.recipe.values
        operands = program.operands[program.kinds != COPY]
        if program.variables != variables or not program.has_scratch:
            scratch = "" if program.has_scratch else " and no scratch variable"
            cause = f"{variables} variables and a scratch one, and this problem has {program.variables}{scratch}"
        elif INCREMENT in program.kinds and program.modulus != values:
            cause = f"sums modulo {values}, and this problem's wrap differently"
        elif ((operands < 0) | (operands >= values)).any():
            cause = f"the first {values} values, and this problem uses others"
        elif program.operands.min() < 0:
            cause = "copies between its own variables, and this problem reads another"
        else:
            return ""
        return f"{self.name} knows only {cause}. Use {variables} variables and {values} values."

    def predict(self, program: Trace, rng: Random) -> State:
        return self._network.final_states([program])[0]

    def chances(self, program: Trace, counts: Sequence[int], rng: Random) -> list[list[dict[int, float]]]:
        states = self._network.probabilities(program, counts).tolist()
        return [[dict(enumerate(register)) for register in state] for state in states]
