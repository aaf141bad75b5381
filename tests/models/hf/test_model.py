"""`hf/` on tiny, randomly initialised networks."""

import json
import shutil
import weakref
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LIKELIHOOD
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.models.base import CallFailed, Channel, Request, Stopped
from tests.models.asking import ask, make_plan, problems, run
from tests.models.hf.tiny import HF, TEMPLATE, local, plain_score, save_network, save_tokenizer, speak, torch


def loaded(folder):
    model = local(folder)
    model.connect(LIKELIHOOD, Channel())
    model.load(Channel())
    return model


@pytest.mark.parametrize("kind", ["gpt2", "olmo_hybrid", "mamba", "rwkv"])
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
    encode = model.tokenizer.encode
    monkeypatch.setattr(model.tokenizer, "encode", lambda text: encode(text.rstrip()))
    request = replace(Request.of(next(iter(problems())), LIKELIHOOD), options=("a", ""))
    with pytest.raises(CallFailed, match="no tokens of its own"):
        model.answer(request, Channel())


@pytest.mark.parametrize("mode", ["likelihood", "generate", "choice"])
def test_a_prompt_that_does_not_fit_is_too_long_and_loads_no_weights(folder, mode):
    (folder / "model.safetensors").unlink()
    trial = ask(local(folder), problems(lengths=256), mode=mode)
    assert (trial.outcome, "window of 1,024" in trial.reason) == ("too-long", True)


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("Invalid buffer size: 24.00 GB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
        MemoryError(),
    ],
)
def test_running_out_of_memory_is_too_long(folder, monkeypatch, error):
    def feed(*_, **__):
        raise error

    monkeypatch.setattr(f"{HF}.likelihood.Scorer.score", feed)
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
    assert (job.tally.latest.reply, job.tally.latest.outcome) == (tokenizer.decode(expected), "cut-off")
    assert "".join(job.tally.channel.text) == job.tally.latest.reply
    assert ask(local(tmp_path / "m", max_output_tokens=1024), prompts, mode="generate").outcome == "too-long"


def test_a_reply_that_loops_ends_early_and_is_cut_off_though_it_holds_an_answer(folder, monkeypatch):
    [prompt] = prompts = problems(variables=2, lengths=3)
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    speak(monkeypatch, tokenizer, [f"ANSWER: {prompt.completion}\n", "Let me check. " * 100])
    trial = ask(local(folder, max_output_tokens=600), prompts, mode="generate")
    assert trial.outcome == "cut-off" and 300 < trial.call.reply.output_tokens < 400


def test_reasoning_that_the_template_opens_is_not_read_as_the_answer(folder, monkeypatch):
    tokenizer = save_tokenizer(folder, chat_template=f"{TEMPLATE}<think>")
    speak(monkeypatch, tokenizer, ["ANSWER: A</think>B</s>ANSWER: C"])
    assert ask(local(folder), mode="choice").score.letter == "B"
    speak(monkeypatch, tokenizer, ["ANSWER: A</s>"])
    assert ask(local(folder), mode="choice").outcome == "unparsed"


def test_a_base_model_fills_in_each_formats_own_answer(folder, monkeypatch):
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    for prompt in problems(formats=BUILTIN_FORMATS, variables=3, lengths=3):
        speak(monkeypatch, tokenizer, (f" {prompt.format.spell(value)}\n" for value in prompt.problem.answer))
        trial = ask(local(folder, chat=False), [prompt], mode="generate")
        assert (trial.reply, trial.outcome) == (prompt.completion, "correct")
    speak(monkeypatch, tokenizer, repeat(" D\n\nANSWER: A"))
    assert ask(local(folder, chat=False), mode="choice").score.letter == "D"


@pytest.mark.parametrize(
    ("format", "lead_in"),
    [
        ("spreadsheet", "the number"),
        ("spreadsheet", "the value"),
        ("status-lights", "the color"),
        ("status-lights", "the"),
    ],
)
def test_a_value_that_is_filled_in_after_a_lead_in_is_read(folder, monkeypatch, format, lead_in):
    tokenizer = save_tokenizer(folder, chat_template=TEMPLATE)
    prompt = next(iter(problems(formats=format, variables=3, lengths=3)))
    # This tokenizer spells words out, so a lead-in alone would use up the tokens that a value may have.
    monkeypatch.setattr("statebench_core.models.hf.writing.VALUE_TOKENS", 40)
    speak(monkeypatch, tokenizer, (f" {lead_in} {prompt.format.spell(value)} " for value in prompt.problem.answer))
    assert ask(local(folder, chat=False), [prompt], mode="generate").outcome == "correct"


def test_a_folders_revision_follows_its_contents(folder, store, tmp_path):
    def settings(folder, mode="likelihood", **options):
        plan = make_plan(local(folder, **options), problems(), store, mode=mode)
        return next(plan.questions()).condition.setup.settings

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


@pytest.mark.parametrize(
    ("template", "is_added"),
    [
        ("{{ bos_token }}" + TEMPLATE, True),
        ("{{ bos_token }}user {{ messages[0].content }}{{ bos_token }}assistant", False),
        (TEMPLATE, False),
    ],
)
def test_a_bos_that_only_the_template_writes_begins_the_text_unless_it_marks_turns(tmp_path, template, is_added):
    network = save_network(tmp_path / "m")
    tokenizer = save_tokenizer(tmp_path / "m", chat_template=template, bos_token="<s>")
    [prompt] = prompts = problems()
    start = [tokenizer.bos_token_id] if is_added else []
    trial = ask(local(tmp_path / "m"), prompts)
    joined = start + tokenizer.encode(f"{prompt.prefix} {prompt.choices[0]}")
    expected = plain_score(network, joined, len(start + tokenizer.encode(prompt.prefix)))
    assert trial.call.reply.option_scores[0][0] == pytest.approx(expected, abs=1e-2)
    assert ("bos" in trial.settings) == is_added


def test_two_models_stay_loaded_if_they_are_small_for_the_machine(folder, tmp_path):
    first = loaded(folder)
    with first.weights.in_use(Channel()) as held:
        network = weakref.ref(held.network)
        del held
    for name, is_kept in (("2", True), ("3", False)):
        ask(local(shutil.copytree(folder, tmp_path / name)))
        assert bool(network()) == is_kept


def test_the_previous_model_is_unloaded_unless_it_is_answering(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(f"{HF}.weights._PAIR_SHARE", 0)
    second, third = (local(shutil.copytree(folder, tmp_path / name)) for name in "23")
    first = loaded(folder)
    with first.weights.in_use(Channel()) as held:
        network = weakref.ref(held.network)
        del held
        ask(second)
    assert network()
    ask(third)
    assert not network()
    assert ask(first).outcome in ("correct", "wrong")


def test_a_model_loads_after_the_loaded_ones_size_has_been_forgotten(folder, tmp_path):
    from statebench_core.models.hf import weights

    loaded(folder)
    weights._outline.cache_clear()
    assert ask(local(shutil.copytree(folder, tmp_path / "other"))).call


def test_a_cpu_takes_half_precision_where_float32_would_not_fit(folder, monkeypatch):
    parameters = save_network(folder).num_parameters()

    def on_a_machine_with(bytes_for_each):
        monkeypatch.setattr(f"{HF}.weights.main_memory", lambda: bytes_for_each * parameters)
        return run(local(folder))

    assert "or a smaller model" in on_a_machine_with(1).failure
    job = on_a_machine_with(3)
    assert '"precision":"bfloat16"' in job.tally.latest.settings
    with job.plan.model.weights.in_use(Channel()) as held:
        assert held.network.dtype == torch.bfloat16


EVERY_ROLE = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}assistant:"


def test_with_no_mode_named_a_setting_that_needs_a_reply_gets_one(folder):
    save_tokenizer(folder, chat_template=EVERY_ROLE)
    for settings, mode in (({}, "likelihood"), ({"stepwise": True}, "generate")):
        job = run(local(folder, max_output_tokens=4), mode=None, **settings)
        assert {trial.mode for trial in job.store.trials()} == {mode}


def test_sampling_is_seeded_by_the_request_and_the_repeat(folder):
    save_tokenizer(folder, chat_template=EVERY_ROLE)

    def replies(**settings):
        job = run(local(folder, max_output_tokens=12), mode="generate", repeats=2, **settings)
        return [trial.reply for trial in sorted(job.store.trials(), key=lambda trial: trial.repeat)]

    greedy, sampled = replies(), replies(temperature=1.5)
    assert replies(temperature=0) == replies(temperature=1e-9) == greedy == greedy[::-1]
    assert replies(temperature=1.5) == sampled
    assert len({*sampled, *greedy}) == 3


@pytest.mark.parametrize(
    ("mode", "chat", "protocol"),
    [
        ("likelihood", True, {"shots": 1, "system": "Notes"}),
        ("generate", False, {"shots": 1}),
        ("choice", False, {"system": "Notes", "suffix": "Go."}),
        ("generate", True, {"turns": 2, "system": "Notes"}),
    ],
)
def test_the_network_reads_the_messages_that_the_trial_shows(folder, monkeypatch, mode, chat, protocol):
    from statebench_core.models.hf.model import HuggingFaceModel

    tokenizer, read, context = save_tokenizer(folder, chat_template=EVERY_ROLE), [], HuggingFaceModel._context
    monkeypatch.setattr(HuggingFaceModel, "_context", lambda *given: read.append(context(*given)) or read[-1])
    trial = ask(local(folder, chat=chat, max_output_tokens=4), problems(variables=2), mode=mode, **protocol)
    messages = trial.messages()
    expected = {
        ("likelihood", True): messages[0].content,
        ("generate", False): messages[0].content.partition("\n\nWork out")[0],
        ("choice", False): messages[0].content + "\n\nANSWER:",
        ("generate", True): "".join(f"{role}: {content}\n" for role, content, _ in messages) + "assistant:",
    }[mode, chat]
    assert (tokenizer.decode(read[-1]), trial.tokens) == (expected, len(read[-1]))
    assert expected.count(trial.format.instruction) == 1 + protocol.get("shots", 0)


@pytest.mark.parametrize(
    ("chat", "protocol"),
    [(False, {"turns": 2}), (False, {"stepwise": True}), (False, {"suffix": "Go."}), (True, {"system": "Notes"})],
)
def test_a_protocol_that_the_model_would_not_see_is_refused(folder, store, chat, protocol):
    save_tokenizer(folder, chat_template="{{ messages[-1].content }}")
    with pytest.raises(WorkbenchError, match=f"--{min(protocol)} cannot apply"):
        make_plan(local(folder, chat=chat), problems(), store, mode="generate", **protocol)
