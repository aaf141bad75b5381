"""Ready-made questions for the Curves page: the controls that ask each, and what to look at."""

from typing import Any, NamedTuple

from statebench_core.models.baselines import LADDER
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.store.condition import short_name
from statebench_core.teaching.recorded import LENGTH_RUN

ALL_RECORDED = "Recorded: all but the lab"
_SMALL = {"show": ALL_RECORDED, "models": [short_name(DEFAULT_MODEL)], "formats": ["integer-code"]}
_FIVE = {"variable-counts": ["5"], "conditions": ["no filler"]}
_TOO_SMALL = "This run shows the view, and is too small to settle the question."


class Tour(NamedTuple):
    controls: dict[str, Any]
    guide: str


TOURS = {
    "Four tiers, by length": Tour(
        {"show": f"Recorded: {LENGTH_RUN}"},
        "Every tier is a rewrite of the same programs. See which ones stay above chance as they grow.",
    ),
    "A larger model": Tour(
        _SMALL | _FIVE | {"models": [short_name(DEFAULT_MODEL), "SmolLM2-360M-Instruct"]},
        "Two sizes of one model on the same problems. The Compare view tests the difference.",
    ),
    "Algorithms, out to 64,000": Tour(
        {"show": ALL_RECORDED, "models": [short_name(f"baseline/{name}") for name in LADDER]},
        "Simple strategies, not language models, from the weakest to the exact one. See which tiers each can solve.",
    ),
    "Filler": Tour(
        _SMALL | {"tiers": ["aperiodic"], "variable-counts": ["4"], "x": "filler"},
        "Such lines change nothing, so a perfect reader's curve would be flat. Easy filler was run at 50% only. "
        + _TOO_SMALL,
    ),
    "More variables": Tour(
        _SMALL | {"tiers": ["aperiodic"], "conditions": ["no filler"], "view": "Heat map"},
        f"Read up a column to add variables at one length. An empty tile was not run. {_TOO_SMALL}",
    ),
    "Strict against matched deltas": Tour(
        _SMALL | {"tiers": ["solvable"]},
        "The standard solvable tier matches its deltas to the swaps, so its last two lines give the answer away. "
        f"Strict draws them independently. {_TOO_SMALL}",
    ),
    "Why generated answers go wrong": Tour(
        {"show": "Recorded: generate", "view": "Diagnosis"}, f"Here the model wrote the state out itself. {_TOO_SMALL}"
    ),
}
