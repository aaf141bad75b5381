"""Attention scores are float32 on every device and on every path."""

import pytest
from torch.utils._python_dispatch import TorchDispatchMode

from statebench_core.formats.asking.modes import GENERATE, LIKELIHOOD
from statebench_core.models.base import Channel
from statebench_core.models.hf import arithmetic, attention
from statebench_core.models.hf.attention import Pass, Past, Piece
from statebench_core.models.hf.batching import Batcher
from tests.models.hf.tiny import HF, TEMPLATE, change_json, connected, save_network, save_tokenizer, torch


class Products(TorchDispatchMode):
    """The precisions in which attention multiplies and takes its softmax."""

    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if any(word in function.__name__ for word in ("bmm", "matmul", "softmax", "scaled_dot_product", "einsum")):
            tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
            self.dtypes |= {each.dtype for each in tensors if each.is_floating_point()}
        return function(*arguments, **options or {})


def with_large_scores(folder, kind="qwen2"):
    """Every key has the same large part, as Qwen2's have, so that scores are large and close together."""
    network = save_network(folder, kind)
    for layer in network.model.layers:
        layer.self_attn.k_proj.bias.data[7::8] = 60
        layer.self_attn.q_proj.bias.data[7::8] = 60
    return network.to(torch.bfloat16)


def test_a_batch_computes_its_scores_in_float32_on_a_device_that_is_no_cpu():
    def on_meta(*shape):
        return torch.empty(shape, dtype=torch.bfloat16, device="meta")

    opening = Past(on_meta(1, 2, 2, 8, 16))
    opening.tokens = [1] * 8
    pieces = [Piece(Past(on_meta(1, 2, 2, 8, 16), opening), tokens) for tokens in ([2], [3, 4, 5])]
    with Products() as products:
        output = Pass(pieces).attend(0, on_meta(4, 4, 16), on_meta(2, 4, 16), on_meta(2, 4, 16), 0.25)
    assert (products.dtypes, output.dtype) == ({torch.float32}, torch.bfloat16)


def test_the_trial_pass_takes_float32_scores_and_refuses_rounded_ones(tmp_path, monkeypatch):
    assert Batcher.of(with_large_scores(tmp_path))
    monkeypatch.setattr(attention, "_for_arithmetic", lambda tensor: tensor)
    monkeypatch.setattr(
        attention, "_causal_mask", lambda past, count, mask=attention._causal_mask: mask(past, count).bfloat16()
    )
    network = with_large_scores(tmp_path)
    assert (Batcher.of(network), network.config._attn_implementation) == (None, "sdpa")


def test_the_trial_pass_sees_a_small_term_that_a_batch_would_leave_out(tmp_path, monkeypatch):
    def with_a_bias(module, query, key, value, mask, **options):
        bias = 0.02 * torch.arange(key.shape[2], dtype=query.dtype).expand(1, 1, query.shape[2], -1)
        return arithmetic.fused_attention(module, query, key, value, mask, position_bias=bias, **options)

    monkeypatch.setattr(attention, "fused_attention", with_a_bias)
    assert Batcher.of(save_network(tmp_path).to(torch.bfloat16)) is None


@pytest.mark.parametrize("kind", ["olmo3", "gpt_oss"])
def test_a_network_that_is_not_batched_has_float32_scores_too(kind, tmp_path, monkeypatch):
    # The processor stands in for a device whose fused attention rounds, such as Apple's.
    monkeypatch.setattr(arithmetic, "_WIDE_DEVICES", ())
    usual, tokens = save_network(tmp_path, kind).to(torch.bfloat16), torch.arange(40, 70)[None]
    save_tokenizer(tmp_path)
    with connected(tmp_path, precision="bfloat16").weights.in_use(Channel()) as loaded, torch.inference_mode():
        seen, watched = [], arithmetic._in_float32

        def in_float32(*arguments, **options):
            with Products() as products:
                output = watched(*arguments, **options)
            seen.append(products.dtypes)
            return output

        monkeypatch.setattr(arithmetic, "_in_float32", in_float32)
        logits = loaded.network(tokens).logits
        assert (loaded.batcher, seen) == (None, [{torch.float32}] * 2)
        assert (logits - usual(tokens).logits).abs().max() < logits.std() / 4


@pytest.mark.parametrize(
    ("device", "kind", "dtype", "mode", "was_rounded"),
    [
        ("cuda", "llama", "bfloat16", GENERATE, True),
        ("cuda", "llama", "float16", GENERATE, True),
        ("cuda", "llama", "float32", GENERATE, False),
        ("cuda", "llama", "bfloat16", LIKELIHOOD, False),
        ("cuda", "olmo3", "bfloat16", GENERATE, False),
        ("cuda", "gpt_oss", "bfloat16", LIKELIHOOD, True),
        ("mps", "llama", "bfloat16", LIKELIHOOD, True),
        ("mps", "mamba", "bfloat16", GENERATE, False),
        ("cpu", "llama", "bfloat16", GENERATE, False),
    ],
)
def test_only_calls_whose_scores_were_rounded_get_new_keys(
    tmp_path, monkeypatch, device, kind, dtype, mode, was_rounded
):
    monkeypatch.setattr(f"{HF}.model.best_device", lambda: device)
    save_network(tmp_path, kind)
    save_tokenizer(tmp_path, chat_template=TEMPLATE)
    change_json(tmp_path / "config.json", dtype=dtype)
    settings = connected(tmp_path, mode, precision="bfloat16" if device == "cpu" else None).settings(mode)
    added = settings.keys() - {"revision", "precision", "chat", "max_output_tokens"}
    assert added == ({"float32_scores"} if was_rounded else set())
