"""A quantised checkpoint gives transformers' own logits, or says why it cannot be run."""

import tomllib

import pytest
from compressed_tensors.compressors import ModelCompressor
from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
from safetensors.torch import load_file, save_file

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LIKELIHOOD
from tests.conftest import ROOT
from tests.models.asking import run
from tests.models.hf.tiny import (
    TEMPLATE,
    assert_answers_as,
    change_json,
    connected,
    local,
    save_network,
    save_tokenizer,
    torch,
    transformers,
)

INT8 = {"num_bits": 8, "type": "int", "symmetric": True}


def as_transformers_loads(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def compress(folder, activations):
    network = save_network(folder)
    scheme = {"targets": ["Linear"], "weights": INT8 | {"strategy": "channel"}, "input_activations": activations}
    apply_quantization_config(network, QuantizationConfig(config_groups={"all": scheme}, ignore=["lm_head"]))
    for module in network.modules():
        if hasattr(module, "weight_scale"):
            module.weight_scale.data = module.weight.abs().amax(1, keepdim=True).detach() / 127
        if hasattr(module, "input_scale"):
            module.input_scale.data.fill_(0.05)
    compressor = ModelCompressor.from_pretrained_model(network, quantization_format="int-quantized")
    compressor.compress_model(network)
    network.save_pretrained(folder)
    compressor.update_config(folder)


@pytest.mark.parametrize("strategy", ["token", "tensor", None])
def test_compressed_tensors_keep_the_quantisation_of_their_activations(tmp_path, strategy):
    compress(tmp_path, strategy and INT8 | {"strategy": strategy, "dynamic": True})
    tokenizer = save_tokenizer(tmp_path, chat_template=TEMPLATE)
    assert_answers_as(as_transformers_loads(tmp_path), tmp_path, tokenizer)
    assert ("quantised_activations" in connected(tmp_path, LIKELIHOOD).settings(LIKELIHOOD)) == bool(strategy)
    assert (connected(tmp_path).concurrency == 1) == (strategy == "tensor")


def save_fp8(folder):
    save_network(folder)
    weights = load_file(folder / "model.safetensors")
    for name in [name for name in weights if name.endswith("_proj.weight")]:
        weights[f"{name}_scale_inv"] = torch.full([size // 16 for size in weights[name].shape], 0.01)
        weights[name] = (weights[name] / 0.01).to(torch.float8_e4m3fn)
    save_file(weights, folder / "model.safetensors")
    change_json(folder / "config.json", quantization_config={"quant_method": "fp8", "weight_block_size": [16, 16]})


def save_mxfp4(folder):
    save_network(folder, "gpt_oss")
    weights = load_file(folder / "model.safetensors")
    for name in [name for name in weights if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = weights.pop(name).shape
        weights[f"{name}_blocks"] = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
        weights[f"{name}_scales"] = torch.full((experts, outputs, inputs // 32), 123, dtype=torch.uint8)
    save_file(weights, folder / "model.safetensors")
    change_json(folder / "config.json", quantization_config={"quant_method": "mxfp4"})


@pytest.mark.parametrize("save", [save_fp8, save_mxfp4])
def test_fp8_and_mxfp4_load(tmp_path, save):
    save(tmp_path)
    tokenizer = save_tokenizer(tmp_path, chat_template=TEMPLATE)
    assert_answers_as(as_transformers_loads(tmp_path).float(), tmp_path, tokenizer)


def test_the_local_extra_brings_what_they_need():
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["local"]
    assert {"accelerate", "compressed-tensors", "peft"} <= {each.partition(">")[0] for each in extra}


def test_a_missing_package_is_named_and_the_network_is_not_blamed(folder, monkeypatch):
    save_fp8(folder)
    monkeypatch.setattr("transformers.quantizers.quantizer_finegrained_fp8.is_accelerate_available", lambda: False)
    failure = run(local(folder)).failure
    assert "accelerate" in failure and "Install the package" in failure and "network" not in failure


@pytest.mark.parametrize(
    ("stated", "message"), [({"quant_method": "home-made"}, "by home-made"), ({"group_size": 64, "bits": 4}, "MLX")]
)
def test_a_method_that_transformers_would_pass_over_is_refused(folder, stated, message):
    change_json(folder / "config.json", quantization_config=stated)
    with pytest.raises(WorkbenchError, match=message):
        connected(folder)
