"""The eigenvalues that a trained network's Gated DeltaNet heads use, by kind of statement."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from statebench_core.lab.checkpoints import Spread
from statebench_core.lab.layers import GatedDeltaNet
from statebench_core.lab.network import Block, Network
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace


def statement_roles(program: Trace) -> dict[str, NDArray[np.bool_]]:
    """A swap is the three copies `TMP <- x`, `x <- y`, `y <- TMP`. Only its last line reads TMP."""
    closes_swap = (program.kinds == COPY) & (program.operands == program.variables)
    return {
        "constant": program.kinds == CONSTANT,
        "increment": program.kinds == INCREMENT,
        "swap line 1": np.roll(closes_swap, -2),
        "swap line 2": np.roll(closes_swap, -1),
        "swap line 3": closes_swap,
    }


@torch.inference_mode()
def measure_eigenvalues(network: Network, programs: Sequence[Trace]) -> tuple[Spread, ...]:
    """The transition's eigenvalue along the key, decay × (1 − beta). All its others equal the decay."""
    if network.recipe.writes > 1:
        # A product of writes has complex eigenvalues, and no single key.
        return ()
    roles = [statement_roles(program) for program in programs]
    masks = {role: np.stack([each[role] for each in roles]) for role in roles[0]}
    spreads = []
    x = network.embedding(network.tokens(programs))
    for layer, block in enumerate(network.blocks, start=1):
        if isinstance(block, Block) and isinstance(block.mixer, GatedDeltaNet):
            beta, log_decay = block.mixer.gates(block.mixer_norm(x))
            by_head = (log_decay.exp() * (1 - beta)).transpose(0, 1).cpu().numpy()
            for head, eigenvalues in enumerate(by_head, start=1):
                for role, mask in masks.items():
                    if mask.any():
                        quantiles = np.quantile(eigenvalues[mask], [0.05, 0.5, 0.95]).tolist()
                        spreads.append(Spread(layer, head, role, *(round(q, 3) for q in quantiles)))
        x, _ = block(x, None)
    return tuple(spreads)
