"""Likelihood scoring beside lm-evaluation-harness: the same rows, the same model, in one run.

Needs `pip install lm-eval`.
"""

import sys
import time

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from statebench_core.formats.grid import Grid
from statebench_core.formats.modes import LIKELIHOOD
from statebench_core.models.base import Channel, Request
from statebench_core.runs.lookup import DEFAULT_MODEL, find_model


def main(problems: int) -> None:
    torch.set_num_threads(1)
    requests = [Request.of(prompt, LIKELIHOOD) for prompt in Grid(tiers="general", lengths=64, problems=problems)]
    ours, channel = find_model(DEFAULT_MODEL), Channel()
    ours.connect(LIKELIHOOD, channel)
    ours.load(channel)
    harness = HFLM(DEFAULT_MODEL.removeprefix("hf/"), device="cpu", dtype="float32")
    pairs = [
        Instance("loglikelihood", {}, (request.prefix, f" {option}"), 0)
        for request in requests
        for option in request.options
    ]

    started = time.process_time()
    our_scores = [total for request in requests for total, _ in ours.answer(request, channel).option_scores]
    between = time.process_time()
    their_scores = [total for total, _ in harness.loglikelihood(pairs, disable_tqdm=True)]
    our_time, their_time = between - started, time.process_time() - between

    difference = max(abs(a - b) for a, b in zip(our_scores, their_scores, strict=True))
    print(f"{problems} problems: {our_time:.1f} s against {their_time:.1f} s, {their_time / our_time:.1f}× faster")
    print(f"Largest difference in an option's log-probability: {difference:.1e}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
