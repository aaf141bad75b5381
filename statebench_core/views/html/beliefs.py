"""Belief maps as plain tables, which fit a slide or a phone and need no colour scale explained."""

from collections.abc import Container, Mapping

from markupsafe import Markup

from statebench_core.studies.beliefs.maps import BeliefMap
from statebench_core.views.html.markup import note, stack, tag

_KEY = note(
    "Each cell is what the model believes that variable holds after that line: ",
    tag("span", "right", css="belief held"),
    " or ",
    tag("span", "×wrong", css="belief lost"),
    ". A frame marks the variable that the line changes.",
)


def _cell(top: str, truth: str, is_written: bool) -> Markup:
    css = f"belief {'held' if top == truth else 'lost'}{' written' if is_written else ''}"
    return tag("td", tag("span", top if top == truth else f"×{top}", css=css, title=f"It is really {truth}."))


def _table(map: BeliefMap, lines: Container[int] | None) -> Markup:
    names, targets = map.program.names, map.program.trace.targets
    rows = [tag("tr", tag("th"), *(tag("th", name) for name in names))]
    for line, cells in map.table.groupby("line"):
        if lines is None or line in lines:
            written = names[targets[cells["line"].iloc[0] - 1]]
            beliefs = cells[["variable", "top", "truth"]].itertuples(index=False)
            drawn = {name: _cell(top, truth, name == written) for name, top, truth in beliefs}
            statement = tag("td", tag("span", line, css="number"), cells["statement"].iloc[0])
            rows.append(tag("tr", statement, *(drawn.get(name, tag("td")) for name in names)))
    return tag("div", tag("table", *rows, css="beliefs"), css="scroll")


def belief_cards(maps: Mapping[str, BeliefMap], lines: Container[int] | None = None) -> Markup:
    """By their headings."""
    cards = (stack(tag("div", heading, css="heading"), _table(map, lines), css="card") for heading, map in maps.items())
    return stack(tag("div", *cards, css="maps"), _KEY)
