"""Servers and gateways that used to give a wrong outcome, or get another server's key."""

import pytest

import statebench_core as sb
from statebench_core.formats.tokens import estimate_tokens
from tests.models.asking import ask, make_plan, problems
from tests.models.planted_servers import saying
from tests.models.stand_in import Script, StandIn


@pytest.mark.parametrize(
    ("received", "outcome"), [(lambda size: int(0.75 * size), "correct"), (lambda _: 2_500, "too-long")]
)
def test_a_prompt_with_fewer_tokens_than_estimated_is_scored_unless_it_was_cut(server, received, outcome):
    grid = problems(formats="shell", lengths=640)
    [prompt] = grid
    server.window, server.default = 8_192, Script(input_tokens=received(estimate_tokens(prompt.text())))
    assert ask("server/tiny", grid, base_url=server.url, max_output_tokens=512).outcome == outcome


@pytest.mark.parametrize("output_tokens", [0, 1])
def test_a_reply_that_ends_at_its_first_token_is_the_models_failure(server, store, output_tokens):
    server.default = Script("", output_tokens=output_tokens)
    assert ask("server/tiny", problems(), store, base_url=server.url).outcome == "unparsed"
    assert sb.import_results(sb.export_results("all.csv"), store="other.sqlite").added == 1


def test_hosts_are_recorded_and_shown(server):
    def two_hosts(text):
        return 'data: {"provider": "Alpha", "choices": []}\n\n' + saying(provider="Beta")(text)

    server.queue(Script(raw=two_hosts))
    server.default = Script(raw=saying(provider="Beta"))
    found = sb.slips("server/tiny", problems(3), base_url=server.url, concurrency=1)
    assert "Replies by the host that served them: Beta (3), Alpha (1)." in found.sentence
    assert "served by Alpha, Beta" in sb.trial(found.evidence.frame["trial_id"][0])._repr_html_()
    sb.import_results(sb.export_results("all.csv"), store="other.sqlite")
    assert sb.finding(found.evidence.run.run_id, store="other.sqlite").sentence == found.sentence


def test_effort_reaches_a_vllm_whose_tokenizer_takes_no_template(server):
    refusal = 400, {"error": {"message": "chat_template is not supported for Mistral tokenizers."}}
    server.objects = lambda body: "chat_template_kwargs" in body and refusal
    assert ask("server/tiny", base_url=server.url, effort="high").outcome == "correct"
    assert server.calls[-1].body["reasoning_effort"] == "high"


def test_a_server_that_is_slow_to_load_gets_the_same_calls_as_a_warm_one(server, store, monkeypatch):
    server.flavour, server.window, lookup = "llama.cpp", 4_096, server.lookup
    ask("server/tiny", problems(), store, base_url=server.url)

    def loading(request):
        if request.path == "/props":
            server.closing.wait(1.5)
        return lookup(request)

    server.lookup = loading
    for module in ("base", "server", "self_hosted"):
        monkeypatch.setattr(f"statebench_core.models.remote.{module}.LOOKUP_TIMEOUT", 1.0)
    assert make_plan("server/tiny", problems(), store, base_url=server.url).cached == 1
    with pytest.raises(sb.WorkbenchError, match="window is unknown"):
        make_plan("server/tiny", problems(), store, base_url=server.url, timeout=0.5)


def keys_at(server):
    return {request.headers.get("authorization") for request in server.requests}


@pytest.mark.parametrize("other_key", [None, "dummy-second-93b1"])
def test_each_server_gets_its_own_key_or_none(server, cli, monkeypatch, other_key):
    monkeypatch.setenv("STATEBENCH_SERVER_KEY", "dummy-first-51c7")
    monkeypatch.setenv("STATEBENCH_OTHER_SERVER_KEY", other_key or "")
    with StandIn() as other:
        cli(
            "checkup",
            "server/tiny",
            "server/other",
            "--base-url",
            server.url,
            "--other-base-url",
            other.url,
            "--dry-run",
        )
        assert keys_at(server) == {"Bearer dummy-first-51c7"}
        assert keys_at(other) == {other_key and f"Bearer {other_key}"}


@pytest.mark.parametrize("first", ["server/tiny", "baseline/exact"])
def test_a_study_with_one_server_sends_it_the_usual_key(server, cli, monkeypatch, first):
    monkeypatch.setenv("STATEBENCH_SERVER_KEY", "dummy-first-51c7")
    address = ["--base-url", server.url] if first == "server/tiny" else []
    assert not cli("checkup", first, "server/other", *address, "--other-base-url", f"{server.url}/v1", "--dry-run").code
    assert keys_at(server) == {"Bearer dummy-first-51c7"}
