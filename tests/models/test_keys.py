"""Keys go to their own provider, and nowhere else."""

import logging
import os
from pathlib import Path

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import ModelOptions
from statebench_core.store.exchange.export import export_trials
from tests.models.asking import MODELS, PAID, ask, problems, remote, run
from tests.models.stand_in import KEYS, Script, StandIn

TYPED = "typed-3c9d81f0a7e2"


def sent_key(request):
    return request.headers.get("x-goog-api-key") or request.headers["authorization"].removeprefix("Bearer ")


@pytest.mark.slow
@pytest.mark.parametrize("provider", PAID)
def test_a_typed_key_comes_before_the_environment_and_that_before_dotenv(server, provider, monkeypatch):
    variable = f"{provider.upper()}_API_KEY"
    Path(".env").write_text(f'\ufeff# keys\r\nexport {variable}="from-the-file"\r\nOTHER=1\r\n')
    ask(remote(server, provider, api_key=f" {TYPED}\n"))
    ask(remote(server, provider))
    monkeypatch.delenv(variable)
    ask(remote(server, provider))
    assert list(map(sent_key, server.calls)) == [TYPED, KEYS[variable], "from-the-file"]
    assert not {variable, "OTHER"} & os.environ.keys()


@pytest.mark.parametrize("provider", PAID)
def test_a_missing_key_is_named_before_any_call(server, provider, monkeypatch):
    monkeypatch.delenv(variable := f"{provider.upper()}_API_KEY")
    with pytest.raises(WorkbenchError, match=variable):
        run(remote(server, provider))
    assert server.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("provider", [*PAID, "server"])
def test_a_key_that_a_server_quotes_is_never_kept_or_shown(server, provider, store, caplog):
    caplog.set_level(logging.INFO)
    model = remote(server, provider, api_key=TYPED)
    quoting = [Script(fault=(status, None, None, "x" * 290 + " {key}")) for status in (500, 413, 400)]
    blocked = Script(fault=(400, None, None, "Content blocked for {key}"))
    shown = [repr(ModelOptions(api_key=TYPED))]
    for seed, script in enumerate([Script(TYPED, reasoning=TYPED), Script(fault="bad-key"), blocked, *quoting]):
        server.default = script
        job = run(model, problems(seed=seed), store)
        shown += [job.failure, job.channel.status, repr(job.plan), str(job.common_reasons())]
    export_trials(Path("all.jsonl"), ((run, trial) for run in store.runs() for trial in store.trials(run.run_id)))
    kept = [path.read_bytes().decode("latin-1") for path in (Path("all.jsonl"), *store.path.parent.iterdir())]
    assert len(list(store.trials())) == 4
    assert not any(TYPED[:8] in text for text in (*shown, *kept, caplog.text))


@pytest.mark.parametrize("key", ["first-half\nsecond-half", "clé-first-half"])
def test_a_mangled_key_is_refused_without_being_quoted(server, key):
    with pytest.raises(WorkbenchError, match="odd characters") as caught:
        remote(server, "server", api_key=key)
    assert "half" not in str(caught.value)


@pytest.mark.parametrize("provider", ["server", "ollama"])
def test_no_providers_key_goes_to_an_address_of_the_users(server, provider, monkeypatch, cli):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "dummy-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Api-Key: dummy-private")
    with StandIn() as own:
        own.flavour = "gateway"
        assert cli("models", provider, "--base-url", own.url).code == 0
        assert ask(remote(server, provider, base_url=own.url)).outcome == "correct"
    assert server.requests == []
    assert not any("dummy" in str(request) or "authorization" in request.headers for request in own.requests)


@pytest.mark.parametrize("provider", PAID)
def test_a_provider_takes_no_address(server, provider, cli):
    finished = cli("run", MODELS[provider], "--base-url", server.url, "--yes")
    assert (finished.code, server.requests) == (2, [])
    assert "--base-url does not apply" in finished.err


def test_a_server_gets_its_own_key_and_cannot_pass_it_on(server, monkeypatch):
    monkeypatch.setenv("STATEBENCH_SERVER_KEY", TYPED)
    with StandIn() as elsewhere:
        moved = (("Location", f"{elsewhere.url}/v1/chat/completions"),)
        server.default = Script(fault=(307, None, None, "Moved"), headers=moved)
        assert "307" in run(remote(server, "server")).failure
    assert set(map(sent_key, server.requests)) == {TYPED}
    assert elsewhere.requests == []
