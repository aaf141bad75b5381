"""Asking a model as a stored trial did."""

from dataclasses import replace
from typing import Any

import orjson

from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import changed
from statebench_core.store.condition import Setup


def settings_of(setup: Setup) -> RunSettings:
    """Never an address or a key, since the trial may have come from somebody else's file."""
    stored = orjson.loads(setup.settings)
    own: dict[str, Any] = {name: stored[name] for name in ("effort", "max_output_tokens", "chat") if name in stored}
    if own.get("effort") == "on":
        own["effort"] = "medium"
    if stored.get("precision") == "bfloat16":
        own["precision"] = "bfloat16"
    return RunSettings(**own, **vars(setup.protocol), revision=setup.revision, variant=setup.variant)


def asked_as(setup: Setup, given: RunSettings) -> RunSettings:
    """The trial's settings, except where the user has given others."""
    return replace(settings_of(setup), **changed(given), api_key=given.api_key)
