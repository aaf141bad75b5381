"""The software and hardware behind a run."""

import os
import platform
import sys
from pathlib import Path

import orjson

from statebench_core.models.base import Model
from statebench_core.models.function import FunctionModel
from statebench_core.store.trial import to_json

_LIBRARIES = {
    "hf": ("torch", "transformers", "tokenizers"),
    "lab": ("torch",),
    "openai": ("openai",),
    "server": ("openai",),
    "anthropic": ("anthropic",),
    "google": ("google-genai",),
}


def describe_environment(model: Model) -> str:
    libraries = ("statebench-workbench", "numpy", *_LIBRARIES.get(model.name.partition("/")[0], ()))
    facts = {name: _installed(name) for name in libraries}
    facts["python"] = platform.python_version()
    facts["hardware"] = f"{_processor()}, {os.cpu_count()} cores, {platform.system()}"
    if "torch" in libraries and (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        facts["hardware"] += f", {torch.cuda.get_device_name()}"
    if isinstance(model, FunctionModel):
        facts[model.cached_as] = model.identity
    return to_json(facts)


def in_words(environment: str) -> str:
    """An imported run may describe itself in any way, and is then shown as it is."""
    try:
        facts = orjson.loads(environment)
        return "; ".join(f"{name} {fact}".removeprefix("hardware ") for name, fact in facts.items())
    except (ValueError, AttributeError):
        return environment


def _installed(distribution: str) -> str:
    from importlib.metadata import version

    try:
        return version(distribution)
    except ImportError:
        return "not installed as a package"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.machine())
