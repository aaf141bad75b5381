"""How much faster the chunkwise delta rule is than the step-by-step one. The target is 5× at length 256.

python benchmarks/delta_rule.py
"""

import time
from collections.abc import Callable
from statistics import median

import torch
from torch import Tensor
from torch.nn.functional import normalize

from statebench_core.lab.delta_rule import chunkwise, stepwise
from statebench_core.lab.recipe import Recipe

LENGTH = 256
REPEATS = 11
TARGET = 5


def seconds(rule: Callable[..., tuple[Tensor, Tensor]], inputs: list[Tensor], training: bool) -> float:
    started = time.process_time()
    with torch.set_grad_enabled(training):
        outputs, _ = rule(*inputs)
        if training:
            torch.autograd.grad(outputs.square().sum(), inputs)
    return time.process_time() - started


def compare(batch: int, heads: int, size: int, training: bool) -> None:
    queries, keys, values = normalize(torch.randn(3, batch, heads, LENGTH, size), dim=-1)
    beta, log_decay = 2 * torch.rand(batch, heads, LENGTH), -0.05 * torch.rand(batch, heads, LENGTH)
    inputs = [x.clone().requires_grad_() for x in (queries, keys, values, beta, log_decay)]
    # Taking turns gives both forms the same share of whatever else the machine is doing.
    pairs = [[seconds(rule, inputs, training) for rule in (stepwise, chunkwise)] for _ in range(REPEATS)]
    slow, fast = map(median, zip(*pairs, strict=True))
    passes = "forward and backward" if training else "forward"
    print(
        f"{passes:20}  batch {batch:2}, {heads} heads of {size:2}: "
        f"{1000 * slow:6.1f} ms against {1000 * fast:5.1f} ms, {slow / fast:4.1f}×"
        + f" (under the target of {TARGET}×)"
        * (slow / fast < TARGET)
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # The lab's own heads, then the size that larger models use.
    for heads, size in ((Recipe.heads, Recipe.width // Recipe.heads), (2, 64)):
        for batch in (1, Recipe.batch):
            for training in (False, True):
                compare(batch, heads, size, training)
