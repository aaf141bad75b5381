"""Every condition's horizon, from any stored trials, with what it cost and what may have set it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.horizon.fit import BELOW, BEYOND, FOUND, TOO_FEW, Estimate, Fit, Tally
from statebench_core.analysis.ordering import natural_key
from statebench_core.analysis.results import short_family_labels
from statebench_core.errors import WorkbenchError
from statebench_core.models.base import is_algorithm
from statebench_core.models.baselines import LADDER
from statebench_core.problems.tiers import TIERS

# One line of the picture. With a tier and a format it is one curve, and a row of the table.
LINE = ["setup", "family", "variables", "values"]
CURVE = [*LINE, "tier", "format"]
COLUMNS = [
    *("model", "tier", "format", "status", "horizon", "low", "high", "limit"),
    *("calls", "input_tokens", "cost", "cost_per_correct", "cut_off", "format_spread", "spread_is_a_bound"),
    *("shortest", "longest", "unscored", "failing_by", "shortcut_name", "mode", *LINE, "kind", "simple"),
]
OUTPUT_CAP, WINDOW, LONGEST_TESTED = "output cap", "window", "longest tested"
LOWEST_TARGET, HIGHEST_TARGET = 0.25, 0.99
_BAND_POINTS = 40
_FEWEST_FOR_A_SPREAD = 12


def tallies(cells: pd.DataFrame) -> tuple[Tally, ...]:
    """`cells` are one curve's rows of `length_cells`."""
    scored = cells[cells["problems"] > 0]
    problems, solved = (scored[name] / scored["design_effect"] for name in ("problems", "solved"))
    return tuple(map(Tally, scored["length"].tolist(), problems.tolist(), solved.tolist(), scored["chance"].tolist()))


def length_cells(trials: pd.DataFrame) -> pd.DataFrame:
    """Each curve's accuracy at each length. `solved` counts a problem once, however often it was asked."""
    keys = [*CURVE, "length"]
    by_problem = trials.groupby([*keys, "problem_id"], sort=False)["correct"].mean().dropna()
    solved = by_problem.groupby(keys).sum().rename("solved")
    refused = (trials["outcome"] == "refused").groupby([trials[key] for key in keys]).sum().rename("refused")
    cells = accuracy_by(trials, keys).join(solved, on=keys).join(refused, on=keys)
    if not trials["simple"].any():
        return cells.assign(design_effect=1.0)
    return cells.join(by_problem.groupby(CURVE).agg(_design_effect).rename("design_effect"), on=CURVE)


def _design_effect(solved: "pd.Series[float]") -> float:
    """How many of one curve's trials tell as much as one independent trial would (after Rao and Scott 1992).

    The lengths of a simple problem share their opening, so a model that fails one tends to fail the longer ones. That
    widens the spread of each problem's total. Where there are too few problems to see it, each counts only once.
    """
    residuals = solved - solved.groupby("length").transform("mean")
    by_problem = residuals.groupby("problem_id")
    most, if_independent = float(by_problem.size().mean()), float((residuals**2).sum())
    if by_problem.ngroups < _FEWEST_FOR_A_SPREAD or not if_independent:
        return most
    return min(most, max(1.0, float((by_problem.sum() ** 2).sum()) / if_independent))


@lru_cache(maxsize=4096)
def _estimate(counted: tuple[Tally, ...], target: float | None) -> Estimate:
    return Fit(counted, target).estimate if counted else Estimate(TOO_FEW)


def scorecard(frame: pd.DataFrame, accuracy: float | None = None) -> pd.DataFrame:
    """A row for each curve, models in their natural order and algorithms last.

    With an `accuracy`, a horizon is the length at which accuracy falls to that, and the table has it as a column.
    """
    if accuracy is not None and not LOWEST_TARGET <= accuracy <= HIGHEST_TARGET:
        raise WorkbenchError(f"Accuracy must be a share from {LOWEST_TARGET} to {HIGHEST_TARGET}; got {accuracy!r}.")
    trials = frame[~frame["ad_hoc"]]
    if trials.empty:
        return pd.DataFrame(columns=COLUMNS)
    curves = length_cells(trials).groupby(CURVE)
    rows = pd.DataFrame([dict(zip(CURVE, key, strict=True)) | _verdict(cells, accuracy) for key, cells in curves])
    table = rows.astype(dict.fromkeys(("horizon", "low", "high", "shortest", "longest"), "float64"))
    table = _with_spread(table.join(_spending(trials), on=CURVE))
    ranks = list(map(_rank, table.to_dict("records")))
    order = sorted(table.index, key=ranks.__getitem__)
    table = table.loc[order, COLUMNS].reset_index(drop=True)
    return table if accuracy is None else table.assign(at_accuracy=accuracy)


def target_of(table: pd.DataFrame) -> float | None:
    return float(table["at_accuracy"].max()) if "at_accuracy" in table else None


def _rank(row: dict[Any, Any]) -> tuple[Any, ...]:
    name = row["model"].removeprefix("baseline/")
    rung = LADDER.index(name) if name in LADDER else len(LADDER)
    who = is_algorithm(row["model"]), rung, natural_key(row["setup"])
    family = row["filler"] > 0, natural_key(row["family"])
    return *who, *family, row["variables"], row["values"], TIERS.index(row["tier"]), row["format"]


def _verdict(cells: pd.DataFrame, target: float | None) -> dict[str, object]:
    counted = tallies(cells)
    estimate = _estimate(counted, target)
    verdict: dict[str, object] = vars(estimate) | {"limit": "", "failing_by": "", "shortcut_name": ""}
    verdict |= {"shortest": min(counted).length, "longest": max(counted).length} if counted else _UNTESTED
    if estimate.status in (BEYOND, TOO_FEW) and cells["too_long"].any():
        verdict["limit"] = WINDOW
    elif estimate.status == BEYOND:
        verdict["limit"] = LONGEST_TESTED
    if (length := estimate.horizon or estimate.low or estimate.high) is None:
        return verdict

    scored = cells[cells["problems"] > 0]
    octaves = np.log2(scored["length"].clip(lower=1) / max(1, length))
    nearest = scored.iloc[octaves.abs().argmin()]
    # On r-trivial, keeping the first values is the whole task, and no way around it.
    is_passed = estimate.status != BELOW and nearest["tier"] != TIERS[0]
    if is_passed and nearest["shortcut"] >= (1 + nearest["chance"]) / 2:
        verdict["shortcut_name"] = nearest["shortcut_name"]
    if estimate.status != BEYOND:
        # A steep curve has no failures under its horizon, so the first length above it always counts as near.
        above = octaves[octaves >= 0].min()
        verdict["failing_by"] = _main_failure(scored[(octaves.abs() <= 1) | (octaves == above)])
    if verdict["failing_by"] == "cut-off":
        verdict["limit"] = OUTPUT_CAP
    return verdict


_UNTESTED = {"shortest": None, "longest": None}


def _main_failure(cells: pd.DataFrame) -> str:
    """The outcome of most failures, unless that is just a wrong answer."""
    failures = cells["scored"].sum() - cells["right"].sum()
    outcomes = {"cut-off": "cut_off", "unparsed": "unparsed", "refused": "refused"}
    return next((outcome for outcome, column in outcomes.items() if cells[column].sum() > failures / 2), "")


def _spending(trials: pd.DataFrame) -> pd.DataFrame:
    """Costs are of the replies whose bill is known, and empty if none is."""
    scored = trials["scored"]
    curves = trials.assign(
        calls=trials["turns"].where(scored, 0),
        input_tokens=trials["input_tokens"].fillna(trials["tokens"]).where(scored, 0).astype("int64"),
        cut_off=(trials["outcome"] == "cut-off").astype(float).where(scored),
        unscored=~scored,
        kind=short_family_labels(trials),
        billed_correct=trials["correct"].where(trials["cost"].notna()),
    ).groupby(CURVE)
    sums = curves[["calls", "input_tokens", "unscored", "billed_correct", "cost"]].sum(min_count=1)
    return sums.join(curves[["model", "mode", "filler", "kind", "simple"]].first()).assign(
        cut_off=curves["cut_off"].mean(),
        cost_per_correct=sums["cost"] / sums["billed_correct"].replace(0, np.nan),
    )


def position(table: pd.DataFrame) -> "pd.Series[float]":
    """The horizon, or else the one bound that is known."""
    return table["horizon"].fillna(table["low"]).fillna(table["high"])


def _with_spread(table: pd.DataFrame) -> pd.DataFrame:
    """The longest horizon over the shortest among a line's formats. Where one is out of range, it is a lower bound."""
    cell = [table[key] for key in (*LINE, "tier")]
    at_least = position(table).where(table["status"] != BELOW)
    at_most = position(table).where(table["status"] != BEYOND)
    spread = at_least.groupby(cell).transform("max") / at_most.groupby(cell).transform("min")
    is_bound = table["status"].isin([BELOW, BEYOND]).groupby(cell).transform("any")
    has_several = (table["status"] == FOUND).groupby(cell).transform("sum") > 1
    spread = spread.where((spread > 1) | has_several)
    return table.assign(format_spread=spread, spread_is_a_bound=is_bound & spread.notna())


def trials_of(frame: pd.DataFrame, row: "pd.Series[Any]", keys: Iterable[str] = CURVE) -> pd.DataFrame:
    return frame[np.logical_and.reduce([~frame["ad_hoc"], *(frame[key] == row[key] for key in keys)])]


def fitted_bands(cells: pd.DataFrame, target: float | None = None) -> pd.DataFrame:
    """Each curve of `length_cells` as fitted, with its 95% band, over the lengths that were tested and no others."""
    rows = []
    for key, curve in cells.groupby(CURVE):
        if _estimate(counted := tallies(curve), target).status != TOO_FEW or len(counted) > 1:
            fit = Fit(counted, target)
            rows += [(*key, length, *fit.accuracy(length)) for length in fit.lengths(_BAND_POINTS)]
    return pd.DataFrame(rows, columns=[*CURVE, "length", "low", "accuracy", "high"])
