"""Trials as one table, with the labels that keep unlike results apart."""

from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from threading import Lock

import orjson
import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import is_algorithm
from statebench_core.problems.problem import AD_HOC_PREFIX
from statebench_core.scoring.score import SCORED_OUTCOMES
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.store import Store
from statebench_core.store.trial import Run, Trial

OWN, RECORDED = "yours", "recorded"
STORED_COLUMNS = (
    *(
        "trial_id",
        "model",
        "mode",
        "settings",
        "tier",
        "format",
        "format_id",
        "variables",
        "values",
        "length",
    ),
    *("filler", "filler_level", "strict", "problem_id", "repeat", "dependency", "sensitivity", "tokens"),
    *("tokens_exact", "outcome", "variable_accuracy", "chance", "variable_chance", "shortcuts"),
)
_NUMBERS = {
    **dict.fromkeys(("variables", "length", "repeat", "dependency", "tokens"), "int64"),
    **dict.fromkeys(("filler", "sensitivity", "variable_accuracy", "chance", "variable_chance"), "float64"),
    **dict.fromkeys(("strict", "tokens_exact"), "bool"),
}


class Results:
    """The user's trials and the recorded ones, side by side. A trial that is in both counts once."""

    def __init__(self, store: Store | None, samples: bool = True) -> None:
        self._store, self._with_samples = store, samples
        self._cached: tuple[object, pd.DataFrame] | None = None
        self._lock = Lock()

    @cached_property
    def sources(self) -> dict[str, Store | Recorded]:
        sources = {OWN: self._store, RECORDED: bundled_runs() if self._with_samples else None}
        return {origin: source for origin, source in sources.items() if source}

    def frame(self) -> pd.DataFrame:
        """Read again only after the store has changed."""
        with self._lock:
            version = [source.version() for source in self.sources.values()]
            if not self._cached or self._cached[0] != version:
                tables = [source.table(STORED_COLUMNS).assign(origin=origin) for origin, source in self.sources.items()]
                self._cached = version, labelled(_merged(tables))
            return self._cached[1]

    def runs(self) -> dict[Run, tuple[str, int]]:
        """Each run with its origin and its number of trials."""
        return {run: (origin, size) for origin, source in self.sources.items() for run, size in source.runs().items()}

    def run_frame(self, run_id: str, origin: str = OWN) -> pd.DataFrame:
        return read_frame(self.sources[origin], run_id)

    def trial(self, trial_id: str) -> Trial:
        found = [trial for source in self.sources.values() if (trial := source.trial(trial_id))]
        if not found:
            raise WorkbenchError(f"There is no trial {trial_id[:30]!r}; its run may have been deleted. Choose another.")
        return max(found, key=lambda trial: trial.call is not None)


def read_frame(source: Store | Recorded, run_id: str | None = None) -> pd.DataFrame:
    return labelled(source.table(STORED_COLUMNS, run_id).assign(origin=OWN if isinstance(source, Store) else RECORDED))


@cache
def recorded_frame() -> pd.DataFrame:
    return read_frame(bundled_runs())


def overview(frame: pd.DataFrame) -> pd.DataFrame:
    """All that belongs in a view of everything. The lab's dozens of recorded networks would crowd out the rest."""
    return frame[~frame["ad_hoc"] & ~(frame["model"].str.startswith("lab/") & (frame["origin"] == RECORDED))]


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


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Add what analysis groups by. `setup` names a model in one mode with one set of settings."""
    frame = table.astype(_NUMBERS).reset_index(drop=True)
    frame["filler_level"] = frame["filler_level"].astype("str").fillna("none")
    frame["values"] = frame["values"].astype("float64").fillna(0).astype("int64")
    frame["scored"] = frame["outcome"].isin(SCORED_OUTCOMES)
    frame["correct"] = (frame["outcome"] == "correct").astype("float64").where(frame["scored"])
    frame["ad_hoc"] = frame["problem_id"].astype("str").str.startswith(AD_HOC_PREFIX)
    frame["setup"] = _named(frame, ["model", "mode", "settings"], _setup_names)
    frame["format"] = _named(frame, ["format", "format_id"], _format_names)
    return frame


def _named(
    frame: pd.DataFrame, columns: list[str], namer: Callable[[list[tuple[str, ...]]], list[str]]
) -> "pd.Series[str]":
    codes = frame.groupby(columns, sort=False).ngroup()
    distinct = frame.loc[codes.drop_duplicates().index, columns].itertuples(index=False, name=None)
    return pd.Series(namer(list(distinct)), dtype="str").take(codes.to_numpy()).set_axis(frame.index)


def _format_names(formats: list[tuple[str, ...]]) -> list[str]:
    """An edited format is not the format that it was edited from, whatever it is called."""
    counts = Counter(name for name, _ in formats)
    # Ai2's rows each list their own names, which does not make each row a format.
    return [name if counts[name] == 1 or name.startswith("ai2:") else f"{name} ({id[:4]})" for name, id in formats]


def short_name(model: str) -> str:
    provider, _, model_id = model.partition("/")
    if is_algorithm(model):
        return f"{model_id} (algorithm)"
    return model_id.rstrip("/").rpartition("/")[2] if provider == "hf" else model


def _setup_names(setups: list[tuple[str, ...]]) -> list[str]:
    parsed = [(model, mode, orjson.loads(settings)) for model, mode, settings in setups]
    names = []
    for model, mode, settings in parsed:
        namesakes = {other for other, _, _ in parsed if short_name(other) == short_name(model)}
        siblings = [other for name, other_mode, other in parsed if (name, other_mode) == (model, mode)]
        keys = sorted(
            {key for other in siblings for key in other if other.get(key) != settings.get(key)}
            | {key for key in settings if any(key not in other for other in siblings)}
        )
        parts = [short_name(model) if len(namesakes) == 1 else model]
        parts += [mode] * (mode != ("likelihood" if model.startswith("hf/") else "generate"))
        parts += [f"{key.replace('_', ' ')} {_brief(key, settings.get(key, 'default'))}" for key in keys]
        names.append(" · ".join(parts))
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} · {setup[2]}" for name, setup in zip(names, setups, strict=True)]


def _brief(key: str, value: object) -> str:
    return str(value)[:8] if key == "revision" else str(value)
