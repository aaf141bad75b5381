"""Building HTML in which text stays text: anything that is not already `Markup` is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from statebench_core.views.colors import MUTED, OUTCOME_COLORS, TIER_COLORS

_SIGNS = {"correct": "✓ ", "wrong": "✗ "}
_TEMPLATES = Environment(loader=PackageLoader("statebench_core.views"), autoescape=True, undefined=StrictUndefined)


def from_template(name: str, /, **fields: object) -> Markup:
    """A file of `views/templates`, filled in."""
    return Markup(_TEMPLATES.get_template(name).render(fields, table=table))


def tag(name: str, *children: object, css: str = "", tint: str = "", title: str = "") -> Markup:
    # Escaped piece by piece, since `Markup.format` is slow and a page has hundreds of tags.
    given = {"class": css, "style": tint and f"--tint:{tint}", "title": title}
    attributes = "".join(f' {key}="{escape(value)}"' for key, value in given.items() if value)
    element, content = escape(name), "".join(map(escape, children))
    return Markup(f"<{element}{attributes}>{content}</{element}>")


def stack(*children: object, css: str = "") -> Markup:
    return tag("div", *children, css=f"stack {css}")


def note(*children: object) -> Markup:
    return tag("div", *children, css="muted")


def badge(label: str, of: str = "") -> Markup:
    """For an outcome or a tier."""
    tint = (OUTCOME_COLORS | TIER_COLORS).get(label, MUTED)
    return tag("span", _SIGNS.get(label, ""), of, label, css="badge", tint=tint)


def table(header: Sequence[object], rows: Iterable[Sequence[object]], right: int | None = None) -> Markup:
    """The row numbered `right` is highlighted."""
    body = (
        tag("tr", *(tag("td", cell) for cell in row), css="right" if index == right else "")
        for index, row in enumerate(rows)
    )
    return tag("div", tag("table", tag("tr", *(tag("th", cell) for cell in header)), *body), css="scroll")


def facts(entries: Mapping[str, object]) -> Markup:
    cells = (tag("div", tag("span", label, css="muted"), tag("b", value)) for label, value in entries.items())
    return tag("div", *cells, css="facts")


def folded(summary: str, *children: object) -> Markup:
    return tag("details", tag("summary", summary), *children)


def stylesheet(name: str = "style.css") -> Markup:
    return tag("style", from_template(name))


def scoped(*children: object) -> Markup:
    return tag("div", stack(*children), css="sb")


def picture(svg: str, description: str) -> Markup:
    """As an image, where nothing in the drawing can run."""
    encoded = b64encode(svg.encode()).decode()
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(description, encoded)
