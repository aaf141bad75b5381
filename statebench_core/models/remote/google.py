"""`google/`: Gemini's Interactions API."""

import json
from collections.abc import Iterable
from typing import Any

from google import genai

from statebench_core.models.base import Channel, Request
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, Limits, RemoteModel
from statebench_core.models.remote.endings import Ending, Usage
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.pacing import Pacer


class GoogleModel(RemoteModel):
    provider = "google"
    address_variable = "GOOGLE_GEMINI_BASE_URL"
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    known_limits = (("gemini-3.8-flash", Limits(1_048_576, 65_536, ("low", "medium", "high"))),)

    def _open_client(self, key: str) -> genai.Client:
        options: Any = {"retry_options": {"attempts": 1}, "httpx_client": self._direct_client()}
        return genai.Client(api_key=key, vertexai=False, http_options=options)

    def _list_ids(self) -> Iterable[str]:
        models = self.client.models.list(config={"http_options": {"timeout": int(LOOKUP_TIMEOUT * 1000)}})
        return [model.name.removeprefix("models/") for model in models]

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Ending | None:
        config: dict[str, Any] = {"max_output_tokens": self.cap_for(request), "thinking_summaries": "auto"}
        with self.client.interactions.create(
            model=self.model_id,
            input=_input(request),
            generation_config=config | ({"thinking_level": self.effort} if self.effort else {}),
            stream=True,
            store=False,
            automatic_continuation=False,
            timeout=self.idle_timeout,
            **({"system_instruction": request.system} if request.system else {}),
            **self._against_replay(request),
        ) as stream:
            pacer.watch(stream.response)
            ending = None
            steps: dict[int, dict[str, Any]] = {}
            for event in stream:
                kind = getattr(event, "event_type", None)
                if kind == "step.start":
                    step = steps[event.index] = event.step.model_dump(exclude_none=True)
                    # A step may come with its first words.
                    for part in step.get("summary", ()) if step.get("type") == "thought" else ():
                        channel.emit(part.get("text"), reasoning=True)
                    for part in step.get("content", ()) if step.get("type") == "model_output" else ():
                        channel.emit(part.get("text"))
                elif kind == "step.delta":
                    _extend(steps.setdefault(event.index, {}), event.delta)
                if kind == "step.delta" and event.delta.type == "text":
                    channel.emit(event.delta.text)
                elif kind == "step.delta" and event.delta.type == "thought_summary":
                    channel.emit(getattr(event.delta.content, "text", None), reasoning=True)
                elif kind == "error":
                    raise Fault.from_body(event.model_dump())
                elif kind == "interaction.completed":
                    ending = _ending(event.interaction)._replace(items=list(steps.values()))
            return ending


def _input(request: Request) -> str | list[dict[str, Any]]:
    if len(request.dialogue) == 1:
        return request.dialogue[0].content
    steps: list[dict[str, Any]] = []
    for role, content, carried in request.dialogue:
        kind = "user_input" if role == "user" else "model_output"
        steps += json.loads(carried) if carried else [{"type": kind, "content": [{"type": "text", "text": content}]}]
    return steps


def _extend(step: dict[str, Any], delta: Any) -> None:
    """Build up a step as it must be sent back."""
    if delta.type == "thought_signature":
        step["signature"] = delta.signature
    elif delta.type == "thought_summary" and delta.content:
        step.setdefault("summary", []).append(delta.content.model_dump(exclude_none=True))
    elif delta.type == "text":
        step["content"] = step.get("content") or [{"type": "text", "text": ""}]
        step["content"][-1]["text"] += delta.text


def _ending(interaction: Any) -> Ending:
    usage = interaction.usage.model_dump() if interaction.usage else {}
    written, thought = usage.get("total_output_tokens"), usage.get("total_thought_tokens")
    output = None if written is None and thought is None else (written or 0) + (thought or 0)
    read, total, cached = map(usage.get, ("total_input_tokens", "total_tokens", "total_cached_tokens"))
    return Ending(
        interaction.status, Usage(read, output, thought, total, cached), model=getattr(interaction, "model", None)
    )
