"""The training loop."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from threading import Event

import numpy as np
import safetensors.torch
import torch
from torch.nn.functional import cross_entropy

from statebench_core.errors import WorkbenchError
from statebench_core.lab import checkpoints
from statebench_core.lab.checkpoints import Progress, TrainingLog
from statebench_core.lab.curriculum import VALIDATION_MULTIPLES, training_batches, validation_problems
from statebench_core.lab.eigenvalues import measure_eigenvalues
from statebench_core.lab.encoding import states
from statebench_core.lab.network import Network
from statebench_core.lab.optimizer import Optimizer
from statebench_core.lab.recipe import Recipe
from statebench_core.models.base import Stopped
from statebench_core.models.device import best_device
from statebench_core.problems.trace import Trace

REPORTS = 25
# With plain cross-entropy, a memory that drifts a little costs nothing until long after the training length.
# Smoothed targets ask for one exact confidence at every position, so any drift shows in the loss at once.
LABEL_SMOOTHING = 0.1


def train(
    recipe: Recipe, report: Callable[[Progress], object] = lambda progress: None, stop: Event | None = None
) -> tuple[Network, TrainingLog]:
    """Raises `Stopped` soon after `stop` is set."""
    started, cpu_started = time.perf_counter(), time.process_time()
    device = best_device()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        network = Network(recipe).to(device)
    optimizer = Optimizer(network)
    held_out = validation_problems(recipe, recipe.length)

    progress: list[Progress] = []
    losses: list[float] = []
    for step, programs in enumerate(training_batches(recipe), start=1):
        if stop and stop.is_set():
            raise Stopped
        losses.append(_backpropagate(network, programs))
        optimizer.step(step)
        if step % math.ceil(recipe.total_steps / REPORTS) == 0 or step == recipe.total_steps:
            progress.append(Progress(step, round(fmean(losses), 4), exact_match(network, held_out)))
            losses.clear()
            report(progress[-1])

    lengths = [multiple * recipe.length for multiple in VALIDATION_MULTIPLES]
    validation = tuple((n, exact_match(network, validation_problems(recipe, n))) for n in lengths)
    return network, TrainingLog(
        recipe,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        device=device,
        seconds=round(time.perf_counter() - started, 1),
        cpu_seconds=round(time.process_time() - cpu_started, 1),
        progress=tuple(progress),
        validation=validation,
        eigenvalues=measure_eigenvalues(network, held_out),
    )


def _backpropagate(network: Network, programs: Sequence[Trace]) -> float:
    logits, _ = network(network.tokens(programs))
    targets = torch.from_numpy(np.concatenate([states(program) for program in programs])).to(logits.device)
    loss = cross_entropy(logits.flatten(0, 1), targets, label_smoothing=LABEL_SMOOTHING)
    if not loss.isfinite():
        raise WorkbenchError("Training diverged: the loss is no longer a number. Lower the learning rate.")
    torch.autograd.backward(loss)
    return loss.item()


def exact_match(network: Network, programs: Sequence[Trace]) -> float:
    batch = network.recipe.batch
    groups = (programs[start : start + batch] for start in range(0, len(programs), batch))
    predictions = (state for group in groups for state in network.final_states(group))
    return fmean(state == program.final_state for state, program in zip(predictions, programs, strict=True))


def train_and_save(
    recipe: Recipe,
    name: str,
    folder: Path,
    report: Callable[[Progress], object] = lambda progress: None,
    stop: Event | None = None,
) -> TrainingLog:
    checkpoints.writable(folder)
    network, log = train(recipe, report, stop)
    checkpoints.save(folder, name, safetensors.torch.save(network.cpu().state_dict()), log)
    return log
