"""The curves that one problem lies on, with its length marked.

It is plain Vega-Lite, since it is drawn anew at every move of a control, and Altair takes longer than all the rest.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from statebench_core.analysis.accuracy import is_spoiled
from statebench_core.views.charts.screen import by_screen
from statebench_core.views.colors import ACCENT, BLUE, GREEN, MUTED, ORANGE, PINK, VERMILION
from statebench_core.views.plain_words import SPOILED

PICK = "pick"
DESCRIPTION = "How often each model is right, by the number of changes"
GUESSING = "best guess without tracking"
_RECORDED_COLORS, _OWN_COLORS = (BLUE, GREEN, ORANGE), (VERMILION, PINK, ACCENT)
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")
_LEGEND = {
    "title": None,
    "orient": "top",
    "offset": 6,
    "labelFontSize": 12,
    "labelLimit": {"expr": by_screen(105, 240)},
    "columns": {"expr": by_screen(2, 3)},
}
# The legend's sign for a hollow point: one circle drawn in both directions, which leaves it unfilled.
_RING = "M-1 0A1 1 0 1 0 1 0A1 1 0 1 0 -1 0ZM-1 0A1 1 0 1 1 1 0A1 1 0 1 1 -1 0Z"
_HOLLOW_IF_SPOILED = {"condition": {"test": "datum.is_spoiled", "value": 0}, "value": 1}


def _rows(points: pd.DataFrame, *columns: str) -> Iterable[tuple[Any, ...]]:
    return zip(*(points[column].tolist() for column in columns), strict=True)


def board_chart(
    points: pd.DataFrame, length: int, recorded_models: list[str], is_clickable: bool = True
) -> dict[str, Any]:
    """`points` are a `Board`'s. Each of the `recorded_models` keeps its colour, whichever of them have points."""
    scores = _rows(points.assign(is_spoiled=is_spoiled(points)), "who", "length", "right", "scored", "is_spoiled")
    rows = [
        {"who": who, "length": at, "accuracy": right / scored, "score": f"{right} of {scored}", "is_spoiled": spoiled}
        for who, at, right, scored, spoiled in scores
    ]
    guesses: dict[int, float] = {}
    for at, shortcut, chance in _rows(points, "length", "shortcut", "chance"):
        guesses[int(at)] = max(guesses.get(int(at), 0.0), chance if pd.isna(shortcut) else shortcut)
    present = {row["who"] for row in rows}
    colors = {name: color for name, color in zip(recorded_models, _RECORDED_COLORS, strict=False) if name in present}
    colors |= dict(zip(sorted(present - colors.keys()), _OWN_COLORS, strict=False))
    lengths = sorted({length, *guesses})
    x = {
        "field": "length",
        "type": "quantitative",
        "title": "Changes in the problem" + " (click a point to go there)" * is_clickable,
        "scale": {"type": "symlog" if lengths[0] < 1 else "log", "nice": False, "padding": 14},
        "axis": {"values": lengths, "format": ",d", "grid": False, "labelOverlap": True},
    }
    y: dict[str, Any] = {"field": "accuracy", "type": "quantitative", "title": "Right", "scale": {"domain": [0, 1]}}
    y["axis"] = {"format": ".0%", "values": [0, 0.5, 1]}
    signs = {GUESSING: "stroke"} | ({SPOILED: _RING} if any(row["is_spoiled"] for row in rows) else {})
    names = [*colors, *signs]
    color_scale = {"domain": names, "range": [*colors.values(), *[MUTED] * len(signs)]}
    shape_scale = {"domain": names, "range": [*_SHAPES[: len(colors)], *signs.values()]}
    color, shape = ({"field": "who", "legend": _LEGEND, "scale": scale} for scale in (color_scale, shape_scale))
    tooltip = [
        {"field": "who", "title": "model"},
        {"field": "length", "title": "changes"},
        {"field": "score", "title": "right"},
    ]
    dots = {"x": x, "y": y, "color": color, "shape": shape, "tooltip": tooltip}
    if SPOILED in signs:
        dots |= {"stroke": color | {"legend": None}, "fillOpacity": _HOLLOW_IF_SPOILED}
    guessing = [{"who": GUESSING, "length": at, "accuracy": share} for at, share in guesses.items()]
    return {
        "height": 245,
        "data": {"values": rows},
        "layer": [
            {
                "data": {"values": [{"length": length}]},
                "mark": {"type": "rule", "color": ACCENT, "strokeWidth": 26, "opacity": 0.18},
                "encoding": {"x": x, "description": {"value": "this problem's length"}},
            },
            {
                "data": {"values": guessing},
                "mark": {"type": "line", "strokeDash": [2, 4], "strokeWidth": 2},
                "encoding": {"x": x, "y": y, "color": color},
            },
            {"mark": {"type": "line", "strokeWidth": 2.5}, "encoding": {"x": x, "y": y, "color": color}},
            {
                "params": [{"name": PICK, "select": {"type": "point", "fields": ["length"], "toggle": False}}],
                "mark": {"type": "point", "filled": True, "size": 130, "opacity": 1, "cursor": "pointer"},
                "encoding": dots,
            },
        ],
        "config": {
            "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"},
            "view": {"stroke": None},
        },
    }
