"""Accuracy as a table of tiles: a row for each model, and a column for each tier and length."""

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.statistics import wilson
from statebench_core.models.base import is_algorithm
from statebench_core.models.baselines import BASELINES
from statebench_core.problems.tiers import TIER_WORDS, TIERS
from statebench_core.views.html.markup import note, stack, tag

# Among dozens of cells, a 95% interval would shade one or two by luck.
_Z_99 = 2.576


def _tile(cell: "pd.Series[float]") -> Markup:
    low, high = wilson(cell["accuracy"], cell["scored"], _Z_99)
    title = f"{cell['right']:.0f} of {cell['scored']:.0f}; 99% interval {low:.0%} to {high:.0%}"
    css = "belief held" if low > cell["chance"] else "belief"
    return tag("td", tag("span", f"{cell['accuracy']:.0%}", css=css, title=title))


def _name(model: str) -> Markup:
    name = model.rpartition("/")[2]
    if not is_algorithm(model):
        return tag("td", name)
    return tag("td", name, tag("span", " (an algorithm)", css="muted"), title=BASELINES[name])


def accuracy_tiles(trials: pd.DataFrame) -> Markup:
    """`trials` share a format, a family and a number of variables. Algorithms come last."""
    cells = accuracy_by(trials, ["model", "tier", "length"]).set_index(["model", "tier", "length"])
    lengths = sorted(trials["length"].unique())
    columns = [(tier, length) for tier in TIERS for length in lengths]
    tiers = (Markup('<th colspan="{}">{}{}</th>').format(len(lengths), TIER_WORDS[tier], note(tier)) for tier in TIERS)
    rows = [
        tag("tr", tag("th"), *tiers),
        tag("tr", tag("td", note("Updates")), *(tag("td", note(length)) for _, length in columns)),
    ]
    for model in sorted(trials["model"].unique(), key=is_algorithm):
        keys = [(model, *column) for column in columns]
        tiles = (_tile(cells.loc[[key]].iloc[0]) if key in cells.index else tag("td", note("not run")) for key in keys)
        rows.append(tag("tr", _name(model), *tiles))
    first = cells.iloc[0]
    key = note(
        f"Right answers, of {first['scored']:.0f} problems a cell. Guessing gets {first['chance']:.0%}. ",
        tag("span", "Shaded", css="belief held"),
        " scores are above that by more than luck would explain.",
    )
    return stack(tag("div", tag("table", *rows, css="tiles"), css="scroll"), key)
