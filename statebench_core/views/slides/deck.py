"""A test of wordings as a few slides, and as one file that shows them."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from statebench_core.analysis.paired.gap import BETTER, Gap, Side
from statebench_core.formats.format import PLACEHOLDER, Format
from statebench_core.studies.inquiry import changes
from statebench_core.studies.wordings.finding import Example, WordingFinding, wording_verdict
from statebench_core.studies.wordings.inquiry import rewording_of
from statebench_core.views.colors import BLUE, MUTED, VERMILION
from statebench_core.views.html.markup import from_template
from statebench_core.views.plain_words import way_of_asking
from statebench_core.views.slides.canvas import CARD, FAINT, MARGIN, WIDTH, Canvas
from statebench_core.views.slides.curves import draw_curves
from statebench_core.views.slides.example import CARD_WIDTH, draw_example

_COLUMNS = (MARGIN, WIDTH - MARGIN - CARD_WIDTH)
_KEYS = """
const slides = [...document.querySelectorAll("section")];
let shown = 0;
function show(number) {
    shown = Math.max(0, Math.min(slides.length - 1, number));
    slides.forEach((slide, place) => slide.classList.toggle("shown", place === shown));
}
const steps = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, " ": 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };
addEventListener("keydown", (event) => show(shown + (steps[event.key] || 0)));
addEventListener("click", (event) => show(shown + (event.clientX < innerWidth / 4 ? -1 : 1)));
"""


class Slide(NamedTuple):
    name: str
    description: str
    """All that it says, for those who cannot see it."""
    svg: Markup


def _labels(formats: Sequence[Format]) -> dict[str, str]:
    """Formats that differ in one sentence go by that sentence, and the others by their names."""
    labels = {}
    for format in formats:
        sibling = rewording_of(format, [each for each in formats if each.constant != format.constant])
        labels[format.name] = f"“{PLACEHOLDER.sub('…', format.constant).rstrip('.')}”" if sibling else format.name
    return labels if len(set(labels.values())) == len(labels) else {name: name for name in labels}


class _Deck:
    def __init__(self, finding: WordingFinding) -> None:
        self._finding, self._gap, self._labels = finding, finding.widest, _labels(finding.formats)

    def _count(self, gap: Gap, side: Side) -> str:
        return f"{side.right:,} of {gap.pairs:,}"

    def _begin(self, title: str, remark: str) -> Canvas:
        """Every slide says who was asked, when and how, and gives the counts, since it may be shown alone."""
        finding, gap, canvas = self._finding, self._gap, Canvas()
        canvas.text(MARGIN, 105, title, 60, is_bold=True)
        canvas.paragraph(796, remark, 28, most_lines=1)
        counts = " and ".join(f"{self._count(gap, side)} as {self._labels[side.name]}" for side in gap.ranked)
        days = sorted(set(finding.evidence.answered_at.str[:10]))
        when = days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
        footer = f"{finding.name}, {way_of_asking(finding.setup)}, {when}. Right answers: {counts}."
        canvas.paragraph(842, f"{footer} {finding.caveat} {finding.evidence.age}", 21, FAINT)
        return canvas

    def example(self, example: Example) -> Slide:
        better, worse = example.better, example.worse
        title = "The same problem, in two wordings"
        remark = "No problem was right in the first wording and wrong in the second. This is the first that was asked."
        if example.alike:
            title = "The same problem: right in one wording, wrong in the other"
            remark = f"{example.alike:,} of {example.among:,} problems with {changes(better.length)} went this way."
            if not self._gap.is_shown:
                remark += f" {self._gap.conclusion}"
        if in_a_row := [self._labels[each.format.name] for each in (better, worse) if each.format.separator == " "]:
            remark += f" The model got {'the lines' if len(in_a_row) == 2 else in_a_row[0]} as one paragraph."
        canvas = self._begin(title, remark)
        for x, trial in zip(_COLUMNS, (better, worse), strict=True):
            draw_example(canvas, x, self._labels[trial.format.name], trial)
        return Slide("The example", f"{title}. {remark}", canvas.svg)

    def _two_counts(self, title: str, gap: Gap, sides: Sequence[Side], remark: str) -> Canvas:
        canvas = self._begin(title, remark)
        for x, side in zip(_COLUMNS, sides, strict=True):
            color = (BLUE if side is gap.ranked[0] else VERMILION) if gap.is_shown else FAINT
            middle, inner = x + CARD_WIDTH / 2, CARD_WIDTH - 60
            canvas.box(x, 150, CARD_WIDTH, 440, CARD)
            canvas.text(middle, 232, self._labels[side.name], 48, is_bold=True, anchor="middle", width=inner)
            canvas.text(middle, 450, f"{side.right:,}", 230, color, is_bold=True, anchor="middle", width=inner)
            canvas.text(middle, 540, f"right, of {gap.pairs:,}", 50, FAINT, anchor="middle", width=inner)
        canvas.paragraph(672, f"{gap.conclusion} {gap.troubles}", 50)
        return canvas

    def counts(self) -> Slide:
        finding, gap = self._finding, self._gap
        title = wording_verdict(finding.name, gap).removesuffix(".")
        return Slide("The counts", finding.answer, self._two_counts(title, gap, gap.ranked, finding.scope).svg)

    def every_wording(self) -> Slide:
        finding, title = self._finding, "The same problems, in every wording"
        first = finding.gaps[0]
        rows = [(first, first.reference), *((gap, gap.side) for gap in finding.gaps)]
        remark = f"Coloured bars differ from {self._labels[first.reference.name]} by more than luck would explain."
        canvas, pitch = self._begin(title, remark), min(90, 600 / len(rows))
        for number, (gap, side) in enumerate(sorted(rows, key=lambda row: -row[1].right)):
            top, length = 150 + number * pitch, 820 * side.right / max(1, gap.pairs)
            color = (BLUE if gap.verdict == BETTER else VERMILION) if gap.is_shown and side is gap.side else MUTED
            size = min(36, pitch * 0.62)
            canvas.text(490, top + pitch * 0.6, self._labels[side.name], size, anchor="end", width=420)
            canvas.box(510, top, max(4, length), pitch * 0.8, color, radius=6)
            canvas.text(526 + length, top + pitch * 0.6, self._count(gap, side), size, is_bold=True)
        return Slide("Every wording", f"{title}. {remark}", canvas.svg)

    def curves(self) -> Slide:
        labels = {side.name: self._labels[side.name] for side in self._gap.ranked}
        points = self._finding.curves.query("format in @labels")
        fewest, most = points["scored"].min(), points["scored"].max()
        title = "Right answers, as the problems grow longer"
        remark = f"Each point is {fewest:,} to {most:,} problems. Faint bars are 95% intervals."
        if points["simple"].nunique() > 1:
            remark += f" From {points.query('not simple')['length'].min():,} changes on, they are of a harder kind."
        canvas = self._begin(title, remark)
        draw_curves(canvas, points, labels)
        return Slide("The curves", f"{title}. {remark}", canvas.svg)

    def rewording(self, gap: Gap) -> Slide:
        won = gap.side.right - gap.reference.right
        title = (
            f"A rewording won back {won:,} of {gap.pairs:,}"
            if gap.verdict == BETTER
            else "The rewording was not shown to help"
        )
        canvas = self._two_counts(
            title, gap, (gap.reference, gap.side), "Before, and after. The problems are the same."
        )
        return Slide("The rewording", gap.headline, canvas.svg)


def slides_of(finding: WordingFinding) -> list[Slide]:
    deck = _Deck(finding)
    slides = [deck.example(finding.example)] if finding.example else []
    slides.append(deck.counts())
    if len(finding.gaps) > 1:
        slides.append(deck.every_wording())
    if finding.example:
        slides.append(deck.curves())
    if finding.rewording:
        slides.append(deck.rewording(finding.rewording))
    return slides


def deck_html(finding: WordingFinding) -> str:
    """Its policy lets only its own script run."""
    script_hash = b64encode(hashlib.sha256(_KEYS.encode()).digest()).decode()
    slides = slides_of(finding)
    return str(
        from_template("slides.html", name=finding.name, slides=slides, script=Markup(_KEYS), script_hash=script_hash)
    )
