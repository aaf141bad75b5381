"""What a test of wordings found, with the one problem that shows it best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.paired.gap import ALL_RIGHT, ALL_WRONG, EXPLAINED, PENDING, UNCLEAR, Gap
from statebench_core.formats.format import Format
from statebench_core.store.condition import Setup
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import GapFinding

# More changes than this cannot be read from the back of a room.
_LONGEST_EXAMPLE = 4

TwoTrials = tuple[Trial, Trial]


class Example(NamedTuple):
    """One problem in the better wording and in the worse."""

    better: Trial
    worse: Trial
    alike: int
    """How many problems of its length are right in the better wording alone. 0 if this one is not."""
    among: int


def telling_example(tested: Sequence[TwoTrials], searched: Sequence[TwoTrials]) -> Example | None:
    """The first of the test's problems that shows the gap. If those are too long to show, a shorter one that does."""

    def shows_the_gap(two: TwoTrials) -> bool:
        return (two[0].outcome, two[1].outcome) == ("correct", "wrong")

    candidates = [(two, pairs) for pairs in (tested, searched) for two in pairs if two[0].call and two[1].call]
    if not candidates:
        return None

    def rank(candidate: tuple[TwoTrials, Sequence[TwoTrials]]) -> tuple[bool, int, int]:
        length = candidate[0][0].length
        return not shows_the_gap(candidate[0]), max(length, _LONGEST_EXAMPLE), -length

    chosen, pairs = min(candidates, key=rank)
    same_kind = [two for two in pairs if (two[0].tier, two[0].length) == (chosen[0].tier, chosen[0].length)]
    alike = sum(first.outcome == "correct" != second.outcome for first, second in same_kind if second.call)
    return Example(*chosen, alike if shows_the_gap(chosen) else 0, len(same_kind))


def wording_verdict(name: str, gap: Gap) -> str:
    if gap.is_shown:
        return f"The wording matters for {name}."
    return {
        UNCLEAR: f"No wording was shown to be better for {name}.",
        ALL_RIGHT: f"{name} was always right in both wordings, so this test cannot compare them.",
        ALL_WRONG: f"{name} was always wrong in both wordings, so this test cannot compare them.",
        EXPLAINED: f"Something other than keeping track decided the scores of {name}.",
        PENDING: f"The wordings have not been compared for {name} yet.",
    }[gap.verdict]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class WordingFinding(GapFinding):
    name: str
    setup: Setup
    formats: Sequence[Format]
    scope: str
    """What the test's problems were like, in a sentence."""
    example: Example | None
    rewording: Gap | None
    """The last format against the one that it rewords, if it is a rewording."""
    out: str | None = None
    """Where the slides are to be written."""

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Accuracy at each length in each wording, on the tier of the example."""
        frame = self.evidence.frame
        if self.example:
            frame = frame[frame["tier"] == self.example.better.tier]
        return accuracy_by(frame, ["format", "simple", "length"]).dropna(subset="accuracy")
