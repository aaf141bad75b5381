"""The slips in any step-by-step trials: their table, their comparisons and their sentences."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from statebench_core.analysis.horizon.scorecard import CURVE
from statebench_core.analysis.paired.gap import Gap, Pair, corrected
from statebench_core.errors import WorkbenchError
from statebench_core.scoring.logs.checking import read_log
from statebench_core.scoring.reply_text import split_reasoning
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, Finding, in_words
from statebench_core.studies.slips.rates import ALL, LOG, Rates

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
            units = {"variables": " variables", "values": " values"}
            name = " · ".join(f"{rows[key].iloc[0]}{units.get(key, '')}" for key in varying)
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
    def gaps(self) -> list[Gap]:
        """Between curves that differ only in their model or their format, on the lines that were checked in both."""
        gaps = []
        for two in combinations(self.curves, 2):
            first, second = (self.curves[name].frame[CURVE].iloc[0] for name in two)
            if list(first.index[first != second]) in (["setup"], ["format"]):
                slipped = (self.curves[name].steps.set_index([*LOG, "line"])["slipped"] for name in two)
                outcomes = [each.map({True: "wrong", False: "correct"}) for each in slipped]
                pairs = pd.concat(outcomes, axis=1, keys=Pair._fields[1:]).dropna().reset_index()
                if len(pairs):
                    gaps.append(replace(Gap.of(*two, pairs), unit="lines"))
        return sorted(corrected(gaps), key=lambda gap: gap.p)

    def sentences(self, with_verdicts: bool = True) -> Iterator[str]:
        for _, row in self.table[self.table["kind"] == ALL].iterrows():
            rates = self.curves[row["curve"]]
            yield f"{row['curve']}: {_summary(row, rates)}"
            if len(self.curves) <= _MOST_TOLD and row["slips"]:
                yield _detail(rates)
        if with_verdicts and self.gaps:
            clear = [gap for gap in self.gaps if gap.is_clear]
            yield from (gap.sentence for gap in clear or self.gaps[:1])
            if len(self.gaps) > max(1, len(clear)):
                yield "No other pair shows a gap."


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SlipFinding(Finding):
    report: SlipReport

    def summary(self, name: str) -> str:
        """Of its first curve, for a newcomer."""
        rates = next(iter(self.report.curves.values()))
        if rates.steps.empty:
            return f"{name} was asked to show its work, but {_why_unread(rates)}"
        said = f"Asked to show its work, {name} slipped on {rates.overall['slips']:,} of {len(rates.steps):,} lines."
        if rates.causes:
            cause, count, _ = max(rates.causes, key=lambda each: each[1])
            said += f" The commonest slip was “{cause}” ({count:,})."
        return f"{said} {_read_outs(rates)}".strip()


def slip_finding(evidence: Evidence, missing: str = "") -> SlipFinding:
    report = SlipReport(evidence.frame, evidence.trials)
    # A test that is read half-way, and again later, finds gaps that are not there.
    answer = "\n".join(report.sentences(with_verdicts=not evidence.is_partial))
    return SlipFinding(evidence, report.table, answer, missing=missing, shown=report.shown, report=report)


def _why_unread(rates: Rates) -> str:
    unread = f"no line of the {len(rates.logs):,} replies could be read as a log."
    replies = [trial.call.reply for trial in rates.trials if trial.call]
    thoughts = [reply.reasoning + split_reasoning(reply.text)[0] for reply in replies]
    problems = ((trial.rebuilt_problem().trace, trial.format) for trial in rates.trials)
    if any(read_log(text, *problem).checked for text, problem in zip(thoughts, problems, strict=True) if text):
        return f"{unread} The log is in the model's reasoning, which is never scored. Try --effort none."
    return f"{unread} Open one to see what it wrote."


def _read_outs(rates: Rates) -> str:
    if not (wrong := rates.read_outs["slips"]):
        return ""
    return (
        f"In {wrong:,} of the {rates.read_outs['steps']:,} logs that were right on every line, "
        "the read-out was wrong: the answer differs from the log."
    )


def _summary(row: Any, rates: Rates) -> str:
    if not row["steps"]:
        return _why_unread(rates)
    said = [
        f"{row['slips']:,} slips in {row['steps']:,} steps, {percent(row['rate'])} (95% interval {percent(row['low'])} "
        f"to {percent(row['high'])}). {row['read']:.0%} of the statements could be checked"
        + (f", and the logs lost their place {rates.lost_places:,} times." if rates.lost_places else "."),
        _read_outs(rates),
    ]
    if rates.why_withdrawn:
        said.append(f"No length is estimated, since {rates.why_withdrawn}.")
    elif rates.predictions:
        trusted, half = (
            length_reading(row, name).replace("–", "none") for name in ("trusted_length", "predicted_horizon")
        )
        said.append(f"Estimated lengths: {trusted} for 95% right, and {half} for half.")
    return " ".join(filter(None, said))


def _detail(rates: Rates) -> str:
    causes = "; ".join(f"{cause}, {count:,} (by chance {chance:,.1f})" for cause, count, chance in rates.causes)
    along = ", ".join(f"{percent(part['rate'])} {name}" for name, part in rates.along.items())
    return f"Kinds of slip: {causes}." + (f" After the first values, the rate is {along}." if along else "")
