"""A check-up's answers put together: its table, its sentences, and what it could not afford."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from statebench_core.formats.asking.protocol import PLAIN_PROMPT
from statebench_core.models.pricing import dollars
from statebench_core.store.condition import Setup, setup_labels
from statebench_core.store.run import FINISHED, OUT_OF_BUDGET, RUNNING, STOPPED
from statebench_core.store.trial import Trial
from statebench_core.studies.checkup.answers import HEADINGS, Answer, Answers, Mark
from statebench_core.studies.checkup.sitting import CHOICE, FEWEST_PAIRS, FORMAT, HORIZON, REMEDY, SLIPS, Sitting
from statebench_core.studies.finding import Evidence
from statebench_core.studies.slips.rates import log_of

SKIPPED = "skipped"
LIMITS = (
    "These tasks measure one thing: following a few values through a list of changes. They do not measure knowledge, "
    "judgement, the use of tools or safety, and a real task may be easier or harder. Ranges are 95% intervals."
)
# What a call costs besides its statements, counted in statements; and how many problems a curve usually takes.
_OVERHEAD, _USUAL_SEARCH = 16, 100


class Line(NamedTuple):
    question: str
    sentence: str
    marks: list[Mark | str]


def names_of(setups: Sequence[Setup]) -> list[str]:
    """A setting, such as an address, is named only where the models and their variants are the same."""
    is_told_apart = len({(each.model, each.variant) for each in setups}) == len(setups)
    plain = [replace(each, protocol=PLAIN_PROMPT, settings="{}" if is_told_apart else each.settings) for each in setups]
    return setup_labels(plain, with_mode=False)


class Sheet:
    def __init__(self, sitting: Sitting, evidence: Evidence) -> None:
        self.evidence, self._sitting = evidence, sitting
        self.names = names_of(sitting.setups)
        answers, rows = Answers(sitting, evidence.frame, self.names), list[dict[str, Any]]()
        self.lines: list[Line] = []
        self.unfinished: dict[str, float] = {}
        """The statements that each question has yet to ask, with a call's overhead."""
        for question in (question for question in HEADINGS if question in sitting.questions):
            given = []
            for subject in [0] if question == CHOICE else sitting.subjects:
                answer, status = self._answer(answers, question, subject)
                given.append(answer)
                model = sitting.setups[subject].model
                if question == CHOICE:
                    model = sitting.setups[self.names.index(answer.winner)].model if answer.winner else ""
                figures = {name: getattr(answer, name) for name in ("value", "low", "high", "problems")}
                who = answer.winner if question == CHOICE else self.names[subject]
                rows.append(
                    {
                        "question": question,
                        "model": model,
                        "answer": self._sentence([answer]),
                        "status": status,
                        **figures,
                        "who": who,
                    }
                )
            self.lines.append(Line(question, self._sentence(given), self._marks(given)))
        self.table = pd.DataFrame(rows)

    def _marks(self, answers: list[Answer]) -> list[Mark | str]:
        """Where two models have several rows each, a name heads its own."""
        marks: list[Mark | str] = []
        for name, answer in zip(self.names, answers, strict=False):
            marks += [
                *[name] * (len(answers) > 1 and len(answer.marks) > 0 and answer.marks[0].label != name),
                *answer.marks,
            ]
        return marks

    def _sentence(self, answers: list[Answer]) -> str:
        texts = list(dict.fromkeys(answer.text for answer in answers))
        if len(texts) > 1:
            texts = [
                f"for {name}, " * each.is_unnamed + each.text for name, each in zip(self.names, answers, strict=True)
            ]
        text = "; ".join(texts)
        text = text.replace("; so far, ", "; ") if text.startswith("so far") else text
        return f"{text if text.startswith(tuple(self.names)) else text[0].upper() + text[1:]}."

    def _answer(self, answers: Answers, question: str, subject: int) -> tuple[Answer, str]:
        sitting, ending = self._sitting, self.evidence.ending
        answer = answers.to(question, subject)
        if (reason := sitting.why_skipped(question, subject)) and not answer:
            return Answer(
                f"{'no difference was shown' if question == CHOICE else 'not asked'}, since {reason}", is_unnamed=True
            ), SKIPPED
        # A comparison that has shown its gap stops at the fewest pairs allowed.
        is_shown = question in (CHOICE, FORMAT, REMEDY) and any(
            each.is_shown for each in sitting.paired(question, subject)
        )
        most = max(1, FEWEST_PAIRS - answer.problems) if answer and is_shown else None
        waiting = islice(sitting.waiting(question, subject), most)
        if not (work := sum(ask.spec.length + _OVERHEAD for asks in waiting for ask in asks)):
            failed = next((trial.reason for trial in sitting.trials(question, subject) if not trial.call), "")
            return answer or Answer(
                f"{self.names[subject]} gave too few replies to say ({failed.rstrip('.') or 'no clear curve'})"
            ), FINISHED
        if question == HORIZON:
            curves = [curve for curve in sitting.curves[subject] if curve.waiting]
            work = sum(
                max(8, _USUAL_SEARCH - len(curve.trials)) * (curve.waiting[0].length + _OVERHEAD) for curve in curves
            )
        self.unfinished[question] = self.unfinished.get(question, 0) + work
        status = ending if ending in (RUNNING, OUT_OF_BUDGET) else STOPPED
        if answer:
            return replace(answer, text=f"so far, {answer.text}"), status
        if sitting.trials(question, subject):
            return Answer("there are too few replies to say yet", is_unnamed=True), status
        waits = {RUNNING: "waiting for its turn", OUT_OF_BUDGET: "the budget did not reach this far"}
        return Answer(waits.get(status, "not answered yet"), is_unnamed=True), status

    @property
    def missing(self) -> str:
        """At the price and the pace of the statements so far."""
        if not self.unfinished:
            return ""
        account, questions = self.evidence.run.account, [f"“{HEADINGS[question]}”" for question in self.unfinished]
        done = sum(trial.length + _OVERHEAD for trial in self._sitting.taken.values() if trial.call)
        if not done:
            ceiling = self.evidence.facts["ceiling"]
            advice = (
                f" Even the first call could cost {dollars(ceiling)}, so the budget must be above that."
                if ceiling
                else ""
            )
            return f"No question has been answered.{advice}"

        def cost(work: float) -> str:
            return (
                dollars(account.dollars * work / done)
                if account.dollars
                else f"{math.ceil(account.seconds * work / done / 60):,} min"
            )

        listed = ", ".join(
            f"{question} {cost(work)}" for question, work in zip(questions, self.unfinished.values(), strict=True)
        )
        return f"To finish would take roughly: {listed}. The same command with more goes on from here."

    @property
    def spending(self) -> str:
        account = self.evidence.run.account
        minutes = f"{account.seconds / 60:,.1f} minutes" if account.seconds >= 60 else f"{account.seconds:.1f} seconds"
        return f"Spent: {account.text + ', in ' if account.text else ''}{account.calls:,} calls and {minutes}."

    @property
    def failure(self) -> Trial | None:
        """A wrong answer whose log shows where it slipped, or else the shortest wrong one."""
        logged = (trial for subject in self._sitting.subjects for trial in self._sitting.trials(SLIPS, subject))
        slipped = next((trial for trial in logged if trial.outcome == "wrong" and log_of(trial).slips), None)
        wrong = (trial for trial in self._sitting.taken.values() if trial.outcome == "wrong" and trial.score.reading)
        return slipped or min(wrong, key=lambda trial: (trial.length, trial.trial_id), default=None)
