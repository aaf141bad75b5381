"""`ollama/`: Ollama's native API. Its OpenAI-compatible one can neither set the window nor forbid truncation."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import httpx2
import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.modes import Mode
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Channel, Reply, Request
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.pacing import Pacer
from statebench_core.models.remote.self_hosted import MOST_SHARE, NOT_THERE, SelfHostedModel, raise_for_fault

# A model's whole window can take tens of gigabytes, so more than this must be asked for.
DEFAULT_WINDOW = 65_536


class OllamaModel(SelfHostedModel):
    provider = "ollama"
    efforts = ("none", "low", "medium", "high")
    default_address = "http://127.0.0.1:11434"
    concurrency = 1
    free = True
    asks_first = False

    @property
    def address(self) -> str:
        return self._address.removesuffix("/v1").removesuffix("/api")

    def _open_client(self, key: str) -> httpx2.Client:
        return self.http

    def _tags(self) -> list[dict[str, Any]]:
        return list(self.fetch(f"{self.address}/api/tags")["models"])

    def _list_ids(self) -> Iterable[str]:
        return [model["name"] for model in self._tags()]

    def connect(self, mode: Mode, channel: Channel) -> None:
        super().connect(mode, channel)
        with self.looking_up():
            digests = {model["name"]: model.get("digest", "") for model in self._tags()}
            self._revision = digests.get(self.model_id, digests.get(f"{self.model_id}:latest"))
            if self._revision is None:
                raise WorkbenchError(f"Ollama has no model {self.model_id}. Run `ollama pull {self.model_id}`.")
            facts = self.fetch(f"{self.address}/api/show", {"model": self.model_id}).get("model_info") or {}
        longest = next((value for key, value in facts.items() if key.endswith(".context_length")), None)
        wanted = self.options.context_window or DEFAULT_WINDOW
        self.set_window(min(wanted, longest or wanted))

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return super().settings(mode) | {"revision": self._revision or "", "context_window": self.window or 0}

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Reply | None:
        body: dict[str, Any] = {
            "model": self.model_id,
            "messages": request.chat,
            "options": {"num_ctx": self.window, "num_predict": self.max_output_tokens},
            "truncate": False,
            "shift": False,
            "stream": True,
        }
        if self.effort:
            body["think"] = self.effort != "none" and self.effort
        with self.client.stream("POST", f"{self.address}/api/chat", json=body) as response:
            raise_for_fault(response)
            pacer.watch(response)
            for event in map(orjson.loads, filter(None, _lines(response))):
                if "error" in event:
                    raise Fault.from_body(event)
                message = event.get("message", {})
                channel.emit(message.get("thinking"), reasoning=True)
                channel.emit(message.get("content"))
                if event.get("done"):
                    return Reply(
                        finish="cut-off" if event.get("done_reason") == "length" else "complete",
                        input_tokens=self.checked_count(request, event.get("prompt_eval_count")),
                        output_tokens=event.get("eval_count"),
                    )
        return None

    def checked_count(self, request: Request, received: int | None) -> int | None:
        """Ollama may leave what its prompt cache held out of the count. The loaded window tells that from a cut."""
        if received and self.falls_short(request, received):
            with suppress(*NOT_THERE):
                loaded = self.fetch(f"{self.address}/api/ps")["models"]
                window = next(model["context_length"] for model in loaded if model["digest"] == self._revision)
                if MOST_SHARE * estimate_tokens(request.text) < window:
                    return None
        return super().checked_count(request, received)


def _lines(response: httpx2.Response) -> Iterator[bytes]:
    """`iter_lines` would also split at Unicode line breaks, which JSON may hold unescaped."""
    pending = b""
    for chunk in response.iter_bytes():
        *lines, pending = (pending + chunk).split(b"\n")
        yield from lines
    yield pending
