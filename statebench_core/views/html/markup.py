"""Building HTML in which text stays text: anything that is not already `Markup` is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from markupsafe import Markup, escape

from statebench_core.views.colors import MUTED, OUTCOME_COLORS, TIER_COLORS

_SIGNS = {"correct": "✓ ", "wrong": "✗ "}


def join(parts: Iterable[object], separator: str = "") -> Markup:
    return Markup(separator).join(map(escape, parts))


def tag(name: str, *children: object, css: str = "", tint: str = "") -> Markup:
    attributes = Markup(' class="{}"').format(css) * bool(css) + Markup(' style="--tint:{}"').format(tint) * bool(tint)
    return Markup("<{0}{1}>{2}</{0}>").format(name, attributes, join(children))


def stack(*children: object, css: str = "") -> Markup:
    return tag("div", *children, css=f"stack {css}")


def note(*children: object) -> Markup:
    return tag("div", *children, css="muted")


def badge(label: str) -> Markup:
    """For an outcome or a tier."""
    return tag(
        "span",
        _SIGNS.get(label, "") + label,
        css="badge",
        tint=(OUTCOME_COLORS | TIER_COLORS).get(label, MUTED),
    )


def table(header: Sequence[object], rows: Iterable[Sequence[object]], right: int | None = None) -> Markup:
    """The row numbered `right` is highlighted."""
    body = (
        tag("tr", *(tag("td", cell) for cell in row), css="right" * (index == right)) for index, row in enumerate(rows)
    )
    return tag("div", tag("table", tag("tr", *(tag("th", cell) for cell in header)), *body), css="scroll")


def facts(entries: Mapping[str, object]) -> Markup:
    return tag(
        "div",
        *(tag("div", tag("span", label, css="muted"), tag("b", value)) for label, value in entries.items()),
        css="facts",
    )


def folded(summary: str, *children: object) -> Markup:
    return tag("details", tag("summary", summary), *children)


@cache
def stylesheet(name: str = "style.css") -> Markup:
    return tag("style", Markup(Path(__file__).with_name(name).read_text(encoding="utf-8")))


def scoped(*children: object) -> Markup:
    return tag("div", stack(*children), css="sb")


def document(title: str, *children: object) -> str:
    """A whole page that needs no network and runs no script."""
    head = Markup(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" content="{}">'
    ).format("default-src 'none'; img-src data:; style-src 'unsafe-inline'")
    page = tag("head", head, tag("title", title), stylesheet("document.css"), stylesheet()) + tag(
        "body", scoped(tag("h1", title), *children)
    )
    return f'<!doctype html><html lang="en">{page}</html>'


def picture(svg: str, description: str) -> Markup:
    """As an image, where nothing in the drawing can run."""
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(
        description, b64encode(svg.encode()).decode()
    )
