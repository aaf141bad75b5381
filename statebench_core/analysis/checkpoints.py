"""Curves along a model's revisions, or along the sizes of a family of models."""

import re
from collections import Counter
from dataclasses import replace

import orjson
import pandas as pd

from statebench_core.analysis.ordering import natural_key
from statebench_core.analysis.results import labels
from statebench_core.store.columns import SETUP_COLUMNS, Row
from statebench_core.store.condition import Setup, setup_labels, short_name
from statebench_core.store.trial import to_json

NAMED_AXES = {"revision": "Revision", "model": "Model"}
# The default branch holds the finished model, so it comes last.
_FINAL = "main"
_SIZE = re.compile(r"(?<![a-z\d.])\d+(?:\.\d+)?[mb](?![a-z\d])", re.IGNORECASE)


def along(frame: pd.DataFrame, axis: str) -> pd.DataFrame:
    """Add `tick`, a trial's name on the axis, and its `place` there. `setup` then labels what its line shares."""
    ticks = labels(frame, SETUP_COLUMNS, lambda rows: _ticks(rows, axis))
    lines = labels(frame, SETUP_COLUMNS, lambda rows: _lines(rows, axis))
    if frame["trial_id"].duplicated().any():
        # A user's trial stands beside the recorded one that it repeats.
        lines += " · " + frame["origin"]
    order = sorted(ticks.unique(), key=lambda tick: (tick.partition(" ")[0] == _FINAL, natural_key(tick), tick))
    return frame.assign(setup=lines, tick=ticks, place=ticks.map({tick: float(n) for n, tick in enumerate(order, 1)}))


def _shared(setup: Setup, axis: str) -> Setup:
    """Without what changes along the axis. Protocols, modes and settings stay, so they are never joined."""
    settings = to_json({name: value for name, value in orjson.loads(setup.settings).items() if name != "revision"})
    if axis == "revision":
        return replace(setup, settings=settings, revision=None)
    return replace(setup, settings=settings, model=_SIZE.sub("…", setup.model))


def _lines(rows: list[Row], axis: str) -> list[str]:
    shared = [_shared(Setup.from_row(row), axis) for row in rows]
    distinct = list(dict.fromkeys(shared))
    names = dict(zip(distinct, setup_labels(distinct), strict=True))
    return [names[setup] for setup in shared]


def _ticks(rows: list[Row], axis: str) -> list[str]:
    setups = [Setup.from_row(row) for row in rows]
    names = [setup.revision or _FINAL if axis == "revision" else short_name(setup.model) for setup in setups]
    points = [(_shared(setup, axis), name) for setup, name in zip(setups, names, strict=True)]
    commits = [str(orjson.loads(setup.settings).get("revision", "unknown")).removeprefix("sha256:") for setup in setups]
    # A branch may have moved between two runs, and then its name stands for two models.
    counts = Counter(point for point, _ in set(zip(points, commits, strict=True)))
    return [
        name if counts[point] == 1 else f"{name} ({commit[:8]})"
        for name, point, commit in zip(names, points, commits, strict=True)
    ]
