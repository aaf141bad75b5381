"""The best shortcut: what a guesser scores on the very problems that a model was given."""

import numpy as np
import orjson
import pandas as pd

from statebench_core.analysis.statistics import wilson
from statebench_core.problems.family import Family
from statebench_core.problems.guessers import GUESSERS
from statebench_core.problems.tiers import TIERS

_STORED = {"exact": ("shortcuts", "chance"), "per-variable": ("variable_shortcuts", "variable_chance")}
# A guesser can tell these from the prompt, so each kind of problem in a cell gets its own best one.
_KIND = ["tier", "strict", "sealed", "simple"]
SHORTCUT_COLUMNS = [*_KIND, "variables", "length", "problem_id", "shortcuts", "variable_shortcuts"]
# Ai2's two hard tiers are known to leak below these. Elsewhere the best guesser must clear a 99.9% interval.
_SAFE_VARIABLES, _SAFE_LENGTH_PER_VARIABLE, _Z_BEST_OF_MANY = 5, 25, 3.29
_LEAST_LEAD = 0.01


def with_shortcuts(cells: pd.DataFrame, scored: pd.DataFrame, cell_of: np.ndarray, metric: str) -> pd.DataFrame:
    """`shortcut` is the cell's, and is missing where no guesser is known or seen to beat chance.

    Of the kinds of problem where one does, `shortcut_name`, `shortcut_on` and `shortcut_there` are about the hardest.
    So is `order_blind`, the score of the guesser that reads least of all, if it beats chance without being the best.
    """
    cells = cells.assign(shortcut=np.nan, shortcut_name="", shortcut_on="", shortcut_there=np.nan, order_blind=np.nan)
    cells = cells.assign(shortcut_tier="", shortcut_sealed=False)
    is_due = scored["variable_shortcuts"].isna().to_numpy()
    cells["shortcut_due"] = np.bincount(cell_of, is_due, len(cells)) > 0
    is_ready = ~cells["shortcut_due"].to_numpy()[cell_of]
    if not is_ready.any():
        return cells
    kinds = _best_by_kind(scored[is_ready], cell_of[is_ready], metric)

    lowest = wilson(kinds["best"], kinds["problems"], _Z_BEST_OF_MANY)[0]
    is_clear = kinds["best"] > kinds["chance"] + _LEAST_LEAD
    beats = is_clear & (kinds["is_leaky"] | (lowest > kinds["chance"]))
    if not beats.any():
        return cells
    totals = kinds["best"].where(beats, kinds["chance"]) * kinds["trials"]
    pooled = totals.groupby(kinds["cell"]).sum() / kinds["trials"].groupby(kinds["cell"]).sum()

    hardest = kinds[beats].sort_values("rank").drop_duplicates("cell", keep="last").set_index("cell")
    cells.loc[hardest.index, "shortcut"] = pooled
    cells.loc[hardest.index, "shortcut_there"] = hardest["best"]
    cells.loc[hardest.index, "shortcut_name"] = hardest["guesser"].astype("str")
    cells.loc[hardest.index, "shortcut_tier"] = hardest["tier"].astype("str")
    cells.loc[hardest.index, "shortcut_sealed"] = hardest["sealed"]
    is_second = hardest["blind"] < hardest["best"]
    is_seen = wilson(hardest["blind"], hardest["problems"], _Z_BEST_OF_MANY)[0] > hardest["chance"] + _LEAST_LEAD
    cells.loc[hardest.index, "order_blind"] = hardest["blind"].where(is_second & is_seen)
    settings = hardest[[*_KIND, "shortest", "longest"]].itertuples(index=False)
    cells.loc[hardest.index, "shortcut_on"] = pd.Series([_describe(*each) for each in settings], hardest.index, "str")
    return cells


def _best_by_kind(scored: pd.DataFrame, cell_of: np.ndarray, metric: str) -> pd.DataFrame:
    """A row for each kind of problem in each cell."""
    stored, chance = _STORED[metric]
    trials = scored[[*_KIND, "variables", "length", "problem_id", chance]].assign(cell=cell_of)
    grouped = trials.groupby(["cell", *_KIND], observed=True, sort=False)
    kinds = grouped.agg(
        trials=("length", "size"),
        problems=("problem_id", "nunique"),
        chance=(chance, "mean"),
        shortest=("length", "min"),
        longest=("length", "max"),
        variables=("variables", "min"),
    ).reset_index()

    # Many trials have the same scores, so each distinct text is read once.
    codes, distinct = pd.factorize(scored[stored])
    scores = pd.DataFrame(map(orjson.loads, distinct)).reindex(columns=list(GUESSERS)).fillna(0.0)
    pairs, counts = np.unique(grouped.ngroup().to_numpy() * len(distinct) + codes, return_counts=True)
    kind, code = np.divmod(pairs, len(distinct))
    sums = scores.take(code).mul(counts, axis=0).groupby(kind).sum()
    kinds["best"], kinds["guesser"] = sums.max(axis=1) / kinds["trials"], sums.idxmax(axis=1)
    kinds["blind"] = sums["order-blind"] / kinds["trials"]

    kinds["rank"] = kinds["tier"].astype("str").map(TIERS.index)
    is_small = (kinds["variables"] < _SAFE_VARIABLES) | (
        kinds["shortest"] < _SAFE_LENGTH_PER_VARIABLE * kinds["variables"]
    )
    is_hard = (kinds["tier"] == "general") | kinds["strict"]
    kinds["is_leaky"] = (kinds["tier"] == "r-trivial") | (~kinds["sealed"] & (is_small | ~is_hard | kinds["simple"]))
    return kinds


def _describe(tier: str, strict: bool, sealed: bool, simple: bool, shortest: int, longest: int) -> str:
    kind = " ".join([*Family(strict=strict, sealed=sealed, simple=simple).traits, tier])
    return f"{kind} at length {shortest:,}" if shortest == longest else kind
