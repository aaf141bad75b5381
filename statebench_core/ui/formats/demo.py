"""The five-minute demo: the slides of a recorded test of wordings, and the recordings that back it up."""

from collections.abc import Callable
from functools import partial

from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.teaching.recorded import (
    CHAT_RUN,
    DEMO_RUN,
    EVERY_FORMAT_RUN,
    HANDOUT_RUN,
    recorded_comparison,
    recorded_finding,
    recorded_trials,
)
from statebench_core.ui.formats.comparison import gap_panel
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.slides import show_slide, slides_for
from statebench_core.views.plain_words import way_of_asking


def demo_finding() -> WordingFinding:
    finding = recorded_finding(DEMO_RUN)
    assert isinstance(finding, WordingFinding)
    return finding


def _recorded_comparison(name: str) -> None:
    gap_panel(recorded_comparison(name), name, way_of_asking(recorded_trials(name)[0].condition.setup))


def demo_steps() -> dict[str, Callable[[], None]]:
    finding = demo_finding()
    return {slide.name: partial(show_slide, finding, slide) for slide in slides_for(finding)} | {
        "Ten wordings": partial(_recorded_comparison, EVERY_FORMAT_RUN),
        "Asked in chat": partial(_recorded_comparison, CHAT_RUN),
        "The handout": lambda: show_finding(recorded_finding(HANDOUT_RUN)),
    }
