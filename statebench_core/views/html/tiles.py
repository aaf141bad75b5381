"""Accuracy as a table of tiles: a row for each model, and a column for each tier and length."""

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.models.base import is_algorithm
from statebench_core.problems.tiers import TIERS
from statebench_core.views.html.markup import note, stack, tag
from statebench_core.views.plain_words import TIER_WORDS


def _tile(cell: "pd.Series[float]") -> Markup:
    css = "belief held" if cell["low"] > cell["chance"] else "belief"
    title = f"{cell['right']:.0f} of {cell['scored']:.0f}; 95% interval {cell['low']:.0%} to {cell['high']:.0%}"
    return tag("td", tag("span", f"{cell['accuracy']:.0%}", css=css, title=title))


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
        name = tag("td", model.rpartition("/")[2], tag("span", " (an algorithm)" * is_algorithm(model), css="muted"))
        keys = [(model, *column) for column in columns]
        tiles = (_tile(cells.loc[[key]].iloc[0]) if key in cells.index else tag("td", note("not run")) for key in keys)
        rows.append(tag("tr", name, *tiles))
    first = cells.iloc[0]
    key = note(
        f"Right answers, of {first['scored']:.0f} problems a cell. Guessing gets {first['chance']:.0%}. ",
        tag("span", "Shaded", css="belief held"),
        " scores are above that by more than luck would explain.",
    )
    return stack(tag("div", tag("table", *rows, css="tiles"), css="scroll"), key)
