"""`openai/`: the Responses API."""

import re
from collections.abc import Iterable
from typing import Any

import openai

from statebench_core.models.base import Channel, Reply, Request
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, Limits, RemoteModel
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

    def _open_client(self, key: str) -> openai.OpenAI:
        return openai.OpenAI(api_key=key, max_retries=0, timeout=self.idle_timeout)

    def _list_ids(self) -> Iterable[str]:
        return [model.id for model in self.client.models.list(timeout=LOOKUP_TIMEOUT)]

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Reply | None:
        extras: dict[str, Any] = {"reasoning": {"effort": self.effort}} if self.effort else {}
        # Left to itself, the cache charges extra for storing prompts that will never come again.
        if (version := re.match(r"gpt-(\d+(?:\.\d+)?)", self.model_id)) and float(version[1]) >= 5.6:
            extras["prompt_cache_options"] = {"mode": "explicit"}
        with self.client.responses.create(
            model=self.model_id,
            input=request.text,
            max_output_tokens=self.max_output_tokens,
            stream=True,
            store=False,
            **extras,
        ) as stream:
            pacer.watch(stream.response)
            ending = None
            is_commentary = refused = False
            for event in stream:
                if event.type == "response.output_item.added":
                    is_commentary = getattr(event.item, "phase", None) == "commentary"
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
                    ending = _ending(event.response, event.type == "response.incomplete", refused)
            return ending


def _ending(response: Any, incomplete: bool, refused: bool) -> Reply:
    parts = [part for item in response.output or [] if item.type == "message" for part in item.content or []]
    refusal = "".join(part.refusal for part in parts if part.type == "refusal")
    refused |= bool(refusal) or getattr(response.incomplete_details, "reason", None) == "content_filter"
    usage = response.usage
    inputs, outputs = getattr(usage, "input_tokens_details", None), getattr(usage, "output_tokens_details", None)
    return Reply(
        refusal,
        finish="refused" if refused else "cut-off" if incomplete else "complete",
        input_tokens=getattr(usage, "input_tokens", None),
        cached_tokens=getattr(inputs, "cached_tokens", None),
        cache_write_tokens=getattr(inputs, "cache_write_tokens", None),
        output_tokens=getattr(usage, "output_tokens", None),
        reasoning_tokens=getattr(outputs, "reasoning_tokens", None),
    )
