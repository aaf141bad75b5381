"""`anthropic/`: the Messages API, which stores no conversation."""

import json
from collections.abc import Iterable
from typing import Any

import anthropic

from statebench_core.models.base import Channel, Request
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, Limits, RemoteModel
from statebench_core.models.remote.endings import Ending, Usage
from statebench_core.models.remote.pacing import Pacer


class AnthropicModel(RemoteModel):
    provider = "anthropic"
    address_variable = "ANTHROPIC_BASE_URL"
    efforts = ("low", "medium", "high", "xhigh", "max")
    known_limits = (("claude-opus-5-5", Limits(output=128_000, window=1_000_000)),)

    def _open_client(self, key: str) -> anthropic.Anthropic:
        return anthropic.Anthropic(
            api_key=key, max_retries=0, timeout=self.idle_timeout, http_client=self._direct_client()
        )

    def _list_ids(self) -> Iterable[str]:
        return [model.id for model in self.client.models.list(timeout=LOOKUP_TIMEOUT)]

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Ending | None:
        extras: dict[str, Any] = {"output_config": {"effort": self.effort}} if self.effort else {}
        # These models think in any case, and this only asks to see a summary. For others it would turn thinking on.
        if self.model_id.startswith("claude-opus-5-5"):
            extras["thinking"] = {"type": "adaptive", "display": "summarized"}
        if request.system:
            extras["system"] = request.system
        if request.in_conversation:
            extras["cache_control"] = {"type": "ephemeral"}
        with self.client.messages.create(
            model=self.model_id,
            messages=[
                {"role": role, "content": json.loads(carried) if carried else content}
                for role, content, carried in request.dialogue
            ],
            max_tokens=self.cap_for(request),
            stream=True,
            **extras,
            **self._against_replay(request),
        ) as stream:
            pacer.watch(stream.response)
            usage: dict[str, Any] = {}
            blocks: dict[int, dict[str, Any]] = {}
            stop_reason, stopped, opening = None, False, None
            for event in stream:
                if event.type == "message_start":
                    usage, opening = _given(event.message.usage), event.message
                elif event.type == "content_block_start":
                    blocks[event.index] = event.content_block.to_dict(exclude_none=True)
                elif event.type == "content_block_delta":
                    _extend(blocks.setdefault(event.index, {}), event.delta)
                    channel.emit(getattr(event.delta, "text", None))
                    channel.emit(getattr(event.delta, "thinking", None), reasoning=True)
                elif event.type == "message_delta":
                    stop_reason = event.delta.stop_reason
                    usage |= _given(event.usage)
                stopped |= event.type == "message_stop"
        if not (stopped and stop_reason):
            return None
        cached, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
        thinking = getattr(usage.get("output_tokens_details"), "thinking_tokens", None)
        read = usage.get("input_tokens", 0) + cached + written
        # The API turns down a text block that holds no text.
        items = [block for block in blocks.values() if block.get("type") != "text" or block["text"].strip()]
        return Ending(
            stop_reason,
            Usage(read, usage.get("output_tokens"), thinking, None, cached, written),
            items,
            model=opening and opening.model,
            hosts=[host] if isinstance(host := getattr(opening, "provider", None), str) else [],
        )


def _extend(block: dict[str, Any], delta: Any) -> None:
    for field in ("text", "thinking", "signature"):
        if more := getattr(delta, field, None):
            block[field] = block.get(field, "") + more


def _given(usage: Any) -> dict[str, Any]:
    return {name: count for name, count in usage or () if count is not None}
