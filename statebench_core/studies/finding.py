"""What a study found, and the stored evidence that it was found in."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import orjson
import pandas as pd

from statebench_core.analysis.provenance import Sources
from statebench_core.analysis.results import labelled
from statebench_core.errors import WorkbenchError
from statebench_core.registry import STUDIES, chart_of, study_class
from statebench_core.running.rounds import Cell
from statebench_core.running.runner import Job
from statebench_core.store.columns import FRAME_COLUMNS
from statebench_core.store.condition import Setup
from statebench_core.store.recorded import Recorded
from statebench_core.store.run import FINISHED, IMPORTED, OUT_OF_BUDGET, RUNNING, STOPPED, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial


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
    given_study: Any = None

    @classmethod
    def of_run(cls, source: Store | Recorded, run: Run, study: Any = None) -> "Evidence":
        return cls(source, run, RUNNING if source.is_running(run.run_id) else run.ending, given_study=study)

    @classmethod
    def of_whole_run(cls, source: Store | Recorded, run: Run, study: Any) -> "Evidence":
        """For reading a run with another study than its own."""
        return cls.of_run(source, replace(run, options=None), study)

    @classmethod
    def of_job(cls, job: Job) -> "Evidence":
        if not (job.run and job.plan):
            raise WorkbenchError("The run was stopped before its first call. Run it again to go on.")
        run = job.store.run(job.run.run_id) or job.run
        return cls(job.store, run, job.status, set(job.tally.trial_ids), job.plan.cells, job.study)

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
    def study(self) -> Any:
        """None for a run of plain trials from a harness or an earlier release."""
        if self.given_study:
            return self.given_study
        if self.run.study is None:
            return next(filter(None, (study_class(name).recognised(self) for name in STUDIES)), None)
        with self._reading():
            return study_class(self.run.study).restored(self._stored["options"])

    @property
    def has_own_finding(self) -> bool:
        """False for a plain sweep, which the views of all trials show in full."""
        return self.run.study != "run" and self.study is not None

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
    def finding(self) -> "Finding":
        with self._reading():
            found: Finding = self.study.finding(self)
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
    evidence: Evidence
    table: pd.DataFrame
    answer: str
    missing: str = ""
    """What the study has yet to ask, in a sentence."""
    shown: pd.DataFrame | None = None
    """The table in words, for people to read."""
    listing: str = ""
    """What a terminal prints in place of the chart."""
    detail: Any = None
    """Whatever else the study's chart needs."""
    exit_status: int | None = None
    """For the command line, where the finding decides it."""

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
        return f"{self.answer}\n{self.caveat}".strip()

    @property
    def sources(self) -> Sources:
        return Sources(self.evidence.frame, self.evidence.run, self.caveat)

    def bare_chart(self) -> Any:
        """For a page that shows the sources itself."""
        return chart_of(self.evidence.study.name, self)

    def chart(self) -> Any:
        """An Altair chart, with its sources under it."""
        return chart_of(self.evidence.study.name, self, self.sources.caption)

    def __repr__(self) -> str:
        return self.sentence


def in_words(table: pd.DataFrame, columns: Iterable[str], word: Callable[[float], str]) -> pd.DataFrame:
    return table.assign(**{name: ["–" if pd.isna(value) else word(value) for value in table[name]] for name in columns})
