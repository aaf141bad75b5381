"""`ollama/`: Ollama's native API. Its OpenAI-compatible one can neither set the window nor forbid truncation."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Channel, ModelOptions, Reply, Request
from statebench_core.models.judging import MOST_SHARE, falls_short
from statebench_core.models.remote.endings import Ending, Usage
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.gateways import NO_REPLAY_HEADERS
from statebench_core.models.remote.pacing import Pacer
from statebench_core.models.remote.self_hosted import NOT_THERE, SelfHostedModel, lines, raise_for_fault

# A model's whole window can take tens of gigabytes, so more than this must be asked for.
DEFAULT_WINDOW = 65_536
# Older versions of Ollama end the stream without a word once a token has come this often in a row.
_REPEAT_LIMIT = 30


class OllamaModel(SelfHostedModel):
    provider = "ollama"
    efforts = ("none", "low", "medium", "high", "max")
    default_address = "http://127.0.0.1:11434"
    concurrency = 1
    free = True
    asks_first = False

    def __init__(self, model_id: str, options: ModelOptions) -> None:
        super().__init__(model_id, options, options.base_url or _ollama_host() or self.default_address)

    @property
    def address(self) -> str:
        return self._address.removesuffix("/v1").removesuffix("/api")

    @property
    def may_ignore_cap(self) -> bool:
        return False

    def _tags(self) -> list[dict[str, Any]]:
        return list(self.fetch(f"{self.address}/api/tags")["models"])

    def _list_ids(self) -> Iterable[str]:
        return [model["name"] for model in self._tags()]

    def connect(self, mode: Mode, channel: Channel) -> None:
        super().connect(mode, channel)
        is_cloud = self.model_id.endswith((":cloud", "-cloud")) or urlsplit(self.address).hostname == "ollama.com"
        with self.looking_up():
            tags = {model["name"]: model for model in self._tags()}
            tag = tags.get(self.model_id) or tags.get(f"{self.model_id}:latest") or {}
            if not (tag or is_cloud):
                raise WorkbenchError(f"Ollama has no model {self.model_id}. Run `ollama pull {self.model_id}`.")
            shown = self.fetch(f"{self.address}/api/show", {"model": self.model_id})
        self._revision = tag.get("digest", "")
        if is_cloud or tag.get("remote_host") or shown.get("remote_host"):
            self.free, self.asks_first = False, True
        facts = shown.get("model_info") or {}
        longest = next((value for key, value in facts.items() if key.endswith(".context_length")), None)
        wanted = self.options.context_window or DEFAULT_WINDOW
        self.set_window(min(wanted, longest or wanted))

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return super().settings(mode) | {"revision": self._revision, "context_window": self.window or 0}

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Ending | None:
        body: dict[str, Any] = {
            "model": self.model_id,
            "messages": request.chat,
            "options": {"num_ctx": self.window, "num_predict": self.cap_for(request)},
            "truncate": False,
            "shift": False,
            "stream": True,
        }
        if self.effort:
            body["think"] = self.effort != "none" and self.effort
        if request.temperature is not None:
            body["options"]["temperature"] = request.temperature
        try:
            headers = NO_REPLAY_HEADERS if request.refuses_replay else None
            with self.client.stream("POST", f"{self.address}/api/chat", json=body, headers=headers) as response:
                raise_for_fault(response)
                pacer.watch(response)
                return _read(map(orjson.loads, filter(None, lines(response))), channel)
        except Fault as fault:
            if "token repeat limit" not in fault.message:
                raise
            return Ending("repeat")

    def judged(self, request: Request, reply: Reply) -> Reply:
        """Ollama may leave what its prompt cache held out of the count. The loaded window tells that from a cut."""
        if reply.input_tokens and falls_short(request, reply.input_tokens, self.window):
            with suppress(*NOT_THERE):
                loaded = self.fetch(f"{self.address}/api/ps")["models"]
                window = next(model["context_length"] for model in loaded if model["digest"] == self._revision)
                if MOST_SHARE * estimate_tokens(request.text) < window:
                    reply = replace(reply, input_tokens=None)
        return super().judged(request, reply)


def _read(events: Iterable[dict[str, Any]], channel: Channel) -> Ending | None:
    last, repeats = "", 0
    for event in events:
        if "error" in event:
            raise Fault.from_body(event)
        message = event.get("message") or {}
        channel.emit(message.get("thinking"), reasoning=True)
        channel.emit(message.get("content"))
        if event.get("done"):
            usage = Usage(event.get("prompt_eval_count"), event.get("eval_count"))
            return Ending(event.get("done_reason") or "stop", usage, model=event.get("model"))
        if token := message.get("thinking") or message.get("content"):
            last, repeats = token.strip(), repeats + 1 if token.strip() == last else 1
    return Ending("repeat") if repeats >= _REPEAT_LIMIT else None


def _ollama_host() -> str:
    """OLLAMA_HOST as Ollama reads it. It also says where to listen, so it may name every interface or none."""
    if not (value := os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")):
        return ""
    scheme, _, rest = value.rpartition("://")
    host, slash, path = rest.partition("/")
    if not scheme and not re.search(r"(^[^:]*|\]):\d+$", host):
        host = f"[{host}]:11434" if host.count(":") > 1 and "[" not in host else f"{host}:11434"
    host = re.sub(r"^(0\.0\.0\.0|\[::\]|localhost|)(?=:|$)", "127.0.0.1", host, count=1)
    return f"{scheme or 'http'}://{host}{slash}{path}"
