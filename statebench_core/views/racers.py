"""How the student and the models look in “Beat the models”. The table under the chart serves as its legend."""

from typing import NamedTuple

from statebench_core.views.colors import ACCENT, GREEN, SKY, VERMILION


class Look(NamedTuple):
    color: str
    shape: str
    sign: str


# The student, and then the models from the largest down.
LOOKS = (
    Look(VERMILION, "diamond", "◆"),
    Look(ACCENT, "circle", "●"),
    Look(GREEN, "square", "■"),
    Look(SKY, "triangle-up", "▲"),
)
