"""A check-up's questions: which study answers each, for which model, and where it should look.

The check-up has no statistics of its own. Each question is an inquiry of another study, and all read the same trials.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from statebench_core.analysis.paired.gap import TROUBLES
from statebench_core.formats.asking.protocol import MOST_SHOTS, Protocol
from statebench_core.problems.spec import Spec
from statebench_core.store.condition import Setup, plain_names
from statebench_core.studies.horizon.inquiry import Horizons
from statebench_core.studies.horizon.study import Horizon
from statebench_core.studies.inquiry import CHOICE_START, REMEDY_START, Answers, Inquiry, Way
from statebench_core.studies.paired_test import PairedTest
from statebench_core.studies.search import Search
from statebench_core.studies.slips.inquiry import Logs
from statebench_core.studies.tracking import FIRST_LOOK, Tracking
from statebench_core.studies.trust import Trust
from statebench_core.studies.wordings.inquiry import BRIEF, WordingTest

TRACKING, HORIZON, TRUST, CHOICE, WORDING, SLIPS, REMEDY = QUESTIONS = (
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
# A remedy is tried where the model is right no more often than this, so that there is something to win.
_ROOM_FOR_A_REMEDY = 0.6
_MORE_EXAMPLES = 3
# A useful check-up asks about 250 problems, and writing a reply takes about five times as long as filling one in.
_FILLED_IN_PROBLEMS_TO_WRITE = 1_250
TOO_SLOW, CANNOT_FOLLOW = "writing its replies would take too long here", "its written replies could not be read"
AS_IT_IS = "asking as before"


class Candidate(NamedTuple):
    """One of the models that are checked, by the numbers of the study's subjects."""

    subject: int
    subject_without_chat: int | None
    """The same local model without its chat template, which then fills in values. None if it has no template."""
    can_show_work: bool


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
        without_chat = self._candidate.subject_without_chat
        if without_chat is None:
            return ""
        in_chat, filling_in = self._tracking(self._candidate.subject), self._tracking(without_chat)
        if in_chat.trials():
            return CANNOT_FOLLOW if in_chat.trouble else ""
        # A check-up that has gone on by filling in keeps to that when it is given more minutes, or it would start over.
        if len(filling_in.trials()) > FIRST_LOOK or filling_in.is_on_simple_problems:
            return TOO_SLOW
        if self._agenda.seconds is None:
            return ""
        # Under a time limit the first few problems are always filled in, to learn the model's pace on this machine.
        durations = [trial.call.seconds or 0 for trial in filling_in.first_look() if trial.call]
        if not durations:
            return TOO_SLOW
        # They ran as one batch, so the longest duration is the time for all of them.
        seconds_a_problem = max(durations) / len(durations)
        needed = seconds_a_problem * _FILLED_IN_PROBLEMS_TO_WRITE * len(self._agenda.examinations)
        return TOO_SLOW if needed > self._agenda.seconds else ""

    @property
    def way(self) -> Way:
        without_chat = self._candidate.subject_without_chat
        if without_chat is not None and self.why_it_fills_in:
            return self._way(without_chat)
        return self._way(self._candidate.subject)

    @property
    def tracking(self) -> Tracking:
        return self._tracking(self.way.subject)

    @property
    def horizons(self) -> Horizons:
        way, has_stepped_down = self.way, self.tracking.has_stepped_down
        if (key := (way.subject, has_stepped_down)) not in self._searches:
            search = replace(Horizon(**self._study.options), formats=way.format)
            if has_stepped_down:
                search = replace(search.stepped_down(way.setup), tiers=self._study.changing_tiers)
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

    def _tier_with_mixed_results(self) -> str:
        return self.horizons.tier_with_mixed_results(self._study.changing_tiers)

    @property
    def wordings(self) -> WordingTest:
        return WordingTest(
            self._answers, self.way, self._study, self.name, lambda: [self._tier_with_mixed_results()], BRIEF
        )

    @property
    def slips(self) -> Logs:
        def level() -> Spec:
            tier = self._study.changing_tiers[-1]
            length = _SIMPLE_LOG_LENGTH if self.horizons.is_simple(tier) else _LOG_LENGTH
            return min(self.ladder(tier), key=lambda level: abs(level.length - length))

        return Logs(self._answers, self.way.with_protocol(with_a_log(self.way.setup.protocol)), level)

    @property
    def can_show_work(self) -> bool:
        return self._candidate.can_show_work and not self.why_it_fills_in

    @property
    def remedy(self) -> PairedTest:
        def near_the_break() -> Spec:
            shortest, *longer = self.ladder(self._tier_with_mixed_results())
            levels = [shortest, *(level for level in longer if level.length <= _LONGEST_REMEDY)]
            failing = (level for level in levels if self.horizons.accuracy(level) <= _ROOM_FOR_A_REMEDY)
            return next(failing, levels[-1])

        way = self.way
        own = way.setup.protocol
        if self.can_show_work and not own.stepwise:
            ways = {AS_IT_IS: way, "working step by step": way.with_protocol(replace(own, stepwise=True))}
        else:
            examples = replace(own, shots=min(MOST_SHOTS, own.shots + _MORE_EXAMPLES))
            ways = {AS_IT_IS: way, "three more solved examples": way.with_protocol(examples)}
        return PairedTest(self._answers, ways, range(REMEDY_START, REMEDY_START + _MOST_REMEDY_PAIRS), near_the_break)

    def inquiry(self, question: str) -> Inquiry:
        makers: dict[str, Callable[[], Inquiry]] = {
            TRACKING: lambda: self.tracking,
            HORIZON: lambda: self.horizons,
            TRUST: lambda: self.trust,
            WORDING: lambda: self.wordings,
            SLIPS: lambda: self.slips,
            REMEDY: lambda: self.remedy,
        }
        return makers[question]()

    @property
    def trouble(self) -> str:
        """Such as `most of its replies were cut off`. Empty if its replies can be scored as right or wrong."""
        outcome = self.tracking.trouble
        return f"most of its {TROUBLES[outcome].wording}" if outcome else ""

    def why_skipped(self, question: str) -> str:
        tracking = self.tracking
        if question == TRACKING:
            return ""
        if tracking.trouble:
            return self.trouble
        # Logs and remedies have most to say about a model that fails at once.
        if question in (HORIZON, WORDING) and tracking.fails_at_once:
            return "even the shortest problems went wrong"
        if question == WORDING and len(self._study.grid.formats) < 2:
            return "only one wording was chosen"
        if question == SLIPS and not self.can_show_work:
            return "it cannot be asked to show its work"
        if question == REMEDY and self.way.setup.protocol.shots + _MORE_EXAMPLES > MOST_SHOTS:
            return "it is shown as many solved examples as are allowed"
        if question == REMEDY and self.trust.is_trusted_at_the_longest:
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
        return "neither gave right answers to the shortest problems" if all(are_failing) else ""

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
            families_met = {search.grid(tier).family for search in searches}
            usable = [level for level in ladder if level.family in families_met] or ladder[:1]
            reach = max(usable[0].length, *(search.longest_tried(tier) for search in searches))
            levels += [level for level in usable if level.length <= reach]
        return max(levels, key=promise)

    def inquiries_for(self, question: str) -> list[Inquiry]:
        """Those that answer the question, unless it is skipped."""
        if question == CHOICE:
            return [] if self.why_no_choice else [self.choice]
        return [each.inquiry(question) for each in self.examinations if not each.why_skipped(question)]
