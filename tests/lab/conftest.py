import pytest

from statebench_core.lab.recipe import Recipe

TINY = {"variables": 2, "values": 3, "length": 8, "width": 16, "heads": 2, "batch": 8}


@pytest.fixture
def tiny():
    """Recipes that train in a moment."""
    return lambda architecture="gdn-signed", tier="general", **changes: Recipe.of(
        architecture, tier, **TINY | {"steps": 2} | changes
    )
