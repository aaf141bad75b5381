"""One reading of every provider's errors, so that the same trouble has the same outcome everywhere."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import CallFailed, TooLong
from statebench_core.models.remote.endings import BLOCKS
from statebench_core.models.remote.gateways import CACHE_FIELD


def _mentions(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases).replace(" ", "[ _]"), re.IGNORECASE)


_REFUSED = _mentions(
    "content (?:blocked|filter|(?:management )?policy)",
    "invalid prompt",
    "(?:bio|cyber) policy",
    "policy violation",
    "moderation",
    "was flagged",
)
_OVERFLOW = _mentions(
    "context (?:length|window|size|limit)",
    "(?:prompt|input) (?:is )?too long",
    "input token count",
    "max model len",
    "maximum prompt length",
    "(?:request|entity|payload|content|input) (?:is )?too large(?! for)",
)
_CAP = _mentions("max(?:imum)? ?(?:completion|output|new)? ?tokens", "num predict")
_PROMPT = _mentions(r"\binputs?(?:\b|_)", r"\bprompt", r"\bmessages\b")
# llama.cpp's slots may share one window, and then this is about the requests beside ours.
_WINDOW_IS_BUSY = _mentions("context size has been exceeded")
_NO_MONEY = _mentions(
    "credit balance",
    "insufficient (?:credit|balance|fund)",
    "(?:usage|budget|key) limit",
    "billing",
    "quota_exceeded",
    "payment required",
)
# No wait that such an error suggests will help.
_NO_MONEY_TODAY = _mentions("insufficient quota", "spend(?:ing)? limit", "PerDay")
_TEMPLATE = _mentions(
    "jinja",
    "template ?error",
    "(?:chat|prompt) template",
    "roles must alternate",
    "(?:system|developer) (?:role|message|prompt|instruction)s? (?:is |are )?not (?:supported|allowed|enabled)",
    "only user and assistant roles",
)
_EFFORT = _mentions("effort", "thinking", "template kwargs")
# vLLM says this of `chat_template_kwargs` too, which it does not name.
_NO_TEMPLATE_FIELDS = _mentions("chat template is not supported")
_BAD_KEY = _mentions("api key", "authentication")
_NO_MODEL = _mentions("model not found", "model.{0,200} (?:not found|does not exist)", "not found error")
_RATE_LIMIT = _mentions("rate limit", "slow down", "too many requests", "resource exhausted", "in flight budget")
_BAD_REQUEST = _mentions("invalid (?:request|argument)", "bad ?request", "failed precondition", "permission")
_UNSUPPORTED = _mentions(
    "unsupported", "not (?:supported|permitted|allowed)", "un(?:known|recogni[sz]ed|expected)", "forbidden", "instead"
)
_OUT_OF_RANGE = _mentions("(?:less|greater|more) than", "at most", "too (?:large|high)", "exceed", "above", "range")
_WAIT = re.compile(r"(?:retry|try again)(?: in | after |Delay\W+)((?:\d+(?:\.\d+)? ?(?:ms|[smh])[a-z]* ?)+)", re.I)
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
_TRANSIENT_STATUSES = (408, 409, 425, 429)
_SHORT_WAIT = 300


class Refused(Exception):
    """The provider blocked the request. That is an answer of a kind, and is not tried again."""


@dataclass
class Fault(Exception):
    """`status` is None where no HTTP status tells of it: a broken connection, or an error inside a stream."""

    message: str
    status: int | None = None
    codes: str = ""
    retry_after: float | None = None
    reached_model: bool = True

    @classmethod
    def of(cls, error: Exception) -> "Fault":
        """The SDKs share no base class, but they do share these attributes."""
        if isinstance(error, Fault):
            return error
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        causes = " ".join(type(cause).__name__ for cause in _chain(error))
        if status is None and not getattr(error, "body", None):
            what = "timed out" if "Timeout" in causes else f"failed ({str(error) or causes})"
            return cls(f"The connection {what}.", reached_model=not re.search(r"\bConnect(Error|Timeout)", causes))
        body = getattr(error, "body", None) or str(error)
        return cls.from_body(body, status if status != 200 else None, getattr(response, "headers", None))

    @classmethod
    def from_body(cls, body: Any, status: int | None = None, headers: Any = None) -> "Fault":
        message, codes = _read(body)
        wait = retry_after(headers or {})
        return cls(message, status, codes, _wait_in(f"{message} {codes}") if wait is None else wait)

    @property
    def meant_status(self) -> int | None:
        """For an error inside a stream, the status that it would have had before the stream began."""
        if self.status:
            return self.status
        if number := re.search(r"(?<!\S)[45]\d\d(?!\S)", self.codes):
            return int(number[0])
        return 400 if _BAD_REQUEST.search(self.codes) else None

    def rejected_field(self, offered: Sequence[str]) -> str | None:
        """Which of the request's optional fields to leave out, if that may cure this fault."""
        if named := next(filter(self._rejects, offered), None):
            return named
        if "chat_template_kwargs" in offered and _NO_TEMPLATE_FIELDS.search(self.message):
            return "chat_template_kwargs"
        # Only gateways know this field, and a strict server may turn it down without naming it.
        if CACHE_FIELD in offered and self.meant_status in (400, 422) and not _OVERFLOW.search(self.message):
            return CACHE_FIELD
        return None

    def _rejects(self, field: str) -> bool:
        """Whether the server turned down this field of the request as such, and not for its value."""
        text = f"{self.codes} {self.message}"
        if self.meant_status not in (400, 422) or not re.search(rf"\b{field}\b", text):
            return False
        # Only the cap has a value that could be wrong.
        return not _CAP.match(field) or bool(_UNSUPPORTED.search(text) and not _OUT_OF_RANGE.search(text))


def _read(body: Any) -> tuple[str, str]:
    """An error's message and its codes, with those of the error behind it if a gateway passed one on."""
    if isinstance(body, str):
        with suppress(orjson.JSONDecodeError):
            body = orjson.loads(body)
    body = body[0] if isinstance(body, list) and body else body
    error = (body.get("error") or body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        return str(error), ""
    message = str(error.get("message") or error.get("detail") or error)
    # Anthropic tells a spend limit from a rate limit only in `details`, and Google a day's quota from a minute's.
    codes = [error.get(key) for key in ("type", "code", "status", "param", "details")]
    if isinstance(metadata := error.get("metadata"), dict):
        codes += [metadata.get(key) for key in ("error_type", "provider_code", "reason", "limit_source")]
        codes.append(metadata.get("reasons") and "moderation")
        if metadata.get("raw"):
            inner_message, inner_codes = _read(metadata["raw"])
            message = f"{message.rstrip('.')}: {inner_message}"
            codes.append(inner_codes)
    return message, " ".join(str(code) for code in codes if code)


def _chain(error: BaseException | None) -> list[BaseException]:
    causes = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    return causes


def retry_after(headers: Any) -> float | None:
    try:
        if re.fullmatch(r"[0-9.]+", milliseconds := headers.get("retry-after-ms", "")):
            return float(milliseconds) / 1000
        value = headers.get("retry-after", "")
        if re.fullmatch(r"[0-9.]+", value):
            return float(value)
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return None


def _wait_in(text: str) -> float | None:
    """The seconds in words such as "retry in 41s" or "try again in 1m30s"."""
    if not (found := _WAIT.search(text[:4000])):
        return None
    parts = re.findall(r"([\d.]+) ?(ms|mil|[smh])", found[1].lower())
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)


def verdict(fault: Fault, model: str, key_variable: str) -> Exception:
    """What to raise. A `WorkbenchError` ends the run, since every other call would meet the same."""
    said = " ".join(fault.message.split())[:300].rstrip(".") + "."
    if _TEMPLATE.search(fault.message):
        setting = _setting_behind(fault.message)
        return WorkbenchError(f"The chat template of {model} turns these messages down: {said} Try without {setting}.")
    if not _will_pass(fault) and (lasting := _lasting(fault, said, model, key_variable)):
        return lasting
    return CallFailed(
        f"HTTP {fault.status}: {said}" if fault.status else said,
        retry=True,
        retry_after=fault.retry_after,
        # A gateway that gives up does not stop the model behind it.
        maybe_billed=fault.reached_model and fault.status in (None, 408, 502, 504),
    )


def _setting_behind(template_error: str) -> str:
    if _EFFORT.search(template_error):
        return "--effort"
    return "--system" if "system" in template_error.lower() else "--system, --shots, --turns or --effort"


def _will_pass(fault: Fault) -> bool:
    """A rate limit's message may well mention billing or tokens, so its code and its wait are heard first."""
    status = fault.meant_status
    if _NO_MONEY_TODAY.search(fault.codes):
        return False
    names_a_wait = status in (None, 402, 429) and fault.retry_after is not None and fault.retry_after <= _SHORT_WAIT
    is_busy = (status or 500) >= 500 and _WINDOW_IS_BUSY.search(fault.message)
    return bool(names_a_wait or is_busy or _RATE_LIMIT.search(fault.codes))


def _lasting(fault: Fault, said: str, model: str, key_variable: str) -> Exception | None:
    status, text = fault.meant_status, f"{fault.codes} {fault.message}"
    if status == 401 or (status in (400, 403, None) and _BAD_KEY.search(text)):
        return WorkbenchError(f"{model} did not accept the key. Check {key_variable}, or the key that you typed.")
    if status == 402 or _NO_MONEY.search(text) or _NO_MONEY_TODAY.search(text):
        return WorkbenchError(
            f"The account for {model} is out of credit or over its limit: {said} Add credit or raise the limit, "
            "then run again. What had arrived is saved."
        )
    if BLOCKS & set(fault.codes.lower().split()) or _REFUSED.search(text):
        return Refused(said)
    if status in (400, 422) and _CAP.search(text) and not _PROMPT.search(text) and not _OVERFLOW.search(fault.codes):
        return WorkbenchError(f"{model} rejected the output cap: {said} Lower it with --max-output-tokens.")
    if status == 413 or (status != 429 and _OVERFLOW.search(text)):
        return TooLong(said)
    if status == 404 and "model" not in text.lower() and model.startswith(("server/", "ollama/")):
        return WorkbenchError(f"Nothing answers for {model} at that address: {said} Check --base-url.")
    if status == 404 or _NO_MODEL.search(text):
        provider = model.partition("/")[0]
        return WorkbenchError(f"{model} was not found: {said} `statebench models {provider}` lists what is offered.")
    if status and status < 500 and status not in _TRANSIENT_STATUSES:
        return WorkbenchError(
            f"{model} rejected the request ({status}): {said} Check the effort, the output cap and your access."
        )
    return None
