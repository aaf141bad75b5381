"""Each protocol on the wire, for every provider."""

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import STEPWISE
from statebench_core.models.function import FunctionModel
from tests.models.asking import MODELS, ask, make_plan, problems, remote, run
from tests.models.stand_in import Script
from tests.models.wire import SIGNATURE

every_provider = pytest.mark.parametrize("provider", MODELS)
PROTOCOLS = [{"system": "Be exact."}, {"suffix": "Go."}, {"stepwise": True}, {"shots": 2}, {"turns": 3}]


@pytest.mark.slow
@every_provider
def test_what_is_sent_is_what_the_trial_shows_and_each_protocol_has_calls_of_its_own(server, store, provider):
    together = {name: value for protocol in PROTOCOLS for name, value in protocol.items()}
    for protocol in ({}, *PROTOCOLS, together, together | {"mode": "choice"}):
        server.requests.clear()
        trial = store.trial(ask(remote(server, provider), problems(lengths=16), store, **protocol).trial_id)
        assert (trial.outcome, len(server.calls)) == ("correct", protocol.get("turns", 1))
        sent = server.calls[-1].messages
        assert sent == [message[:2] for message in trial.messages()]
        assert (sent[0] == ("system", "Be exact.")) == ("system" in protocol)
        assert (STEPWISE in sent[-1][1]) == ("stepwise" in protocol)
        assert sent[-1][1].endswith("Go.") == ("suffix" in protocol)
        assert [role for role, _ in sent].count("user") == protocol.get("shots", 0) + protocol.get("turns", 1)
        assert "temperature" not in str(server.calls[-1].body)


@pytest.mark.parametrize(
    ("provider", "field"), [("openai", "instructions"), ("anthropic", "system"), ("google", "system_instruction")]
)
def test_a_system_prompt_goes_in_the_providers_own_field(server, provider, field):
    ask(remote(server, provider), system="Be exact.")
    assert server.calls[0].body[field] == "Be exact."


@pytest.mark.parametrize(
    ("name", "options"), [("server", {}), ("ollama", {}), ("openai", {"effort": "none"}), ("openai/gpt-4o", {})]
)
def test_a_temperature_is_sent_and_keys_the_call(server, store, name, options):
    for temperature in (0, 0.7, 0.7):
        ask(remote(server, name, **options), store=store, temperature=temperature)
    asked = [call.body.get("options", call.body) for call in server.calls if not call.is_probe]
    assert [body["temperature"] for body in asked] == [0, 0.7]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("openai", {"temperature": 0}, "--effort none"),
        ("anthropic", {"temperature": 0}, "takes no temperature"),
        ("google", {"temperature": 1}, "takes no temperature"),
        ("baseline/exact", {"temperature": 1}, "takes no temperature"),
        ("server", {"temperature": 3}, "from 0 to 2"),
        ("server", {"turns": 0}, "from 1 to 256"),
        ("server", {"turns": 30}, "fewer turns"),
        *[
            ("server", {"mode": "likelihood", name: value}, f"--{name} cannot apply")
            for name, value in {"suffix": "Go.", "stepwise": True, "turns": 2, "temperature": 0}.items()
        ],
    ],
)
def test_what_a_model_cannot_do_is_refused_in_the_plan(server, store, name, settings, message):
    with pytest.raises(WorkbenchError, match=message):
        make_plan(remote(server, name), problems(), store, **settings)
    assert server.calls == []


def test_likelihood_on_a_server_scores_the_options_after_the_examples(server):
    server.logprob = lambda *_: -1.0
    trial = ask(remote(server, "server"), mode="likelihood", shots=2)
    [message] = trial.messages()
    assert server.calls[-1].prompt == [f"{message.content} {choice}" for choice in trial.prompt().choices]
    assert message.content.count(trial.format.instruction) == 3


TEXT = "ANSWER: a = 1"
SENT_BACK = {
    "openai": [
        {"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": SIGNATURE},
        {"id": "msg_1", "type": "message", "role": "assistant", "phase": "final_answer"}
        | {"content": [{"type": "output_text", "text": TEXT}]},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm so", "signature": SIGNATURE},
                {"type": "text", "text": TEXT},
            ],
        }
    ],
    "google": [
        {"type": "thought", "signature": SIGNATURE, "summary": [{"type": "text", "text": t} for t in ("Hm", " so")]},
        {"type": "model_output", "content": [{"type": "text", "text": TEXT}]},
    ],
    "server": [{"role": "assistant", "content": TEXT}],
    "ollama": [{"role": "assistant", "content": TEXT}],
}


@every_provider
def test_a_reply_goes_back_with_its_signed_reasoning_also_after_a_restart(server, store, provider):
    server.queue(Script(TEXT, reasoning="Hm so"), Script(fault=(401, None, None, "No.")))
    assert run(remote(server, provider), store=store, turns=2).failure
    assert ask(remote(server, provider), store=store, turns=2).outcome == "correct"
    _, failed, resumed = (call.body for call in server.calls)
    assert resumed == failed
    assert resumed.get("input", resumed.get("messages"))[1:-1] == SENT_BACK[provider]
    assert not resumed.get("store")


def test_only_a_conversation_uses_the_providers_cache(server):
    for provider in ("openai", "anthropic"):
        ask(remote(server, provider), shots=1)
        ask(remote(server, provider), turns=2)
    openai, anthropic = server.calls[:3], server.calls[3:]
    assert [call.body["prompt_cache_options"]["mode"] for call in openai] == ["explicit", "implicit", "implicit"]
    assert openai[1].body["include"] == ["reasoning.encrypted_content"]
    assert [call.body.get("cache_control") for call in anthropic] == [None, *[{"type": "ephemeral"}] * 2]


def test_a_function_gets_the_conversation_as_one_text():
    texts = []
    ask(FunctionModel(lambda text: texts.append(text) or f"Reply {len(texts)}", "1"), system="Be exact.", turns=2)
    assert texts[0].startswith("System: Be exact.\n\nUser: ")
    assert texts[1].startswith(f"{texts[0]}\n\nAssistant: Reply 1\n\nUser: ")
