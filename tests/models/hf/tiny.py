"""Tiny, randomly initialised networks, saved as folders."""

import copy
import json

import pytest
from tokenizers import Tokenizer, decoders, models

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.models.base import Channel, ModelOptions
from statebench_core.running.lookup import find_model
from tests.models.asking import ask, problems

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

HF = "statebench_core.models.hf"
CHARACTERS = ["\n", *map(chr, range(32, 127))]
TEMPLATE = "User: {{ messages[0].content }}\nAssistant:"
EVERY_TURN = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "
_SIZES = {"vocab_size": 128, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2}
_ATTENTION = _SIZES | {"num_attention_heads": 2, "max_position_embeddings": 1024}
_GATED = _ATTENTION | {"intermediate_size": 32, "num_key_value_heads": 2}
CONFIGS = {
    "llama": _GATED | {"num_key_value_heads": 1},
    "gpt2": _ATTENTION,
    "qwen2": _GATED,
    "qwen3": _GATED | {"head_dim": 16},
    "olmo2": _GATED,
    "smollm3": _GATED | {"no_rope_layer_interval": 2},
    "olmo3": _GATED | {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]},
    "olmo_hybrid": _GATED | {"layer_types": ["linear_attention", "full_attention"]},
    "mamba": _SIZES | {"state_size": 4},
}
_LONG_ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
# These carry their past in ways of their own, or not at all.
ODD_CONFIGS = {
    "phi3": _GATED | {"original_max_position_embeddings": 32, "rope_parameters": _LONG_ROPE},
    "rwkv": _SIZES,
    "recurrent_gemma": _GATED | {"num_hidden_layers": 3, "lru_width": 32, "attention_window_size": 16},
    "xlstm": _SIZES | {"hidden_size": 128, "num_heads": 2, "num_blocks": 2, "chunk_size": 8},
    "bamba": _GATED | {"attn_layer_indices": [1], "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 8},
    "openai-gpt": _ATTENTION,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
# These come in checkpoints of special kinds.
_OTHER_CONFIGS = {
    "gpt_oss": _GATED | {"head_dim": 16, "num_local_experts": 2, "num_experts_per_tok": 2, "sliding_window": 16},
    "mpt": {"vocab_size": 128, "d_model": 32, "n_heads": 2, "n_layers": 2, "max_seq_len": 1024},
    "mistral3": {"text_config": _GATED | {"model_type": "mistral", "sliding_window": None}, "vision_config": _VISION},
}


def save_tokenizer(folder, merges=(), chat_template=None, **special_tokens):
    """A token for each character, and for each pair in `merges`."""
    vocabulary = {token: index for index, token in enumerate(["</s>", *CHARACTERS, *map("".join, merges)])}
    backend = Tokenizer(models.BPE(vocabulary, list(merges)))
    backend.decoder = decoders.Fuse()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", **special_tokens)
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_network(folder, kind="llama", seed=0, **changes):
    torch.manual_seed(seed)
    sizes = copy.deepcopy((CONFIGS | ODD_CONFIGS | _OTHER_CONFIGS)[kind] | changes)
    config = transformers.AutoConfig.for_model(kind, **sizes, bos_token_id=0, eos_token_id=0, pad_token_id=0)
    maker = transformers.AutoModelForImageTextToText if "vision_config" in sizes else transformers.AutoModelForCausalLM
    network = maker.from_config(config).eval()
    network.save_pretrained(folder)
    return network


def save_adapter(folder, base, tokens=None, **options):
    """A LoRA with random weights. `tokens` is a larger vocabulary than the base model's."""
    import peft

    network = transformers.AutoModelForCausalLM.from_pretrained(base, adapter_kwargs={"subfolder": "none"})
    torch.manual_seed(0)
    network.resize_token_embeddings(tokens, mean_resizing=False)
    config = peft.LoraConfig(r=4, target_modules=["q_proj", "down_proj"], init_lora_weights=False, **options)
    tuned = peft.get_peft_model(network, config).eval()
    tuned.save_pretrained(folder, save_embedding_layers=False)
    return tuned


def local(folder, **options):
    return find_model(f"hf/{folder}", ModelOptions(**options))


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def connected(folder, mode=GENERATE, **options):
    model = local(folder, **options)
    model.connect(mode, Channel())
    return model


def speak(monkeypatch, tokenizer, texts):
    """Make the network write each of `texts` in turn."""
    tokens = (token for text in texts for token in tokenizer.encode(text))
    monkeypatch.setattr(f"{HF}.writing.Writer._pick", lambda *_: next(tokens))


def assert_answers_as(network, folder, tokenizer):
    """The folder's scores and greedy reply are those that plain passes of `network` give."""
    [prompt] = prompts = problems(variables=2, lengths=3)
    start = len(tokenizer.encode(prompt.prefix))
    expected = [plain_score(network, tokenizer.encode(f"{prompt.prefix} {each}"), start) for each in prompt.choices]
    scores = ask(local(folder), prompts).call.reply.option_scores
    assert [total for total, _ in scores] == pytest.approx(expected, abs=2e-3), (scores, expected)

    context, written = tokenizer.encode(f"User: {prompt.text()}\nAssistant:"), []
    with torch.no_grad():
        while len(written) < 6 and (token := int(network(torch.tensor([context + written])).logits[0, -1].argmax())):
            written.append(token)
    assert ask(local(folder, max_output_tokens=6), prompts, mode="generate").reply == tokenizer.decode(written)


def plain_score(network, tokens, start):
    """The log-probability of `tokens[start:]`, from one whole forward pass."""
    with torch.no_grad():
        logprobs = network(input_ids=torch.tensor([tokens])).logits[0].log_softmax(-1)
    return sum(float(logprobs[place - 1, tokens[place]]) for place in range(start, len(tokens)))
