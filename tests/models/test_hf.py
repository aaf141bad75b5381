"""`hf/` on tiny, randomly initialised networks."""

import json
import shutil
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import pytest
from tokenizers import Tokenizer, decoders, models

from statebench_core.errors import WorkbenchError
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.formats.modes import LIKELIHOOD
from statebench_core.models.base import CallFailed, Channel, ModelOptions, Request, Stopped
from statebench_core.runs.lookup import find_model
from statebench_core.runs.plan import make_plan
from tests.models.asking import ask, problems, run
from tests.models.stand_in import StandIn

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

HF = "statebench_core.models.hf"
CHARACTERS = ["\n", *map(chr, range(32, 127))]
TEMPLATE = "User: {{ messages[0].content }}\nAssistant:"
_SIZES = {"vocab_size": 128, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2}
_ATTENTION = _SIZES | {"num_attention_heads": 2, "max_position_embeddings": 1024}
_GATED = _ATTENTION | {"intermediate_size": 32, "num_key_value_heads": 2}
CONFIGS = {
    "llama": _GATED | {"num_key_value_heads": 1},
    "gpt2": _ATTENTION,
    "qwen2": _GATED,
    "qwen3": _GATED | {"head_dim": 16},
    "olmo2": _GATED,
    "olmo3": _GATED | {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]},
    "olmo_hybrid": _GATED | {"layer_types": ["linear_attention", "full_attention"]},
    "mamba": _SIZES | {"state_size": 4},
}


def save_tokenizer(folder, merges=(), chat_template=None):
    """A token for each character, and for each pair in `merges`."""
    vocabulary = {token: index for index, token in enumerate(["</s>", *CHARACTERS, *map("".join, merges)])}
    backend = Tokenizer(models.BPE(vocabulary, list(merges)))
    backend.decoder = decoders.Fuse()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_network(folder, kind="llama", seed=0):
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **CONFIGS[kind], bos_token_id=0, eos_token_id=0, pad_token_id=0)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    network.save_pretrained(folder)
    return network


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    monkeypatch.setattr(f"{HF}.model.best_device", lambda: "cpu")


@pytest.fixture
def folder(tmp_path):
    save_network(tmp_path / "tiny")
    save_tokenizer(tmp_path / "tiny")
    return tmp_path / "tiny"


def local(folder, **options):
    return find_model(f"hf/{folder}", ModelOptions(**options))


def loaded(folder):
    model = local(folder)
    model.connect(LIKELIHOOD, Channel())
    model.load(Channel())
    return model


def plain_score(network, tokens, start):
    """The log-probability of `tokens[start:]`, from one whole forward pass."""
    with torch.no_grad():
        logprobs = network(input_ids=torch.tensor([tokens])).logits[0].log_softmax(-1)
    return sum(float(logprobs[place - 1, tokens[place]]) for place in range(start, len(tokens)))


@pytest.mark.parametrize("kind", CONFIGS)
def test_scores_from_the_cache_equal_a_plain_forward_pass(kind, monkeypatch):
    from statebench_core.models.hf.likelihood import PLAIN_ATTENTION, Scorer
    from statebench_core.models.hf.network import takes_pieces

    network = save_network("tiny", kind)
    context = torch.randint(1, 128, (40,)).tolist()
    branching = [[5, 6, 7, 8], [5, 6, 9], [5, 10, 7, 8, 11], [5, 6, 7, 12], [5, 6]]
    in_pieces = takes_pieces(network)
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
    assert check(context, branching) == [(1, 41), *([(1, 5)] if is_tree else rows)]
    assert check([*context[:30], 0, 2, 3], branching)[0] == (1, 4 if is_tree else 34)
    assert check(context, branching)[0] == (1, 2 if is_tree else 41)
    assert len(check(context, [[5], [6]])) == 1

    monkeypatch.setattr(f"{HF}.likelihood.PLAIN_ATTENTION", ())
    monkeypatch.setattr(f"{HF}.network.PREFILL_CHUNK", 16)
    scorer = Scorer(network)
    assert check(context, branching) == ([(1, 9), (1, 16), (1, 16)] if in_pieces else [(1, 41)]) + rows
    monkeypatch.setattr(f"{HF}.likelihood.BATCHED_PROMPT_LIMIT", 0)
    assert check(context, branching)[-5:] == [(1, 3 if in_pieces else 1)] * 5


@pytest.mark.parametrize("kind", ["gpt2", "olmo_hybrid", "mamba"])
def test_a_saved_folder_answers_in_all_three_modes(kind, tmp_path):
    save_network(tmp_path / kind, kind)
    save_tokenizer(tmp_path / kind)
    for mode in ("likelihood", "generate", "choice"):
        trial = ask(local(tmp_path / kind), problems(variables=3, lengths=3), mode=mode)
        assert (trial.outcome in ("correct", "wrong", "unparsed"), trial.tokens_exact) == (True, True)


def test_a_token_across_the_end_of_the_prompt_is_scored_with_the_option(tmp_path):
    network, tokenizer = save_network(tmp_path / "m"), save_tokenizer(tmp_path / "m", merges=[(";", " ")])
    [prompt] = prompts = problems()
    start = len(tokenizer.encode(prompt.prefix)) - 1
    scores = ask(local(tmp_path / "m"), prompts).call.reply.option_scores
    for choice, (total, count) in zip(prompt.choices, scores, strict=True):
        joined = tokenizer.encode(f"{prompt.prefix} {choice}")
        assert (total, count) == (pytest.approx(plain_score(network, joined, start), abs=1e-2), len(joined) - start)


def test_an_option_with_no_tokens_is_an_error_and_not_a_score_of_zero(folder, monkeypatch):
    model = loaded(folder)
    encode = model._encode
    monkeypatch.setattr(model, "_encode", lambda text: encode(text.rstrip()))
    request = replace(Request.of(next(iter(problems())), LIKELIHOOD), options=("a", ""))
    with pytest.raises(CallFailed, match="no tokens of its own"):
        model.answer(request, Channel())


@pytest.mark.parametrize("mode", ["likelihood", "generate", "choice"])
def test_a_prompt_that_does_not_fit_is_too_long_and_loads_no_weights(folder, mode):
    (folder / "model.safetensors").unlink()
    trial = ask(local(folder), problems(lengths=256), mode=mode)
    assert (trial.outcome, "window of 1,024" in trial.reason) == ("too-long", True)


def test_running_out_of_memory_is_too_long(folder, monkeypatch):
    def feed(*_, **__):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr(f"{HF}.network.Continuation.feed", feed)
    assert ask(local(folder)).outcome == "too-long"


def test_stop_ends_a_forward_pass(folder):
    channel = Channel()
    channel.stop.set()
    with pytest.raises(Stopped):
        loaded(folder).answer(Request.of(next(iter(problems())), LIKELIHOOD), channel)


def test_a_chat_model_generates_what_transformers_does_up_to_the_cap(tmp_path):
    network, tokenizer = save_network(tmp_path / "m"), save_tokenizer(tmp_path / "m", chat_template=TEMPLATE)
    [prompt] = prompts = problems()
    context = tokenizer.encode(f"User: {prompt.text()}\nAssistant:")
    expected = network.generate(torch.tensor([context]), max_new_tokens=12, do_sample=False)[0, len(context) :]
    job = run(local(tmp_path / "m", max_output_tokens=12), prompts, mode="generate")
    assert (job.latest.reply, job.latest.outcome) == (tokenizer.decode(expected), "cut-off")
    assert "".join(job.channel.text) == job.latest.reply
    assert ask(local(tmp_path / "m", max_output_tokens=1024), prompts, mode="generate").outcome == "too-long"


def speak(monkeypatch, tokenizer, texts):
    """Make the network write each of `texts` in turn."""
    texts = iter(texts)
    monkeypatch.setattr(f"{HF}.network.Continuation.greedy", lambda *_: iter(tokenizer.encode(next(texts))))


def test_reasoning_that_the_template_opens_is_not_read_as_the_answer(folder, monkeypatch):
    tokenizer = save_tokenizer(folder, chat_template=f"{TEMPLATE}<think>")
    speak(monkeypatch, tokenizer, ["ANSWER: A</think>B</s>ANSWER: C", "ANSWER: A</s>"])
    assert ask(local(folder), mode="choice").score.letter == "B"
    assert ask(local(folder), mode="choice").outcome == "unparsed"


def test_a_base_model_fills_in_each_formats_own_answer(folder, monkeypatch):
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    for prompt in problems(formats=BUILTIN_FORMATS, variables=3, lengths=3):
        speak(monkeypatch, tokenizer, (f" {prompt.format.spell(value)}\nmore" for value in prompt.problem.answer))
        trial = ask(local(folder, chat=False), [prompt], mode="generate")
        assert (trial.reply, trial.outcome) == (prompt.completion, "correct")
    speak(monkeypatch, tokenizer, repeat(" D\n\nANSWER: A"))
    assert ask(local(folder, chat=False), mode="choice").score.letter == "D"


def test_a_folders_revision_follows_its_contents(folder, store, tmp_path):
    def settings(folder, mode="likelihood", **options):
        return make_plan(local(folder, **options), problems(), store, mode=mode).settings

    first = settings(folder)
    assert settings(shutil.copytree(folder, tmp_path / "copy")) == first
    save_network(folder, seed=1)
    retrained = settings(folder)
    save_tokenizer(folder, chat_template=TEMPLATE)
    choosing = [settings(folder, "choice", **options) for options in ({}, {"chat": False}, {"max_output_tokens": 9})]
    assert len({first, retrained, settings(folder), *choosing}) == 6


def test_a_models_own_code_is_never_run(folder, store):
    (folder / "custom.py").write_text("open('ran', 'w').close()")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(WorkbenchError, match="its own code"):
        make_plan(local(folder), problems(), store)
    assert not Path("ran").exists()


def add_a_layer(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_text("broken"), "Could not load"),
        (add_a_layer, "lacks weights"),
    ],
)
def test_an_incomplete_folder_gets_one_message(folder, cli, spoil, message):
    spoil(folder)
    finished = cli("run", f"hf/{folder}", "--lengths", 3, "--problems", 1)
    assert (finished.code, message in finished.err.splitlines()[-1]) == (2, True), finished.err


def test_with_no_network_a_model_that_is_not_here_gets_one_message(store, monkeypatch):
    with StandIn() as gone:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", gone.url)
    with pytest.raises(WorkbenchError, match="the network"):
        make_plan(find_model("hf/nobody/nothing"), problems(), store)
