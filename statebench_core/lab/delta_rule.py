"""The gated delta rule, step by step and in its chunkwise parallel form.

Each head keeps a matrix S that maps keys to values. With a unit key k, a statement does

    S <- decay * (I - beta k k^T) S + beta k v^T

and outputs S^T q. The matrix in brackets has the eigenvalue 1 - beta along k and 1 elsewhere: beta = 1
overwrites what k held, and beta = 2 is a reflection, which can swap what two other keys hold.

Both forms follow Yang, Kautz and Hatamizadeh, "Gated Delta Networks" (arXiv 2412.06464). They take
queries, keys and values as (batch, heads, time, size), and beta and log_decay as (batch, heads, time).
They return the outputs and the last S, from which a later call can carry on.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

MAX_CHUNK = 18
# Smaller decays are as good as zero, and their products are subnormal numbers, which CPUs handle slowly.
_LOG_DECAY_FLOOR = -30.0


def stepwise(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    beta: Tensor,
    log_decay: Tensor,
    state: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The definition: one statement at a time."""
    state = _blank(keys, values) if state is None else state
    columns = (queries[..., None, :], keys[..., None, :], values[..., None, :])
    gates = (beta[..., None, None], log_decay.exp()[..., None, None])
    outputs = []
    for query, key, value, strength, decay in zip(*(x.unbind(2) for x in (*columns, *gates)), strict=True):
        state = decay * state
        state = state + key.mT * (strength * (value - key @ state))
        outputs.append(query @ state)
    return torch.cat(outputs, dim=2), state


def chunkwise(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    beta: Tensor,
    log_decay: Tensor,
    state: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The same result from matrix products within chunks, with one sequential step per chunk."""
    state = _blank(keys, values) if state is None else state
    time = keys.shape[2]
    chunks = -(-time // MAX_CHUNK)
    size = -(-time // chunks)

    def split(x: Tensor) -> Tensor:
        # Padding has beta = 0 and decay = 1, so it leaves the state alone.
        return torch.unflatten(pad(x, (0, 0, 0, chunks * size - time)), 2, (chunks, size)).contiguous()

    queries, keys, values, beta = split(queries), split(keys), split(values), split(beta[..., None])
    elapsed = split(log_decay[..., None]).cumsum(-2)
    since_start = elapsed.clamp(min=_LOG_DECAY_FLOOR).exp()
    # between[i, j] is the decay from step j to step i, and zero where j comes later.
    causal = torch.ones(size, size, dtype=keys.dtype, device=keys.device).tril()
    between = (elapsed - elapsed.mT).clamp(_LOG_DECAY_FLOOR, 0).exp() * causal

    # What step i writes depends on the writes before it, which is a triangular system of equations.
    # Its solution is linear in the chunk's opening state: writes = fresh - erased @ opening.
    strong_keys = beta * keys
    fresh, erased = torch.linalg.solve_triangular(
        strong_keys @ keys.mT * between,
        torch.cat([beta * values, since_start * strong_keys], dim=-1),
        upper=False,
        unitriangular=True,
    ).split([values.shape[-1], keys.shape[-1]], dim=-1)

    # So each whole chunk is one affine map of the state.
    until_end = (elapsed[..., -1:, :] - elapsed).clamp(min=_LOG_DECAY_FLOOR).exp()
    surviving_keys = (until_end * keys).mT
    identity = torch.eye(keys.shape[-1], dtype=keys.dtype, device=keys.device)
    transitions = since_start[..., -1:, :] * identity - surviving_keys @ erased
    openings = []
    for transition, addition in zip(transitions.unbind(2), (surviving_keys @ fresh).unbind(2), strict=True):
        openings.append(state)
        state = transition @ state + addition
    opening = torch.stack(openings, dim=2)

    outputs = since_start * queries @ opening + (queries @ keys.mT * between) @ (fresh - erased @ opening)
    return outputs.flatten(2, 3)[:, :, :time], state


def delta_product(
    queries: Tensor,
    keys: Sequence[Tensor],
    values: Sequence[Tensor],
    betas: Sequence[Tensor],
    log_decay: Tensor,
    state: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """One or more writes for each statement. Two reflections make a rotation, which counting modulo 3 needs.

    The state decays before a statement's first write, and is read after its last.
    """
    writes = len(keys)
    if writes == 1:
        return chunkwise(queries, keys[0], values[0], betas[0], log_decay, state)
    log_decays = [log_decay] + [torch.zeros_like(log_decay)] * (writes - 1)
    every_query, every_decay = _interleaved([queries] * writes), _interleaved(log_decays)
    outputs, state = chunkwise(
        every_query, _interleaved(keys), _interleaved(values), _interleaved(betas), every_decay, state
    )
    return outputs[:, :, writes - 1 :: writes], state


def _interleaved(by_write: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(by_write), dim=3).flatten(2, 3)


def _blank(keys: Tensor, values: Tensor) -> Tensor:
    return keys.new_zeros(*keys.shape[:2], keys.shape[-1], values.shape[-1])
