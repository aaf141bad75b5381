"""A gate whose recording is interrupted, and one behind a gateway with a cache."""

import errno
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import pytest

from tests.models.planted_servers import saying
from tests.models.stand_in import Script

PRICE = (0, 100)


def gate(server, *more):
    terms = ["--price", "0,100", "--max-output-tokens", "100", "--yes"]
    return ["gate", "server/tiny", "--base-url", server.url, *terms, *map(str, more)]


RECORD = ("--record", "gate.json", "--margin", 0.3, "--max-length", 16)


def test_a_recording_that_is_killed_twice_has_one_budget_and_keeps_what_was_paid_for(server, cli, store):
    server.default = Script(output_tokens=80)
    command = gate(server, *RECORD, "--concurrency", 1, "--budget", 0.5)
    for calls in (21, 42):
        server.queue(*[server.default] * 20, Script(output_tokens=80, gate=(held := Event())))
        with subprocess.Popen([sys.executable, "-m", "statebench_core", *command], stderr=subprocess.DEVNULL) as child:
            try:
                server.wait_for_calls(calls)
            finally:
                child.kill()
        held.set()
    assert cli(*command).code == 4
    [recording] = store.runs()
    assert 0.45 <= len(server.calls) * 0.008 <= recording.account.dollars <= 0.5
    assert cli(*command[:-1], 5).code == 0
    assert len(server.calls) == len({call.prompt for call in server.calls}) + 2


def test_after_a_full_disk_the_same_command_writes_the_file_from_the_store(server, cli, monkeypatch):
    def full(draft, path, replace=Path.replace):
        if path.name == "gate.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(draft, path)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", full)
        failed = cli(*gate(server, *RECORD))
    assert failed.code == 2 and "No space left" in failed.err and "Recorded" not in failed.err
    calls = len(server.calls)
    assert cli(*gate(server, *RECORD)).code == 0 and Path("gate.json").exists() and len(server.calls) == calls
    assert cli(*gate(server, *RECORD)).code == 0 and len(server.calls) == 2 * calls


def test_a_gate_asks_not_to_be_replayed_and_never_passes_on_a_replay(server, cli):
    server.objects = lambda body: "cache" in body and (400, {"error": {"message": "Extra inputs are not permitted"}})
    assert cli(*gate(server, *RECORD)).code == 0 and all(call.is_probe for call in server.calls)
    assert cli(*gate(server, "--against", "gate.json")).code == 0
    for header in [("cf-aig-cache-status", "HIT"), ("x-litellm-cache-key", "4f9c"), ("helicone-cache", "HIT")]:
        server.queue(Script(headers=(header,)))
        server.objects = lambda body: None
        replayed = cli(*gate(server, "--against", "gate.json"))
        assert replayed.code == 4 and "replayed 1 of the replies" in replayed.err
    server.default = Script(headers=(("cf-aig-cache-status", "MISS"), ("x-prompt-cache", "hit")))
    assert cli(*gate(server, "--against", "gate.json")).code == 0


@pytest.mark.parametrize(("hours_old", "status"), [(0, 0), (5, 4)])
def test_a_reply_that_was_made_before_it_was_asked_for_is_a_replay(server, cli, hours_old, status):
    server.default = Script(raw=saying(created=int(time.time()) - 3_600 * hours_old))
    assert cli(*gate(server, *RECORD)).code == status
