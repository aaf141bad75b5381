"""How fast problems are generated, in CPU time on one core.

    python benchmarks/generation.py

Each source has 8 variables and goes through all four tiers, options and metrics to canonical and rendered JSON Lines
in `integer-code`. The yardstick is ten million rounds of `x += i & 3`; its targets are set for Python 3.11.
"""

import os
import platform
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from itertools import count
from operator import truediv
from statistics import median
from tempfile import TemporaryDirectory

from statebench_core.datasets.build.builder import Rendering, in_batches
from statebench_core.datasets.build.splits import Splits
from statebench_core.formats.grid import Grid

REPEATS = 5
# Sources, assignments in each, and the target in yardsticks.
WORK = ((1, 64_000, 0.3), (2_000, 64, 5.5))
COLD_START_TARGET = 0.5

_seeds = count()


def yardstick() -> None:
    x = 0
    for i in range(10_000_000):
        x += i & 3


def generate(sources: int, length: int) -> None:
    # A new seed each time, so that no source comes from a cache.
    grid = Grid(variables=8, lengths=length, problems=sources, seed=next(_seeds))
    rendering = Rendering(grid.tiers, grid.formats)
    for batch in in_batches(Splits(grid)):
        rendering.chunks(batch)


def cpu_seconds(work: Callable[..., None], *arguments: int) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def peak_megabytes(length: int) -> float:
    tracemalloc.start()
    generate(1, length)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def cold_sample(bytecode_folder: str) -> tuple[float, float]:
    """The CPU and wall-clock seconds of a new process. Windows reports no CPU time for children."""
    # An installed package has its bytecode, even where the environment says not to write any.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode_folder}
    command = [sys.executable, "-m", "statebench_core", "sample"]
    before = os.times()
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - started, os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, wall


def verdict(figure: float, target: float) -> str:
    return f"target {target}: {'met' if figure <= target else 'MISSED'}"


def main() -> None:
    print(f"Python {platform.python_version()}, medians of {REPEATS}")
    # Taking turns gives the yardstick and the work the same share of whatever else the machine is doing.
    rounds = [
        [cpu_seconds(yardstick), *(cpu_seconds(generate, sources, length) for sources, length, _ in WORK)]
        for _ in range(REPEATS)
    ]
    units, *timings = zip(*rounds, strict=True)
    print(f"Yardstick: {median(units):.3f} s, from {min(units):.3f} to {max(units):.3f}")
    for (sources, length, target), times in zip(WORK, timings, strict=True):
        seconds, ratio = median(times), median(map(truediv, times, units))
        print(
            f"{sources:,} × {length:,} assignments: {seconds:.3f} s, {ratio:.2f} yardsticks ({verdict(ratio, target)})"
        )

    short, long = (median(cpu_seconds(generate, 1, length) for _ in range(REPEATS)) for length in (64_000, 640_000))
    print(f"From 64,000 to 640,000 assignments: {short:.3f} s to {long:.3f} s, {long / short:.1f}×")
    short, long = peak_megabytes(64_000), peak_megabytes(640_000)
    print(f"  peak memory allocated: {short:.0f} MB to {long:.0f} MB, {long / short:.1f}×")

    with TemporaryDirectory() as folder:
        cold_sample(folder)
        cpu, wall = map(median, zip(*(cold_sample(folder) for _ in range(REPEATS)), strict=True))
    print(f"statebench sample from cold: {cpu:.2f} s of CPU, {wall:.2f} s in all ({verdict(wall, COLD_START_TARGET)})")


if __name__ == "__main__":
    main()
