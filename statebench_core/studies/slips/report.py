"""The slips in any step-by-step trials: their table, their comparisons and their sentences."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from statebench_core.analysis.paired.pairs import Pair, corrected
from statebench_core.analysis.statistics import SIGNIFICANCE, p_text, points, with_unit
from statebench_core.errors import WorkbenchError
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import in_words
from statebench_core.studies.horizon.scorecard import CURVE
from statebench_core.studies.slips.rates import ALL, Rates

_LENGTHS = [f"{name}{end}" for name in ("predicted_horizon", "trusted_length") for end in ("", "_low", "_high")]
_COLUMNS = ["kind", "steps", "slips", "rate", "low", "high", *_LENGTHS, "is_bound", "read", "lost_place"]
# With more curves than this, only the table has the detail of each.
_MOST_TOLD = 2


def percent(rate: float) -> str:
    return f"{100 * rate:.2g}%" if 0 < rate < 0.1 else f"{rate:.0%}"


def length_reading(row: Any, name: str) -> str:
    """Such as `about 45 (33 to 64)`, from a row whose kind is `all`."""
    estimate, low, high = (
        "no limit" if row[name + end] == math.inf else f"{row[name + end]:,.0f}" for end in ("", "_low", "_high")
    )
    if pd.isna(row[name]):
        return "–"
    if low == "no limit" or high == "0":
        return low if low != "0" else "none"
    if row["is_bound"]:
        return "unknown" if low == "0" else f"at least {low}"
    return f"{estimate} ({low} to {high})"


class SlipReport:
    def __init__(self, frame: pd.DataFrame, trials: Iterable[Trial]) -> None:
        by_id = {trial.trial_id: trial for trial in trials if trial.call and trial.mode != "likelihood"}
        self.frame = frame[frame["trial_id"].isin(by_id) & frame["stepwise"]]
        if self.frame.empty:
            raise WorkbenchError("No step-by-step reply is here yet. Ask for some with `statebench slips`.")
        varying = [key for key in CURVE if self.frame[key].nunique() > 1] or ["format"]
        self.curves: dict[str, Rates] = {}
        for _, rows in self.frame.groupby(CURVE, sort=False):
            name = " · ".join(f"{rows[key].iloc[0]}{f' {key}' * (key in ('variables', 'values'))}" for key in varying)
            self.curves[name] = Rates(rows, [by_id[each] for each in rows["trial_id"]])

    @cached_property
    def table(self) -> pd.DataFrame:
        named = ["model", *CURVE]
        rows = [
            dict(rates.frame[named].iloc[0]) | {"curve": name} | row
            for name, rates in self.curves.items()
            for row in rates.rows()
        ]
        return pd.DataFrame(rows).reindex(columns=[*_COLUMNS, "curve", *named])

    @property
    def shown(self) -> pd.DataFrame:
        table = in_words(self.table, ("rate", "low", "high", "read"), percent)
        shown = table[["curve", "kind", "steps", "slips", "rate"]].rename(columns={"curve": "logs"})
        shown["95% interval"] = table["low"] + " to " + table["high"]
        shown["read"], shown["lost place"] = (
            table["read"],
            in_words(table, ["lost_place"], "{:.0f}".format)["lost_place"],
        )
        for name in ("predicted_horizon", "trusted_length"):
            shown[f"{name.replace('_', ' ')} (estimate)"] = self.table.apply(length_reading, axis=1, name=name)
        return shown

    @cached_property
    def pairs(self) -> list[Pair]:
        """Curves that differ only in their model or their format, on the lines that could be checked in both."""
        pairs = []
        for two in combinations(self.curves, 2):
            first, second = (self.curves[name].frame[CURVE].iloc[0] for name in two)
            if list(first.index[first != second]) in (["setup"], ["format"]):
                steps = {name: self.curves[name].steps.set_index(["problem_id", "repeat", "line"]) for name in two}
                slipped = pd.DataFrame({name: each["slipped"].astype(float) for name, each in steps.items()}).dropna()
                if len(slipped):
                    pairs.append(Pair.of(slipped, *slipped.mean().sort_values(ascending=False).index))
        return sorted(corrected(pairs), key=lambda pair: pair.p) if pairs else []

    def sentences(self, with_verdicts: bool = True) -> Iterator[str]:
        for _, row in self.table[self.table["kind"] == ALL].iterrows():
            rates = self.curves[row["curve"]]
            yield f"{row['curve']}: {' '.join([_summary(row, rates), *_warnings(rates)])}"
            if len(self.curves) <= _MOST_TOLD and row["slips"]:
                yield _detail(rates)
        if with_verdicts and self.pairs:
            clear = [pair for pair in self.pairs if pair.p < SIGNIFICANCE]
            yield from map(pair_sentence, clear or self.pairs[:1])
            if len(self.pairs) > max(1, len(clear)):
                yield "No other pair shows a gap."


def pair_sentence(pair: Pair) -> str:
    rates = " against ".join(
        f"{percent(slips / pair.pairs)} for {name}"
        for name, slips in ((pair.first, pair.first_right), (pair.second, pair.second_right))
    )
    low, high = map(points, pair.interval)
    gap = f"{with_unit(points(pair.gap))} (95% interval {low} to {high}; {pair.test}, {p_text(pair.p)})"
    if pair.p < SIGNIFICANCE:
        return f"On the same {pair.pairs:,} lines, the slip rate is {rates}: a gap of {gap}."
    return f"There is no evidence of a gap in slips: {rates}, a difference of {gap}."


def _summary(row: Any, rates: Rates) -> str:
    if not row["steps"]:
        return f"no line of the {len(rates.logs):,} replies could be read as a log. Open one to see what it wrote."
    said = (
        f"{row['slips']:,} slips in {row['steps']:,} steps, {percent(row['rate'])} (95% interval {percent(row['low'])} "
        f"to {percent(row['high'])}). {row['read']:.0%} of the statements could be checked"
    )
    said += f", and the logs lost their place {rates.lost_places:,} times." if rates.lost_places else "."
    if rates.predictions:
        said += (
            f" Estimated lengths: {length_reading(row, 'trusted_length')} for 95% right, and "
            f"{length_reading(row, 'predicted_horizon')} for half."
        )
    return said


def _warnings(rates: Rates) -> Iterator[str]:
    if rates.grows:
        yield "Slips grow more frequent along the log, so the estimates are too kind."
    for row in rates.disagreeing.head(1).itertuples():
        verdict = "kind" if row.is_too_kind else "harsh"
        yield f"At length {row.length:,}, {row.right:,} of {row.scored:,} were right: the estimates are too {verdict}."


def _detail(rates: Rates) -> str:
    causes = "; ".join(f"{cause}, {count:,} (by chance {chance:,.1f})" for cause, count, chance in rates.causes)
    along = ", ".join(f"{percent(part['rate'])} {name}" for name, part in rates.along.items())
    return f"Kinds of slip: {causes}." + (f" After the first values, the rate is {along}." if along else "")
