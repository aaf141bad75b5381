"""`openai/`: the Responses API."""

import json
import re
from collections.abc import Iterable
from typing import Any

import openai

from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.models.base import Channel, Request
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, Limits, RemoteModel
from statebench_core.models.remote.endings import Ending, Usage
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.pacing import Pacer


class OpenAIModel(RemoteModel):
    provider = "openai"
    address_variable = "OPENAI_BASE_URL"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    known_limits = (
        ("gpt-6-", Limits(922_000, 128_000, ("none", "low", "medium", "high", "xhigh", "max"))),
        ("gpt-4o", Limits(output=16_384)),
    )
    # An organisation that is not verified may not see summaries, and a gateway may know none of these.
    optional_fields = ("summary", "service_tier", "prompt_cache_options")

    def _open_client(self, key: str) -> openai.OpenAI:
        return openai.OpenAI(api_key=key, max_retries=0, timeout=self.idle_timeout, http_client=self._direct_client())

    def _list_ids(self) -> Iterable[str]:
        return [model.id for model in self.client.models.list(timeout=LOOKUP_TIMEOUT)]

    @property
    def _version(self) -> float:
        found = re.match(r"gpt-(\d+(?:\.\d+)?)", self.model_id)
        return float(found[1]) if found else 0.0

    @property
    def _reasons(self) -> bool:
        if self.effort:
            return self.effort != "none"
        return (self._version >= 5 and "chat" not in self.model_id) or bool(re.match(r"o\d", self.model_id))

    def check(self, protocol: Protocol, mode: Mode) -> None:
        if self._reasons:
            protocol.refuse(("temperature",), f"{self.name} takes no temperature while it reasons", "use --effort none")

    def _extras(self, request: Request) -> dict[str, Any]:
        # A project's own default may be a faster tier, which costs more than the list price.
        extras: dict[str, Any] = {"service_tier": "default"}
        reasoning = {"effort": self.effort} if self.effort else {}
        if self._reasons and "summary" not in self.rejected:
            reasoning["summary"] = "auto"
        if reasoning:
            extras["reasoning"] = reasoning
        if request.system:
            extras["instructions"] = request.system
        if request.temperature is not None:
            extras["temperature"] = request.temperature
        if request.in_conversation and self._reasons:
            extras["include"] = ["reasoning.encrypted_content"]
        # The implicit cache charges extra for storing a prompt, which pays only if it comes again.
        if self._version >= 5.6:
            extras["prompt_cache_options"] = {"mode": "implicit" if request.in_conversation else "explicit"}
        return {field: value for field, value in extras.items() if field not in self.rejected}

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Ending | None:
        with self.client.responses.create(
            model=self.model_id,
            input=_input(request),
            max_output_tokens=self.cap_for(request),
            stream=True,
            store=False,
            **self._extras(request),
            **self._against_replay(request),
        ) as stream:
            pacer.watch(stream.response)
            ending = None
            is_commentary = refused = False
            items = []
            for event in stream:
                if event.type == "response.output_item.added":
                    is_commentary = getattr(event.item, "phase", None) == "commentary"
                elif event.type == "response.output_item.done":
                    items.append(event.item)
                elif event.type == "response.output_text.delta":
                    channel.emit(event.delta, reasoning=is_commentary)
                elif event.type in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
                    channel.emit(event.delta, reasoning=True)
                elif event.type == "response.refusal.delta":
                    refused = True
                    channel.emit(event.delta)
                elif event.type == "error":
                    raise Fault.from_body(event.to_dict())
                elif event.type == "response.failed":
                    raise Fault.from_body(event.response.to_dict())
                elif event.type in ("response.completed", "response.incomplete"):
                    ending = _ending(event.response, event.type.removeprefix("response."), refused, channel)
                    if request.in_conversation:
                        ending = ending._replace(items=_sendable(items or event.response.output or []))
            return ending


def _input(request: Request) -> str | list[dict[str, Any]]:
    if len(request.dialogue) == 1 and not request.in_conversation:
        return request.dialogue[0].content
    items: list[dict[str, Any]] = []
    for role, content, carried in request.dialogue:
        items += json.loads(carried) if carried else [{"role": role, "content": content}]
    return items


def _sendable(output: Iterable[Any]) -> list[dict[str, Any]]:
    """Nothing is stored, so a reasoning item without its encrypted content would point nowhere."""
    items = [item.to_dict(exclude_none=True, warnings=False) for item in output]
    is_whole = all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")
    return items if is_whole and any(item["type"] == "message" for item in items) else []


def _ending(response: Any, status: str, refused: bool, channel: Channel) -> Ending:
    parts = [part for item in response.output or [] if item.type == "message" for part in item.content or []]
    refusal = "".join(part.refusal for part in parts if part.type == "refusal")
    if not refused:
        channel.emit(refusal)
    usage = response.usage
    inputs, outputs = getattr(usage, "input_tokens_details", None), getattr(usage, "output_tokens_details", None)
    return Ending(
        "refusal" if refused or refusal else getattr(response.incomplete_details, "reason", None) or status,
        Usage(
            input=getattr(usage, "input_tokens", None),
            output=getattr(usage, "output_tokens", None),
            reasoning=getattr(outputs, "reasoning_tokens", None),
            total=getattr(usage, "total_tokens", None),
            cached=getattr(inputs, "cached_tokens", None),
            cache_write=getattr(inputs, "cache_write_tokens", None),
        ),
        model=response.model,
        created=response.created_at,
        hosts=[host] if isinstance(host := getattr(response, "provider", None), str) else [],
    )
