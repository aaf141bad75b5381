"""What a search has found: each curve's horizon, and the limit that it met."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from statebench_core.analysis.horizon.fit import BELOW, BEYOND, FOUND, TOO_FEW
from statebench_core.analysis.horizon.scorecard import COLUMNS, LONGEST_TESTED, OUTPUT_CAP, position, scorecard
from statebench_core.analysis.horizon.wording import BUDGET, STOPPED, reading, search_sentence, worded
from statebench_core.errors import WorkbenchError
from statebench_core.problems.tiers import TIER_WORDS
from statebench_core.store.run import OUT_OF_BUDGET
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.horizon.curve import Curve
from statebench_core.studies.inquiry import changes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HorizonFinding(Finding):
    fitted: pd.DataFrame
    """The trials that the horizons were fitted to."""

    @property
    def weakest(self) -> "pd.Series[Any] | None":
        """The row of the curve that falls first. Of equals, that is the one on the hardest tier."""
        table = self.table.assign(at=position(self.table), is_beyond=self.table["status"] == BEYOND).dropna(subset="at")
        table = table.assign(is_sealed=~table["simple"]).iloc[::-1]
        return None if table.empty else table.sort_values(["is_sealed", "is_beyond", "at"], kind="stable").iloc[0]

    def summary(self, name: str) -> str:
        """The weakest curve, in one sentence for a newcomer."""
        if (row := self.weakest) is None:
            return f"{name} has given too few replies to say."
        interval = reading(row).partition(" ")[2]
        text = {
            FOUND: f"is down to half right after about {changes(row['at'])} {interval}",
            BELOW: f"is under half right by {changes(row['at'])}",
            BEYOND: f"is still more than half right after {changes(row['at'])}",
        }[row["status"]]
        text += f", where {TIER_WORDS[row['tier']].lower()}"
        if row["failing_by"] == "cut-off":
            text += ", mostly because its replies were cut off"
        return f"{name} {text}."


def horizon_finding(curves: Sequence[Curve], evidence: Evidence, accuracy: float | None) -> HorizonFinding:
    frame = evidence.frame
    fitted = frame[frame["trial_id"].isin([trial.trial_id for curve in curves for trial in curve.measured])]
    if fitted.empty:
        raise WorkbenchError("The search has had no reply yet. Run it again to go on.")
    table = _table(curves, fitted, BUDGET if evidence.ending == OUT_OF_BUDGET else STOPPED, accuracy)
    spent = evidence.run.account.text
    unfinished = [f"{curve.tier} in {curve.format.name}" for curve in curves if curve.waiting]
    return HorizonFinding(
        evidence,
        table,
        search_sentence(table, fitted),
        details=f"The run has spent {spent}." if spent else "",
        missing=f"Not yet narrowed down: {'; '.join(unfinished)}." if unfinished else "",
        shown=worded(table),
        fitted=fitted,
    )


def _table(curves: Sequence[Curve], trials: pd.DataFrame, unfinished: str, accuracy: float | None) -> pd.DataFrame:
    """The scorecard of the trials, with a row for every curve and the limit that each one met."""
    limits = [(curve.tier, curve.format.name, unfinished if curve.waiting else curve.limit) for curve in curves]
    table = pd.DataFrame(limits, columns=["tier", "format", "met"]).merge(scorecard(trials, accuracy), how="left")
    shared = ["model", "mode", "setup", "family", "kind", "variables", "values", "simple"]
    table[shared] = table[shared].ffill().bfill()
    counts = dict.fromkeys(("calls", "input_tokens", "unscored"), 0)
    blanks: dict[str, Any] = dict.fromkeys(("limit", "failing_by", "shortcut_name"), "")
    table = table.fillna(counts | blanks | {"status": TOO_FEW, "spread_is_a_bound": False})
    fitted = table["limit"].replace(LONGEST_TESTED, "")
    table["limit"] = fitted.where((fitted == OUTPUT_CAP) | (table["met"] == ""), table["met"])
    types = dict.fromkeys([*counts, "variables", "values"], int) | dict.fromkeys(["spread_is_a_bound", "simple"], bool)
    table = table.astype(types)[COLUMNS]
    return table if accuracy is None else table.assign(at_accuracy=accuracy)
