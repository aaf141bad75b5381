"""One reading of every provider's errors, so that the same trouble has the same outcome everywhere."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import CallFailed, TooLong


def _mentions(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases).replace(" ", "[ _]"), re.IGNORECASE)


_REFUSED = _mentions("content (?:blocked|filter|policy)", "invalid prompt", "(?:bio|cyber) policy", "policy violation")
_OVERFLOW = _mentions(
    "context (?:length|window|size)",
    "prompt is too long",
    "input token count",
    "max model len",
    "(?:request|entity|payload|content|input) (?:is )?too large(?! for)",
)
_NO_MONEY = _mentions(
    "insufficient quota",
    "credit balance",
    "spend limit",
    "usage limits?",
    "billing",
    "quota_exceeded",
    "payment required",
)
_BAD_KEY = _mentions("api key", "authentication")
_NO_MODEL = _mentions("model not found", "model.{0,200} (?:not found|does not exist)", "not found error")
_RATE_LIMIT = _mentions("rate limit exceeded", "rate limit error", "slow down")
_TRANSIENT_STATUSES = (408, 409, 425, 429)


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
        fault = cls.from_body(getattr(error, "body", None) or str(error), status if status != 200 else None)
        fault.retry_after = retry_after(getattr(response, "headers", {}))
        return fault

    @classmethod
    def from_body(cls, body: Any, status: int | None = None) -> "Fault":
        body = body[0] if isinstance(body, list) and body else body
        details = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(details, dict):
            return cls(str(details), status)
        codes = " ".join(str(details.get(key) or "") for key in ("type", "code", "status"))
        # Anthropic tells a spend limit from a rate limit only here.
        if isinstance(more := details.get("details"), dict):
            codes += f" {more.get('error_code', '')}"
        return cls(str(details.get("message") or details.get("detail") or details), status, codes)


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


def verdict(fault: Fault, model: str, key_variable: str) -> Exception:
    """What to raise. A `WorkbenchError` ends the run, since every other call would meet the same."""
    status, text = fault.status, f"{fault.codes} {fault.message}"
    said = " ".join(fault.message.split())[:300].rstrip(".") + "."
    # A rate limit's message may well mention billing or tokens, so its code is heard first.
    if not _RATE_LIMIT.search(fault.codes) or "spend_limit" in fault.codes:
        if status == 401 or (status in (400, 403, None) and _BAD_KEY.search(text)):
            return WorkbenchError(f"{model} did not accept the key. Check {key_variable}, or the key that you typed.")
        if status == 402 or _NO_MONEY.search(text):
            return WorkbenchError(
                f"The account for {model} is out of credit or over its limit: {said} Add credit or raise the limit, "
                "then run again to go on from here."
            )
        if _REFUSED.search(text):
            return Refused(said)
        if status == 413 or (status != 429 and _OVERFLOW.search(text)):
            return TooLong(said)
        if status == 404 or _NO_MODEL.search(text):
            provider = model.partition("/")[0]
            return WorkbenchError(
                f"{model} was not found: {said} `statebench models {provider}` lists what is offered."
            )
    if status and status < 500 and status not in _TRANSIENT_STATUSES:
        return WorkbenchError(
            f"{model} rejected the request ({status}): {said} Check the effort, the output cap and your access."
        )
    return CallFailed(
        f"HTTP {status}: {said}" if status else said,
        retry=True,
        retry_after=fault.retry_after,
        # A gateway that gives up does not stop the model behind it.
        maybe_billed=fault.reached_model and status in (None, 408, 502, 504),
    )
