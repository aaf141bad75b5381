"""Comparing by any one part of the condition, with all the rest held the same."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

import orjson
import pandas as pd

from statebench_core.analysis.accuracy import shortcut_advice
from statebench_core.analysis.paired.comparison import QUESTION, Comparison, NothingToCompare
from statebench_core.analysis.provenance import describe_problems, with_provenance
from statebench_core.analysis.results import distinct_rows, family_of, labels
from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.store.columns import FAMILY_COLUMNS, SETUP_COLUMNS, Row
from statebench_core.store.condition import Setup, label_parts

PLAIN = "plain"
_CONDITION = SETUP_COLUMNS + FAMILY_COLUMNS
# These live in the `settings` column.
_MODEL_SETTINGS = ("effort", "revision", "max_output_tokens", "context_window", "chat", "precision")
# The columns that may differ between the sides, where that is not just the one compared by.
_VARYING = {
    "model": ["model", "settings", "variant"],
    "mode": ["mode", "settings"],
    "setup": SETUP_COLUMNS,
    "protocol": [field.name for field in fields(Protocol)],
    "family": FAMILY_COLUMNS,
    "filler": ["filler", "filler_level"],
}
COMPARABLE = tuple(dict.fromkeys(["format", *_VARYING, *_CONDITION, *_MODEL_SETTINGS]))


@dataclass(frozen=True)
class Contrast:
    """One comparison for each combination of the rest of the condition, since those are never pooled."""

    by: str
    comparisons: dict[str, Comparison]
    """By what their sides have in common."""

    @property
    def table(self) -> pd.DataFrame:
        tables = [self._table_of(each).assign(condition=common) for common, each in self.comparisons.items()]
        return pd.concat(tables, ignore_index=True).infer_objects()

    @property
    def table_to_save(self) -> pd.DataFrame:
        """Each row also names the model, tiers and sizes of its own comparison, so that it can be read alone."""
        tables = [with_provenance(self._table_of(each), each.attempted) for each in self.comparisons.values()]
        return pd.concat(tables, ignore_index=True).infer_objects()

    def _table_of(self, comparison: Comparison) -> pd.DataFrame:
        values = comparison.attempted.drop_duplicates("side")[["side", "value"]]
        table = comparison.table.merge(values)
        return table.assign(side=table.pop("value")).rename(columns={"side": self.by})

    @property
    def sentence(self) -> str:
        lines = []
        for common, each in self.comparisons.items():
            pooled = f"{describe_problems(each.paired)}; {', '.join(each.paired['format'].unique())}; {common}"
            lines.append(f"{each.sentence} This pools {pooled}. {shortcut_advice(each.accuracy)}".strip())
        return "\n".join(lines)


def contrast(frame: pd.DataFrame, by: str, reference: object = None) -> Contrast:
    by = by.strip().lower().replace("-", "_")
    if by not in COMPARABLE:
        raise unknown("column to compare by", by, COMPARABLE)
    held = [column for column in _CONDITION if column not in _VARYING.get(by, [by])]
    frame = frame.assign(
        value=_values(frame, by), held=labels(frame, held, lambda rows: [_held(row, by) for row in rows])
    )
    frame["side"] = frame["value"].map(lambda value: _side(by, value))
    base = None if reference is None else _named_side(frame, by, reference)
    setups = list(map(Setup.from_row, distinct_rows(frame, SETUP_COLUMNS)))
    comparisons: dict[str, Comparison] = {}
    for _, part in frame.groupby("held", sort=False):
        if base is None or (part["side"] == base).any():
            with suppress(NothingToCompare):
                sides = _told_apart(part, base)
                question = [key for key in QUESTION if key not in ("family", by)]
                comparison = Comparison(sides, "side", by.replace("_", " "), base, question)
                if len(comparison):
                    comparisons[_in_common(comparison.paired, setups, comparisons)] = comparison
    if not comparisons:
        raise NothingToCompare(f"values of {by}, with all else the same,", frame)
    return Contrast(by, comparisons)


def what_varies(frame: pd.DataFrame) -> list[str]:
    """The single settings that take several values among these trials."""
    single = [name for name in COMPARABLE if name not in ("setup", "settings", "model", "protocol", "family")]
    distinct = frame.drop_duplicates([*_CONDITION, "format"])
    return [name for name in single if _values(distinct, name).nunique(dropna=False) > 1]


def _values(frame: pd.DataFrame, by: str) -> "pd.Series[Any]":
    if by == "protocol":
        return labels(frame, SETUP_COLUMNS, lambda rows: [Setup.from_row(row).protocol.label or PLAIN for row in rows])
    if by in frame:
        return frame[by].astype(object).where(frame[by].notna(), None)
    settings = frame["settings"]
    return settings.map({text: orjson.loads(text).get(by) for text in settings.unique()}).astype(object)


def _held(row: Row, by: str) -> str:
    if by in _MODEL_SETTINGS:
        settings = orjson.loads(row["settings"])
        row = row | {"settings": {name: value for name, value in settings.items() if not name.startswith(by)}}
    return repr(row)


def _side(by: str, value: Any) -> str:
    if isinstance(value, str) and by in ("format", "model", "setup", "protocol", "family"):
        return value
    return f"{by.replace('_', ' ')} {_spelled(value)}"


def _spelled(value: Any) -> str:
    if pd.isna(value):
        return "default"
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _named_side(frame: pd.DataFrame, by: str, reference: object) -> str:
    wanted = _spelled(reference).strip().casefold()
    wanted = {"true": "on", "false": "off"}.get(wanted, wanted)
    sides = {_spelled(value): side for value, side in frame.drop_duplicates("side")[["value", "side"]].to_numpy()}
    for spelled, side in sides.items():
        if spelled.casefold() == wanted or (spelled, wanted) == ("default", "none") or f"{spelled}.0" == wanted:
            return str(side)
    raise unknown(f"value of {by}", reference, sides)


def _told_apart(part: pd.DataFrame, base: str | None) -> pd.DataFrame:
    """A side that stands for several conditions, such as one model at two efforts, becomes a side for each."""
    whole = part["setup"] + ", " + part["family"] if part["family"].nunique() > 1 else part["setup"]
    is_mixed = whole.groupby(part["side"]).transform("nunique") > 1
    if (part.loc[is_mixed, "side"] == base).any():
        mixed = " and ".join(whole[part["side"] == base].unique())
        raise WorkbenchError(f"The reference stands for {mixed}. Choose the runs to compare, or compare by setup.")
    return part.assign(side=part["side"].mask(is_mixed, whole), value=part["value"].mask(is_mixed, whole))


def _in_common(trials: pd.DataFrame, setups: Sequence[Setup], taken: Collection[str]) -> str:
    """What all the sides share, worded so as to tell it from the other `setups`."""
    conditions = [
        [*label_parts(Setup.from_row(row), setups), family_of(row).filler_label, *family_of(row).traits]
        for row in distinct_rows(trials, _CONDITION)
    ]
    shared = [part for part in conditions[0] if all(part in other for other in conditions)]
    label = ", ".join(shared) or "all else the same"
    return f"{label} ({len(taken) + 1})" if label in taken else label
