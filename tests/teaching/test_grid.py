"""The recorded grid is all that its plan and the manual say."""

from itertools import product
from pathlib import Path

import pytest

from scripts.record_grid import FLOOR, LENGTHS, PANELS, PROBLEMS, planned_curves
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching.grid import grid_cells, grid_models
from statebench_core.views.plain_words import TIER_NAMES

MANUAL = Path(__file__).parents[2] / "docs" / "results.md"


@pytest.fixture(scope="module")
def curves():
    """For each model, tier, format and number of variables, how many were right at each length."""
    by_curve = grid_cells().groupby(["who", "tier", "format", "variables"], observed=True)
    return {key: dict(zip(cells["length"], cells["right"], strict=True)) for key, cells in by_curve}


def test_every_model_has_every_planned_curve(curves):
    assert set(curves) == {(model, *curve) for model, curve in product(grid_models(), planned_curves())}
    assert set(grid_cells()["scored"]) == {PROBLEMS}


def test_a_curve_ends_at_the_last_length_or_after_two_at_the_floor(curves):
    for key, rights in curves.items():
        assert tuple(rights) == LENGTHS[: len(rights)], key
        if len(rights) < len(LENGTHS):
            assert max(list(rights.values())[-2:]) <= FLOOR, key


def test_the_manuals_table_of_formats_and_variables_is_the_recording(curves):
    rows = []
    for tier, model in product(TIERS, grid_models()):
        label = f"{TIER_NAMES[tier].lower()} " if model == grid_models()[0] else ""
        scores = [curves[model, tier, *panel][1] + curves[model, tier, *panel][2] for panel in PANELS]
        rows.append(f"| {label}| {model} | {' | '.join(map(str, scores))} |")
    assert "\n".join(rows) in MANUAL.read_text(encoding="utf-8").replace("\\*", "")
