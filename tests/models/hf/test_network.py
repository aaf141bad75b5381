"""Whatever is done with a cache, the result is that of one plain forward pass."""

import pytest

from statebench_core.models.base import Channel
from tests.models.hf.tiny import CONFIGS, HF, ODD_CONFIGS, plain_score, save_network, torch


@pytest.mark.parametrize("kind", CONFIGS)
def test_scores_from_the_cache_equal_a_plain_forward_pass(kind, monkeypatch):
    from statebench_core.models.hf.likelihood import PLAIN_ATTENTION, Scorer
    from statebench_core.models.hf.network import habits

    network = save_network("tiny", kind)
    context = torch.randint(1, 128, (40,)).tolist()
    branching = [[5, 6, 7, 8], [5, 6, 9], [5, 10, 7, 8, 11], [5, 6, 7, 12], [5, 6]]
    in_pieces = habits(network).takes_pieces
    assert in_pieces or kind == "mamba"
    scorer, fed = Scorer(network), []
    network.register_forward_pre_hook(lambda _, __, given: fed.append(given["input_ids"].shape), with_kwargs=True)

    def check(context, options):
        """Returns the shapes of the passes that scoring took."""
        fed.clear()
        scores, passes = scorer.score(context, options, Channel()), list(fed)
        expected = [plain_score(network, context + option, len(context)) for option in options]
        assert scores == pytest.approx(expected, abs=2e-3)
        return passes

    is_tree = kind in PLAIN_ATTENTION
    rows = [(5, 3)] if in_pieces else [(5, 1)] * 3
    assert check(context, branching) == ([(1, 46)] if is_tree else [(1, 41), *rows])
    assert check([*context[:30], 0, 2, 3], branching)[0] == (1, 9 if is_tree else 34)
    assert check(context, branching)[0] == (1, 7 if is_tree else 41)
    assert len(check(context, [[5], [6]])) == 1
    if is_tree:
        monkeypatch.setattr(f"{HF}.likelihood.ONE_PASS_TOKENS", 39)
        monkeypatch.setattr(f"{HF}.likelihood.CPU_PIECE_TOKENS", 16)
        assert check(context, branching) == [(1, 16), (1, 16), (1, 7), (1, 7)]

    monkeypatch.setattr(f"{HF}.likelihood.PLAIN_ATTENTION", ())
    monkeypatch.setattr(f"{HF}.network.PREFILL_CHUNK", 16)
    scorer = Scorer(network)
    assert check(context, branching) == ([(1, 9), (1, 16), (1, 16)] if in_pieces else [(1, 41)]) + rows
    monkeypatch.setattr(f"{HF}.likelihood.COPIED_CACHE_BYTES", 0)
    assert check(context, branching)[-5:] == [(1, 3 if in_pieces else 1)] * 5


@pytest.mark.parametrize("kind", ODD_CONFIGS)
def test_networks_with_ways_of_their_own_score_and_write_as_a_plain_pass_does(kind, monkeypatch):
    from statebench_core.models.hf.likelihood import Scorer
    from statebench_core.models.hf.network import Continuation

    monkeypatch.setattr(f"{HF}.network.PREFILL_CHUNK", 16)
    network = save_network("tiny", kind)
    tokens, options = torch.randint(1, 128, (70,)).tolist(), [[5, 6, 7, 8], [5, 9], [10, 7, 8]]
    # Phi-3's positions change their encoding after 32 tokens: in no option, in some, in all, and in the prompt.
    for context in (tokens[:20], tokens[:30], tokens[:32], tokens[:33], tokens):
        expected = [plain_score(network, context + option, len(context)) for option in options]
        assert Scorer(network).score(context, options, Channel()) == pytest.approx(expected, abs=2e-3)

    state, written = Continuation(network, Channel()), tokens[:30]
    logits = state.after(written)
    for _ in range(5):
        with torch.no_grad():
            expected = network(input_ids=torch.tensor([written])).logits[0, -1]
        assert torch.allclose(logits, expected, atol=2e-3)
        written.append(int(logits.argmax()))
        logits = state.after(written[-1:])


@pytest.mark.parametrize("kind", ["olmo3", "olmo_hybrid"])
def test_a_large_cache_is_never_copied(kind, monkeypatch):
    from statebench_core.models.hf.likelihood import Scorer
    from statebench_core.models.hf.network import Continuation

    monkeypatch.setattr(f"{HF}.likelihood.COPIED_CACHE_BYTES", 0)
    monkeypatch.delattr(Continuation, "widen")
    network, copied, deepcopy = save_network("tiny", kind), [], torch.Tensor.__deepcopy__

    def counted(tensor, memo):
        copied.append(tensor.numel())
        return deepcopy(tensor, memo)

    monkeypatch.setattr(torch.Tensor, "__deepcopy__", counted)
    totals = []
    for length in (8, 200):
        Scorer(network).score([7] * length, [[5, 6], [8, 9]], Channel())
        totals.append(sum(copied))
        copied.clear()
    assert totals[0] == totals[1]
