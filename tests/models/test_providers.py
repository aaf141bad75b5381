"""Every remote provider, through its real SDK, against the stand-in."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from threading import Event

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.models.base import Channel, ModelOptions, Request
from statebench_core.models.remote.faults import retry_after
from statebench_core.running.calls.attempts import MAX_ATTEMPTS, MAX_BILLED_ATTEMPTS, Caller, make_call
from statebench_core.running.calls.ledger import Ledger
from statebench_core.running.lookup import find_model, list_offered, suggested_models
from statebench_core.views.html.trial import answer_card
from tests.models.asking import MODELS, PAID, ask, make_plan, problems, remote, run, start, until
from tests.models.stand_in import Script, right_answer

every_provider = pytest.mark.parametrize("provider", MODELS)
keyed_providers = pytest.mark.parametrize("provider", [*PAID, "server"])


@every_provider
def test_a_reply_is_scored_with_its_usage_and_its_reasoning_apart(server, provider):
    server.default = Script(reasoning="ANSWER: A", input_tokens=300, output_tokens=50, reasoning_tokens=20)
    model = remote(server, provider)
    for mode in ("generate", "choice"):
        trial = ask(model, mode=mode)
        reply = trial.call.reply
        assert (trial.outcome, reply.reasoning) == ("correct", "ANSWER: A")
        assert (trial.tokens, trial.tokens_exact, reply.output_tokens) == (300, True, 50)
        assert reply.reasoning_tokens == (None if provider == "ollama" else 20)
        assert server.calls[-1].prompt == trial.prompt().text(mode)
        assert "$" not in server.calls[-1].prompt


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        (
            "openai",
            {"store": False, "max_output_tokens": 32_000, "reasoning": {"effort": "low", "summary": "auto"}}
            | {"service_tier": "default", "prompt_cache_options": {"mode": "explicit"}},
        ),
        ("anthropic", {"max_tokens": 32_000, "output_config": {"effort": "low"}}),
        (
            "google",
            {
                "store": False,
                "generation_config": {
                    "max_output_tokens": 32_000,
                    "thinking_level": "low",
                    "thinking_summaries": "auto",
                },
            },
        ),
        ("server", {"max_tokens": 32_000, "reasoning_effort": "low"}),
        (
            "ollama",
            {"think": "low", "truncate": False, "shift": False, "options": {"num_ctx": 65_536, "num_predict": 32_000}},
        ),
    ],
)
def test_requests_stream_with_a_generous_cap_and_are_not_stored(server, provider, sent):
    ask(remote(server, provider, effort="Low"))
    [call] = server.calls
    assert {name: call.body[name] for name in (*sent, "stream")} == sent | {"stream": True}
    # A prefilled reply is refused by some models, and stops others from reasoning.
    assert [message["role"] for message in call.body.get("messages", [{"role": "user"}])] == ["user"]


@pytest.mark.slow
@every_provider
def test_each_ending_has_the_same_outcome_everywhere_and_is_not_retried(server, provider):
    cases = [
        (Script("Let me think."), "unparsed"),
        (Script("ANSWER: a = 1000"), "wrong"),
        (Script(lambda prompt: f"One\u2028two\x85é\n{right_answer(prompt)}"), "correct"),
        (Script(ending="abrupt"), "correct"),
        (Script(ending="cap"), "cut-off"),
        (Script(output_tokens=32_000), "cut-off"),
        (Script("", reasoning="Still thinking", ending="cap"), "cut-off"),
        (Script(""), "error"),
        (Script(" \n", reasoning="Done thinking"), "unparsed"),
        (Script(fault="overflow"), "too-long"),
        (Script("", ending="overflow"), "too-long"),
        (Script(fault=(413, None, None, "Too big")), "too-long"),
    ]
    if provider != "ollama":
        blocks = (Script("No.", ending="refusal"), Script(fault="blocked"), Script(ending="blocked"))
        cases += [(script, "refused") for script in blocks]
    model = remote(server, provider)
    for number, (script, outcome) in enumerate(cases, 1):
        server.default = script
        trial = ask(model)
        assert (trial.outcome, len(server.calls)) == (outcome, number), script
        assert outcome != "error" or "overflows" in trial.reason


@pytest.mark.slow
@every_provider
def test_passing_trouble_is_retried_a_bounded_number_of_times_and_never_scored(server, provider):
    model = remote(server, provider)
    unbilled = [Script(fault=fault) for fault in ("rate-limit", "overloaded")]
    billed = [Script(ending=ending) for ending in ("overloaded", "cut", "drop", "network_error")]
    for script in [*unbilled, *billed, Script(fault=(502, None, None, "Bad gateway"))]:
        attempts = MAX_ATTEMPTS if script in unbilled else MAX_BILLED_ATTEMPTS
        server.requests.clear()
        server.queue(script, *[script] * attempts)
        assert (ask(model).outcome, len(server.calls)) == ("error", attempts), script
        trial = ask(model)
        assert (trial.reply, len(server.calls)) == (right_answer(server.calls[0].prompt), attempts + 2), script


@pytest.mark.slow
@every_provider
def test_a_call_times_out_whether_it_is_silent_or_only_keeps_alive(server, provider, monkeypatch):
    monkeypatch.setattr("statebench_core.running.calls.attempts.MAX_ATTEMPTS", 1)
    model = remote(server, provider, timeout=0.2)
    for script in (Script(gate=Event()), Script(ending="stall"), Script(ending="pings")):
        server.default = script
        trial = ask(model)
        assert trial.outcome == "error"
        assert "timed out" in trial.reason or "timeout of 0.2 s" in trial.reason


def test_effort_is_shown_as_requested_beside_the_reasoning_that_was_measured(server):
    card = answer_card(ask(remote(server, "server", effort="high")))
    assert "effort requested: high, reasoning tokens: 0" in card


class RecordedWaits(Event):
    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout=None):
        self.waits.append(timeout)
        return False


@every_provider
def test_waits_grow_and_obey_retry_after(server, provider, store, monkeypatch):
    monkeypatch.setattr("statebench_core.running.calls.attempts.FIRST_BACKOFF_SECONDS", 1.0)
    server.queue(Script(fault="rate-limit", headers=(("Retry-After", "17"),)), *[Script(fault="overloaded")] * 2)
    plan, stop = make_plan(remote(server, provider), problems(), store), RecordedWaits()
    make_call(Caller(plan.model, plan.tariff, Ledger(), stop), next(plan.questions()).request, Channel())
    assert stop.waits[0] == 17
    assert 2 <= stop.waits[1] <= 2.5 < 4 <= stop.waits[2] <= 5


def test_a_wait_of_hours_is_not_sat_out(server):
    server.default = Script(fault="rate-limit", headers=(("Retry-After", "7200"),))
    assert (ask(remote(server, "ollama")).outcome, len(server.calls)) == ("error", 1)


def test_retry_after_is_read_in_each_of_its_forms():
    assert retry_after({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert 0 < retry_after({"retry-after": format_datetime(datetime.now(UTC) + timedelta(seconds=60), True)}) <= 60
    for odd in ("soon", "nan", "1.2.3", ""):
        assert retry_after({"retry-after": odd, "retry-after-ms": odd}) is None


@keyed_providers
def test_a_bad_key_unknown_model_or_empty_account_stops_the_run_at_once(server, provider):
    remedies = {
        "bad-key": "_KEY",
        "no-model": f"statebench models {provider}",
        "no-money": "Add credit",
        (400, "invalid_request_error", None, "max_tokens is too large: 32000."): "the output cap",
    }
    model = remote(server, provider)
    for number, (fault, remedy) in enumerate(remedies.items(), 1):
        server.default = Script(fault=fault)
        job = run(model, problems(5), concurrency=1)
        assert remedy in job.failure
        assert (len(server.calls), job.done, job.account.dollars) == (number, 0, 0)


@pytest.mark.parametrize(
    ("provider", "fault"),
    [
        ("openai", (429, "insufficient_quota", "project_spend_limit_exceeded", "Limit reached.")),
        ("anthropic", (429, "rate_limit_error", "enforced_spend_limit_reached", "Limit reached.")),
        ("anthropic", (400, "invalid_request_error", None, "You have reached your specified API usage limits.")),
        ("google", (429, None, "quota_exceeded", "Daily limit reached.")),
    ],
)
def test_a_spending_limit_is_not_taken_for_a_rate_limit(server, provider, fault):
    server.default = Script(fault=fault)
    assert "raise the limit" in run(remote(server, provider)).failure
    assert len(server.calls) == 1


@every_provider
def test_text_shows_as_it_arrives_and_stop_ends_the_stream(server, provider):
    server.default = Script("So far", reasoning="Hm", ending="pings")
    job = start(remote(server, provider))
    until(lambda: "".join(job.tally.channel.text) == "So far")
    assert job.tally.channel.reasoning == ["Hm"]
    job.stop()
    job.stop()
    until(lambda: job.settled)
    assert (job.done, job.failure) == (0, "")


@every_provider
def test_what_a_key_or_server_offers_is_listed(server, provider):
    options = ModelOptions(base_url=server.url if provider == "server" else None)
    tag = ":latest" * (provider == "ollama")
    assert list_offered(provider, options) == [f"{provider}/other{tag}", f"{provider}/tiny{tag}"]
    server.lookup_fault = "bad-key"
    with pytest.raises(WorkbenchError, match="did not accept the key"):
        list_offered(provider, options)


def test_the_papers_models_are_suggested_and_any_id_is_taken(server, cli):
    assert {*map(MODELS.get, PAID), "openai/gpt-6-luna", "hf/allenai/Olmo-Hybrid-7B"} <= {*suggested_models()}
    assert "baseline/exact  (an algorithm" in cli("models").out
    assert ask(remote(server, "anthropic/claude-of-next-year")).outcome == "correct"


@pytest.mark.parametrize(
    ("provider", "limit"), [("openai", "922,000"), ("anthropic", "1,000,000"), ("google", "1,048")]
)
def test_a_prompt_beyond_a_known_limit_is_known_not_to_fit(server, provider, limit):
    prompt = next(iter(problems()))
    request = Request.of(prompt, GENERATE)
    huge = replace(request, messages=request.messages * 20_000)
    model = remote(server, provider)
    assert not model.size(request).overflow
    assert limit in model.size(huge).overflow


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gpt-6", {}, "PROVIDER/ID"),
        ("opnai/gpt-6", {}, "Did you mean 'openai'"),
        ("baseline/exactly", {}, "Did you mean 'exact'"),
        ("openai/gpt-6-sol", {"effort": "minimal"}, "Choose from none, low"),
        ("openai/gpt-6-sol", {"max_output_tokens": 200_000}, "at most 128,000"),
        ("openai/gpt-6-sol", {"max_output_tokens": 0}, "Output cap"),
        ("openai/gpt-6-sol", {"timeout": float("nan")}, "Timeout"),
        ("baseline/exact", {"effort": "low"}, "--effort does not apply"),
        ("server/tiny", {}, "--base-url"),
        ("server/tiny", {"base_url": "ftp://127.0.0.1"}, "not a URL"),
        ("server/tiny", {"base_url": "http://127.0.0.1:port"}, "not a URL"),
        ("server/tiny", {"base_url": "http://me:secret@127.0.0.1"}, "Leave passwords"),
    ],
)
def test_a_bad_name_or_setting_is_refused_with_its_remedy(server, name, options, message):
    with pytest.raises(WorkbenchError, match=message):
        find_model(name, ModelOptions(**options))
