"""A check-up's answers, in words that need no glossary. Each is one sentence with no full stop, about one model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.statistics import points, wilson
from statebench_core.models.pricing import dollars
from statebench_core.problems.tiers import TIER_WORDS
from statebench_core.store.trial import Trial
from statebench_core.studies.checkup.sitting import (
    CHOICE,
    FAILS_AT_ONCE,
    FORMAT,
    HORIZON,
    REMEDY,
    SLIPS,
    TRACKING,
    UNREADABLE,
    Paired,
    Sitting,
)
from statebench_core.studies.horizon.fit import BELOW, BEYOND, FOUND
from statebench_core.studies.horizon.scorecard import position, scorecard
from statebench_core.studies.horizon.wording import reading
from statebench_core.studies.slips.rates import Rates
from statebench_core.studies.slips.report import percent

# Where a guess is almost never right, one lucky answer would otherwise count as following.
_CLEARLY = 0.05
HEADINGS = {
    CHOICE: "Which is better?",
    TRACKING: "Does it follow changing values at all?",
    HORIZON: "Where does it break?",
    FORMAT: "Does the wording matter?",
    SLIPS: "How long a task can it be trusted with?",
    REMEDY: "Does a cheap remedy help?",
}


class Mark(NamedTuple):
    """A row of a small picture. The three places run from 0 to 1."""

    label: str
    value: float
    low: float
    high: float
    text: str


@dataclass(frozen=True)
class Answer:
    text: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    marks: list[Mark] = field(default_factory=list)
    winner: str = ""
    problems: int = 0
    is_unnamed: bool = False
    """Its text does not say which model it is about."""


def _when(tiers: Sequence[str]) -> str:
    return "when " + " or ".join(TIER_WORDS[tier].lower() for tier in dict.fromkeys(tiers))


def _where(trials: Sequence[Trial]) -> str:
    shortest, longest = min(trial.length for trial in trials), max(trial.length for trial in trials)
    steps = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    return f"at {steps} steps {_when([trial.tier for trial in trials])}"


def _share_right(label: str, trials: Sequence[Trial]) -> Mark:
    share = sum(trial.outcome == "correct" for trial in trials) / len(trials)
    low, high = map(float, wilson(share, len(trials)))
    return Mark(label, share, low, high, f"{share:.0%} right")


class Answers:
    def __init__(self, sitting: Sitting, frame: pd.DataFrame, names: list[str]) -> None:
        self._sitting, self._frame, self._names = sitting, frame.set_index("trial_id", drop=False), names

    def to(self, question: str, subject: int) -> Answer | None:
        """None while it has too few replies."""
        trials = [trial for trial in self._sitting.trials(question, subject) if trial.call]
        if not trials:
            return None
        if question in (CHOICE, FORMAT, REMEDY):
            tested = [each for each in self._sitting.paired(question, subject) if each.pairs]
            worded = {CHOICE: self._choice, FORMAT: self._wording, REMEDY: self._remedy}[question]
            return (
                worded(subject, max(tested, key=lambda each: (each.is_shown, abs(each.flips.gap)))) if tested else None
            )
        rows = self._frame.loc[[trial.trial_id for trial in trials]].reset_index(drop=True)
        answer = {TRACKING: self._tracking, HORIZON: self._horizon, SLIPS: self._slips}[question](subject, rows, trials)
        return answer and replace(answer, problems=len(trials))

    def _tracking(self, subject: int, rows: pd.DataFrame, trials: list[Trial]) -> Answer:
        name, cell = self._names[subject], accuracy_by(rows, ["setup"]).iloc[0]
        guess = max(cell["chance"], 0 if pd.isna(cell["shortcut"]) else cell["shortcut"])
        does = "follows changing values" if cell["low"] > guess + _CLEARLY else "is not shown to follow changing values"
        does = "fails even the shortest tasks" if self._sitting.trouble(subject) == FAILS_AT_ONCE else does
        if set(rows["tier"]) == {"r-trivial"}:
            does = "was given only values that never change"
        text = (
            f"{name} {does}: it got {cell['right']:,} of {cell['scored']:,} short tasks right ({cell['accuracy']:.0%}; "
            f"{cell['low']:.0%} to {cell['high']:.0%}), where a guess or a shortcut gets {guess:.0%}"
        )
        if self._sitting.trouble(subject) == UNREADABLE:
            text += ", but most of its replies had no readable answer, as when a model cannot follow instructions"
        elif cell["cut_off"] > cell["scored"] / 4:
            text += f", and {cell['cut_off']:,} of its replies were cut off at the output cap"
        figures = cell["accuracy"], cell["low"], cell["high"]
        return Answer(text, *figures, [Mark(name, *figures, f"{figures[0]:.0%} right")])

    def _horizon(self, subject: int, rows: pd.DataFrame, trials: list[Trial]) -> Answer | None:
        table = scorecard(rows)
        if (table := table.assign(at=position(table)).dropna(subset="at")).empty:
            return None

        def place(length: float, otherwise: float) -> float:
            return otherwise if pd.isna(length) else math.log(length / 4) / math.log(self._sitting.lengths[-1] / 3)

        marks = [
            Mark(
                TIER_WORDS[row["tier"]].lower(),
                place(row["at"], 0),
                place(row["low"], 0),
                place(row["high"], 1),
                reading(row),
            )
            for _, row in table.iterrows()
        ]
        weakest = (
            table.assign(is_beyond=table["status"] == BEYOND)
            .iloc[::-1]
            .sort_values(["is_beyond", "at"], kind="stable")
            .iloc[0]
        )
        when = _when([weakest["tier"]])
        text = {
            FOUND: f"is down to half right after {reading(weakest).replace(' (', ' steps (')}, {when}",
            BELOW: f"is under half right by {weakest['at']:,.0f} steps, {when}",
            BEYOND: f"stays above half right for at least {weakest['at']:,.0f} steps, {when}",
        }[weakest["status"]]
        text += ", mostly because its replies were cut off" if weakest["failing_by"] == "cut-off" else ""
        return Answer(f"{self._names[subject]} {text}", weakest["horizon"], weakest["low"], weakest["high"], marks)

    def _slips(self, subject: int, rows: pd.DataFrame, trials: list[Trial]) -> Answer:
        name, rates = self._names[subject], Rates(rows, trials)
        if not rates.predictions:
            return Answer(f"{name} was asked to show its work, and wrote none that could be checked")
        figures = rates.overall["rate"], rates.overall["low"], rates.overall["high"]
        estimate, least, most = (each.length_at(0.95) for each in rates.predictions)
        trust = f"about {estimate:,.0f} {'step' if estimate == 1 else 'steps'} ({least:,.0f} to {most:,.0f})"
        if least == math.inf or rates.is_bound:
            trust = "any length" if least == math.inf else f"at least {least:,.0f} steps"
        trust = f"it is right 19 times in 20 for {trust}" if most >= 1 else "no task is short enough to trust it with"
        text = (
            f"{name} slips on {percent(figures[0])} of the steps that it writes out "
            f"({percent(figures[1])} to {percent(figures[2])}), "
            f"so we estimate that {trust}, {_when([trials[0].tier])}"
        )
        if len(rates.steps) < 0.9 * rates.statements:
            text += f", though only {len(rates.steps) / rates.statements:.0%} of the steps could be checked"
        elif rates.grows or any(rates.disagreeing["is_too_kind"]):
            text += ", and its answers suggest that this estimate is too kind"
        return Answer(text, *figures, [Mark(name, *figures, f"{percent(figures[0])} slip")])

    def _gap(self, paired: Paired, labels: Sequence[str], shown: str, unshown: str) -> Answer:
        """The templates may use {better}, {worse} and {gap}."""
        sides = list(zip(*paired.pairs, strict=True))
        (low, high), gap = paired.flips.interval(paired.level), paired.flips.gap
        worse, better = labels if gap >= 0 else labels[::-1]
        size = abs(gap), *((low, high) if gap >= 0 else (-high, -low))
        amount = "{} points ({} to {})".format(
            *(points(each) if paired.is_shown else round(100 * each) for each in size)
        )
        text = (
            (shown if paired.is_shown else unshown)
            .replace("{gap}", amount)
            .replace("{better}", better)
            .replace("{worse}", worse)
        )
        marks = [_share_right(label, trials) for label, trials in zip(labels, sides, strict=True)]
        text += f", on {len(paired.pairs):,} new {'task' if len(paired.pairs) == 1 else 'tasks'} {_where(sides[0])}"
        if marks[0].value == marks[1].value in (0, 1):
            text += f", which says little, since both sides got them all {'right' if marks[0].value else 'wrong'}"
        return Answer(text, gap, low, high, marks, better if paired.is_shown else "", len(paired.pairs))

    def _choice(self, subject: int, paired: Paired) -> Answer:
        unshown = "no difference was shown: {better} leads {worse} by {gap}"
        answer = self._gap(paired, self._names, "{better} is better than {worse}, by {gap}", unshown)
        prices = []
        for name, trials in zip(self._names, zip(*paired.pairs, strict=True), strict=True):
            costs, right = [trial.call.cost for trial in trials], sum(trial.outcome == "correct" for trial in trials)
            if right and None not in costs:
                prices.append(f"{dollars(sum(costs) / right)} from {name}")
        return replace(answer, text=answer.text + f", and a right answer costs {' and '.join(prices)}" * bool(prices))

    def _own(self, subject: int, answer: Answer) -> Answer:
        return replace(answer, text=f"for {self._names[subject]}, {answer.text}", winner="")

    def _wording(self, subject: int, paired: Paired) -> Answer:
        formats = [trial.format.name for trial in paired.pairs[0]]
        shown = "the wording matters: it does better as {better} than as {worse}, by {gap}"
        return self._own(
            subject,
            self._gap(paired, formats, shown, "no wording was shown to be safer: {better} leads {worse} by {gap}"),
        )

    def _remedy(self, subject: int, paired: Paired) -> Answer:
        remedy = self._sitting.facts[REMEDY]
        shown = f"{remedy} {'helps' if paired.flips.gap > 0 else 'does harm'}, by {{gap}}"
        unshown = f"{remedy} was not shown to help: {{better}} leads by {{gap}}"
        return self._own(subject, self._gap(paired, ["plain asking", "the remedy"], shown, unshown))
