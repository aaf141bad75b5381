"""Servers and gateways as they really answer, where that departs from the protocol or from each other."""

import json

import pytest

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.models.base import CallFailed, Channel, ModelOptions, Request
from statebench_core.running.lookup import find_model
from tests.models.asking import MODELS, ask, make_plan, problems, remote, run
from tests.models.stand_in import Script, StandIn

USAGE = {"prompt_tokens": 200, "completion_tokens": 30}
DONE = "data: [DONE]\n\n"


def events(*chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


def said(content, finish="stop", **more):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish, **more}]}


def with_usage(*usages):
    return Script(raw=lambda text: events(said(text), *({"usage": usage} for usage in usages)) + DONE)


def reasoning(count):
    return {"completion_tokens_details": {"reasoning_tokens": count}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("usages", "counts"),
    [
        ([USAGE | reasoning(3000) | {"total_tokens": 3230}], (200, 3030)),
        ([USAGE | reasoning(3000)], (200, 3030)),
        ([USAGE | reasoning(20) | {"total_tokens": 250}], (200, 50)),
        ([USAGE | reasoning(20) | {"total_tokens": 230}], (200, 30)),
        ([USAGE | {"total_tokens": 3230}], (200, 3030)),
        ([USAGE | {"reasoning_tokens": 3000, "total_tokens": 0}], (200, 3030)),
        ([USAGE | {"cache_read_input_tokens": 900, "total_tokens": 1130}], (1100, 30)),
        ([{"input_tokens": "200", "output_tokens": 30.0}], (200, 30)),
        ([USAGE, {"prompt_tokens": 0, "completion_tokens": 0}], (200, 30)),
        ([{"prompt_tokens": 200, "completion_tokens": 0}], (200, None)),
    ],
)
def test_money_is_counted_from_the_largest_consistent_reading_of_the_usage(server, usages, counts):
    server.default = with_usage(*usages)
    call = ask(remote(server, "server"), price=(1, 10)).call
    assert (call.reply.input_tokens, call.reply.output_tokens) == counts
    assert call.cost == (counts[1] and pytest.approx((counts[0] + 10 * counts[1]) / 1e6))


@pytest.mark.parametrize(("cap", "concurrency"), [(4000, 4), (100, 1)])
def test_the_budget_holds_where_reasoning_is_counted_apart(server, cap, concurrency):
    server.default = with_usage(USAGE | reasoning(3000) | {"total_tokens": 3230})
    model = remote(server, "server", max_output_tokens=cap)
    job = run(model, problems(30), price=(1, 10), budget=0.10, concurrency=concurrency)
    assert 0 < len(server.calls) * 0.0305 == pytest.approx(job.account.dollars)
    assert job.account.dollars <= 0.10


def thought_then(text):
    return [{"type": "thinking", "thinking": [{"type": "text", "text": "ANSWER: a = 1000"}]}, {"text": text}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("raw", "outcome"),
    [
        (lambda text: events(said(text, None), {"usage": USAGE}) + DONE, "correct"),
        (lambda text: events(said(text, ""), {"usage": USAGE, "choices": None}) + DONE, "correct"),
        (lambda text: events(said(text, None), {"usage": USAGE}), "error"),
        (lambda text: events(said(text, None)) + DONE, "error"),
        (lambda text: events(said(text, "tool_calls")) + DONE, "error"),
        (lambda text: events(said(text, "network_error"), said("")) + DONE, "error"),
        (lambda text: events(said(text, native_finish_reason="network_error")) + DONE, "error"),
        (lambda text: events(said(text, native_finish_reason="MAX_TOKENS")) + DONE, "cut-off"),
        (lambda text: events(said(text, "SAFETY")) + DONE, "refused"),
        (lambda text: events(said(text, "eos")), "correct"),
        (lambda text: events(said(thought_then(text))), "correct"),
        (
            lambda text: ": busy\r\n\r\n" + events(said(text)).replace("\n", "\r\n").replace("data: ", "data:"),
            "correct",
        ),
        (lambda text: json.dumps({"choices": [{"message": {"content": text}}], "usage": USAGE}, indent=1), "correct"),
        (lambda text: "<html>Sign in</html>", "error"),
    ],
)
def test_a_reply_is_read_in_any_shape_and_scored_only_if_it_is_known_to_be_whole(server, raw, outcome):
    server.default = Script(raw=raw)
    assert ask(remote(server, "server")).outcome == outcome


AZURE = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
PYDANTIC = {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Not permitted"}]}


def test_a_server_that_rejects_optional_fields_is_adapted_to_once(server):
    faults = {"max_tokens": (400, None, "unsupported_parameter", AZURE), "stream_options": (422, PYDANTIC)}
    server.objects = lambda body: next((fault for field, fault in faults.items() if field in body), None)
    assert run(remote(server, "server"), problems(3), concurrency=1).outcomes == {"correct": 3}
    assert (len(server.calls), server.calls[-1].body["max_completion_tokens"]) == (2 + 3, 32_000)
    assert run(remote(server, "server"), problems(8)).outcomes == {"correct": 8}


def test_openai_goes_on_without_summaries_for_an_organisation_that_may_not_see_them(server):
    error = {"message": "Your organization must be verified to generate summaries.", "param": "reasoning.summary"}
    server.objects = lambda body: "summary" in body["reasoning"] and (400, {"error": error})
    assert run(remote(server, "openai", effort="low"), problems(2), concurrency=1).outcomes == {"correct": 2}
    assert [call.body["reasoning"] for call in server.calls[1:]] == [{"effort": "low"}] * 2


def test_a_model_that_does_not_reason_is_asked_for_no_summary(server):
    ask(remote(server, "openai/gpt-4o"))
    assert "reasoning" not in server.calls[0].body


def routed(status, message="Provider returned error", **metadata):
    return status, {"error": {"code": status, "message": message, "metadata": metadata}}


def judged(server, provider, script):
    """What one attempt comes to: the wait before another, `refused`, `TooLong`, or the message that stops the run."""
    server.default, model = script, remote(server, provider)
    model.connect(GENERATE, Channel())
    try:
        return model.answer(Request.of(next(iter(problems())), GENERATE), Channel()).finish
    except CallFailed as failure:
        return f"retry after {failure.retry_after}" if failure.retry else "error"
    except Exception as error:
        return f"{type(error).__name__}: {error}"


QUOTA = "You exceeded your current quota, please check your plan and billing details."


def exhausted(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "22s"}]
    return 429, {"error": {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED", "details": details}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("provider", "fault", "verdict"),
    [
        (
            "server",
            (400, None, None, "`max_tokens` must be at most 8192, less than the `context_window`"),
            "output cap",
        ),
        ("server", (400, None, None, "max_tokens above 4096 is not allowed"), "rejected the output cap"),
        ("server", (400, None, None, "max_tokens=32000 cannot be greater than max_model_len=4096"), "the output cap"),
        ("anthropic", (400, None, None, "input length and `max_tokens` exceed context limit: 9 + 9 > 10"), "TooLong"),
        ("server", (400, None, None, "Unrecognized request argument: reasoning_effort"), "Check the effort"),
        ("google", (429, None, "too_many_requests", f"{QUOTA} Please retry in 41s."), "retry after 41.0"),
        ("server", (429, None, None, "See billing. Please try again in 1m2.5s."), "retry after 62.5"),
        ("server", (429, None, None, "Try again in 250ms"), "retry after 0.25"),
        ("server", (429, None, None, QUOTA), "out of credit"),
        ("server", exhausted("GenerateRequestsPerMinutePerProject"), "retry after 22.0"),
        ("server", exhausted("GenerateRequestsPerDayPerProject"), "over its limit"),
        ("server", routed(402, "Add credits", limit_source="openrouter_in_flight_budget"), "retry after None"),
        ("server", routed(402, "Insufficient credits", limit_source="openrouter_credits"), "out of credit"),
        ("server", routed(403, "Not for this model", reasons=["x"], flagged_input="my API key"), "refused"),
        ("server", routed(403, "Budget limit exceeded"), "over its limit"),
        ("server", routed(400, raw='{"error": {"message": "prompt is too long: 9 tokens"}}'), "TooLong"),
        ("server", routed(400, error_type="context_length_exceeded"), "TooLong"),
        ("server", (500, "server_error", 500, "Context size has been exceeded."), "retry after None"),
        ("server", (400, None, 400, "the request exceeds the available context size"), "TooLong"),
        ("server", (404, {"detail": "Not Found"}), "Check --base-url"),
        *[
            ("google", (400, None, code, "Generation stopped."), "refused")
            for code in ("safety", "recitation", "language", "prohibited_content", "spii", "blocklist")
        ],
        ("google", (400, None, "invalid_request", "This language setting is wrong."), "rejected the request"),
    ],
)
def test_an_error_means_the_same_before_a_stream_and_inside_one(server, provider, fault, verdict):
    assert verdict in judged(server, provider, Script(fault=fault))
    error = fault[1].get("error") if len(fault) == 2 else {"code": fault[2] or fault[0], "message": fault[3]}
    if error and provider != "anthropic":
        inside = Script(raw=lambda _: events({"event_type": "error", "error": error}))
        assert verdict in judged(server, provider, inside)


def test_a_402_that_names_a_wait_is_waited_for(server):
    script = Script(fault=routed(402, "Add credits"), headers=(("Retry-After", "3"),))
    assert judged(server, "server", script) == "retry after 3.0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("provider", "path"),
    [
        ("server", "/v1/chat/completions/"),
        ("server", "/v1/models"),
        ("ollama", "/api/chat"),
        ("ollama", "/v1/completions"),
    ],
)
def test_an_address_may_be_that_of_an_endpoint(server, store, provider, path):
    assert ask(remote(server, provider, base_url=server.url + path), store=store).outcome == "correct"
    assert make_plan(remote(server, provider), problems(), store).new == 0


@pytest.mark.slow
@pytest.mark.parametrize("provider", MODELS)
def test_a_server_on_this_machine_is_reached_without_the_proxy(server, provider, monkeypatch):
    with StandIn() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert (ask(remote(server, provider)).outcome, proxy.requests) == ("correct", [])


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ('"localhost:11434"', "http://127.0.0.1:11434"),
        ("::1", "http://[::1]:11434"),
        ("box.example", "http://box.example:11434"),
        ("https://box.example/ollama/", "https://box.example/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert find_model("ollama/tiny").address == address
    assert find_model("ollama/tiny", ModelOptions(base_url="127.0.0.1:1")).address == "http://127.0.0.1:1"


def test_a_reply_that_ollama_cut_for_looping_is_the_models_failure(server):
    loop = json.dumps({"message": {"content": " 7"}, "done": False}) + "\n"
    error = json.dumps({"error": "prediction aborted, token repeat limit reached"})
    for raw in (loop * 31, loop * 100 + error):
        server.requests.clear()
        server.default = Script(raw=lambda _, raw=raw: raw)
        trial = ask(remote(server, "ollama", effort="max"))
        assert (trial.outcome, trial.reply[:4]) == ("cut-off", " 7 7")
        assert [call.body["think"] for call in server.calls] == ["max"]


def test_ollamas_cloud_models_are_not_free(server, store):
    def plan(name):
        plan = make_plan(remote(server, f"ollama/{name}"), problems(), store)
        return plan.cost, plan.needs_consent

    assert (plan("tiny"), plan("large:120b-cloud")) == (("free", False), ("unknown", True))
    server.tag = {"remote_host": "https://cloud.example"}
    assert plan("tiny") == ("unknown", True)
