"""The token estimate, against real tokenizers."""

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from statebench_core.formats import tokens
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.judging import LEAST_SHARE, MOST_SHARE
from tests.models.asking import problems


@pytest.mark.parametrize("repository", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_real_counts_lie_within_the_stated_range_in_every_format(repository):
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    cells = {"tiers": ["solvable", "general"], "formats": BUILTIN_FORMATS}
    grids = [problems(**cells, lengths=[8, 128])]
    grids += [problems(**cells, filler=0.9, filler_level=level) for level in ("easy", "medium", "hard")]
    for prompt in (prompt for grid in grids for prompt in grid):
        for text in (prompt.text("generate"), prompt.text("likelihood")):
            assert LEAST_SHARE <= len(tokenizer.encode(text)) / estimate_tokens(text) <= MOST_SHARE, prompt


def test_sampling_a_long_prompt_changes_its_estimate_little(monkeypatch):
    texts = [prompt.text() for prompt in problems(tiers="solvable", formats=BUILTIN_FORMATS, lengths=4_000)]
    sampled = list(map(estimate_tokens, texts))
    monkeypatch.setattr(tokens, "_SAMPLE_LENGTH", 10**9)
    assert sampled == pytest.approx(list(map(estimate_tokens, texts)), rel=0.05)
