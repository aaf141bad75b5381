"""Accuracy in cells of trials, with intervals, chance and the best shortcut."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from statebench_core.analysis.guessing.shortcuts import SHORTCUT_COLUMNS, with_shortcuts
from statebench_core.analysis.statistics import effective_count, wilson
from statebench_core.models.base import is_algorithm

METRICS = {"exact": "Every value right", "per-variable": "Share of values right"}
_COLUMNS = {"exact": ("correct", "chance"), "per-variable": ("variable_accuracy", "variable_chance")}
# From this share of unreadable or cut-off replies on, a score says little about tracking.
MANY_SPOILED = 0.25
_QUESTION = ["problem_id", "length", "tier", "format", "family"]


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
    # Ids are long texts, and are grouped by several times below, so they are turned into numbers once.
    used = dict.fromkeys([*_QUESTION, value, chance, *SHORTCUT_COLUMNS])
    scored = frame[list(used)].assign(problem_id=pd.factorize(frame["problem_id"])[0])[is_scored]
    trials = pd.DataFrame(
        {
            "cell": cell_of[is_scored],
            "problem": scored["problem_id"].to_numpy(),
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
    return with_shortcuts(cells, scored, cell_of[is_scored], metric)


def is_spoiled(cells: pd.DataFrame) -> "pd.Series[bool]":
    """For each cell of `accuracy_by`, whether many of its replies gave no answer that could be read."""
    return (cells["unparsed"] + cells["cut_off"]) / cells["scored"] >= MANY_SPOILED


def who_answered(frame: pd.DataFrame) -> str:
    setups, modes = frame["setup"].unique(), " and ".join(frame["mode"].unique())
    if len(setups) == 1:
        return f"{frame['who'].iloc[0]}, {modes} mode"
    kinds = {"algorithms" if is_algorithm(model) else "models" for model in frame["model"].unique()}
    return f"{len(setups)} {' and '.join(sorted(kinds, reverse=True))}, {modes} mode"


def counts_text(frame: pd.DataFrame) -> str:
    """What goes beside every score."""
    if "arrival" in frame:
        # Along that axis, a trial has a row at each of several points.
        frame = frame.drop_duplicates("trial_id")
    outcomes = frame["outcome"].value_counts()
    extras = [f"{outcomes[name]:,} {name}" for name in ("unparsed", "cut-off", "refused") if name in outcomes]
    scored = f"{frame['scored'].sum():,} scored" + (f" ({', '.join(extras)})" if extras else "")
    return (
        f"{len(frame):,} attempted, {scored}, {outcomes.get('too-long', 0):,} too long, {outcomes.get('error', 0):,}"
        " errors"
    )


def shortcut_advice(cells: pd.DataFrame) -> str:
    """Empty unless a guesser beats chance somewhere, or has yet to be scored."""
    sentences = []
    if not (beaten := cells.dropna(subset="shortcut")).empty:
        # R-trivial always has one, and would hide those that matter more.
        is_harder = beaten["shortcut_tier"] != "r-trivial"
        best = beaten.assign(is_harder=is_harder).sort_values(["is_harder", "shortcut_there"]).iloc[-1]
        found = f"({best['shortcut_name']}) scores {best['shortcut_there']:.0%} on {best['shortcut_on']}"
        if pd.notna(best["order_blind"]):
            found += f", and one that ignores the order of the lines {best['order_blind']:.0%}"
        sentences.append(f"A guesser that does not track the state {found}. Read scores against that, not chance.")
        if not best["is_harder"]:
            sentences.append("The order of the lines never matters on that tier.")
        elif not best["shortcut_sealed"] and not best["shortcut_on"].startswith("simple"):
            sentences.append("On sealed problems such guessers' exact match is at chance.")
    if cells["shortcut_due"].any():
        sentences.append("Some trials of an earlier release have no shortcut yet. Read the store again for more.")
    return " ".join(sentences)
