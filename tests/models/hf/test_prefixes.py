"""Text that prompts share is computed once, in whatever order they come, and the results stay the same."""

from itertools import permutations

import pytest

from statebench_core.models.base import Channel
from statebench_core.models.hf import batching, weights
from statebench_core.models.hf.likelihood import Scorer
from statebench_core.models.hf.prefixes import Prefixes
from tests.models.asking import problems, run
from tests.models.hf.tiny import EVERY_TURN, plain_score, save_network, save_tokenizer, torch

TEXTS = [[1, 2, 3, 4, 5], [1, 2, 3], [1, 2, 6, 7], [8, 2, 3]]
# Each longer program begins with the shorter ones.
NESTED = list(problems(2, simple=True, formats="python", lengths=[2, 8, 20]))


def cache_of(tokens):
    """Stands in for keys and values: each entry depends on all the tokens up to it."""
    entries = [float("".join(map(str, tokens[: end + 1]))) for end in range(len(tokens))]
    return torch.tensor(entries).reshape(1, 1, 1, -1, 1)


def keep(prefixes, tokens):
    prefixes.keep(tokens, lambda start: cache_of(tokens)[..., start:, :])


def recalled(prefixes, tokens, start=0):
    return [entry for piece in prefixes.recall(tokens, start) for entry in piece.flatten().tolist()]


def distinct_beginnings(texts):
    return len({tuple(text[:end]) for text in texts for end in range(1, len(text) + 1)})


def test_a_shared_beginning_is_kept_once_in_any_order():
    for texts in permutations(TEXTS):
        prefixes = Prefixes()
        for text in texts:
            keep(prefixes, text)
        assert prefixes.bytes == 4 * distinct_beginnings(TEXTS)
        assert [recalled(prefixes, text) for text in TEXTS] == [cache_of(text).flatten().tolist() for text in TEXTS]
        assert recalled(prefixes, [1, 2, 3, 4, 9, 5], start=1) == [12, 123, 1234]
        assert recalled(prefixes, [2, 3]) == []


def test_the_text_that_was_used_longest_ago_goes_first_and_a_shared_beginning_last():
    prefixes = Prefixes()
    for text in ([1, 2, 3, 4], [1, 2, 5, 6]):
        keep(prefixes, text)
    prefixes.recall([1, 2, 3, 4])
    prefixes.shrink_to(4 * 4)
    assert (recalled(prefixes, [1, 2, 5, 6]), recalled(prefixes, [1, 2, 3, 4])) == ([1, 12], [1, 12, 123, 1234])
    prefixes.shrink_to(0)
    assert (prefixes.bytes, recalled(prefixes, [1, 2])) == (0, [])


def test_scores_are_those_of_plain_passes_and_only_new_text_is_read(tmp_path):
    network, read = save_network(tmp_path), []
    contexts = [[*range(1, 30)], [*range(1, 50)], [*range(1, 20), *range(60, 80)]]
    expected = [plain_score(network, [*context, 90], len(context)) for context in contexts]
    # The first use of a network tries out its habits, with a pass of its own.
    Scorer(network).score([1], [[2]], Channel())
    network.register_forward_pre_hook(lambda _, __, given: read.append(given["input_ids"].numel()), with_kwargs=True)
    for order in permutations(range(3)):
        scorer = Scorer(network)
        read.clear()
        for index in order:
            assert scorer.score(contexts[index], [[90]], Channel()) == pytest.approx([expected[index]], abs=1e-4)
        # A prompt's last token is always read, for its logits.
        assert sum(read) <= distinct_beginnings(contexts) + len(contexts)


@pytest.mark.parametrize("concurrency", [1, 6])
@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (5, 4, 3, 2, 1, 0), (1, 5, 0, 3, 2, 4)])
def test_replies_are_those_of_single_prompts_and_only_new_text_is_read(tmp_path, monkeypatch, order, concurrency):
    save_network(tmp_path)
    tokenizer = save_tokenizer(tmp_path, chat_template=EVERY_TURN)
    read, forward = [], batching.forward

    def counted(network, pieces):
        read.extend(len(piece.tokens) for piece in pieces)
        return forward(network, pieces)

    def replies(prompts):
        monkeypatch.setattr(weights, "_resident", {})
        job = run(f"hf/{tmp_path}", prompts, mode="generate", max_output_tokens=8, concurrency=concurrency)
        return {trial.trial_id: trial.call.reply.text for trial in job.trials()}

    monkeypatch.setattr(batching, "forward", counted)
    shared = replies([NESTED[index] for index in order])
    texts = [tokenizer.encode(f"user: {prompt.text()}\nassistant: ") for prompt in NESTED]
    assert sum(read) <= distinct_beginnings(texts) + 8 * len(texts) < 0.8 * sum(map(len, texts))

    monkeypatch.setattr(batching.Batcher, "of", lambda network: None)
    assert shared == replies(NESTED) and len(set(shared.values())) > 1
