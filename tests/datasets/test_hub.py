"""The Hub client talks to a stand-in on loopback."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from huggingface_hub import constants

from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from tests.datasets.ai2_rows import canonical, rendered, without_deltas, write

CONFIG = "integer-code-modular--periodic"
FILES = {
    f"data/{CONFIG}/test__tokens_4k-00000-of-00002.parquet": [rendered(source="first")],
    f"data/{CONFIG}/test__tokens_4k-00001-of-00002.parquet": [rendered(source="second")],
    f"data/{CONFIG}/test__tokens_8k-00000-of-00001.parquet": [rendered(source="longer")],
    "data/canonical/test-00000-of-00001.parquet": [without_deltas(canonical("solvable")), canonical()],
    "data/canonical/train-00000-of-00001.parquet": [canonical(source="training")],
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    files = {name: write(Path("hub", name), rows).read_bytes() for name, rows in FILES.items()}
    state = SimpleNamespace(downloads=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = unquote(self.path).partition("/resolve/")[2].partition("/")[2]
            listing = [{"type": "file", "path": path, "size": len(data), "oid": "0"} for path, data in files.items()]
            body = files.get(name) or json.dumps(listing).encode()
            self.send_response(state.status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("X-Repo-Commit", "c" * 40)
            self.end_headers()
            if self.command == "GET":
                state.downloads += [name] * bool(name)
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield state
        server.shutdown()


def test_only_the_chosen_stratum_is_fetched_and_only_once(hub):
    for _ in range(2):
        assert [prompt.problem.problem_id for prompt in Dataset(f"hub:{CONFIG}/tokens_4k")] == ["first", "second"]
    assert hub.downloads == list(FILES)[:2]


def test_the_canonical_config_has_no_strata_and_gets_its_deltas_back(hub):
    assert {prompt.problem.tier for prompt in Dataset("hub:canonical")} == {"general", "solvable"}
    assert hub.downloads == ["data/canonical/test-00000-of-00001.parquet"]


@pytest.mark.parametrize(
    ("location", "message"),
    [("hub:canonicle", "Did you mean 'canonical'"), (f"hub:{CONFIG}", "Choose from tokens_4k, tokens_8k")],
)
def test_a_wrong_name_lists_what_there_is(hub, location, message):
    with pytest.raises(WorkbenchError, match=message):
        Dataset(location)
    assert not hub.downloads


def test_a_hub_that_refuses_points_to_the_preset(hub):
    hub.status = 403
    with pytest.raises(WorkbenchError, match="--preset ai2-test"):
        Dataset("hub:canonical")
