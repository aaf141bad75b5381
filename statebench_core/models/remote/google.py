"""`google/`: Gemini's Interactions API."""

from collections.abc import Iterable
from typing import Any

from google import genai

from statebench_core.models.base import Channel, Reply, Request
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, Limits, RemoteModel
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.pacing import Pacer

# Continuing would bill the input again for each hop, which no ceiling could bound. One hop is the cap.
_CUT_OFF = ("incomplete", "requires_continuation", "budget_exceeded")


class GoogleModel(RemoteModel):
    provider = "google"
    address_variable = "GOOGLE_GEMINI_BASE_URL"
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    known_limits = (("gemini-3.8-flash", Limits(1_048_576, 65_536, ("low", "medium", "high"))),)

    def _open_client(self, key: str) -> genai.Client:
        return genai.Client(api_key=key, vertexai=False, http_options={"retry_options": {"attempts": 1}})

    def _list_ids(self) -> Iterable[str]:
        models = self.client.models.list(config={"http_options": {"timeout": int(LOOKUP_TIMEOUT * 1000)}})
        return [model.name.removeprefix("models/") for model in models]

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Reply | None:
        config: dict[str, Any] = {"max_output_tokens": self.max_output_tokens, "thinking_summaries": "auto"}
        with self.client.interactions.create(
            model=self.model_id,
            input=request.text,
            generation_config=config | ({"thinking_level": self.effort} if self.effort else {}),
            stream=True,
            store=False,
            automatic_continuation=False,
            timeout=self.idle_timeout,
        ) as stream:
            pacer.watch(stream.response)
            ending = None
            for event in stream:
                kind = getattr(event, "event_type", None)
                if kind == "step.delta" and event.delta.type == "text":
                    channel.emit(event.delta.text)
                elif kind == "step.delta" and event.delta.type == "thought_summary":
                    channel.emit(getattr(event.delta.content, "text", None), reasoning=True)
                elif kind == "error":
                    raise Fault.from_body(event.model_dump())
                elif kind == "interaction.completed":
                    ending = _ending(event.interaction)
            return ending


def _ending(interaction: Any) -> Reply:
    if interaction.status not in ("completed", *_CUT_OFF):
        raise Fault(f"The interaction ended as {interaction.status}.")
    usage = interaction.usage
    written, thought = getattr(usage, "total_output_tokens", None), getattr(usage, "total_thought_tokens", None)
    return Reply(
        finish="cut-off" if interaction.status in _CUT_OFF else "complete",
        input_tokens=getattr(usage, "total_input_tokens", None),
        cached_tokens=getattr(usage, "total_cached_tokens", None),
        output_tokens=None if written is None and thought is None else (written or 0) + (thought or 0),
        reasoning_tokens=thought,
    )
