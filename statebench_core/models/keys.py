"""API keys: where they come from, and keeping them out of everything that is shown or stored."""

import os
import re
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from statebench_core.textfiles import decode, read_limited, unify_line_ends

OTHER_SERVER = "other server"
"""Stands for the second address, in a study that asks two servers."""
KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "server": ("STATEBENCH_SERVER_KEY",),
    OTHER_SERVER: ("STATEBENCH_OTHER_SERVER_KEY",),
}
_HIDDEN = "[hidden]"
# Providers quote a wrong key with its middle starred out, which still shows part of it.
_KEY_SHAPED = re.compile(r"\b(?:sk-[\w*.-]{6,}|AIza[\w*-]{10,})|(?<=://)[^/\s@]{1,200}(?=@)")


def find_key(provider: str) -> str | None:
    """From the environment, or else from `.env` in the working folder. Nothing else is taken from that file."""
    names = KEY_VARIABLES.get(provider, ())
    if key := next(filter(None, (os.environ.get(name, "").strip() for name in names)), None):
        return key
    return next(filter(None, ((_dotenv().get(name) or "").strip() for name in names)), None)


def _dotenv() -> dict[str, str | None]:
    path = Path(".env")
    if not path.is_file():
        return {}
    return dotenv_values(stream=StringIO(unify_line_ends(decode(read_limited(path, 1_000_000), ".env"))))


def redact(text: str, *keys: str | None) -> str:
    """Hide the given keys, those in the environment, and anything shaped like one."""
    known = [*keys, *(os.environ.get(name) for names in KEY_VARIABLES.values() for name in names)]
    for key in known:
        # A stand-in such as "x" or "none", for a server that wants no key, is also an ordinary word.
        if key and len(key.strip()) >= 6:
            text = text.replace(key.strip(), _HIDDEN)
    return storable(_KEY_SHAPED.sub(_HIDDEN, text))


def storable(text: str) -> str:
    """Half of a surrogate pair can arrive through JSON or a file name, and cannot be written as UTF-8."""
    return text.encode(errors="replace").decode()
