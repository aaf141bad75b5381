"""One network for every architecture: only the layers that mix statements differ."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from statebench_core.lab.encoding import actions, encode
from statebench_core.lab.layers import Attention, GatedDeltaNet, Memory
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.trace import Trace

WINDOW = 2_048
"""How many statements a recurrent network reads at a time."""


class StatementEmbedding(nn.Module):
    """Target plus action, so that what is learnt about one statement carries over to its relatives."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.actions = actions(recipe)
        self.target = nn.Embedding(recipe.registers, recipe.width)
        self.action = nn.Embedding(self.actions, recipe.width)
        self.both = nn.Embedding(recipe.registers * self.actions, recipe.width)
        nn.init.normal_(self.target.weight, std=0.2)
        nn.init.normal_(self.action.weight, std=0.2)
        nn.init.zeros_(self.both.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        x: Tensor = self.target(tokens // self.actions) + self.action(tokens % self.actions)
        return x.add(self.both(tokens))


class Block(nn.Module):
    def __init__(self, recipe: Recipe, attention: bool) -> None:
        super().__init__()
        width, heads = recipe.width, recipe.heads
        self.mixer = (
            Attention(width, heads, rotary=recipe.architecture.endswith("rope"))
            if attention
            else GatedDeltaNet(width, heads, signed=not recipe.architecture.endswith("positive"), writes=recipe.writes)
        )
        # Attention has fewer parameters, so its feed-forward part makes up the difference.
        hidden = 2 * width + (width // 2 + heads + 6 if attention else 0)
        self.mixer_norm, self.feed_forward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))

    def forward(self, x: Tensor, memory: Memory | None) -> tuple[Tensor, Memory | None]:
        mixed, memory = self.mixer(self.mixer_norm(x), memory)
        x = x + mixed
        return x + self.feed_forward(self.feed_forward_norm(x)), memory


class Network(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.embedding = StatementEmbedding(recipe)
        self.blocks = nn.ModuleList(Block(recipe, attention) for attention in recipe.attention_layers)
        self.norm = nn.LayerNorm(recipe.width)
        self.readout = nn.Linear(recipe.width, recipe.values * recipe.registers)

    def forward(self, tokens: Tensor, memories: Sequence[Memory | None] = ()) -> tuple[Tensor, list[Memory | None]]:
        """Logits for the state after each statement, as (batch, time, values, registers)."""
        x = self.embedding(tokens)
        kept = []
        for block, memory in zip(self.blocks, memories or [None] * len(self.blocks), strict=True):
            x, memory = block(x, memory)
            kept.append(memory)
        return self.readout(self.norm(x)).unflatten(2, (self.recipe.values, -1)), kept

    def tokens(self, programs: Sequence[Trace]) -> Tensor:
        encoded = np.stack([encode(program, self.recipe) for program in programs])
        return torch.from_numpy(encoded).to(self.readout.weight.device)

    def _windows(self, programs: Sequence[Trace]) -> Iterator[Tensor]:
        tokens = self.tokens(programs)
        memories: list[Memory | None] = []
        for window in torch.split(tokens, WINDOW if self.recipe.recurrent else tokens.shape[1], dim=1):
            logits, memories = self(window, memories)
            yield logits

    @torch.inference_mode()
    def final_states(self, programs: Sequence[Trace]) -> list[tuple[int, ...]]:
        """The prediction for each of some equally long programs."""
        [logits] = deque(self._windows(programs), maxlen=1)
        return [tuple(state) for state in logits[:, -1].argmax(1).tolist()]

    @torch.inference_mode()
    def probabilities(self, program: Trace, counts: Sequence[int]) -> Tensor:
        """After each of these ascending numbers of statements, as (counts, registers, values)."""
        kept, read = [], 0
        for [logits] in self._windows([program]):
            kept.append(logits[[count - read - 1 for count in counts if read < count <= read + len(logits)]])
            read += len(logits)
        return torch.cat(kept).softmax(1).transpose(1, 2)
