"""Two wordings' accuracy along length, with type for the back of a room."""

import math
from collections.abc import Mapping

import pandas as pd

from statebench_core.views.colors import BLUE, VERMILION
from statebench_core.views.slides.canvas import FAINT, MARGIN, Canvas

_LEFT, _RIGHT, _TOP, _BOTTOM = MARGIN + 110, 1130, 180, 640
_GRID = "#DDE0E6"


def draw_curves(canvas: Canvas, points: pd.DataFrame, labels: Mapping[str, str]) -> None:
    """`labels` are by format, the better first. Simple and longer problems differ in kind, so get separate lines."""
    lengths = sorted(points["length"].unique())
    span = math.log(lengths[-1] / lengths[0])

    def x(length: float) -> float:
        return _LEFT + 40 + (_RIGHT - _LEFT - 80) * (math.log(length / lengths[0]) / span if span else 0.5)

    def y(share: float) -> float:
        return _BOTTOM - share * (_BOTTOM - _TOP)

    for share in (0, 0.5, 1):
        canvas.line([(_LEFT, y(share)), (_RIGHT, y(share))], _GRID, 2)
        canvas.text(_LEFT - 16, y(share) + 11, f"{share:.0%}", 32, FAINT, anchor="end")
    for length in lengths:
        canvas.text(x(length), _BOTTOM + 46, f"{length:,}", 32, FAINT, anchor="middle")
    canvas.text((_LEFT + _RIGHT) / 2, _BOTTOM + 92, "Number of changes", 32, FAINT, anchor="middle")
    for number, ((name, label), color) in enumerate(zip(labels.items(), (BLUE, VERMILION), strict=True)):
        own, dashes, nudge = points[points["format"] == name], "14 16" if number else "none", 14 * number - 7
        for _, family in own.groupby("simple"):
            path = [(x(length) + nudge, y(share)) for length, share in family[["length", "accuracy"]].to_numpy()]
            canvas.line(path, color, 8, dashes)
        for length, share, low, high in own[["length", "accuracy", "low", "high"]].to_numpy():
            canvas.box(x(length) + nudge - 3, y(high), 6, y(low) - y(high), color, radius=3, opacity=0.35)
            canvas.dot(x(length) + nudge, y(share), 13, color)
        canvas.line(
            [(_RIGHT + 40, _TOP + 20 + 130 * number), (_RIGHT + 130, _TOP + 20 + 130 * number)], color, 8, dashes
        )
        canvas.text(_RIGHT + 36, _TOP + 72 + 130 * number, label, 36, color, is_bold=True, width=370)
