"""Likelihood scoring beside lm-evaluation-harness at its best batch size: the same rows and model, taking turns.

`make test-harnesses` makes an environment that has the harness: run this with .venv-harnesses/bin/python.
"""

import argparse
import time
from statistics import median

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from statebench_core.formats.asking.modes import LIKELIHOOD
from statebench_core.formats.grid import Grid
from statebench_core.models.base import Channel, Request
from statebench_core.running.lookup import DEFAULT_MODEL, find_model


def main(lengths: list[int], batch_sizes: list[int], problems: int, runs: int) -> None:
    torch.set_num_threads(1)
    ours, channel = find_model(DEFAULT_MODEL), Channel()
    ours.connect(LIKELIHOOD, channel)
    ours.load(channel)
    harness = HFLM(DEFAULT_MODEL.removeprefix("hf/"), device="cpu", dtype="float32")

    def time_ours(requests: list[Request]) -> tuple[float, list[float]]:
        started = time.process_time()
        scores = [total for request in requests for total, _ in ours.answer(request, channel).option_scores]
        return time.process_time() - started, scores

    def time_theirs(pairs: list[tuple[str, str]], batch_size: int) -> tuple[float, list[float]]:
        harness.batch_size_per_gpu, started = batch_size, time.process_time()
        scored = harness.loglikelihood([Instance("loglikelihood", {}, pair, 0) for pair in pairs], disable_tqdm=True)
        return time.process_time() - started, [total for total, _ in scored]

    # The first pass of each reads the weights from disk.
    time_ours([Request.of(next(iter(Grid(formats="python", variables=2, lengths=3))), LIKELIHOOD)])
    time_theirs([("a", " b")], 1)
    for length in lengths:
        ratios = []
        for run in range(runs):
            # New problems each time, since we would reuse the opening of a prompt that we had seen.
            grid = Grid(tiers="general", lengths=length, problems=problems, seed=run)
            requests = [Request.of(prompt, LIKELIHOOD) for prompt in grid]
            pairs = [(request.prefix, f" {option}") for request in requests for option in request.options]
            our_time, our_scores = time_ours(requests)
            theirs = {size: time_theirs(pairs, size) for size in batch_sizes}
            ratios.append({size: seconds / our_time for size, (seconds, _) in theirs.items()})
            gap = max(abs(a - b) for _, scores in theirs.values() for a, b in zip(our_scores, scores, strict=True))
            times = ", ".join(f"{seconds:.1f} s at batch size {size}" for size, (seconds, _) in theirs.items())
            print(f"Length {length}: {our_time:.1f} s against {times}; scores differ by {gap:.0e}", flush=True)
        best = min(batch_sizes, key=lambda size: median(run[size] for run in ratios))
        at_best = [run[best] for run in ratios]
        spread = f"{min(at_best):.1f} to {max(at_best):.1f} in {runs} runs"
        print(f"Length {length}: {median(at_best):.1f}× faster ({spread}) than batch size {best}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=[16, 64, 512])
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 2, 5])
    parser.add_argument("--problems", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    main(**vars(parser.parse_args()))
