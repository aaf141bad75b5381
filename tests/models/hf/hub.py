"""A loopback Hugging Face Hub that serves folders as the branches of repositories."""

import hashlib
import json
import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


def _hash(data):
    return hashlib.sha1(data).hexdigest()


class Hub(ThreadingHTTPServer):
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.revisions, self.paths = {}, []
        self.weights_asked, self.weights_allowed = Event(), Event()
        self.weights_allowed.set()
        Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def publish(self, repository, folder, branch="main"):
        """Returns the commit."""
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        commit = _hash(b"".join(files.values()))
        self.revisions[repository, branch] = self.revisions[repository, commit] = commit, files
        return commit


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.paths.append(path)
        asked = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", path)
        repository, kind, revision, name = asked.groups() if asked else [None] * 4
        if not (found := hub.revisions.get((repository, revision or "main"))):
            code = "RevisionNotFound" if (repository, "main") in hub.revisions else "RepoNotFound"
            return self._send(404, b"{}", {"X-Error-Code": code})
        commit, files = found
        if kind == "tree":
            tree = [{"type": "file", "path": name, "size": len(it), "oid": _hash(it)} for name, it in files.items()]
            return self._send(200, json.dumps(tree).encode())
        if kind != "resolve":
            return self._send(200, json.dumps({"id": repository, "sha": commit}).encode())
        if name not in files:
            return self._send(404, b"", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if name.endswith(".safetensors"):
            hub.weights_asked.set()
            hub.weights_allowed.wait(120)
        return self._send(200, files[name], {"X-Repo-Commit": commit, "ETag": f'"{_hash(files[name])}"'})

    do_HEAD = do_GET

    def _send(self, status, data, headers=()):
        with suppress(ConnectionError):
            self.send_response(status)
            for header in {"Content-Length": len(data), **dict(headers)}.items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(data)
