"""Paired comparisons: the same questions, answered in several ways."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.paired.pairs import Pair, corrected
from statebench_core.analysis.statistics import SIGNIFICANCE, Spread, p_text, points, spread_test, with_unit
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LIKELIHOOD
from statebench_core.problems.tiers import TIERS

QUESTION = ("problem_id", "tier", "format", "family", "repeat")


class NothingToCompare(WorkbenchError):
    def __init__(self, sides: str, frame: pd.DataFrame) -> None:
        advice = f"Run two or more {sides} on the same problems, with the same seed."
        if "sealed" in frame and frame["sealed"].nunique() > 1:
            advice += " Some of these problems are sealed, as a study's are, and some are Ai2's: give `run` --sealed."
        super().__init__(f"Nothing to compare yet. {advice}")


class Comparison:
    """Each label in the column `by` is a side. Trials pair up on the `question` columns other than `by`.

    With a `reference`, each side is tested against it alone, on the questions that those two completed. With none,
    all sides are tested against each other, on the questions that all completed.
    """

    def __init__(
        self, frame: pd.DataFrame, by: str, noun: str, reference: str | None = None, question: Sequence[str] = QUESTION
    ) -> None:
        self.attempted, self.by, self.noun, self.reference = frame, by, noun, reference
        keys = [key for key in question if key != by]
        scored = frame[frame["scored"]].drop_duplicates([*keys, by])
        correct = scored.pivot(index=keys, columns=by, values="correct").reindex(columns=frame[by].unique())
        if reference is None:
            correct = correct.dropna()
        else:
            correct = correct.dropna(subset=reference).dropna(thresh=2).dropna(axis="columns", how="all")
        if correct.empty or correct.shape[1] < 2:
            raise NothingToCompare(f"{noun}s", frame)
        self._correct = correct
        self._trial_ids = scored.pivot(index=keys, columns=by, values="trial_id").loc[correct.index, correct.columns]
        self.sides: list[str] = correct.mean().sort_index().sort_values(ascending=False, kind="stable").index.tolist()
        """The best first."""

    def __len__(self) -> int:
        return len(self._correct)

    @cached_property
    def paired(self) -> pd.DataFrame:
        """The trials that are compared."""
        return self.attempted[self.attempted["trial_id"].isin(self._trial_ids.stack().dropna())]

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        cells = accuracy_by(self.paired, [self.by]).set_index(self.by)
        failures = accuracy_by(self.attempted, [self.by]).set_index(self.by)[["attempted", "too_long", "errors"]]
        return cells.assign(**failures).loc[self.sides].reset_index()

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each side with the reference; or with none every pair, the better side first."""
        names = list(combinations(self.sides, 2))
        if self.reference is not None:
            names = [(side, self.reference) for side in self.sides if side != self.reference]
        return corrected([Pair.of(self._correct, *two) for two in names])

    @cached_property
    def spread(self) -> Spread:
        return spread_test(self._correct.groupby("problem_id").sum(), len(self))

    @property
    def widest(self) -> Pair:
        return self.pairs[len(self.sides) - 2]

    @property
    def has_gap(self) -> bool:
        return (self.widest.p if len(self.sides) == 2 else self.spread.p) < SIGNIFICANCE

    @property
    def were_asked_alike(self) -> bool:
        """Whether formats that differ gave these problems the very same prompts."""
        trials = self.paired
        if self.noun != "format" or "call_key" not in trials:
            return False
        # In likelihood mode the options are no part of the prompt, and only the call's key covers them.
        sent = trials["prompt_hash"].where(trials["mode"] != LIKELIHOOD.name, trials["call_key"])
        return bool((sent.groupby([trials[key] for key in ("problem_id", "tier", "family")]).nunique() == 1).all())

    @property
    def sentence(self) -> str:
        if self.were_asked_alike:
            return (
                "No prompt used the edit: these formats word these problems alike, so nothing was compared. "
                "Choose a tier or filler that has the lines which were changed."
            )
        if len(self.pairs) == 1:
            return self.pairs[0].sentence
        if self.reference is not None:
            return " ".join(pair.verdict for pair in self.pairs)
        # The best and worst were picked after the fact, so it is the spread that is tested, not their pair.
        pair = self.widest
        spread = (
            f"{with_unit(points(self.spread.observed))}, where chance alone gives about "
            f"{self.spread.by_chance * 100:.0f} (permutation test, {p_text(self.spread.p)})"
        )
        if self.has_gap:
            verdict = f"{self.noun.capitalize()} matters: on the same problems"
            return f"{verdict}, accuracy is {pair.scores}, a spread of {spread}."
        return f"There is no evidence of a gap: accuracy is {pair.scores}, a spread of {spread}. {pair.shortfall}"

    def gaps(self) -> pd.DataFrame:
        """A row for each side, with its gap from the reference, or else from the best."""
        base = self.reference if self.reference is not None else self.sides[0]
        rows = [(base, 0.0, math.nan, math.nan, math.nan)]
        for pair in self.pairs:
            if pair.second == base:
                rows.append((pair.first, pair.gap, *pair.interval, pair.p))
            elif pair.first == base:
                rows.append((pair.second, 0.0 - pair.gap, -pair.interval[1], -pair.interval[0], pair.p))
        gaps = pd.DataFrame(rows, columns=[self.by, "gap", "low", "high", "p"])
        counts = ["right", "scored", "too_long", "errors", "chance", "shortcut"]
        table = gaps.merge(self.accuracy[[self.by, "accuracy", *counts]])
        return table[[self.by, "accuracy", "gap", "low", "high", "p", *counts]]


def shared_questions(frame: pd.DataFrame) -> pd.DataFrame:
    """For each two setups, how many questions both have a score on. It is 0 for a setup and itself."""
    scored = frame[frame["scored"]]
    met = pd.crosstab(scored.groupby(list(QUESTION)).ngroup(), scored["setup"]).clip(upper=1).astype(float)
    met = met.reindex(columns=sorted(frame["setup"].unique()), fill_value=0)
    shared = met.T @ met
    return shared.mask(np.eye(len(shared), dtype=bool), 0)


def compare_models(frame: pd.DataFrame, first: str, second: str) -> Pair:
    """`first` and `second` are labels from the `setup` column. The pair has the better one first."""
    return Comparison(frame[frame["setup"].isin([first, second])], "setup", "model").widest


class FormatComparison(Comparison):
    """One model, in one mode and with one set of settings, across formats."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if frame["setup"].nunique() > 1:
            raise WorkbenchError(f"These trials mix {', '.join(frame['setup'].unique())}. Compare formats for one.")
        super().__init__(frame, "format", "format")
        self.setup, self.formats = str(frame["setup"].iloc[0]), self.sides

    @property
    def tiers(self) -> list[str]:
        """Those with a problem that every format completed."""
        return [tier for tier in TIERS if tier in self._correct.index.get_level_values("tier")]

    def in_tier(self, tier: str) -> "FormatComparison":
        return FormatComparison(self.attempted[self.attempted["tier"] == tier])

    def flips(self, formats: list[str]) -> list[dict[str, str]]:
        """Trial ids by format, for each problem that is right in one of `formats` and wrong in another."""
        flipped = self._correct[formats].nunique(axis=1) > 1
        return self._ids(self._trial_ids.loc[flipped, formats])

    def flip_sentence(self, formats: list[str]) -> str:
        if len(formats) > 2:
            return "right in one format, wrong in another"
        pair = Pair.of(self._correct, *formats)
        return f"{pair.only_first:,} right only as {pair.first}, {pair.only_second:,} only as {pair.second}"

    def problems(self, formats: list[str]) -> list[dict[str, str]]:
        return self._ids(self._trial_ids[formats])

    @staticmethod
    def _ids(table: pd.DataFrame) -> list[dict[str, str]]:
        return [dict(zip(table.columns, row, strict=True)) for row in table.itertuples(index=False, name=None)]

    def pair_table(self) -> pd.DataFrame:
        rows = [
            (
                pair.first,
                pair.second,
                f"{pair.only_first}–{pair.only_second}",
                pair.gap,
                *pair.interval,
                pair.uncorrected_p,
                pair.p,
            )
            for pair in self.pairs
        ]
        return pd.DataFrame(rows, columns=["better", "worse", "flips", "gap", "low", "high", "p", "p (Holm)"])

    def __repr__(self) -> str:
        return f"{self.setup}: {self.sentence}"
