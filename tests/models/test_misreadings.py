"""Servers whose replies are easily misread, mostly in conversations and with thinking models."""

import json

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import STEPWISE
from statebench_core.scoring.score import ONLY_REASONING
from tests.models.asking import ask, make_plan, problems, remote, run, start_run
from tests.models.stand_in import Script, right_answer
from tests.models.wire import _event


def test_words_that_come_with_the_start_of_a_gemini_step_are_read(server):
    def stream(text):
        def event(name, **fields):
            return _event(name, "event_type", **fields)

        return (
            event("step.start", index=0, step={"type": "thought", "summary": [{"type": "text", "text": "Hm."}]})
            + event(
                "step.start", index=1, step={"type": "model_output", "content": [{"type": "text", "text": text[:15]}]}
            )
            + event("step.delta", index=1, delta={"type": "text", "text": text[15:]})
            + event("interaction.completed", interaction={"id": "1", "status": "completed"})
        )

    server.default = Script(raw=stream)
    trial = ask(remote(server, "google"))
    assert (trial.outcome, trial.call.reply.reasoning) == ("correct", "Hm.")


@pytest.mark.parametrize(
    "marks",
    ["<think>{}</think>", "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>"],
)
def test_only_the_final_text_goes_back_and_counts_against_the_window(server, marks):
    server.window = 3_000
    server.default = Script(lambda prompt: marks.format("Let me see. " * 900) + right_answer(prompt))
    server.objects = lambda body: "Let me see" in json.dumps(body) and (400, {"error": "No reasoning in history."})
    trial = ask(remote(server, "server"), turns=3)
    assert (trial.outcome, len(server.calls)) == ("correct", 3)
    assert [tuple(message[:2]) for message in trial.messages()] == server.calls[-1].messages


def test_a_server_that_drops_the_oldest_turns_has_cut_the_prompt(server):
    server.flavour = "gateway"
    long_reply = Script(lambda prompt: "a = 1; b = 2\n" * 150 + right_answer(prompt))
    server.queue(long_reply, long_reply, Script("ANSWER: a = 1000", input_tokens=900))
    trial = ask(remote(server, "server"), turns=3, stepwise=True)
    assert (trial.outcome, STEPWISE in server.calls[0].prompt) == ("too-long", True)


@pytest.mark.parametrize("status", [400, 422, 500, 503])
def test_a_template_that_refuses_stops_the_run_at_once_and_names_the_setting(server, status):
    server.default = Script(fault=(status, {"error": {"message": "System role not supported"}}))
    job = run(remote(server, "server"), problems(3), system="Be exact.", concurrency=1)
    assert ("Try without --system." in job.failure, len(server.calls)) == (True, 1)


def test_a_reply_that_is_all_under_reasoning_is_stored_with_its_cause(server, store):
    server.default = Script("", reasoning="ANSWER: a = 1")
    job = run(remote(server, "server"), problems(), store)
    assert (job.tally.latest.outcome, job.tally.latest.score.detail) == ("unparsed", ONLY_REASONING)
    assert ONLY_REASONING in job.warnings()[0]
    assert make_plan(remote(server, "server"), problems(), store).cached == 1


def test_a_hidden_window_under_the_cap_names_the_cap(server):
    server.flavour = "gateway"
    message = "This model's maximum context length is 16384 tokens. You requested 32150 tokens (150 in the messages)."
    server.default = Script(fault=(400, {"error": {"message": message}}))
    job = run(remote(server, "server"), problems(3), concurrency=1)
    assert ("--max-output-tokens" in job.failure, job.outcomes, len(server.calls)) == (True, {}, 1)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ('{"error": {"message": "No healthy deployment", "code": 503}}', "error"),
        ("[Upstream error] The provider is not responding.", "error"),
        ("⚠️ Rate limit exceeded. Please try again later.", "error"),
        ("Error: the variable f is never assigned.", "unparsed"),
    ],
)
def test_a_gateways_own_failure_is_not_scored(server, text, outcome):
    server.default = Script(text)
    assert ask(remote(server, "server")).outcome == outcome


@pytest.mark.parametrize("ending", ["complete", "cap"])
@pytest.mark.parametrize("mark", ["<|im_end|>", "<|eot_id|>", "<end_of_turn>", "</s>"])
def test_the_first_turn_is_the_reply(server, mark, ending):
    server.default = Script(
        lambda prompt: f"{right_answer(prompt)}{mark}user\nAnd now?\nANSWER: a = 1000", ending=ending
    )
    assert ask(remote(server, "server")).outcome == "correct"


@pytest.mark.parametrize("place", ["meta", "props"])
def test_the_window_of_a_llama_cpp_router_is_found(server, store, monkeypatch, place):
    def lookup(request):
        if request.path == "/v1/models":
            return {"data": [{"id": "tiny", "meta": {"n_ctx": 4_096} if place == "meta" else {}}]}
        return {"default_generation_settings": {"n_ctx": 4_096 if request.query == "model=tiny" else 0}}

    monkeypatch.setattr(server, "lookup", lookup)
    assert make_plan(remote(server, "server"), problems(), store).model.window == 4_096


@pytest.mark.parametrize(("effort", "thinks"), [("none", False), ("high", True)])
def test_effort_also_reaches_the_chat_template_unless_the_server_objects(server, effort, thinks):
    server.objects = lambda body: "chat_template_kwargs" in body and (400, {"error": "Unknown: chat_template_kwargs"})
    assert ask(remote(server, "server", effort=effort)).outcome == "correct"
    first, second = (call.body for call in server.calls)
    assert first["chat_template_kwargs"] == {"enable_thinking": thinks, "reasoning_effort": effort}
    assert second["reasoning_effort"] == effort


def test_a_missing_key_is_found_before_consent_is_asked(server, store, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    job = start_run("openai/gpt-6-sol", problems(), store).wait(120)
    assert ("under Settings" in job.failure, job.run) == (True, None)


def test_no_mode_is_advised_that_would_then_be_refused(store):
    with pytest.raises(WorkbenchError, match="takes no temperature"):
        make_plan("baseline/exact", problems(), store, mode="likelihood", temperature=1)
