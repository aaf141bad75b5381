"""An Inspect log as trials. Inspect's own reader opens it, so its objects are `Any` here."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from statebench_core.datasets.read.decoding import blaming
from statebench_core.datasets.schema import Row
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import parse_mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.harnesses.logged import Failure, Harness, Limits, trial_of
from statebench_core.harnesses.rows import prompt_of
from statebench_core.models.base import Reply
from statebench_core.store.condition import Setup
from statebench_core.store.exchange.importing import Entry
from statebench_core.store.trial import Call, Trial

TASK = "statebench"
_TRAFFIC = "max_retries timeout attempt_timeout stream_idle_timeout max_connections adaptive_connections batch cache"
INSPECT = Harness("Inspect", frozenset([*_TRAFFIC.split(), "cache_prompt", "device", "system_message", "temperature"]))
# What Inspect gives its own hf/ models when no cap is set. They report no stop reason at the cap.
_HF_CAP = 2_048
_FINISHES: dict[str, Literal["cut-off", "refused"]] = {
    "max_tokens": "cut-off",
    "model_length": "cut-off",
    "content_filter": "refused",
}


def read_log(path: Path, label: str, kind: Literal["eval", "json"]) -> Iterator[Entry]:
    header = _opened(path, label, kind, header_only=True).eval
    if (header.task_registry_name or header.task).rpartition("/")[2] != TASK:
        raise WorkbenchError(
            f"{label} is a log of the task {header.task!r:.60}. Only logs of statebench_core/{TASK} can be imported."
        )
    log = _opened(path, label, kind, resolve_attachments="core")
    config = header.model_generate_config.model_dump(exclude_none=True) | log.plan.config.model_dump(exclude_none=True)
    settings = INSPECT.settings(config | header.model_args | {"address": header.model_base_url})
    asking = Protocol(system=config.get("system_message"), temperature=config.get("temperature"))
    limits = limits_of(header.model, config.get("max_tokens"))
    if not log.samples:
        raise WorkbenchError(f"{label} holds no samples. Run it again, without --no-log-samples.")
    for sample in log.samples:
        with blaming(f"{label}, sample {sample.id}"):
            setup = setup_of(sample.metadata, header.model, settings, asking)
            setup = replace(setup, revision=header.model_args.get("revision"))
            trial = _trial(sample, setup, asking.system, sample.completed_at or header.created, limits)
        yield INSPECT.run(setup, header.eval_id, header.created, header.packages), trial


def limits_of(model: str, max_tokens: int | None) -> Limits:
    return Limits(max_tokens or (_HF_CAP if model.startswith("hf/") else None))


def setup_of(metadata: Row, model: str, settings: str, protocol: Protocol) -> Setup:
    """`metadata` is a sample's. What the task chose there goes before `protocol`."""
    ours = metadata[TASK]
    return Setup(model, parse_mode(ours["mode"]).name, settings, replace(protocol, **ours["protocol"]))


def _opened(path: Path, label: str, kind: str, **options: Any) -> Any:
    if not find_spec("inspect_ai"):
        raise WorkbenchError(
            f"{label} is an Inspect log, and Inspect is not installed. "
            'Add it with `pip install inspect-ai`, or `pip install ".[inspect]"` in a checkout.'
        )
    from inspect_ai.log import read_eval_log

    try:
        return read_eval_log(path.absolute(), format=kind, **options)
    except Exception as error:  # Its zip, compression and validation errors share no base class.
        raise WorkbenchError(
            f"Inspect cannot read {label} ({type(error).__name__}). Copy the file again, or upgrade inspect-ai."
        ) from None


def _trial(sample: Any, setup: Setup, system_message: str | None, answered_at: str, limits: Limits) -> Trial:
    prompt, repeat = prompt_of(sample.metadata[TASK]["row"]), sample.epoch - 1
    if sample.output.empty:
        reason = sample.error.message if sample.error else "Inspect stopped before the reply came."
        return trial_of(prompt, setup, repeat, ("error", reason))
    # Inspect adds its --system-message on the way out, and leaves it out of the sample.
    sent = [("system", system_message)] if system_message else []
    sent += [(message.role, message.text) for message in sample.messages[:-1]]
    if sent != [message[:2] for message in setup.protocol.messages(prompt, parse_mode(setup.mode))]:
        raise WorkbenchError(
            "Its messages are not the task's own, so a solver changed them. "
            "Run it with no --solver; -T system, -T suffix, -T stepwise and -T shots are kept with the trials."
        )
    return trial_of(prompt, setup, repeat, result_of(sample.output, answered_at), limits)


def result_of(output: Any, answered_at: str) -> Call | Failure:
    # Inspect reports a prompt that was turned down, and a reply that filled the window, under one name.
    if not output.empty and output.stop_reason == "model_length" and not (output.usage and output.usage.output_tokens):
        return "too-long", output.completion
    if output.empty or (output.error and output.stop_reason not in _FINISHES):
        return "error", output.error or "The model gave no reply."
    return Call(_reply(output), output.time or 0.0, output.usage and output.usage.total_cost, answered_at)


def _reply(output: Any) -> Reply:
    parts = [] if isinstance(output.message.content, str) else output.message.content
    thoughts = [part.summary if part.redacted else part.reasoning for part in parts if part.type == "reasoning"]
    reply = Reply(output.completion, "\n\n".join(filter(None, thoughts)), _FINISHES.get(output.stop_reason, "complete"))
    reply = replace(reply, answered_by=output.model or None)
    if not (usage := output.usage):
        return reply
    read, written = usage.input_tokens_cache_read, usage.input_tokens_cache_write
    return replace(
        reply,
        # Inspect counts cached tokens apart, and we count them in.
        input_tokens=usage.input_tokens + (read or 0) + (written or 0),
        cached_tokens=read,
        cache_write_tokens=written,
        output_tokens=usage.output_tokens,
        reasoning_tokens=usage.reasoning_tokens,
    )
