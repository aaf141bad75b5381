"""What a gate's trials say: a file to record, or a verdict, with its sentence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from statebench_core.analysis.horizon.fit import BELOW
from statebench_core.analysis.paired.gap import Gap, Pair
from statebench_core.analysis.statistics import SIGNIFICANCE, points
from statebench_core.formats.format import Format
from statebench_core.problems.spec import Spec
from statebench_core.store.run import OUT_OF_BUDGET
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.gate.baseline import (
    RIGHT,
    UNSCORED,
    WRONG,
    Baseline,
    Cell,
    format_entry,
)
from statebench_core.studies.gate.verdict import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    RECORDED,
    Decision,
    decide,
    problems_for,
)
from statebench_core.studies.horizon.curve import Curve

_LEAST_SCORED = 0.9
_TOO_EASY = 0.85
_FLIPS_SHOWN = 3
NOW, THEN = "the model now", "the recording"
_ADVICE = (
    "Try an easier tier, such as --tiers aperiodic or r-trivial, or help it with --stepwise, --shots or --mode choice."
)


class Reading(NamedTuple):
    verdict: str
    sentence: str
    figures: Mapping[str, float] = MappingProxyType({})
    flips: str = ""
    """A few problems that were right and now are not."""
    file: str = ""
    gap: Gap | None = None
    can_go_on: bool = False
    """For a recording: the same command would ask what is missing."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GateFinding(Finding):
    reading: Reading
    record: str | None
    against: str | None
    junit: str | None

    @property
    def title(self) -> str:
        """When it ran, what was behind the model's name, and against which file."""
        variant = (self.evidence.setups[0].variant or "").rpartition("gate ")[0].strip()
        file = Path(self.record or self.against or "").name
        return " · ".join(filter(None, [self.evidence.run.created_at[:16].replace("T", " "), variant, file]))


def as_recorded(evidence: Evidence, curves: list[Curve], baseline_of: Callable[[list[Cell]], Baseline]) -> Reading:
    setup = evidence.setups[0]
    why = f"Nothing was recorded: {_why_unanswered(evidence)} The same command goes on from here."
    unfinished = Reading(INCONCLUSIVE, why, can_go_on=True)
    if replayed := _replayed(evidence):
        return Reading(INCONCLUSIVE, f"Nothing was recorded. {replayed}")
    if any(curve.waiting for curve in curves):
        return unfinished
    if not (cells := cells_of(curves)):
        never = f"Nothing was recorded: {setup.model} is not right two times in three at any length. {_ADVICE}"
        return Reading(INCONCLUSIVE, never) if evidence.frame["scored"].any() else unfinished
    baseline = baseline_of(cells)
    outcomes = {
        trial.problem_id: RIGHT if trial.outcome == "correct" else WRONG for trial in evidence.trials if trial.call
    }
    marks = "".join(
        outcomes.get(spec.problem_id, UNSCORED) for spec, _ in baseline.specs(problems_for(baseline.margin))
    )
    right, scored = marks.count(RIGHT), len(marks) - marks.count(UNSCORED)
    if evidence.is_partial or scored < _LEAST_SCORED * len(marks):
        return unfinished
    if right < scored / 3:
        return Reading(
            INCONCLUSIVE,
            f"Nothing was recorded: only {right:,} of {scored:,} were right, too few to show a drop. {_ADVICE}",
        )
    answer = f"Recorded {setup.model}: {right:,} of {scored:,} right ({right / scored:.0%}) on {_listed(cells)}."
    if right > _TOO_EASY * scored:
        is_held_down = any(trial.outcome == "too-long" for trial in evidence.trials)
        answer += " That is well above two in three, so a small loss may not show."
        if is_held_down:
            answer += " Longer prompts did not fit."
    if left_out := [f"{curve.tier} in {curve.format.name}" for curve in curves if not cells_of([curve])]:
        answer += f" Left out, as it is never right two times in three there: {'; '.join(left_out)}."
    figures = {"problems": scored, "accuracy": right / scored, "margin": baseline.margin}
    return Reading(RECORDED, answer, figures, file=baseline.text(marks))


def as_tested(evidence: Evidence) -> Reading:
    baseline = Baseline.model_validate(evidence.facts["baseline"])
    asked, margin = scored_before(baseline), baseline.margin
    decision, read = decision_on(margin, asked, evidence.trials)
    pairs = [Pair(trial.problem_id, trial.outcome, "correct" if was_right else "wrong") for trial, was_right in read]
    # Passing and failing are each tested at 5%, which makes the interval a 90% one.
    gap = replace(Gap.of(NOW, THEN, pairs), is_sequential=True, level=2 * SIGNIFICANCE)
    (low, high), replayed = gap.interval, _replayed(evidence)
    verdict = INCONCLUSIVE if replayed and decision.verdict == PASS else decision.verdict
    model, then = evidence.setups[0].model, f"its recording of {baseline.recorded_on}"
    then = then if model == baseline.model else f"the recording of {baseline.model}"
    opening = {
        PASS: f"Pass: against {then}, any drop of {model} is under the margin of {points(margin)} points.",
        FAIL: f"Fail: {model} is worse than {then}. The drop is real, {_against_the_margin(low, high, margin)}.",
        INCONCLUSIVE: f"Cannot tell whether {model} is worse than {then}.",
    }
    said = [opening[verdict], replayed]
    if gap.pairs and not replayed:
        interval = f"90% interval {_exactly(low)} to {_exactly(high)}"
        said += [gap.counts, f"That is a change of {points(gap.estimate)} points ({interval}).", gap.troubles]
    if verdict == PASS and gap.estimate < 0:
        said.append("A smaller drop is not ruled out.")
    if decision.verdict == INCONCLUSIVE and decision.pairs < len(asked):
        said.append(f"It could not go on: {_why_unanswered(evidence)}")
    if decision.verdict == INCONCLUSIVE and (needed := decision.pairs_needed(margin)):
        said.append(f"At this rate it would take about {needed:,} problems, and the file has {len(asked):,}.")
        if needed > len(asked):
            said.append("A recording with a smaller --margin has more.")
    worse = [trial for trial, was_right in read if was_right and trial.outcome != "correct"]
    figures = {"gap": gap.estimate, "low": low, "high": high, "problems": gap.pairs, "margin": margin}
    if replayed:
        return Reading(verdict, " ".join(filter(None, said)), {"problems": gap.pairs, "margin": margin})
    return Reading(verdict, " ".join(filter(None, said)), figures, "\n".join(map(_flip, worse[:_FLIPS_SHOWN])), gap=gap)


def _against_the_margin(low: float, high: float, margin: float) -> str:
    named = f"the margin of {points(margin)} points"
    if high < -margin:
        return f"and larger than {named}"
    return f"but smaller than {named}" if low > -margin else f"and may be smaller or larger than {named}"


def _replayed(evidence: Evidence) -> str:
    """A reply that a gateway kept from an earlier request says nothing of the model today."""
    if count := sum(bool(trial.call and trial.call.reply.replayed) for trial in evidence.trials):
        return f"A gateway replayed {count:,} of the replies from its cache. Turn its cache off, and run it again."
    return ""


def cells_of(curves: list[Curve]) -> list[Cell]:
    """Each curve's length for the gate. Where accuracy never falls that far, it is the longest that was answered."""
    fits = ((curve, curve.fit) for curve in curves)
    return [
        Cell(
            tier=curve.tier,
            format=format_entry(curve.format),
            length=min(max(round(fit.quantiles[1]), fit.shortest), fit.longest),
        )
        for curve, fit in fits
        if fit and fit.estimate.status != BELOW
    ]


def _listed(cells: list[Cell]) -> str:
    return "; ".join(map(str, cells))


def scored_before(baseline: Baseline) -> list[tuple[Spec, Format, bool]]:
    specs = zip(baseline.specs(len(baseline.marks)), baseline.marks, strict=True)
    return [(*each, mark == RIGHT) for each, mark in specs if mark != UNSCORED]


def decision_on(
    margin: float, asked: list[tuple[Spec, Format, bool]], trials: list[Trial]
) -> tuple[Decision, list[tuple[Trial, bool]]]:
    """With each trial that it rests on, and whether that was right in the recording.

    It reads in the file's order, and ends at the first problem with no reply: passing over those would let a model
    pass by failing to answer the hard ones.
    """
    answered = {trial.problem_id: trial for trial in trials if trial.call}
    pairs = [
        (answered[spec.problem_id], was_right)
        for spec, _, was_right in takewhile(lambda each: each[0].problem_id in answered, asked)
    ]
    decision = decide(((trial.outcome == "correct") - was_right for trial, was_right in pairs), margin)
    return decision, pairs[: decision.pairs]


def _exactly(share: float) -> str:
    """An end that has only just cleared the margin must not be rounded onto it."""
    return f"{100 * share:.1f}" if abs(share) >= 0.005 else points(share)


def _why_unanswered(evidence: Evidence) -> str:
    if failed := next((trial for trial in evidence.trials if not trial.call), None):
        return f"{'prompts do not fit' if failed.outcome == 'too-long' else 'calls failed'}. {failed.reason}"
    return "the budget ran out." if evidence.ending == OUT_OF_BUDGET else "the run did not finish."


def _flip(trial: Trial) -> str:
    truth = trial.key.spelled(trial.answer)
    wrong = [
        f"{name} = {given or '?'}, not {true}"
        for name, given, true in zip(trial.key.names, trial.score.reading or (), truth, strict=False)
        if given != true
    ]
    which = f"trial {trial.trial_id} ({trial.tier}, length {trial.length:,})"
    return f"Right before, now {trial.outcome}: {which}. {'; '.join(wrong[:3])}".strip()
