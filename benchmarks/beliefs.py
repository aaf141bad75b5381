"""A belief map beside a forward pass for each of its cells: the same model, the same probabilities, in one run."""

import math
import sys
import time
from typing import Any

import torch

from statebench_core.formats.asking.modes import BELIEFS
from statebench_core.formats.grid import Grid
from statebench_core.formats.variants.cuts import Program
from statebench_core.models.base import Channel, ModelOptions, Request
from statebench_core.models.beliefs import read_beliefs
from statebench_core.models.hf.model import HuggingFaceModel
from statebench_core.models.hf.text import Tokenizer
from statebench_core.running.lookup import DEFAULT_MODEL


@torch.inference_mode()
def plain_probability(network: Any, tokenizer: Tokenizer, question: str, value: str) -> float:
    """It computes only the logits that it needs, and no top value."""
    tokens = tokenizer.encode_document(question + value)
    answer = tokens[len(tokenizer.encode_document(question.rstrip())) :]
    logits = network(input_ids=torch.tensor([tokens]), use_cache=False, logits_to_keep=len(answer) + 1).logits[0]
    logprobs = logits.log_softmax(-1)
    return math.exp(logprobs[range(len(answer)), answer].sum() + logprobs[-1, tokenizer.closers].logsumexp(0))


def main(formats: list[str]) -> None:
    torch.set_num_threads(1)
    model, channel = HuggingFaceModel(DEFAULT_MODEL.removeprefix("hf/"), ModelOptions()), Channel()
    model.connect(BELIEFS, channel)
    with model.weights.in_use(channel) as loaded:
        model.answer(Request.of(next(iter(Grid(variables=2, lengths=3))), BELIEFS), channel)
        for prompt in Grid(tiers="general", formats=formats, variables=5, lengths=16, problems=1):
            program, format = Program(prompt.prefix, prompt.format), prompt.format
            started = time.process_time()
            reply = model.answer(Request.of(prompt, BELIEFS), channel)
            between = time.process_time()
            plain = [
                plain_probability(loaded.network, model.tokenizer, f"{program.text(cut)} {head}", format.spell(value))
                for cut in program.cuts_to_read()
                for value, (head, _) in zip(cut.state, format.assertion_pieces(program.names), strict=True)
                if value is not None
            ]
            map_time, plain_time = between - started, time.process_time() - between

            rows = read_beliefs(reply.text, len(program), len(program.names)).values()
            mapped = [belief.probability for row in rows for belief in row if belief]
            difference = max(abs(a - b) for a, b in zip(mapped, plain, strict=True))
            print(
                f"{format.name}, {len(plain)} cells: {map_time:.1f} s against {plain_time:.1f} s, "
                f"{plain_time / map_time:.1f}× faster. Largest difference in a probability: {difference:.1e}"
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["python"])
