"""A network whose weights are laid out for the processor computes what it did before."""

import pytest

from statebench_core.models.hf import packing
from tests.models.hf.tiny import save_network, torch


@pytest.mark.parametrize(
    ("precision", "is_native", "tolerance"),
    [("float32", False, 1e-4), ("bfloat16", False, 0.15), ("bfloat16", True, 0.15)],
)
def test_packing_changes_the_logits_only_by_rounding(tmp_path, monkeypatch, precision, is_native, tolerance):
    if torch.backends.cpu.get_cpu_capability() not in packing._MEASURED or (is_native and not packing.has_bfloat16()):
        pytest.skip("This processor does not take that path.")
    monkeypatch.setattr(packing, "has_bfloat16", lambda: is_native)
    network, tokens = save_network(tmp_path).to(getattr(torch, precision)), torch.arange(40, 70)[None]
    with torch.inference_mode():
        before = network(tokens).logits
        packing.pack(network)
        after = network(tokens).logits
    assert not any(type(module) is torch.nn.Linear for module in network.modules())
    assert after.dtype == before.dtype and (after - before).abs().max() < tolerance < before.std() / 4
