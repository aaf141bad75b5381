"""Record a model's outcomes once, and later test whether it has got worse."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.formats.choices import Tiers
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import GATE
from statebench_core.hashing import digest
from statebench_core.output import check_destination, whole_file
from statebench_core.problems.spec import Spec
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.running.run_settings import Order
from statebench_core.settings import Setting, changed
from statebench_core.store.condition import Setup
from statebench_core.store.trial import Trial, now
from statebench_core.studies.finding import Evidence
from statebench_core.studies.gate.baseline import (
    LEAST_MARGIN,
    MARK,
    MOST_MARGIN,
    Baseline,
    Cell,
    check_same,
    pinned,
    prompt_of,
)
from statebench_core.studies.gate.junit import junit
from statebench_core.studies.gate.reading import (
    GateFinding,
    as_recorded,
    as_tested,
    cells_of,
    decision_on,
    scored_before,
)
from statebench_core.studies.gate.unfinished import mark_unfinished, unfinished_occasion
from statebench_core.studies.gate.verdict import (
    EXIT_STATUS,
    INCONCLUSIVE,
    problems_for,
)
from statebench_core.studies.horizon.study import Horizon, retrace
from statebench_core.studies.search import MaxLength, Search, asked_once
from statebench_core.textfiles import user_path

# Where damage shows soonest: there is room to fall, and most problems have something to lose.
TARGET = 2 / 3
_USUAL_MARGIN = 0.1


@dataclass(frozen=True, kw_only=True)
class Gate(Search):
    """Check that a model has not got worse. Record it once with --record, and test it later with --against.

    It always asks anew. The exit status is 0 for a pass, 3 for a fail, and 4 when it cannot tell.
    """

    name = "gate"
    refuses_replay = True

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

    def __post_init__(self) -> None:
        self._set(
            **{name: str(path) for name, path in vars(self).items() if isinstance(path, Path) and name != "formats"}
        )
        self._set(_given=changed(self))
        super().__post_init__()
        if bool(self.record) == bool(self.against):
            raise WorkbenchError("Give either --record FILE, to record the model, or --against FILE, to test it.")

    @property
    def resumes(self) -> bool:
        return bool(self.record)

    @cached_property
    def occasion(self) -> str:
        """It goes into the variant, so that no stored reply can stand in for a new one."""
        return (self.record and unfinished_occasion(user_path(self.record))) or uuid4().hex[:8]

    @property
    def label(self) -> str:
        return f"gate, {'recording' if self.record else 'against'} {Path(self.record or self.against or '').name}"

    def identity(self, setups: Sequence[Setup]) -> str:
        return digest(self.occasion, self.identity_for(setups[0]), self.margin, self.max_length)

    @cached_property
    def _recorded(self) -> Baseline:
        baseline = Baseline.read(user_path(self.against or ""))
        own, cells = self._unrecorded("", {}, baseline.cells), baseline.cells
        formats = [format.name for format in self.grid.formats]
        recorded = {"simple": False} | baseline.problems | {"margin": baseline.margin}
        for name in vars(self)["_given"]:
            if name in recorded:
                check_same(name, ({"simple": False} | own.problems | {"margin": own.margin})[name], recorded[name])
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
        if not grid.family.simple:
            # Left out unless it is set, so that the file stays one that earlier releases can read.
            del problems["simple"]
        margin = self.margin or _USUAL_MARGIN
        return Baseline(
            model=model, recorded_on=now()[:10], margin=margin, settings=settings, problems=problems, cells=cells
        )

    def orders(self, given: Sequence[Order]) -> list[Order]:
        [order] = asked_once(given, "A gate")
        if self.record:
            check_destination(user_path(self.record), MARK)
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
            if user_path(self.record or "").is_file():
                work += f" A finished recording replaces {self.record}."
        return {"Gate": f"{work} These figures are for one round, and going ahead covers the later ones."}

    def facts(self, progress: Progress) -> dict[str, Any]:
        subject = progress.subjects[0]
        if self.against:
            return {"baseline": self._recorded.model_dump()}
        return {"settings": pinned(subject.settings) | {"mode": subject.mode.name}}

    def rounds(self, progress: Progress) -> Iterator[Round]:
        yield from self._testing(progress) if self.against else self._recording(progress)

    @property
    def _search(self) -> Horizon:
        return Horizon(**self.options, accuracy=TARGET)

    def _recording(self, progress: Progress) -> Iterator[Round]:
        search = self._search
        curves = search.curves(progress.subjects[0].setup(), may_step_down=False)
        for round in search.rounds(progress, curves):
            yield Round([Batch([replace(prompt, role=GATE) for prompt in round.batches[0].prompts])])
        if cells := cells_of(curves):
            baseline = self._unrecorded("", {}, cells)
            yield Round([Batch(_Prompts(list(baseline.specs(problems_for(baseline.margin)))))])

    def _testing(self, progress: Progress) -> Iterator[Round]:
        baseline, trials = self._recorded, list[Trial]()
        asked = scored_before(baseline)
        # A local model writes a whole batch in little more time than one reply.
        size = 32 if progress.subjects[0].model.concurrency >= 32 else 8
        for start in range(0, len(asked), size):
            yield Round([Batch([prompt_of(spec, format) for spec, format, _ in asked[start : start + size]])])
            trials += progress.answers()
            decision, _ = decision_on(baseline.margin, asked, trials)
            if decision.verdict != INCONCLUSIVE or decision.pairs < len(trials):
                return

    def finding(self, evidence: Evidence) -> GateFinding:
        setup = evidence.setups[0]
        if self.against:
            reading = as_tested(evidence)
        else:
            retrace(curves := self._search.curves(setup, may_step_down=False), evidence)
            reading = as_recorded(evidence, curves, partial(self._unrecorded, setup.model, evidence.facts["settings"]))
        row = {"verdict": reading.verdict, "gap": math.nan, "low": math.nan, "high": math.nan}
        about = {"calls": int(evidence.frame["turns"].sum()), "model": setup.model, "date": evidence.run.created_at}
        return GateFinding(
            evidence,
            pd.DataFrame([{**row, **reading.figures, **about}]),
            reading.sentence,
            listing=reading.flips,
            exit_status=EXIT_STATUS[reading.verdict],
            reading=reading,
            record=self.record,
            against=self.against,
            junit=self.junit,
        )

    def prepare_files(self) -> None:
        # CI uploads the JUnit file even when the gate could not start, so an earlier pass must not stay in it.
        if self.junit:
            check_destination(user_path(self.junit), "<testsuite")
            with whole_file(user_path(self.junit)) as file:
                file.write(junit("The model", INCONCLUSIVE, "The gate reached no verdict. Its output says why.", "", 0))
        if self.record:
            check_destination(user_path(self.record), MARK)
            mark_unfinished(user_path(self.record), self.occasion)


@dataclass(frozen=True)
class _Prompts:
    """Made on demand, since hundreds of long ones would fill the memory."""

    specs: list[tuple[Spec, Format]]

    def __len__(self) -> int:
        return len(self.specs)

    def __iter__(self) -> Iterator[Any]:
        return (prompt_of(*each) for each in self.specs)
