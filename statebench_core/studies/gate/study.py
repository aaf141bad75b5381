"""Record a model's outcomes once, and later test whether it has got worse."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import pandas as pd

from statebench_core.analysis.statistics import SIGNIFICANCE, points
from statebench_core.errors import WorkbenchError
from statebench_core.formats.choices import Tiers
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import GATE
from statebench_core.output import check_destination, whole_file
from statebench_core.problems.spec import Spec
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.running.run_settings import Order
from statebench_core.settings import Setting, changed
from statebench_core.store.condition import Setup
from statebench_core.store.run import OUT_OF_BUDGET
from statebench_core.store.trial import Trial, now
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.gate.baseline import (
    LEAST_MARGIN,
    MARK,
    MOST_MARGIN,
    RIGHT,
    UNSCORED,
    WRONG,
    Baseline,
    Cell,
    check_same,
    format_entry,
    pinned,
    prompt_of,
)
from statebench_core.studies.gate.junit import junit
from statebench_core.studies.gate.verdict import (
    EXIT_STATUS,
    FAIL,
    INCONCLUSIVE,
    PASS,
    RECORDED,
    Decision,
    decide,
    problems_for,
)
from statebench_core.studies.horizon.curve import Curve
from statebench_core.studies.horizon.fit import BELOW
from statebench_core.studies.horizon.study import MaxLength, Search
from statebench_core.textfiles import user_path

# Where damage shows soonest: there is room to fall, and most problems have something to lose.
TARGET = 2 / 3
_USUAL_MARGIN = 0.1
_LEAST_SCORED = 0.9
_FLIPS_SHOWN = 3
_ADVICE = (
    "Try an easier tier, such as --tiers aperiodic or r-trivial, or help it with --stepwise, --shots or --mode choice."
)


@dataclass(frozen=True, kw_only=True)
class Gate(Search):
    """Check that a model has not got worse. Record it once with --record, and test it later with --against.

    It always asks anew. The exit status is 0 for a pass, 3 for a fail, and 4 when it cannot tell.
    """

    name = "gate"
    picture = "The change in accuracy since the recording"

    record: Annotated[str | None, Setting("Record", "Write the model's outcomes to this file.")] = None
    against: Annotated[str | None, Setting("Against", "Test the model against this file, and with its settings.")] = (
        None
    )
    junit: Annotated[str | None, Setting("JUnit", "Also write the verdict to this XML file, for CI.")] = None
    margin: Annotated[
        float | None,
        Setting("Margin", "The drop in accuracy that must not pass. Default: 0.1.", LEAST_MARGIN, MOST_MARGIN),
    ] = None
    tiers: Tiers = "general"
    max_length: MaxLength = 1_024
    occasion: str = field(default_factory=lambda: uuid4().hex[:8], init=False)
    """It goes into the variant, so that no stored reply can stand in for a new one."""

    def __post_init__(self) -> None:
        self._set(
            **{name: str(path) for name, path in vars(self).items() if isinstance(path, Path) and name != "formats"}
        )
        self._set(_given=changed(self))
        super().__post_init__()
        if bool(self.record) == bool(self.against):
            raise WorkbenchError("Give either --record FILE, to record the model, or --against FILE, to test it.")

    @classmethod
    def restored(cls, options: dict[str, Any]) -> "Gate":
        return super().restored({name: value for name, value in options.items() if name != "occasion"})

    @property
    def label(self) -> str:
        return f"gate, {'recording' if self.record else 'against'} {Path(self.record or self.against or '').name}"

    def identity(self, setups: Sequence[Setup]) -> str:
        return self.occasion

    @cached_property
    def _recorded(self) -> Baseline:
        baseline = Baseline.read(user_path(self.against or ""))
        own, cells = self._unrecorded("", {}, baseline.cells), baseline.cells
        formats = [format.name for format in self.grid.formats]
        recorded = baseline.problems | {"margin": baseline.margin}
        for name in vars(self)["_given"]:
            if name in recorded:
                check_same(name, (own.problems | {"margin": own.margin})[name], recorded[name])
            elif name == "tiers" and not {cell.tier for cell in cells} <= set(self.grid.tiers):
                check_same(name, list(self.grid.tiers), sorted({cell.tier for cell in cells}))
            elif name == "formats" and not {cell.surface.fingerprint for cell in cells} <= {
                each.fingerprint for each in self.grid.formats
            }:
                check_same(name, formats, [f"{cell.surface.name}, as it was then" for cell in cells])
            elif name == "max_length" and self.max_length < (longest := max(cell.length for cell in cells)):
                check_same(name, self.max_length, longest)
        return baseline

    def _unrecorded(self, model: str, settings: dict[str, Any], cells: list[Cell]) -> Baseline:
        grid = self.grid
        problems = {"variables": grid.variables[0], "values": grid.values, "seed": grid.seed} | vars(grid.family)
        margin = self.margin or _USUAL_MARGIN
        return Baseline(
            model=model, recorded_on=now()[:10], margin=margin, settings=settings, problems=problems, cells=cells
        )

    def orders(self, order: Order) -> list[Order]:
        if order.settings.repeats > 1:
            raise WorkbenchError("A gate asks each problem once. Drop --repeats.")
        for path, mark in ((self.record, MARK), (self.junit, "")):
            if path:
                check_destination(user_path(path), mark)
        settings = self._recorded.adopted_by(order.settings) if self.against else order.settings
        return [Order(order.model, replace(settings, variant=f"{(settings.variant or '')[:100]} gate {self.occasion}"))]

    def notes(self, progress: Progress) -> dict[str, str]:
        if self.against:
            work = f"It asks at most {len(self._recorded.marks):,} problems, and stops once it knows."
        else:
            count = problems_for(self.margin or _USUAL_MARGIN)
            work = (
                f"It searches up to length {self.max_length:,}, and then asks {count:,} problems at the length found."
            )
        return {"Gate": f"{work} These figures are for one round, and going ahead covers the later ones."}

    def facts(self, progress: Progress) -> dict[str, Any]:
        subject = progress.subjects[0]
        if self.against:
            return {"baseline": self._recorded.model_dump()}
        return {"settings": pinned(subject.settings) | {"mode": subject.mode.name}}

    def rounds(self, progress: Progress) -> Iterator[Round]:
        yield from self._testing(progress) if self.against else self._recording(progress)

    def _recording(self, progress: Progress) -> Iterator[Round]:
        search = self.horizon(accuracy=TARGET)
        curves = search.curves(progress.subjects[0].setup())
        for round in search.rounds(progress, curves):
            yield Round([Batch([replace(prompt, role=GATE) for prompt in round.batches[0].prompts])])
        if cells := _cells(curves):
            baseline = self._unrecorded("", {}, cells)
            yield Round([Batch(_Prompts(list(baseline.specs(problems_for(baseline.margin)))))])

    def _testing(self, progress: Progress) -> Iterator[Round]:
        baseline, trials = self._recorded, list[Trial]()
        asked = _scored_before(baseline)
        # A local model writes a whole batch in little more time than one reply.
        size = 32 if progress.subjects[0].model.concurrency >= 32 else 8
        for start in range(0, len(asked), size):
            yield Round([Batch([prompt_of(spec, format) for spec, format, _ in asked[start : start + size]])])
            trials += progress.answers()
            decision, _ = _decision(baseline.margin, asked, trials)
            if decision.verdict != INCONCLUSIVE or decision.pairs < len(trials):
                return

    def finding(self, evidence: Evidence) -> Finding:
        verdict, figures, answer, listing, detail = (self._tested if self.against else self._as_recorded)(evidence)
        row = {"verdict": verdict, "gap": math.nan, "low": math.nan, "high": math.nan, "calls": evidence.run.calls}
        table = pd.DataFrame([row | figures | {"model": evidence.setups[0].model, "date": evidence.run.created_at}])
        return Finding(evidence, table, answer, listing=listing, detail=detail, exit_status=EXIT_STATUS[verdict])

    def _as_recorded(self, evidence: Evidence) -> tuple[str, dict[str, Any], str, str, str]:
        setup = evidence.setups[0]
        curves = self.horizon(accuracy=TARGET).retraced(evidence, setup)
        unfinished = f"Nothing was recorded: {_why_unanswered(evidence)} Record it again."
        if any(curve.waiting for curve in curves):
            return INCONCLUSIVE, {}, unfinished, "", ""
        if not (cells := _cells(curves)):
            never = f"Nothing was recorded: {setup.model} is not right two times in three at any length. {_ADVICE}"
            return INCONCLUSIVE, {}, never if evidence.frame["scored"].any() else unfinished, "", ""
        baseline = self._unrecorded(setup.model, evidence.facts["settings"], cells)
        outcomes = {
            trial.problem_id: RIGHT if trial.outcome == "correct" else WRONG for trial in evidence.trials if trial.call
        }
        marks = "".join(
            outcomes.get(spec.problem_id, UNSCORED) for spec, _ in baseline.specs(problems_for(baseline.margin))
        )
        right, scored = marks.count(RIGHT), len(marks) - marks.count(UNSCORED)
        if evidence.is_partial or scored < _LEAST_SCORED * len(marks):
            return INCONCLUSIVE, {}, unfinished, "", ""
        if right < scored / 3:
            return (
                INCONCLUSIVE,
                {},
                f"Nothing was recorded: only {right:,} of {scored:,} were right, too few to show a drop. {_ADVICE}",
                "",
                "",
            )
        answer = f"Recorded {setup.model}: {right:,} of {scored:,} right ({right / scored:.0%}) on {_listed(cells)}."
        if left_out := [f"{curve.tier} in {curve.format.name}" for curve in curves if not _cells([curve])]:
            answer += f" Left out, as it is never right two times in three there: {'; '.join(left_out)}."
        return (
            RECORDED,
            {"problems": scored, "accuracy": right / scored, "margin": baseline.margin},
            answer,
            "",
            baseline.text(marks),
        )

    def _tested(self, evidence: Evidence) -> tuple[str, dict[str, Any], str, str, str]:
        baseline = Baseline.model_validate(evidence.facts["baseline"])
        asked, margin = _scored_before(baseline), baseline.margin
        decision, worse = _decision(margin, asked, evidence.trials)
        verdict, flips = decision
        low, high = flips.interval(SIGNIFICANCE)
        model, then = evidence.setups[0].model, f"its recording of {baseline.recorded_on}"
        then = then if model == baseline.model else f"the recording of {baseline.model}"
        answer = {
            PASS: f"Pass: against {then}, any drop of {model} is under {points(margin)} points",
            FAIL: f"Fail: {model} is worse than {then}",
            INCONCLUSIVE: f"Cannot tell whether {model} is worse than {then}",
        }[verdict]
        if decision.pairs:
            answer += f"; the gap is {points(flips.gap)} points (90% interval {points(low)} to {points(high)})"
            answer += f" on {decision.pairs:,} problems"
        answer += "."
        if causes := Counter(trial.outcome for trial in worse if trial.outcome != "wrong"):
            words = {"cut-off": "cut off", "unparsed": "unreadable", "refused": "refused"}
            told = " and ".join(f"{count:,} are {words[outcome]}" for outcome, count in causes.most_common())
            answer += f" Of the {len(worse):,} replies that got worse, {told}."
        if verdict == INCONCLUSIVE and decision.pairs < len(asked):
            answer += f" It could not go on: {_why_unanswered(evidence)}"
        if verdict == INCONCLUSIVE and (needed := decision.pairs_needed(margin)):
            answer += f" At this rate it would take about {needed:,} problems, and the file has {len(asked):,}."
            answer += " A recording with a smaller --margin has more." if needed > len(asked) else ""
        listing = "\n".join(map(_flip, worse[:_FLIPS_SHOWN]))
        return (
            verdict,
            {"gap": flips.gap, "low": low, "high": high, "problems": decision.pairs, "margin": margin},
            answer,
            listing,
            "",
        )

    def deliver(self, finding: Finding) -> None:
        row = finding.table.iloc[0]
        if self.record and row["verdict"] == RECORDED:
            with whole_file(user_path(self.record)) as file:
                file.write(finding.detail.encode())
        if self.junit:
            with whole_file(user_path(self.junit)) as file:
                file.write(
                    junit(row["model"], row["verdict"], finding.answer, finding.listing, finding.evidence.run.seconds)
                )


@dataclass(frozen=True)
class _Prompts:
    """Made on demand, since hundreds of long ones would fill the memory."""

    specs: list[tuple[Spec, Format]]

    def __len__(self) -> int:
        return len(self.specs)

    def __iter__(self) -> Iterator[Any]:
        return (prompt_of(*each) for each in self.specs)


def _cells(curves: list[Curve]) -> list[Cell]:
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


def _scored_before(baseline: Baseline) -> list[tuple[Spec, Format, bool]]:
    specs = zip(baseline.specs(len(baseline.marks)), baseline.marks, strict=True)
    return [(*each, mark == RIGHT) for each, mark in specs if mark != UNSCORED]


def _decision(
    margin: float, asked: list[tuple[Spec, Format, bool]], trials: list[Trial]
) -> tuple[Decision, list[Trial]]:
    """With the trials that got worse. It reads in the file's order, and ends at the first problem with no reply:
    passing over those would let a model pass by failing to answer the hard ones.
    """
    answered = {trial.problem_id: trial for trial in trials if trial.call}
    pairs = [
        (answered[spec.problem_id], was_right)
        for spec, _, was_right in takewhile(lambda each: each[0].problem_id in answered, asked)
    ]
    decision = decide(((trial.outcome == "correct") - was_right for trial, was_right in pairs), margin)
    if decision.verdict == PASS and len(answered) < len(trials):
        decision = decision._replace(verdict=INCONCLUSIVE)
    return decision, [trial for trial, was_right in pairs[: decision.pairs] if was_right and trial.outcome != "correct"]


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
