"""`server/` and `ollama/`: windows, silent cuts and the proof that likelihood works."""

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import ModelOptions
from statebench_core.running.lookup import find_model
from tests.models.asking import ask, make_plan, problems, remote, run
from tests.models.stand_in import Script, StandIn

both = pytest.mark.parametrize("provider", ["server", "ollama"])


def estimate(prompts):
    return estimate_tokens(next(iter(prompts)).text())


@pytest.mark.parametrize(
    ("provider", "flavour"), [("server", "vllm"), ("server", "llama.cpp"), ("server", "lm-studio"), ("ollama", "")]
)
def test_a_prompt_beyond_the_loaded_window_is_never_sent(server, provider, flavour):
    server.flavour, server.window = flavour, 1024
    job = run(remote(server, provider), problems(lengths=[8, 512]))
    assert (job.plan.too_long, job.outcomes) == (1, {"correct": 1, "too-long": 1})
    assert len(server.calls) == 1
    assert job.plan.model.max_output_tokens == 512


@both
def test_a_cap_as_large_as_the_window_leaves_no_room_and_trims_nothing(server, provider):
    server.window = 1024
    trial = ask(remote(server, provider, max_output_tokens=1024))
    assert (trial.outcome, server.calls) == ("too-long", [])
    assert "1,024 for the answer" in trial.reason


@both
def test_a_prompt_that_the_server_cut_is_too_long_and_is_tried_again(server, provider, store):
    server.flavour, server.loaded_window = "gateway", 4096
    server.queue(Script("ANSWER: a = 1000", input_tokens=2050))
    trial = ask(remote(server, provider), problems(lengths=1800), store)
    assert (trial.outcome, trial.call) == ("too-long", None)
    assert "cut the prompt" in trial.reason
    assert ask(remote(server, provider), problems(lengths=1800), store).outcome == "correct"


@both
@pytest.mark.parametrize("length", [16, 512])
def test_a_cut_is_seen_where_the_tokenizer_is_greedier_than_the_estimate(server, provider, length):
    # The prompt seems to fit, overflows by a little, and is cut to half of the window.
    prompts = problems(lengths=length)
    server.window = server.loaded_window = int(1.6 * estimate(prompts))
    server.default = Script(input_tokens=server.window // 2 + 2)
    assert ask(remote(server, provider, max_output_tokens=32), prompts).outcome == "too-long"
    assert len(server.calls) == 1


@both
def test_a_reply_that_had_less_room_than_its_cap_is_not_the_models_failure(server, provider):
    server.window = 1024
    server.default = Script(ending="cap", input_tokens=700)
    assert ask(remote(server, provider), problems(lengths=64)).outcome == "too-long"


@both
def test_a_count_of_zero_means_unknown(server, provider):
    server.default = Script(input_tokens=0)
    trial = ask(remote(server, provider), problems(lengths=512))
    assert (trial.outcome, trial.tokens_exact) == ("correct", False)


def test_what_ollama_had_cached_is_not_taken_for_a_cut(server):
    server.default, server.loaded_window = Script(input_tokens=5), 65_536
    trial = ask(remote(server, "ollama"), problems(lengths=512))
    assert (trial.outcome, trial.tokens_exact) == ("correct", False)


def test_another_script_is_not_taken_for_a_cut(server):
    names = ("первая переменная", "вторая переменная")
    templates = ("{target} получает значение {value}.", "{target} содержит {value}.")
    format = Format("russian", "Следите за значениями.", names, "запасная", *templates)
    prompts = problems(tiers="aperiodic", formats=format, variables=2, lengths=64)
    server.default = Script("Не знаю.", input_tokens=estimate(prompts) // 3)
    assert ask(remote(server, "server"), prompts).outcome == "unparsed"


def test_ollama_names_the_command_for_a_missing_model(server, store):
    with pytest.raises(WorkbenchError, match="ollama pull absent"):
        make_plan(remote(server, "ollama/absent"), problems(), store)


@both
def test_a_server_that_is_down_stops_the_plan(provider, store):
    with StandIn() as gone:
        model = find_model(f"{provider}/tiny", ModelOptions(base_url=gone.url))
    with pytest.raises(WorkbenchError, match=f"Could not reach {gone.url}"):
        make_plan(model, problems(), store)


def test_likelihood_scores_only_the_options_tokens(server):
    [prompt] = prompts = problems()
    server.logprob = lambda text, token: -1.0 if text.endswith(prompt.completion) else -2.0
    trial = ask(remote(server, "server"), prompts, mode="likelihood", repeats=2)
    assert trial.outcome == "correct"
    # Six assertions of five tokens each, as in ` a`, ` ?`, `=`, ` 5`, `;`.
    assert sorted(trial.call.reply.option_scores) == [(-60.0, 30)] * 4 + [(-30.0, 30)]
    assert len(server.calls) == 1 + 2


@pytest.mark.parametrize(
    ("logprob", "fault"), [(None, None), (lambda *_: 0.0, None), (lambda *_: None, None), (None, "no-model")]
)
def test_likelihood_is_refused_unless_the_server_proves_it(server, logprob, fault):
    server.logprob, server.default = logprob, Script(fault=fault)
    job = run(remote(server, "server"), mode="likelihood")
    assert "did not return the prompt's log-probabilities" in job.failure
    assert (job.done, len(server.calls)) == (0, 1)


def test_trouble_during_the_proof_is_not_taken_for_a_lack_of_it(server):
    server.logprob = lambda *_: -1.0
    server.queue(Script(fault="bad-key"), Script(fault="rate-limit"))
    assert "did not accept the key" in run(remote(server, "server"), mode="likelihood").failure
    assert "tie" in ask(remote(server, "server"), mode="likelihood").score.detail


def test_an_option_that_the_echo_does_not_cover_is_an_error(server):
    server.logprob = lambda text, token: None if token == ";" else -1.0
    trial = ask(remote(server, "server"), mode="likelihood")
    assert (trial.outcome, trial.reason) == ("error", "The server's log-probabilities do not cover an option.")


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_other_providers_have_no_likelihood(server, provider, store):
    with pytest.raises(WorkbenchError, match="no likelihood mode"):
        make_plan(remote(server, provider), problems(), store, mode="likelihood")
