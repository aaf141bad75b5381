"""What the logs of both harnesses come down to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from statebench_core.formats.asking.modes import MODES
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.hashing import digest
from statebench_core.models.base import CallFailed, Request, Size, TooLong
from statebench_core.models.judging import judged
from statebench_core.models.keys import redact
from statebench_core.store.condition import Condition, Setup
from statebench_core.store.run import IMPORTED, MAX_RUN_NAME, Run, checked_run_name
from statebench_core.store.trial import Call, Trial, to_json

Failure = tuple[str, str]
"""`too-long` or `error`, and the reason."""

_SECRET = re.compile(r"api_?key|(^|_)token$|auth|secret|password|header", re.IGNORECASE)


@dataclass(frozen=True)
class Harness:
    name: str
    idle_settings: frozenset[str]
    """Those that cannot change a reply, or that a trial keeps in a column of their own."""

    def settings(self, given: Mapping[str, Any]) -> str:
        """The harness's name is one of them, so its trials are never pooled with those of a run made here."""
        kept = {
            name: _plain(value)
            for name, value in given.items()
            if value not in (None, "", [], {}) and name not in self.idle_settings and not _SECRET.search(name)
        }
        return to_json(kept | {"harness": self.name})

    def run(self, setup: Setup, log_id: str, started: str, versions: Mapping[str, Any]) -> Run:
        name = f"{setup.model.rpartition('/')[2][:40]}, {setup.mode}, {self.name} {started[:19].replace('T', ' ')}"
        run_id = digest(self.name, log_id, setup.model, setup.mode)
        return Run(run_id, checked_run_name(name[:MAX_RUN_NAME]), started, "", to_json(versions), origin=IMPORTED)


def _plain(value: Any) -> str | float:
    if isinstance(value, int | float):
        return value
    if isinstance(value, str):
        # An address may carry a password or a key.
        return redact(re.sub(r"(?<=://)[^/]*@|\?.*", "", value) if "://" in value else value)
    return digest(to_json(value))


class Limits(NamedTuple):
    """What a log says of the room that a reply had."""

    cap: int | None = None
    window: int | None = None
    finish_is_known: bool = True


UNKNOWN = Limits()


def trial_of(prompt: Prompt, setup: Setup, repeat: int, result: Call | Failure, limits: Limits = UNKNOWN) -> Trial:
    """The reply is judged by the rules of a live run."""
    request = Request.of(prompt, MODES[setup.mode], repeat, setup.protocol)
    # No live request has a key of this shape: a harness has defaults of its own, so its calls are never the same.
    asked = [to_json(request.chat), *request.options, repeat, setup.protocol.temperature]
    key = digest(IMPORTED, setup.model, setup.settings, setup.mode, *asked)
    size = Size(estimate_tokens(request.text))
    trial = Trial.unanswered(prompt, request, key, Condition(setup, prompt.problem.family), size)
    if not isinstance(result, Call):
        return trial.failed(result[0], redact(result[1])[:500])
    try:
        return trial.answered(replace(result, reply=judged(request, result.reply, *limits)))
    except (TooLong, CallFailed) as failure:
        return trial.failed("too-long" if isinstance(failure, TooLong) else "error", redact(str(failure)))
