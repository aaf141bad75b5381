"""Muon for the blocks' weight matrices and Adam for everything else.

Muon (Keller Jordan and others, 2024) steps along the momentum with its singular values all set near 1.
torch has one too, but it works in bfloat16, which most laptop CPUs only emulate.
"""

import torch
from torch import Tensor

from statebench_core.lab.network import Network
from statebench_core.lab.recipe import Recipe

MOMENTUM = 0.9
WEIGHT_DECAY = 0.1
ADAM_SHARE = 0.5
WARM_UP_STEPS = 20
COOL_DOWN_SHARE = 0.4
POLISHING_RATE = 0.001


class Optimizer:
    def __init__(self, network: Network) -> None:
        self.recipe = network.recipe
        self.parameters = list(network.parameters())
        self.momenta = {
            weight: torch.zeros_like(weight)
            for weight in network.blocks.parameters()
            if weight.ndim == 2 and min(weight.shape) >= self.recipe.width
        }
        rest = [parameter for parameter in self.parameters if parameter not in self.momenta]
        self.adam = torch.optim.Adam(rest, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, number: int) -> None:
        """Apply the gradients, then clear them. Steps count from 1."""
        rate, decay = schedule(self.recipe, number)
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.adam.param_groups[0]["lr"] = ADAM_SHARE * rate
        self.adam.step()
        for weight, momentum in self.momenta.items():
            if (gradient := weight.grad) is not None:
                momentum.lerp_(gradient, 1 - MOMENTUM)
                direction = orthogonalise(gradient.lerp(momentum, MOMENTUM))
                scale = max(1, weight.shape[0] / weight.shape[1]) ** 0.5
                weight.mul_(1 - rate * decay).sub_(direction, alpha=rate * scale)
        for parameter in self.parameters:
            parameter.grad = None


def schedule(recipe: Recipe, number: int) -> tuple[float, float]:
    """The learning rate and the weight decay of one step."""
    if number <= recipe.steps:
        cooling = (recipe.steps - number + 1) / (COOL_DOWN_SHARE * recipe.steps)
        return recipe.learning_rate * min(1, number / WARM_UP_STEPS, cooling), WEIGHT_DECAY
    # Small steps that shrink to nothing take out the errors that add up over thousands of statements.
    remaining = (recipe.total_steps - number + 1) / recipe.polish
    return POLISHING_RATE * remaining**2, 0


def orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton–Schulz steps, with Muon's coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = matrix / (matrix.square().sum().sqrt() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
