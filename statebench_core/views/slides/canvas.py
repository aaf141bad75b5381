"""Drawing on one slide. SVG does not wrap or fit text, so that is done here, from the widths of Arial's letters."""

from collections.abc import Sequence
from unicodedata import east_asian_width

from markupsafe import Markup

from statebench_core.textfiles import xml_safe

WIDTH, HEIGHT, MARGIN = 1600, 900, 70
INK, FAINT, PAPER, CARD = "#1B2027", "#5D6773", "#FFFFFF", "#F3F4F8"
# Liberation Sans has Arial's widths, and the library that makes the PNG carries it.
_FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_NARROW, _WIDE = set("ijlft.,;:'!|()[] I’"), set("mwMW@%…")
_BOLD_WIDTH, _LINE_HEIGHT = 1.07, 1.25


def text_width(text: str, size: float, is_bold: bool = False) -> float:
    def letter(character: str) -> float:
        if character in _NARROW:
            return 0.29
        if character in _WIDE or east_asian_width(character) in "WF":
            return 1.0
        return 0.7 if character.isupper() else 0.57

    return size * sum(map(letter, text)) * (_BOLD_WIDTH if is_bold else 1)


def fitting_size(texts: Sequence[str], width: float, largest: float, smallest: float, is_bold: bool = False) -> float:
    widest = max((text_width(text, 1, is_bold) for text in texts), default=0)
    return max(smallest, min(largest, width / widest)) if widest else largest


def shortened(text: str, width: float, size: float, is_bold: bool = False) -> str:
    text = " ".join(text[:400].split())
    while text_width(text, size, is_bold) > width + 1 and len(text) > 1:
        text = text[:-2] + "…"
    return text


def wrapped(text: str, width: float, size: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


class Canvas:
    """All text is escaped, so that users' and models' words stay text."""

    def __init__(self) -> None:
        self._shapes: list[Markup] = []
        self.box(0, 0, WIDTH, HEIGHT, PAPER, radius=0)

    def _add(self, template: str, *values: object) -> None:
        self._shapes.append(Markup(template).format(*values))

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, radius: int = 14, opacity: float = 1
    ) -> None:
        shape = '<rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="{}" fill="{}" opacity="{}"/>'
        self._add(shape, x, y, width, height, radius, fill, opacity)

    def line(self, points: Sequence[tuple[float, float]], color: str, width: float, dashes: str = "none") -> None:
        path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        shape = (
            '<polyline points="{}" fill="none" stroke="{}" stroke-width="{}" stroke-dasharray="{}" '
            'stroke-linejoin="round" stroke-linecap="round"/>'
        )
        self._add(shape, path, color, width, dashes)

    def dot(self, x: float, y: float, radius: float, color: str) -> None:
        self._add('<circle cx="{:.0f}" cy="{:.0f}" r="{}" fill="{}"/>', x, y, radius, color)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        color: str = INK,
        *,
        is_bold: bool = False,
        anchor: str = "start",
        width: float = WIDTH - 2 * MARGIN,
    ) -> None:
        """One line on the baseline `y`. It shrinks by up to a third to fit the `width`, and is then cut."""
        size = fitting_size([text], width, size, size * 2 / 3, is_bold)
        shape = '<text x="{:.0f}" y="{:.0f}" font-size="{:.0f}" fill="{}" font-weight="{}" text-anchor="{}"{}>{}</text>'
        shown = xml_safe(shortened(text, width, size, is_bold))
        # A viewer without Arial draws wider letters, so a line that nearly fills its room is told how long to be.
        length = text_width(shown, size, is_bold)
        fitted = (
            Markup(' textLength="{:.0f}" lengthAdjust="spacingAndGlyphs"').format(length)
            if length > 0.8 * width
            else ""
        )
        self._add(shape, x, y, size, color, "bold" if is_bold else "normal", anchor, fitted, shown)

    def paragraph(self, y: float, text: str, size: float, color: str = INK, most_lines: int = 2) -> None:
        """Across the slide. It shrinks until it fits in `most_lines`."""
        while len(lines := wrapped(text, WIDTH - 2 * MARGIN, size)) > most_lines and size > 14:
            size -= 1
        for number, line in enumerate(lines[:most_lines]):
            self.text(MARGIN, y + number * size * _LINE_HEIGHT, line, size, color)

    @property
    def svg(self) -> Markup:
        frame = Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" '
            'font-family="{2}">{3}</svg>'
        )
        return frame.format(WIDTH, HEIGHT, _FONT, Markup().join(self._shapes))
