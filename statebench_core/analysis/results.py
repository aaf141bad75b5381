"""Trials as one table, with the labels that keep unlike results apart."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import RESULT, TYPED
from statebench_core.hashing import digest
from statebench_core.problems.family import Family
from statebench_core.scoring.score import SCORED_OUTCOMES
from statebench_core.store.columns import FAMILY_COLUMNS, FRAME_COLUMNS, SETUP_COLUMNS, SPENDING, TABLE_COLUMNS, Row
from statebench_core.store.condition import Setup, setup_labels
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.run import RECORDED, YOURS, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

_TRIAL_ID = [column for column in TABLE_COLUMNS if column.name == "trial_id"]
_NUMBERS = {column.name: column.type for column in TABLE_COLUMNS if column.type is not str and not column.optional}


class Results:
    """The user's trials and the recorded ones, side by side. A trial that is in both counts once."""

    def __init__(self, store: Store | None, samples: bool = True) -> None:
        self._store, self._with_samples = store, samples
        self._cached: dict[object, tuple[object, pd.DataFrame]] = {}
        self._lock = Lock()

    @cached_property
    def sources(self) -> dict[str, Store | Recorded]:
        sources = {YOURS: self._store, RECORDED: bundled_runs() if self._with_samples else None}
        return {origin: source for origin, source in sources.items() if source}

    def frame(self) -> pd.DataFrame:
        return self._cached_frame(*self.sources.values())

    def stored_frame(self) -> pd.DataFrame:
        """Without the recorded trials."""
        return self._cached_frame(self.sources[YOURS])

    def _cached_frame(self, *sources: Store | Recorded) -> pd.DataFrame:
        """Made again only after the store has changed."""
        with self._lock:
            version = [source.version() for source in sources]
            if sources not in self._cached or self._cached[sources][0] != version:
                self._cached[sources] = version, labelled(_merged([source.table(FRAME_COLUMNS) for source in sources]))
            return self._cached[sources][1]

    def runs(self) -> dict[Run, int]:
        """Each run with its number of trials."""
        return {run: size for source in self.sources.values() for run, size in source.runs().items()}

    def source_of(self, run: Run) -> Store | Recorded:
        return self.sources[RECORDED if run.origin == RECORDED else YOURS]

    def run_frame(self, run: Run) -> pd.DataFrame:
        return read_frame(self.source_of(run), run.run_id)

    def trial(self, trial_id: str, origin: str | None = None) -> Trial:
        """The user may have repeated a recorded trial. `origin` says whose reply is meant."""
        sources = self.sources.values() if origin is None else [self.sources[RECORDED if origin == RECORDED else YOURS]]
        found = [trial for source in sources if (trial := source.trial(trial_id))]
        if not found:
            raise WorkbenchError(f"There is no trial {trial_id[:30]!r}; its run may have been deleted. Choose another.")
        return max(found, key=lambda trial: trial.call is not None)


def read_frame(source: Store | Recorded, run_id: str | None = None) -> pd.DataFrame:
    return labelled(source.table(FRAME_COLUMNS, run_id))


def with_run_names(frame: pd.DataFrame, source: Store | Recorded, runs: Iterable[Run]) -> pd.DataFrame:
    """A trial that is in several of the runs gets the first one's name."""
    names: dict[str, str] = {}
    for run in reversed(list(runs)):
        names |= dict.fromkeys(source.table(_TRIAL_ID, run.run_id)["trial_id"].tolist(), run.name)
    return frame.assign(run_name=frame["trial_id"].map(names).astype("str"))


@cache
def recorded_frame() -> pd.DataFrame:
    return read_frame(bundled_runs())


def overview(frame: pd.DataFrame) -> pd.DataFrame:
    """All that belongs in a view of everything. The lab's dozens of recorded networks would crowd out the rest."""
    is_left_out = frame["ad_hoc"] | (frame["model"].str.startswith("lab/") & (frame["origin"] == RECORDED))
    return frame[~is_left_out] if is_left_out.any() else frame


def _merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or tables[:1]
    if len(filled) == 1:
        return filled[0]
    own, recorded = filled
    shared = own[own["trial_id"].isin(recorded["trial_id"])]
    # The user's copy stands, unless it failed.
    failed = ~shared["outcome"].isin(SCORED_OUTCOMES)
    kept = recorded[~recorded["trial_id"].isin(shared["trial_id"][~failed])]
    return pd.concat([own.drop(shared.index[failed]), kept], ignore_index=True)


def labelled(table: pd.DataFrame, every_role: bool = False) -> pd.DataFrame:
    """Add what analysis groups by. `setup` and `family` label the two parts of the condition.

    A study stores its intermediate calls as trials. They are left out, unless `every_role` is set.
    """
    is_kept = table["role"].isin([RESULT, TYPED]) | every_role
    frame = (table if is_kept.all() else table[is_kept]).astype(_NUMBERS).reset_index(drop=True)
    frame["values"] = frame["values"].astype("float64").fillna(0).astype("int64")
    frame[SPENDING] = frame.reindex(columns=SPENDING).astype("float64")
    frame["filler_level"] = frame["filler_level"].astype("str").fillna("none")
    frame["scored"] = frame["outcome"].isin(SCORED_OUTCOMES)
    frame["correct"] = (frame["outcome"] == "correct").astype("float64").where(frame["scored"])
    frame["ad_hoc"] = frame["role"] == TYPED
    frame["setup"] = labels(frame, SETUP_COLUMNS, lambda rows: setup_labels(list(map(Setup.from_row, rows))))
    # The same without the mode, for sentences that state the mode in words of their own.
    firsts = frame.drop_duplicates("setup")
    without_modes = setup_labels(list(map(Setup.from_row, distinct_rows(firsts, SETUP_COLUMNS))), with_mode=False)
    frame["who"] = frame["setup"].map(dict(zip(firsts["setup"], without_modes, strict=True))).astype("str")
    frame["family"] = labels(frame, FAMILY_COLUMNS, lambda rows: [family_of(row).label for row in rows])
    frame["format"] = labels(frame, ["format", "format_id"], _format_labels)
    return frame


def labels(frame: pd.DataFrame, columns: list[str], label: Callable[[list[Row]], list[str]]) -> "pd.Series[str]":
    """`label` is given each distinct combination of the columns' values once."""
    # Most of the columns hold one value throughout, and seeing that is far quicker than grouping by them.
    varying = [name for name in columns if not _is_constant(frame[name])]
    codes = np.zeros(len(frame), dtype=int)
    if varying:
        codes = frame.groupby(varying, sort=False, dropna=False).ngroup().to_numpy()
    rows = distinct_rows(frame[columns].iloc[np.flatnonzero(~pd.Series(codes).duplicated())], columns)
    return pd.Series(label(rows), dtype="str").take(codes).set_axis(frame.index)


def _is_constant(column: "pd.Series[Any]") -> bool:
    if column.empty or pd.isna(first := column.iloc[0]):
        return bool(column.isna().all())
    return bool((column == first).fillna(False).all())


def stable_ids(frame: pd.DataFrame, column: str) -> dict[str, str]:
    """For `setup` or `format`: each label, by an id. A label changes when a namesake arrives, and an id never does."""
    firsts = frame.drop_duplicates(column).sort_values(column)
    if column == "format":
        builtin = {load_format(name).fingerprint: name for name in BUILTIN_FORMATS}
        ids = [builtin.get(each[:FINGERPRINT_DIGITS], each) for each in firsts["format_id"]]
    else:
        # Later releases add columns, so one that is at its default stays out of the id.
        own = labels(firsts, SETUP_COLUMNS, lambda rows: [digest(*_set_cells(row))[:10] for row in rows])
        ids = list(own + ("-" + firsts["origin"]).where(own.duplicated(keep=False), ""))
    return {label if ids.count(key) > 1 else key: label for key, label in zip(ids, firsts[column], strict=True)}


def _set_cells(row: Row) -> list[str]:
    return [f"{each.name}={row[each.name]}" for each in TABLE_COLUMNS if row.get(each.name) not in (None, each.default)]


def distinct_rows(frame: pd.DataFrame, columns: list[str]) -> list[Row]:
    """With None where a cell is empty."""
    distinct = frame[columns].drop_duplicates().to_numpy(dtype=object)
    return [dict(zip(columns, values, strict=True)) for values in np.where(pd.isna(distinct), None, distinct)]  # type: ignore[call-overload]


def short_family_labels(frame: pd.DataFrame) -> "pd.Series[str]":
    return labels(frame, FAMILY_COLUMNS, lambda rows: [family_of(row).short_label for row in rows])


def family_of(row: Row) -> Family:
    settings = {name: row[name] for name in FAMILY_COLUMNS}
    if settings["filler_level"] == "none":
        settings["filler_level"] = None
    return Family(**settings)


def _format_labels(rows: list[Row]) -> list[str]:
    """An edited format is not the format that it was edited from, whatever it is called."""
    ids = defaultdict(set)
    for row in rows:
        ids[row["format"]].add(row["format_id"])

    def label(name: str, format_id: str) -> str:
        # Ai2's rows each list their own names, which does not make each row a format.
        if name.startswith("ai2:"):
            return name
        # A format is still itself where it has grown to take more variables.
        origin = format_id[:FINGERPRINT_DIGITS]
        marks = [origin[:4]] if not all(other.startswith(origin) for other in ids[name]) else []
        if format_id != origin and sum(other.startswith(origin) for other in ids[name] - {origin}) > 1:
            marks.append(format_id.removeprefix(origin))
        return f"{name} ({' '.join(marks)})" if marks else name

    return [label(row["format"], row["format_id"]) for row in rows]
