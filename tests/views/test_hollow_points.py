"""A low score that comes from unreadable replies does not look like one that comes from wrong answers."""

import re

import pytest

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.curves import Layout, curve_points, placed
from statebench_core.analysis.results import read_frame
from statebench_core.formats.grid import Grid
from statebench_core.views.charts.board import board_chart
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.downloads import spec_svg
from statebench_core.views.plain_words import SPOILED
from tests.helpers import record


def on_curves(frame):
    return curve_chart(curve_points(placed(frame, Layout()), Layout()), Layout()).to_dict()


def on_build(frame):
    return board_chart(accuracy_by(frame, ["who", "length"]), 2, [])


@pytest.mark.parametrize("draw", [on_curves, on_build])
@pytest.mark.parametrize(("unreadable", "hollow_points"), [(1, 0), (2, 1)])
def test_a_point_is_hollow_once_a_quarter_of_its_replies_cannot_be_read(store, draw, unreadable, hollow_points):
    grid = Grid(simple=True, tiers="aperiodic", formats="python", lengths=2, problems=8)
    replies = iter(["Hmm."] * unreadable + ["ANSWER: a = 0; b = 0; c = 0; d = 0"] * 16)
    record(store, lambda prompt: next(replies), grid)
    record(store, "baseline/exact", grid)
    frame = read_frame(store)
    assert (frame["outcome"] == "unparsed").sum() == unreadable
    picture = spec_svg(draw(frame))
    hollow = re.findall(r'aria-roledescription="point"[^>]* fill-opacity="0"', picture)
    assert (len(hollow), f">{SPOILED}</text>" in picture) == (hollow_points, bool(hollow_points))
