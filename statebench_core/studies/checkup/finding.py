"""A check-up's answers put together: one verdict, a sentence for each question, and what it could not afford."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.paired.gap import BETTER, WORSE
from statebench_core.models.pricing import dollars
from statebench_core.problems.tiers import TIERS
from statebench_core.store.condition import plain_names
from statebench_core.store.run import FINISHED, OUT_OF_BUDGET, RUNNING, STOPPED
from statebench_core.store.trial import Trial
from statebench_core.studies.checkup.agenda import (
    CHOICE,
    HORIZON,
    REMEDY,
    SLIPS,
    TRACKING,
    TRUST,
    WORDING,
    Agenda,
    Examination,
)
from statebench_core.studies.finding import CurveFinding, Evidence, Finding, GapFinding, plain_finding
from statebench_core.studies.horizon.finding import HorizonFinding
from statebench_core.studies.inquiry import CALL_OVERHEAD, Inquiry, changes, right_of
from statebench_core.studies.slips.report import SlipFinding
from statebench_core.studies.tracking import TrackingFinding
from statebench_core.studies.trust import TrustFinding

SKIPPED = "skipped"
HEADINGS = {
    CHOICE: "Which is better?",
    TRACKING: "Does it follow changing values at all?",
    HORIZON: "Where does it break?",
    WORDING: "Does the wording matter?",
    TRUST: "How long a task can it be trusted with?",
    SLIPS: "Where do its mistakes come from?",
    REMEDY: "Does a cheap remedy help?",
}
LIMITS = (
    "These problems measure one thing: following a few values through a list of changes. They do not measure "
    "knowledge, judgement, the use of tools or safety, and a real task may be easier or harder. Ranges in brackets "
    "are 95% intervals."
)


class Answer(NamedTuple):
    """To one question, about one model or about the two. It is a row of the table."""

    question: str
    model: str
    answer: str
    status: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    problems: int = 0
    who: str = ""
    """The model's short name, with its variant."""
    simple: bool = False
    part: str = ""
    """The name of the finding that it comes from, among the check-up's parts. Empty if there is none yet."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CheckupFinding(Finding):
    names: Sequence[str]
    verdict: str
    answers: Sequence[Answer]
    findings: Mapping[str, Finding]
    remarks: str
    """How the models were asked, where that is not how the user said."""
    failure: Trial | None
    """The shortest problem that got a wrong answer."""
    command: str
    out: str | None

    @property
    def parts(self) -> Mapping[str, Finding]:
        return self.findings

    @property
    def overview(self) -> CurveFinding | None:
        """The models' accuracy along length, on the problems that they were asked plainly and in the first wording."""
        plain = (part for name, part in self.findings.items() if name.startswith((TRACKING, HORIZON, TRUST)))
        trials = [trial for part in plain for trial in part.evidence.trials]
        return plain_finding(self.evidence.part(trials, is_finished=True)) if trials else None

    @property
    def spending(self) -> str:
        account = self.evidence.run.account
        time = f"{account.seconds / 60:,.1f} minutes" if account.seconds >= 60 else f"{account.seconds:.1f} seconds"
        return f"Spent: {account.text + ', in ' if account.text else ''}{account.calls:,} calls and {time}."


def _summed_up(finding: Finding, question: str, name: str) -> tuple[str, float, float, float]:
    """A study's own sentence about one model, and its figure with the interval."""
    if isinstance(finding, TrackingFinding):
        cell = finding.table.iloc[0]
        return finding.answer, cell["accuracy"], cell["low"], cell["high"]
    if isinstance(finding, HorizonFinding):
        if (row := finding.weakest) is None:
            return finding.summary(name), math.nan, math.nan, math.nan
        return finding.summary(name), row["horizon"], row["low"], row["high"]
    if isinstance(finding, TrustFinding):
        return finding.answer, finding.length, math.nan, math.nan
    if isinstance(finding, SlipFinding):
        overall = finding.table.iloc[-1]
        return finding.summary(name), overall["rate"], overall["low"], overall["high"]
    assert isinstance(finding, GapFinding)
    gap, text = finding.widest, finding.answer
    if question == REMEDY:
        effect = {BETTER: "helps", WORSE: "does harm"}.get(gap.verdict, "was not shown to help")
        text = f"For {name}, {gap.side.name} {effect}. {text}"
    if question == CHOICE:
        text = f"{gap.ranked[0].name} is better. {text}" if gap.is_shown else f"Neither was shown to be better. {text}"
        text = f"{text} {_prices(finding)}".strip()
    return text, gap.estimate, *(gap.interval if gap.pairs else (math.nan, math.nan))


def _prices(choice: Finding) -> str:
    prices = []
    setups = list(dict.fromkeys(trial.condition.setup for trial in choice.evidence.trials))
    for setup, name in zip(setups, plain_names(setups), strict=True):
        trials = [trial for trial in choice.evidence.trials if trial.condition.setup == setup]
        costs = [trial.call.cost for trial in trials if trial.call]
        right, _ = right_of(trials)
        if right and None not in costs:
            prices.append(f"{dollars(sum(filter(None, costs)) / right)} from {name}")
    return f"A right answer costs {' and '.join(prices)}." if prices else ""


def _is_simple(finding: Finding) -> bool:
    if isinstance(finding, TrustFinding):
        return finding.is_simple
    if isinstance(finding, HorizonFinding) and finding.weakest is not None:
        return bool(finding.weakest["simple"])
    return finding.evidence.trials[-1].condition.family.simple


class _Sheet:
    def __init__(self, agenda: Agenda, evidence: Evidence) -> None:
        self._agenda, self._evidence = agenda, evidence
        self.findings: dict[str, Finding] = {}
        self.answers: list[Answer] = []
        self._work_left: dict[str, float] = {}
        for question in (question for question in HEADINGS if question in agenda.questions):
            if question == CHOICE:
                self._add_choice()
                continue
            for number, each in enumerate(agenda.examinations, 1):
                part = f"{question}-{number}"
                answer = self._record(question, part, each.inquiry(question), each.why_skipped(question), each.name)
                self.answers.append(answer._replace(model=each.way.setup.model, who=each.name))

    def _add_choice(self) -> None:
        agenda = self._agenda
        answer = self._record(CHOICE, CHOICE, agenda.choice, agenda.why_no_choice, "")
        if isinstance(finding := self.findings.get(CHOICE), GapFinding) and finding.widest.is_shown:
            [winner] = (each for each in agenda.examinations if each.name == finding.widest.ranked[0].name)
            answer = answer._replace(model=winner.way.setup.model, who=winner.name)
        self.answers.append(answer)

    def _record(self, question: str, part: str, inquiry: Inquiry, why_skipped: str, name: str) -> Answer:
        """It also keeps the inquiry's finding, and notes how much work the inquiry has left."""
        finding, about = inquiry.finding(self._evidence), f" for {name}" if name else ""
        status = FINISHED
        if why_skipped and not finding:
            return Answer(question, "", f"Not asked{about}, since {why_skipped}.", SKIPPED)
        if not why_skipped and inquiry.waiting():
            self._work_left[question] = self._work_left.get(question, 0) + inquiry.work_left()
            status = self._evidence.ending if self._evidence.ending in (RUNNING, OUT_OF_BUDGET) else STOPPED
        if not finding:
            if failed := next((trial.reason for trial in inquiry.trials()), ""):
                return Answer(question, "", f"No call got a reply{about}. {failed}", status)
            waits = {RUNNING: "Waiting for its turn", OUT_OF_BUDGET: "The budget did not reach this far"}
            return Answer(question, "", f"{waits.get(status, 'Not asked yet')}{about}.", status)
        self.findings[part] = finding
        text, value, low, high = _summed_up(finding, question, name)
        problems = (
            finding.widest.pairs if isinstance(finding, GapFinding) else int(finding.evidence.frame["scored"].sum())
        )
        text = text if status == FINISHED else f"So far: {text}"
        return Answer(question, "", text, status, value, low, high, problems, "", _is_simple(finding), part)

    def _verdict_on(self, number: int, examination: Examination) -> str:
        tracking, trust = (self.findings.get(f"{question}-{number}") for question in (TRACKING, TRUST))
        name = examination.name
        if not isinstance(tracking, TrackingFinding):
            return f"Nothing is known of {name} yet."
        if self._agenda.study.changing_tiers == [TIERS[0]]:
            return f"{name} was given only values that never change, which cannot show whether it follows changes."
        if isinstance(trust, TrustFinding) and trust.length:
            return f"{name} can be trusted with {changes(trust.length)}."
        if examination.trouble:
            return f"{name} could not be checked, since {examination.trouble}."
        if not tracking.follows:
            return f"{name} is not shown to follow changing values."
        if isinstance(trust, TrustFinding) and trust.is_unreliable:
            return f"{name} follows some changes, but is unreliable at every length tried."
        return f"{name} follows changes, but no length has been shown to be safe yet."

    @property
    def verdict(self) -> str:
        said = [self._verdict_on(*each) for each in enumerate(self._agenda.examinations, 1)]
        if self.answers[0].question == CHOICE:
            winner = self.answers[0].who
            said.insert(0, f"{winner} is the better of the two." if winner else "Neither was shown to be better.")
        return " ".join(said)

    @property
    def missing(self) -> str:
        """What finishing would cost, if the work that is left costs as much for each statement as the work so far."""
        if not self._work_left:
            return ""
        account = self._evidence.run.account
        done = sum(trial.length + CALL_OVERHEAD for trial in self._agenda.answers.all.values() if trial.call)
        if not done:
            return "No question has been answered."

        def cost(work: float) -> str:
            if account.dollars:
                return dollars(account.dollars * work / done)
            return f"{math.ceil(account.seconds * work / done / 60):,} min"

        listed = ", ".join(f"“{HEADINGS[question]}” {cost(work)}" for question, work in self._work_left.items())
        advice = "Raise the budget and run" if self._evidence.ending == OUT_OF_BUDGET else "Run"
        return f"To finish would take roughly: {listed}. {advice} it again to continue."


def checkup_finding(agenda: Agenda, evidence: Evidence, out: str | None) -> CheckupFinding:
    sheet = _Sheet(agenda, evidence)
    remarks = " ".join(
        f"{each.name} did not chat: it was given each answer with a blank to fill in, since {each.why_it_fills_in}."
        for each in agenda.examinations
        if each.why_it_fills_in and each.tracking.trials()
    )
    lines = [
        " ".join([heading, *(answer.answer for answer in sheet.answers if answer.question == question)])
        for question, heading in HEADINGS.items()
        if question in agenda.questions
    ]
    used = (trial for finding in sheet.findings.values() for trial in finding.evidence.trials)
    wrong = (trial for trial in used if trial.outcome == "wrong" and trial.score.reading)
    return CheckupFinding(
        evidence,
        pd.DataFrame(sheet.answers),
        "\n".join([sheet.verdict, *lines]),
        details=remarks,
        missing=sheet.missing,
        names=[each.name for each in agenda.examinations],
        verdict=sheet.verdict,
        answers=sheet.answers,
        findings=sheet.findings,
        remarks=remarks,
        failure=min(wrong, key=lambda trial: (trial.length, trial.index), default=None),
        command=str(evidence.facts["command"]),
        out=out,
    )
