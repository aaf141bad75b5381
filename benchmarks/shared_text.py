"""Filling in values on prompts that share their beginnings, against one plain pass over their distinct tokens.

    python benchmarks/shared_text.py [ROUNDS]

The plain pass is transformers' own network, reading each distinct token of the prompts and replies once, in rows of
256 tokens, with no cache and no logits. It writes nothing, so no way of answering can do less work.
"""

import gc
import sys
import time
from random import Random
from statistics import median

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import statebench_core as sb
from statebench_core.models.hf import weights
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.store import Store
from statebench_core.studies.sweep.study import Sweep

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TARGET = 1.2
ROW = 256
GRID = sb.Grid(
    simple=True,
    tiers="aperiodic",
    formats="spreadsheet",
    variables=4,
    lengths=[1, 2, 4, 8, 16, 32],
    problems=12,
    seed=9,
)


def answer(prompts):
    return (
        Job(f"hf/{MODEL}", Sweep(prompts), Store(":memory:"), RunSettings(mode="generate", chat=False)).start().wait()
    )


def fill_in(prompts, is_batched=True):
    """The seconds taken and each prompt's reply. The model is loaded afresh, so that it remembers no text."""
    weights._resident.clear()
    gc.collect()
    answer([sb.parse_program("x = 1")])
    if not is_batched:
        [(key, loaded)] = weights._resident.items()
        weights._resident[key] = weights.Loaded(loaded.network, loaded.scorer, None)
    started = time.monotonic()
    job = answer(prompts)
    seconds = time.monotonic() - started
    return seconds, {trial.prompt().prefix: trial.reply for trial in job.trials()}


def distinct_tokens(texts, tokenizer):
    """A token is distinct unless an earlier text has it after the very same tokens."""
    tree, distinct = {}, []
    for text in texts:
        node = tree
        for token in tokenizer(text).input_ids:
            if token not in node:
                distinct.append(token)
            node = node.setdefault(token, {})
    return distinct


@torch.inference_mode()
def plain_pass(network, tokens):
    started = time.monotonic()
    for start in range(0, len(tokens), ROW):
        network(input_ids=torch.tensor([tokens[start : start + ROW]]), use_cache=False, logits_to_keep=1)
    return time.monotonic() - started


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    network = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    in_order = list(GRID)
    orders = {"shortest first": in_order, "longest first": in_order[::-1], "shuffled": Random(0).sample(in_order, 72)}
    alone, expected = fill_in(in_order, is_batched=False)
    tokens = distinct_tokens((f"{prompt} {reply}" for prompt, reply in expected.items()), tokenizer)
    print(f"{len(expected)} prompts. Distinct tokens: {len(tokens):,}, of which the prompts have", end=" ")
    print(f"{len(distinct_tokens(expected, tokenizer)):,}. One at a time, with nothing shared: {alone:.1f} s.")
    for name, prompts in orders.items():
        ratios = []
        for _ in range(int((sys.argv[1:] or [3])[0])):
            plain, (seconds, replies) = plain_pass(network, tokens), fill_in(prompts)
            ratios.append(seconds / plain)
            same = sum(replies[prompt] == reply for prompt, reply in expected.items())
            print(f"{name}: {seconds:.1f} s against {plain:.1f} s; {same} of {len(expected)} replies are the same")
        print(f"{name}: {median(ratios):.2f} times the plain pass (target: at most {TARGET})", flush=True)
