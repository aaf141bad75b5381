"""Read a chat completion, in any of the shapes in which OpenAI-compatible servers send one."""

import json
from collections.abc import Iterator
from typing import Any

import httpx2

from statebench_core.models.base import Channel
from statebench_core.models.remote.endings import Ending, Usage, as_count, known_finish
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.self_hosted import lines

_DONE: dict[str, Any] = {}
# Where each count of a `Usage` may stand.
_COUNTS = (
    ("prompt_tokens", "input_tokens"),
    ("completion_tokens", "output_tokens"),
    ("reasoning_tokens",),
    ("total_tokens",),
    ("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens"),
    ("cache_write_tokens", "cache_creation_input_tokens"),
)


def read_completion(response: httpx2.Response, channel: Channel) -> Ending | None:
    reason, counts = "", dict[str, int]()
    is_done = has_refused = False
    model = created = None
    hosts: list[str] = []
    for chunk in _chunks(response):
        is_done = is_done or chunk is _DONE
        model = model or chunk.get("model")
        created = created or chunk.get("created")
        host = chunk.get("provider")
        if host and isinstance(host, str) and host not in hosts:
            hosts.append(host)
        _note_counts(chunk.get("usage"), counts)
        if chunk.get("error") or chunk.get("object") == "error":
            raise Fault.from_body(chunk)
        for choice in chunk.get("choices") or []:
            if choice.get("error"):
                raise Fault.from_body(choice)
            _note_counts(choice.get("usage"), counts)
            delta = choice.get("delta") or choice.get("message") or {}
            _emit(delta.get("reasoning") or delta.get("reasoning_content"), channel, reasoning=True)
            _emit(delta.get("content") or delta.get("refusal"), channel)
            has_refused |= bool(delta.get("refusal"))
            # Gateways close with a "stop" of their own, whatever came before or was said behind them.
            if not reason or known_finish(reason) == "complete":
                reason = _reason(choice) or reason
    if not reason and not (is_done and counts):
        return None
    usage = Usage(*(max((counts[name] for name in names if name in counts), default=None) for names in _COUNTS))
    reason = "refusal" if has_refused else reason or "stop"
    return Ending(reason, usage, model=model, created=created, hosts=hosts)


def _reason(choice: dict[str, Any]) -> str:
    native = str(choice.get("native_finish_reason") or "")
    is_telling = known_finish(native) in ("cut-off", "refused") or "error" in native.lower()
    return native if is_telling else str(choice.get("finish_reason") or "")


def _chunks(response: httpx2.Response) -> Iterator[dict[str, Any]]:
    """Server-sent events, or one JSON object from a server that does not stream."""
    other, is_stream = [], False
    for line in lines(response):
        field, _, data = line.partition(b":")
        if field == b"data" and data.strip() == b"[DONE]":
            yield _DONE
            return
        if field in (b"data", b"error") and data.strip():
            is_stream = True
            yield json.loads(data) if field == b"data" else {"error": json.loads(data)}
        elif not is_stream:
            other.append(line)
    if not is_stream and (whole := b"".join(other).strip()).startswith(b"{"):
        yield json.loads(whole)
        yield _DONE


def _note_counts(usage: Any, counts: dict[str, int]) -> None:
    """Usage may come several times, as running totals or with zeros, and with its details nested."""
    for name, value in usage.items() if isinstance(usage, dict) else ():
        _note_counts(value, counts)
        if (count := as_count(value)) is not None:
            counts[name] = max(count, counts.get(name, 0))


def _emit(content: Any, channel: Channel, reasoning: bool = False) -> None:
    """`content` is text, a part, or a list of parts."""
    if isinstance(content, list):
        for part in content:
            _emit(part, channel, reasoning)
    elif isinstance(content, dict):
        thought = content.get("thinking") or content.get("reasoning")
        is_thought = bool(thought or content.get("thought")) or content.get("type") in ("thinking", "reasoning")
        _emit(thought or content.get("text"), channel, reasoning or is_thought)
    elif content is not None:
        channel.emit(str(content), reasoning)
