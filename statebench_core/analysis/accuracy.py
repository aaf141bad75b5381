"""Accuracy in cells of trials, with intervals, chance and the best shortcut."""

from collections.abc import Sequence

import numpy as np
import orjson
import pandas as pd

from statebench_core.analysis.statistics import effective_count, wilson
from statebench_core.models.base import is_algorithm

METRICS = {"exact": "Exact match", "per-variable": "Per-variable accuracy"}
_COLUMNS = {"exact": ("correct", "chance"), "per-variable": ("variable_accuracy", "variable_chance")}
# Below these, guessers are known to work. Elsewhere the best of them must clear a 99.9% interval.
_SAFE_VARIABLES, _SAFE_LENGTH, _Z_BEST_OF_MANY = 5, 64, 3.29
_REMEDIES = {"last-lines": "use longer traces", "paired-swaps": "use five or more variables"}
_QUESTION = ["problem_id", "tier", "format", "family"]


def accuracy_by(frame: pd.DataFrame, keys: Sequence[str], metric: str = "exact") -> pd.DataFrame:
    """One row a cell. A cell with nothing scored keeps its counts and has no accuracy."""
    value, chance = _COLUMNS[metric]
    grouped = frame.assign(too_long=frame["outcome"] == "too-long").groupby(list(keys), observed=True)
    cells = grouped.agg(
        attempted=("scored", "size"),
        scored=("scored", "sum"),
        right=("correct", "sum"),
        accuracy=(value, "mean"),
        chance=(chance, "mean"),
        too_long=("too_long", "sum"),
        mean_tokens=("tokens", "mean"),
        tokens_exact=("tokens_exact", "all"),
    ).reset_index()
    cells["right"] = cells["right"].astype(int)
    cells["errors"] = cells["attempted"] - cells["scored"] - cells["too_long"]

    cell_of = grouped.ngroup().to_numpy()
    is_scored = frame["scored"].to_numpy()
    scored = frame[is_scored]
    trials = pd.DataFrame(
        {
            "cell": cell_of[is_scored],
            "problem": pd.factorize(scored["problem_id"])[0],
            "question": scored.groupby(_QUESTION, sort=False).ngroup().to_numpy(),
            "residual": scored[value].to_numpy() - cells["accuracy"].to_numpy()[cell_of[is_scored]],
        }
    )
    clusters = (
        (trials.groupby(["cell", "problem"], sort=False)["residual"].sum() ** 2).groupby("cell").agg(["sum", "size"])
    )
    present = cells.loc[clusters.index]
    distinct = trials.groupby("cell")["question"].nunique()
    count = effective_count(present["accuracy"], clusters["sum"] / present["scored"] ** 2, clusters["size"], distinct)
    cells["problems"] = clusters["size"].reindex(cells.index, fill_value=0)
    low, high = wilson(present["accuracy"], count)
    cells["low"], cells["high"] = pd.Series(low, clusters.index), pd.Series(high, clusters.index)
    unparsed = np.bincount(cell_of, (frame["outcome"] == "unparsed").to_numpy(), len(cells))
    cells["unparsed"] = unparsed.astype(int)
    cells["cut_off"] = np.bincount(cell_of, (frame["outcome"] == "cut-off").to_numpy(), len(cells)).astype(int)
    return _with_shortcuts(cells, scored, cell_of[is_scored], metric)


def _with_shortcuts(cells: pd.DataFrame, scored: pd.DataFrame, cell_of: np.ndarray, metric: str) -> pd.DataFrame:
    """The best guesser's score on the very same problems, in settings that it is known or seen to beat."""
    stored = scored["shortcuts"]
    cells["shortcut"], cells["shortcut_name"], cells["shortcut_on"] = np.nan, "", ""
    guessable = (stored != "{}").to_numpy()
    if metric != "exact" or not guessable.any():
        return cells
    codes, distinct = pd.factorize(stored[guessable])
    scores = pd.DataFrame(map(orjson.loads, distinct)).take(codes).groupby(cell_of[guessable])
    means, sizes = scores.mean(), scores.size()
    # In a cell that mixes in the easier tiers, the guessers' score would not be the cell's.
    whole = cells.loc[means.index]
    best = means.max(axis=1)
    matched = (scored["tier"] == "solvable") & ~scored["strict"]
    leaky = matched | (scored["variables"] < _SAFE_VARIABLES) | (scored["length"] < _SAFE_LENGTH)
    is_known = leaky.groupby(cell_of).any()[means.index] & (best > whole["chance"] + 1e-9)
    is_seen = wilson(best, whole["problems"], _Z_BEST_OF_MANY)[0] > whole["chance"]
    beats = (is_known | is_seen) & (sizes == whole["scored"])
    cells.loc[best.index[beats], "shortcut"] = best[beats]
    cells.loc[best.index[beats], "shortcut_name"] = means.idxmax(axis=1)[beats]
    settings = scored[["tier", "strict", "length"]].assign(cell=cell_of)[guessable].drop_duplicates()
    for cell, rows in settings[settings["cell"].isin(best.index[beats])].groupby("cell"):
        cells.loc[cells.index == cell, "shortcut_on"] = _describe_setting(rows)
    return cells


def _describe_setting(rows: pd.DataFrame) -> str:
    tiers = sorted({"strict " * strict + tier for tier, strict in zip(rows["tier"], rows["strict"], strict=True)})
    length = f" at length {rows['length'].iloc[0]:,}" * (rows["length"].nunique() == 1)
    return " and ".join(tiers) + length


def who_answered(frame: pd.DataFrame) -> str:
    setups, modes = frame["setup"].unique(), " and ".join(frame["mode"].unique())
    if len(setups) == 1:
        return f"{setups[0].replace(f' · {modes}', '')}, {modes} mode"
    kinds = {"algorithms" if is_algorithm(model) else "models" for model in frame["model"].unique()}
    return f"{len(setups)} {' and '.join(sorted(kinds, reverse=True))}, {modes} mode"


def counts_text(frame: pd.DataFrame) -> str:
    """What goes beside every score."""
    outcomes = frame["outcome"].value_counts()
    extras = [f"{outcomes[name]:,} {name}" for name in ("unparsed", "cut-off", "refused") if name in outcomes]
    scored = f"{frame['scored'].sum():,} scored" + (f" ({', '.join(extras)})" if extras else "")
    return (
        f"{len(frame):,} attempted, {scored}, {outcomes.get('too-long', 0):,} too long, {outcomes.get('error', 0):,}"
        " errors"
    )


def shortcut_advice(cells: pd.DataFrame) -> str:
    """Empty unless a guesser beats chance somewhere."""
    beaten = cells.dropna(subset="shortcut")
    if beaten.empty:
        return ""
    best = beaten.nlargest(1, "shortcut").iloc[0]
    remedy = _REMEDIES.get(best["shortcut_name"], "use longer traces and five or more variables")
    if best["shortcut_name"] in ("scratch", "last-two-lines", "gap-and-offset") and best["shortcut_on"].startswith(
        "solvable"
    ):
        remedy = "draw the deltas independently (strict)"
    return (
        f"A guesser that tracks no state ({best['shortcut_name']}) scores {best['shortcut']:.0%} on"
        f" {best['shortcut_on']}. Where one beats chance, read scores against it. To defeat this one, {remedy};"
        " the generate mode defeats them all."
    )
