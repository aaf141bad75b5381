"""A stand-in for the Hub on loopback, which holds one dataset."""

import hashlib
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote

from huggingface_hub import constants

from tests.datasets.ai2_rows import write


@contextmanager
def serving_rows(rows_by_file, monkeypatch, tmp_path):
    files = {name: write(Path("hub", name), rows).read_bytes() for name, rows in rows_by_file.items()}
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
