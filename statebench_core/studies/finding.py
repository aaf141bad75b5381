"""What a study found, and the stored evidence that it was found in."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, cast

import orjson
import pandas as pd

from statebench_core.analysis.accuracy import shortcut_advice
from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed, summary_table
from statebench_core.analysis.paired.gap import Gap, widest
from statebench_core.analysis.provenance import Sources
from statebench_core.analysis.results import labelled
from statebench_core.errors import WorkbenchError
from statebench_core.registry import SWEEP
from statebench_core.running.rounds import Cell
from statebench_core.running.runner import Job
from statebench_core.store.columns import EXPORT_COLUMNS, FRAME_COLUMNS
from statebench_core.store.condition import Setup
from statebench_core.store.recorded import Recorded
from statebench_core.store.run import FINISHED, IMPORTED, OUT_OF_BUDGET, RUNNING, STOPPED, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial
from statebench_core.studies.study import Study, study_class


@dataclass(eq=False)
class Evidence:
    """A run's stored trials, with what it stored about itself."""

    source: Store | Recorded
    run: Run
    ending: str | None
    trial_ids: Collection[str] | None = None
    """Only these of the run's trials. A named run may hold more, from other commands."""
    cells: Mapping[Cell, int] | None = None
    """How many trials each cell was to have, where the plan is at hand."""
    given_study: Study | None = None

    @classmethod
    def of_run(cls, source: Store | Recorded, run: Run, study: Study | None = None) -> "Evidence":
        return cls(source, run, RUNNING if source.is_running(run.run_id) else run.ending, given_study=study)

    @classmethod
    def of_whole_run(cls, source: Store | Recorded, run: Run, study: Study) -> "Evidence":
        """For reading a run with another study than its own."""
        return cls.of_run(source, replace(run, options=None), study)

    @classmethod
    def of_job(cls, job: Job) -> "Evidence":
        if not (job.run and job.plan):
            raise WorkbenchError("The run was stopped before its first call. Run it again to go on.")
        run = job.store.run(job.run.run_id) or job.run
        return cls(job.store, run, job.status, set(job.tally.trial_ids), job.plan.cells, cast(Study, job.study))

    @cached_property
    def _stored(self) -> dict[str, Any]:
        return dict(orjson.loads(self.run.options or "{}"))

    @cached_property
    def setups(self) -> list[Setup]:
        """Who was asked, and how, before the study changed anything."""
        return list(map(Setup.from_row, self._stored.get("setups", ())))

    @property
    def facts(self) -> dict[str, Any]:
        return dict(self._stored.get("facts", {}))

    @cached_property
    def study(self) -> Study | None:
        """None for plain trials, such as those of a harness."""
        if self.given_study or self.run.study is None:
            return self.given_study
        with self._reading():
            return study_class(self.run.study).restored(self._stored["options"])

    @property
    def has_own_finding(self) -> bool:
        """False for a plain sweep, which the views of all trials show in full."""
        return self.run.study not in (None, SWEEP)

    @property
    def whole_run(self) -> "Evidence":
        """A resumed run asks only for the missing trials, but its finding uses all of them."""
        return replace(self, trial_ids=None)

    def part(self, trials: Sequence[Trial], is_finished: bool) -> "Evidence":
        """For one of the questions that a study asks. It shares what has been read from the store."""
        part = replace(self, trial_ids={trial.trial_id for trial in trials})
        if is_finished:
            part.ending = FINISHED
        elif self.ending == FINISHED:
            part.ending = STOPPED
        part.trials, part._times = list(trials), self._times
        part.frame = self.frame[self.frame["trial_id"].isin(part.trial_ids or ())].reset_index(drop=True)
        return part

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each trial, whatever its role."""
        table = self.source.table(FRAME_COLUMNS, self.run.run_id)
        if self.trial_ids is not None:
            table = table[table["trial_id"].isin(self.trial_ids)]
        elif self.setups:
            asked = [(setup.model, setup.settings, setup.variant or "") for setup in self.setups]
            table = table[pd.MultiIndex.from_frame(table[["model", "settings", "variant"]].fillna("")).isin(asked)]
        return labelled(table, every_role=True)

    @cached_property
    def trials(self) -> list[Trial]:
        wanted = set(self.frame["trial_id"])
        return [trial for trial in self.source.trials(self.run.run_id) if trial.trial_id in wanted]

    @property
    def is_partial(self) -> bool:
        return self.ending in (RUNNING, STOPPED, OUT_OF_BUDGET)

    @property
    def unanswered(self) -> str:
        """For a study whose size was known beforehand."""
        planned, scored = self._stored.get("planned", 0), self.frame["scored"].sum()
        return f"{planned - scored:,} of its {planned:,} trials have no reply." if scored < planned else ""

    @cached_property
    def _times(self) -> "pd.Series[str]":
        """When each reply of the run was made, by its trial's id."""
        table = self.source.table([EXPORT_COLUMNS["trial_id"], EXPORT_COLUMNS["answered_at"]], self.run.run_id)
        return table.set_index("trial_id")["answered_at"].dropna()

    @property
    def answered_at(self) -> "pd.Series[str]":
        return self._times[self._times.index.isin(self.frame["trial_id"])]

    @cached_property
    def age(self) -> str:
        """Empty unless replies were taken from the store, since the model may have changed after they were made."""
        times = self.answered_at
        older = times[times < str(self._stored.get("started_at", ""))]
        if older.empty:
            return ""
        first, last = str(older.min())[:10], str(older.max())[:10]
        when = f"on {first}" if first == last else f"from {first} to {last}"
        return f"Replies older than this start: {len(older):,} of {len(times):,}, made {when} and taken from the store."

    @cached_property
    def hosts(self) -> str:
        """Empty unless a gateway said where it sent the requests. Its hosts may run one model in different ways."""
        counts = self.frame["host"].dropna().astype(str).str.split(", ").explode().value_counts()
        listed = ", ".join(f"{host} ({count:,})" for host, count in counts.items())
        return f"Replies by the host that served them: {listed}." if listed else ""

    @cached_property
    def finding(self) -> "Finding":
        with self._reading():
            found = self.study.finding(self) if self.study else plain_finding(self)
        # A finding outlives its store in a notebook, so all that it will need is read now.
        _ = found.evidence.age
        return found

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """An imported run may say anything of itself."""
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            if self.run.origin != IMPORTED:
                raise
            raise WorkbenchError(
                f"What the run {self.run.name} says of its study cannot be read ({error!r:.80}). "
                "If it came from an edited file or a newer workbench, import the original or upgrade."
            ) from None


@dataclass(frozen=True, repr=False, eq=False)
class Finding:
    """Each study has a subclass, with whatever else its chart and its page show. Those only show it."""

    evidence: Evidence
    table: pd.DataFrame
    answer: str
    """For a newcomer: who, how many right of how many, and whether that could be luck."""
    _: KW_ONLY
    details: str = ""
    """What goes under the answer: intervals, tests and settings."""
    missing: str = ""
    """What the study has yet to ask, in a sentence."""
    shown: pd.DataFrame | None = None
    """The table in words, for people to read."""
    listing: str = ""
    """What a terminal prints in place of the chart."""
    exit_status: int | None = None
    """For the command line, where the finding decides it."""

    @property
    def parts(self) -> Mapping[str, "Finding"]:
        """The findings that this one is put together from, by the name that a link gives each."""
        return {}

    @property
    def status(self) -> str:
        """finished, stopped, out of budget, or running."""
        return self.evidence.ending or (STOPPED if self.missing else FINISHED)

    @property
    def caveat(self) -> str:
        """Empty unless the finding is partial."""
        if self.status == FINISHED:
            return self.missing
        how = {RUNNING: "is still going", OUT_OF_BUDGET: "ran out of budget"}.get(self.status, "was stopped")
        return f"This finding is partial: the run {how}. {self.missing}".strip()

    @property
    def sentence(self) -> str:
        return "\n".join(filter(None, [self.answer, self.details, self.caveat, self.evidence.age, self.evidence.hosts]))

    @property
    def sources(self) -> Sources:
        remarks = filter(None, [self.caveat, self.evidence.age, self.evidence.hosts])
        return Sources(self.evidence.frame, self.evidence.run, " ".join(remarks))

    def __repr__(self) -> str:
        return self.sentence


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CurveFinding(Finding):
    """Accuracy against length."""

    layout: Layout

    @cached_property
    def placed(self) -> pd.DataFrame:
        return placed(self.evidence.frame, self.layout)

    @cached_property
    def points(self) -> pd.DataFrame:
        return curve_points(self.placed, self.layout)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GapFinding(Finding):
    """One or more ways of answering, each against the same reference."""

    gaps: Sequence[Gap]

    @property
    def widest(self) -> Gap:
        return widest(self.gaps)


def plain_finding(evidence: Evidence) -> CurveFinding:
    """What any set of trials shows: accuracy, cell by cell."""
    if (frame := evidence.frame).empty:
        raise WorkbenchError("No trial has been saved yet. Run it again to go on.")
    shown, cells = summary_table(frame, evidence.cells)
    layout = Layout(facet=natural_facet(frame, "tier"))
    return CurveFinding(
        evidence, cells, shortcut_advice(cells), missing=evidence.unanswered, shown=shown, layout=layout
    )


def in_words(table: pd.DataFrame, columns: Iterable[str], word: Callable[[float], str]) -> pd.DataFrame:
    return table.assign(**{name: ["–" if pd.isna(value) else word(value) for value in table[name]] for name in columns})
