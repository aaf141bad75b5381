"""One budget, shared among the questions that decide whether a model can be trusted."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.choices import Formats
from statebench_core.hashing import digest
from statebench_core.output import check_destination
from statebench_core.running.calls.ledger import NO_LIMIT, Limit
from statebench_core.running.rounds import Progress, Round, Subject
from statebench_core.running.run_settings import Order
from statebench_core.settings import Setting
from statebench_core.store.condition import Setup, plain_names
from statebench_core.studies.checkup.agenda import (
    CHOICE,
    HORIZON,
    REMEDY,
    SLIPS,
    TRACKING,
    TRUST,
    WORDING,
    Agenda,
    Candidate,
    with_a_log,
)
from statebench_core.studies.checkup.command import command_for
from statebench_core.studies.checkup.finding import CheckupFinding, checkup_finding
from statebench_core.studies.finding import Evidence
from statebench_core.studies.inquiry import Answers, Ask, next_asks, put, take_stored
from statebench_core.studies.search import MaxLength, Search, asked_once
from statebench_core.textfiles import user_path

USUAL_PAGE, PAGE_MARK = "checkup.html", "<title>Check-up"
# Each question's weight in the sharing of a budget. The first needs little, but the others mean little without it.
_SHARES = {TRACKING: 6, HORIZON: 4, TRUST: 3, CHOICE: 3, WORDING: 6, SLIPS: 1, REMEDY: 1}


@dataclass(frozen=True, kw_only=True)
class Checkup(Search):
    """Can this model be trusted to keep track of state, and which of two is better? One budget gives one page.

    Any budget gives an answer, and says what it could not afford. A larger one goes on from there.
    """

    name, title, button = "checkup", "Check-up", "Run the check-up"
    most_models = 2
    default_settings: ClassVar = {"mode": "generate"}

    out: Annotated[str | None, Setting("Page", f"Where to write the page. Default: {USUAL_PAGE}.")] = None
    formats: Formats = ("python", "spreadsheet")
    max_length: MaxLength = 4_096

    def __post_init__(self) -> None:
        self._set(out=str(self.out) if isinstance(self.out, Path) else self.out)
        super().__post_init__()

    @classmethod
    def from_flags(cls, problems: dict[str, Any], **options: Any) -> Self:
        if "out" not in options:
            check_destination(Path(USUAL_PAGE), PAGE_MARK)
        return cls(out=options.pop("out", USUAL_PAGE), **options)

    @property
    def label(self) -> str:
        return "check-up"

    def stored_options(self) -> dict[str, Any]:
        return super().stored_options() | {"out": None}

    def prepare_files(self) -> None:
        if self.out:
            check_destination(user_path(self.out))

    def orders(self, given: Sequence[Order]) -> list[Order]:
        """The user's models, and then each local one again without its chat template, to fill in values if need be."""
        if len({(order.name, order.settings.without_terms()) for order in given}) < len(given):
            raise WorkbenchError(
                "The two models have the same name and settings. Tell them apart with --other-variant."
            )
        return asked_once(given, "A check-up") + [each for each in map(_without_chat, given) if each]

    def identity(self, setups: Sequence[Setup]) -> str:
        return digest(*map(self.identity_for, setups), self.max_length)

    def notes(self, progress: Progress) -> dict[str, str]:
        setups = [progress.subjects[candidate.subject].setup() for candidate in _candidates(progress.subjects)]
        note = (
            f"For {' and '.join(plain_names(setups))}. These figures are for the first round, and going ahead covers "
            f"the later ones. Where the budget allows, a model is asked about 500 to 1,000 problems."
        )
        if progress.limit == NO_LIMIT and not all(subject.model.free for subject in progress.subjects):
            note += " With no budget, nothing limits what that costs."
        return {"Check-up": note}

    def facts(self, progress: Progress) -> dict[str, Any]:
        candidates = _candidates(progress.subjects)
        subjects = [progress.subjects[candidate.subject] for candidate in candidates]
        return {
            "slips": [candidate.can_show_work for candidate in candidates],
            "filling_in": [candidate.subject_without_chat for candidate in candidates],
            "seconds": progress.limit.seconds if progress.limit.seconds < math.inf else None,
            "command": command_for(self, subjects),
        }

    def _agenda(self, answers: Answers, setups: Sequence[Setup], facts: dict[str, Any]) -> Agenda:
        can_show_work = facts["slips"]
        # A check-up of an earlier release never filled in values.
        without_chat = facts.get("filling_in", [None] * len(can_show_work))
        candidates = list(map(Candidate, count(), without_chat, can_show_work))
        return Agenda(self, answers, setups, candidates, facts.get("seconds"))

    def rounds(self, progress: Progress) -> Iterator[Round]:
        _check_prices(progress.subjects)
        answers = Answers(self.grid)
        agenda = self._agenda(answers, [subject.setup() for subject in progress.subjects], self.facts(progress))

        def asks_for(question: str) -> list[Ask]:
            inquiries = agenda.inquiries_for(question)
            return [ask for inquiry in inquiries for ask in next_asks(inquiry.waiting(), progress)]

        # A job needs one round to open its run. If the store has every answer, it repeats these, which costs nothing.
        very_first_asks = asks_for(TRACKING)
        take_stored(answers, progress)
        if not any(map(asks_for, agenda.questions)):
            yield from put(very_first_asks, answers, progress)
        # What one question leaves goes to the next, and what the last leaves goes round again.
        has_made_progress = True
        while has_made_progress:
            answered_before = len(answers.all)
            for place, question in enumerate(agenda.questions):
                later = [each for each in agenda.questions[place + 1 :] if asks_for(each)]
                share, is_within_share = _share(progress, question, later), True
                while is_within_share and (asks := asks_for(question)):
                    is_within_share = yield from put(asks, answers, progress, share)
            has_made_progress = len(answers.all) > answered_before
        if unfinished := next(filter(None, map(asks_for, agenda.questions)), None):
            first = Round([unfinished[0].batch], unfinished[0].way.subject)
            raise progress.out_of_budget(progress.quote(first).most_cost)

    def finding(self, evidence: Evidence) -> CheckupFinding:
        whole = evidence.whole_run
        agenda = self._agenda(Answers.of_evidence(self.grid, whole), whole.setups, whole.facts)
        return checkup_finding(agenda, whole, self.out)


def _without_chat(order: Order) -> Order | None:
    """None unless it is a local model, and the user's settings need no chat."""
    settings = order.settings
    needs_chat = settings.stepwise or settings.suffix or settings.turns > 1 or settings.effort not in (None, "none")
    if order.name.startswith("hf/") and settings.chat and settings.mode == GENERATE.name and not needs_chat:
        return order.changed(chat=False, effort=None)
    return None


def _candidates(subjects: Sequence[Subject]) -> list[Candidate]:
    """The user's own models, which come before the copies without chat that `orders` adds."""
    orders = [Order(subject.model.name, subject.settings) for subject in subjects]
    copy_of = {place: orders.index(copy) for place, order in enumerate(orders) if (copy := _without_chat(order))}
    own = subjects[: len(subjects) - len(copy_of)]
    return [
        # A model with no chat template fills in values already.
        Candidate(place, copy_of.get(place) if subject.model.chats else None, _can_show_work(subject))
        for place, subject in enumerate(own)
    ]


def _check_prices(subjects: Sequence[Subject]) -> None:
    for subject, flag in zip(subjects, ("--price", "--other-price"), strict=False):
        if subject.settings.budget is not None and not (subject.tariff or subject.model.free):
            raise WorkbenchError(
                f"No price is known for {subject.model.name}, so a budget cannot be kept. "
                f"Give it in dollars per million input and output tokens, as in {flag} 2,10."
            )


def _can_show_work(subject: Subject) -> bool:
    with suppress(WorkbenchError):
        subject.setup(with_a_log(subject.setup().protocol))
        return subject.mode.has_reply
    return False


def _share(progress: Progress, question: str, later: list[str]) -> Limit:
    """The total spending at which this question must stop, so that the `later` ones get their part of what is left."""
    spent, limit = progress.spent(), progress.limit
    part = _SHARES[question] / sum(_SHARES[each] for each in [question, *later])
    return Limit(
        dollars=spent.dollars + part * (limit.dollars - spent.dollars),
        seconds=spent.seconds + part * (limit.seconds - spent.seconds),
    )
