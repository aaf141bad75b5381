"""A check-up's questions: which study answers each, for which model, and where it should look.

The check-up has no statistics of its own. Each question is an inquiry of another study, and all read the same trials.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from statebench_core.analysis.paired.gap import TROUBLES
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.problems.spec import Spec
from statebench_core.store.condition import Setup, plain_names
from statebench_core.studies.horizon.inquiry import Horizons
from statebench_core.studies.horizon.study import Horizon
from statebench_core.studies.inquiry import CHOICE_START, REMEDY_START, Answers, Inquiry, Way
from statebench_core.studies.paired_test import PairedTest
from statebench_core.studies.search import Search
from statebench_core.studies.slips.inquiry import Logs
from statebench_core.studies.tracking import Tracking
from statebench_core.studies.trust import Trust
from statebench_core.studies.wordings.inquiry import BRIEF, WordingTest

TRACKING, HORIZON, TRUST, CHOICE, FORMAT, SLIPS, REMEDY = QUESTIONS = (
    "tracking",
    "horizon",
    "trust",
    "choice",
    "format",
    "slips",
    "remedy",
)
MOST_CHOICE_PAIRS, _MOST_REMEDY_PAIRS = 300, 60
_LOG_LENGTH, _SIMPLE_LOG_LENGTH, _LONGEST_REMEDY = 32, 4, 512
# A useful check-up asks about 250 problems, and writing a reply takes about five times as long as filling one in.
_FILLED_IN_PROBLEMS_TO_WRITE = 1_250
TOO_SLOW, CANNOT_FOLLOW = "writing its replies would take too long here", "its written replies could not be read"
AS_IT_IS = "asking as before"


class Candidate(NamedTuple):
    """One of the models that are checked, by the numbers of the study's subjects."""

    subject: int
    filling_in: int | None
    """The same local model without its chat template, if it has one."""
    can_log: bool


class Examination:
    """The questions about one model."""

    def __init__(self, agenda: "Agenda", candidate: Candidate, name: str) -> None:
        self._agenda, self._study, self._answers = agenda, agenda.study, agenda.answers
        self._candidate, self.name = candidate, name
        self._searches: dict[tuple[int, bool], Horizons] = {}

    def _way(self, subject: int) -> Way:
        return Way(subject, self._agenda.setups[subject], self._study.grid.formats[0])

    def _tracking(self, subject: int) -> Tracking:
        return Tracking(self._answers, self._way(subject), self._study, self.name)

    @property
    def why_it_fills_in(self) -> str:
        """Empty while it is asked in the user's own way."""
        own, filling_in, _ = self._candidate
        if filling_in is None:
            return ""
        if (writing := self._tracking(own)).trials():
            return CANNOT_FOLLOW if writing.trouble else ""
        if self._agenda.seconds is None:
            return ""
        # Under a time limit, the first few problems are filled in, to learn the model's pace on this machine.
        if not (timed := [trial.call.seconds or 0 for trial in self._tracking(filling_in).first_look() if trial.call]):
            return TOO_SLOW
        needed = max(timed) / len(timed) * _FILLED_IN_PROBLEMS_TO_WRITE * len(self._agenda.examinations)
        return TOO_SLOW if needed > self._agenda.seconds else ""

    @property
    def way(self) -> Way:
        own, filling_in, _ = self._candidate
        return self._way(filling_in if filling_in is not None and self.why_it_fills_in else own)

    @property
    def tracking(self) -> Tracking:
        return self._tracking(self.way.subject)

    @property
    def horizons(self) -> Horizons:
        way, has_stepped_down = self.way, self.tracking.has_stepped_down
        if (key := (way.subject, has_stepped_down)) not in self._searches:
            search = replace(Horizon(**self._study.options), formats=way.format)
            if has_stepped_down:
                search = replace(search.stepped_down(), tiers=self._study.changing_tiers)
            self._searches[key] = Horizons(self._answers, way, search)
        return self._searches[key]

    def ladder(self, tier: str) -> list[Spec]:
        return self._study.ladder(tier, self.way.setup)

    @property
    def trust(self) -> Trust:
        horizons, tiers = self.horizons, self._study.changing_tiers
        return Trust(
            self._answers, self.way, self._study, self.name, lambda: horizons.weakest_tier(tiers), horizons.accuracy
        )

    def _telling_tier(self) -> str:
        return self.horizons.telling_tier(self._study.changing_tiers)

    @property
    def wordings(self) -> WordingTest:
        return WordingTest(self._answers, self.way, self._study, self.name, lambda: [self._telling_tier()], BRIEF)

    @property
    def logs(self) -> Logs:
        def level() -> Spec:
            tier = self._study.changing_tiers[-1]
            length = _SIMPLE_LOG_LENGTH if self.horizons.is_simple(tier) else _LOG_LENGTH
            return min(self.ladder(tier), key=lambda level: abs(level.length - length))

        return Logs(self._answers, self.way.with_protocol(with_a_log(self.way.setup.protocol)), level)

    @property
    def can_log(self) -> bool:
        return self._candidate.can_log and not self.why_it_fills_in

    @property
    def remedy(self) -> PairedTest:
        def near_the_break() -> Spec:
            levels = [level for level in self.ladder(self._telling_tier()) if level.length <= _LONGEST_REMEDY]
            if failing := [level for level in levels if self.horizons.accuracy(level) <= 0.6]:
                return failing[0]
            return levels[-1]

        way = self.way
        own = way.setup.protocol
        if self.can_log and not own.stepwise:
            ways = {AS_IT_IS: way, "working step by step": way.with_protocol(replace(own, stepwise=True))}
        else:
            examples = replace(own, shots=min(64, own.shots + 3))
            ways = {AS_IT_IS: way, "three more solved examples": way.with_protocol(examples)}
        return PairedTest(self._answers, ways, range(REMEDY_START, REMEDY_START + _MOST_REMEDY_PAIRS), near_the_break)

    def inquiry(self, question: str) -> Inquiry:
        makers: dict[str, Callable[[], Inquiry]] = {
            TRACKING: lambda: self.tracking,
            HORIZON: lambda: self.horizons,
            TRUST: lambda: self.trust,
            FORMAT: lambda: self.wordings,
            SLIPS: lambda: self.logs,
            REMEDY: lambda: self.remedy,
        }
        return makers[question]()

    def why_skipped(self, question: str) -> str:
        tracking = self.tracking
        if question == TRACKING:
            return ""
        if tracking.trouble:
            return f"most of its {TROUBLES[tracking.trouble].counted}"
        # Logs and remedies have most to say about a model that fails at once.
        if question in (HORIZON, FORMAT) and tracking.fails_at_once:
            return "even the shortest problems went wrong"
        if question == FORMAT and len(self._study.grid.formats) < 2:
            return "only one wording was chosen"
        if question == SLIPS and not self.can_log:
            return "it cannot be asked to show its work"
        if question == REMEDY and self.trust.never_failed:
            return "it was reliable at the longest length allowed"
        return ""


def with_a_log(protocol: Protocol) -> Protocol:
    return replace(protocol, short_log=True, shots=protocol.shots or 1)


class Agenda:
    def __init__(
        self,
        study: Search,
        answers: Answers,
        setups: Sequence[Setup],
        candidates: Sequence[Candidate],
        seconds: float | None,
    ) -> None:
        """`seconds` is the time limit, if there is one."""
        self.study, self.answers, self.setups, self.seconds = study, answers, setups, seconds
        names = plain_names([setups[candidate.subject] for candidate in candidates])
        self.examinations = [Examination(self, *each) for each in zip(candidates, names, strict=True)]

    @cached_property
    def questions(self) -> list[str]:
        return [question for question in QUESTIONS if question != CHOICE or len(self.examinations) == 2]

    @property
    def choice(self) -> PairedTest:
        ways = {each.name: each.way for each in self.examinations}
        return PairedTest(
            self.answers, ways, range(CHOICE_START, CHOICE_START + MOST_CHOICE_PAIRS), self._furthest_apart
        )

    @property
    def why_no_choice(self) -> str:
        are_failing = (each.tracking.trouble or each.tracking.fails_at_once for each in self.examinations)
        return "both fail the shortest problems" if all(are_failing) else ""

    def _furthest_apart(self) -> Spec:
        """Where the two fitted curves differ most."""
        searches = [each.horizons for each in self.examinations]
        is_failing = [bool(each.why_skipped(HORIZON)) for each in self.examinations]

        def promise(level: Spec) -> float:
            first, second = (
                0.0 if fails else search.accuracy(level) for search, fails in zip(searches, is_failing, strict=True)
            )
            # Where the curves are alike, the best chance of a gap is where the models are right half the time.
            return abs(first - second) + 0.2 * min(first + second, 2 - first - second)

        levels = []
        for tier in self.study.changing_tiers:
            ladder = self.examinations[0].ladder(tier)
            are_simple = [search.is_simple(tier) for search in searches]
            usable = [level for level in ladder if level.family.simple in are_simple]
            reach = max(usable[0].length, *(search.longest_tried(tier) for search in searches))
            levels += [level for level in usable if level.length <= reach]
        return max(levels, key=promise)

    def open_inquiries(self, question: str) -> list[Inquiry]:
        """Those that answer the question, unless it is skipped."""
        if question == CHOICE:
            return [] if self.why_no_choice else [self.choice]
        return [each.inquiry(question) for each in self.examinations if not each.why_skipped(question)]
