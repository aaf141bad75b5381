"""Gateways may answer a repeated request from a cache of their own. How to ask them not to, and how to tell."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

NO_REPLAY_HEADERS = {
    "Cache-Control": "no-cache, no-store",
    "cf-aig-skip-cache": "true",
    "Helicone-Cache-Enabled": "false",
    "x-portkey-cache-force-refresh": "true",
    "X-OpenRouter-Cache": "false",
}
CACHE_FIELD = "cache"

# Such as cf-aig-cache-status, x-portkey-cache-status, helicone-cache and x-cache.
_STATUS_HEADER = re.compile(r"(?:^|-)cache(?:-status)?$")
# A prompt cache saves reading the prompt again, but the reply is new.
_PROMPT_CACHE = re.compile(r"prompt|prefix|kv")
_HIT = re.compile(r"(?<![a-z])(?:hit|stale)(?![a-z])", re.IGNORECASE)
# Clocks differ by a few minutes. A time from long ago is a placeholder that the server puts into every reply.
_CLOCK_SLACK_SECONDS = 10 * 60
_OLDEST_REPLAY_SECONDS = 90 * 24 * 3600


def no_replay_fields() -> dict[str, Any]:
    """LiteLLM reads its cache controls from the body. The random namespace also defeats any cache of whole bodies."""
    return {CACHE_FIELD: {"no-cache": True, "no-store": True, "namespace": uuid4().hex}}


def says_replayed(headers: Mapping[str, str]) -> bool:
    """`headers` are a response's, with their names in lower case."""
    for name, value in headers.items():
        if "cache" not in name or _PROMPT_CACHE.search(name):
            continue
        # LiteLLM names a cache key only when it has used one.
        if name == "x-litellm-cache-key" and value not in ("", "None"):
            return True
        if name.endswith("cache-hit") and value.lower() == "true":
            return True
        if _STATUS_HEADER.search(name) and _HIT.search(value):
            return True
    return False


def predates_request(created: int | None, headers: Mapping[str, str], seconds_taken: float) -> bool:
    """Whether the reply says that it was created well before it was asked for, by the server's own clock."""
    if not created:
        return False
    try:
        age = parsedate_to_datetime(headers.get("date", "")).timestamp() - created
    except (TypeError, ValueError):
        return False
    return seconds_taken + _CLOCK_SLACK_SECONDS < age < _OLDEST_REPLAY_SECONDS
