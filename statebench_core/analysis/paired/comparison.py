"""Paired comparisons: the same questions, answered in several ways."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.paired.gap import Gap, Pair, corrected, gap_table, widest
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LIKELIHOOD
from statebench_core.problems.tiers import TIERS
from statebench_core.scoring.score import SCORED_OUTCOMES

# A simple problem keeps its id at every length.
QUESTION = ("problem_id", "length", "tier", "format", "family", "repeat")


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
        self,
        frame: pd.DataFrame,
        by: str,
        noun: str,
        reference: str | None = None,
        question: Sequence[str] = QUESTION,
        is_pending: bool = False,
    ) -> None:
        self.attempted, self.by, self.noun, self.reference = frame, by, noun, reference
        self._is_pending = is_pending
        keys = [key for key in question if key != by]
        # Where a question was asked twice on one side, the trial that was scored stands.
        asked = frame.sort_values("scored", ascending=False, kind="stable").drop_duplicates([*keys, by])
        table = asked.pivot(index=keys, columns=by, values=["outcome", "trial_id"])
        self._outcomes = pd.DataFrame(table["outcome"]).reindex(columns=frame[by].unique())
        correct = (self._outcomes == "correct").astype(float).where(self._outcomes.isin(SCORED_OUTCOMES))
        if reference is None:
            correct = correct.dropna()
        else:
            correct = correct.dropna(subset=reference).dropna(thresh=2)
            # A side whose every call failed stays, so that its failures are reported.
            met = self._outcomes.dropna(subset=reference).dropna(thresh=2).dropna(axis="columns", how="all")
            correct = correct[met.columns]
        if correct.shape[1] < 2 or (correct.empty and reference is None):
            raise NothingToCompare(f"{noun}s", frame)
        self._correct = correct
        self._trial_ids = pd.DataFrame(table["trial_id"]).loc[correct.index, correct.columns].where(correct.notna())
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
        return cells.reindex(self.sides).assign(**failures).rename_axis(self.by).reset_index()

    def _gap(self, side: str, reference: str) -> Gap:
        both = self._outcomes[[side, reference]].dropna()
        # With no reference, a question that a third side failed to answer counts for nobody.
        is_used = both.index.isin(self._correct.index) | ~both.isin(SCORED_OUTCOMES).all(axis=1)
        pairs = both[is_used].set_axis(Pair._fields[1:], axis=1).reset_index()
        return replace(Gap.of(side, reference, pairs), is_pending=self._is_pending)

    @cached_property
    def pairs(self) -> list[Gap]:
        """All that are tested: each side against the reference, or with none every pair, the worse side first."""
        if self.reference is not None:
            return corrected([self._gap(side, self.reference) for side in self.sides if side != self.reference])
        return corrected([self._gap(worse, better) for better, worse in combinations(self.sides, 2)])

    @cached_property
    def gaps(self) -> list[Gap]:
        """Each side's gap from the reference, or else from the best.

        Where only a pair without the best differs clearly, they are from that pair's better side, so that the gap
        which the sentence reports is always among them.
        """
        if self.reference is not None:
            return self.pairs
        base = next((gap.reference.name for gap in self.pairs if gap.is_clear), self.sides[0])
        involved = (gap for gap in self.pairs if base in (gap.side.name, gap.reference.name))
        return [gap if gap.reference.name == base else gap.mirrored for gap in involved]

    @property
    def widest(self) -> Gap:
        return widest(self.gaps)

    @property
    def has_gap(self) -> bool:
        return self.widest.is_shown

    @property
    def were_asked_alike(self) -> bool:
        """Whether formats that differ gave these problems the very same prompts."""
        trials = self.paired
        if self.noun != "format" or "call_key" not in trials:
            return False
        # In likelihood mode the options are no part of the prompt, and only the call's key covers them.
        sent = trials["prompt_hash"].where(trials["mode"] != LIKELIHOOD.name, trials["call_key"])
        return bool(
            (sent.groupby([trials[key] for key in ("problem_id", "length", "tier", "family")]).nunique() == 1).all()
        )

    @property
    def sentence(self) -> str:
        if self.were_asked_alike:
            return (
                "No prompt used the edit: these formats word these problems alike, so nothing was compared. "
                "Choose a tier or filler that has the lines which were changed."
            )
        if self.reference is not None and len(self.gaps) > 1:
            return " ".join(gap.sentence for gap in self.gaps)
        gap = self.widest
        among = f"This is the widest {'clear ' if gap.is_clear else ''}gap among {len(self.sides)} {self.noun}s."
        return " ".join(filter(None, [gap.sentence, among if len(self.sides) > 2 else "", gap.shortfall]))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each side, with what guessing scores beside it."""
        return gap_table(self.gaps, self.by).merge(self.accuracy[[self.by, "chance", "shortcut"]], how="left")


def shared_questions(frame: pd.DataFrame) -> pd.DataFrame:
    """For each two setups, how many questions both have a score on. It is 0 for a setup and itself."""
    scored = frame[frame["scored"]]
    met = pd.crosstab(scored.groupby(list(QUESTION)).ngroup(), scored["setup"]).clip(upper=1).astype(float)
    met = met.reindex(columns=sorted(frame["setup"].unique()), fill_value=0)
    shared = met.T @ met
    return shared.mask(np.eye(len(shared), dtype=bool), 0)


def compare_models(frame: pd.DataFrame, first: str, second: str) -> Comparison:
    """`first` and `second` are labels from the `setup` column."""
    return Comparison(frame[frame["setup"].isin([first, second])], "setup", "model")


class FormatComparison(Comparison):
    """One model, in one mode and with one set of settings, across formats."""

    def __init__(self, frame: pd.DataFrame, is_pending: bool = False) -> None:
        if frame["setup"].nunique() > 1:
            raise WorkbenchError(f"These trials mix {', '.join(frame['setup'].unique())}. Compare formats for one.")
        super().__init__(frame, "format", "format", is_pending=is_pending)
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

    @staticmethod
    def _ids(table: pd.DataFrame) -> list[dict[str, str]]:
        return [dict(zip(table.columns, row, strict=True)) for row in table.itertuples(index=False, name=None)]

    def pair_table(self) -> pd.DataFrame:
        rows = [
            (
                gap.side.name,
                gap.reference.name,
                f"{gap.flips.better}–{gap.flips.worse}",
                gap.estimate,
                *gap.interval,
                gap.uncorrected_p,
                gap.p,
            )
            for gap in (pair.mirrored for pair in self.pairs)
        ]
        return pd.DataFrame(rows, columns=["better", "worse", "flips", "gap", "low", "high", "p", "p (Holm)"])

    def __repr__(self) -> str:
        return f"{self.setup}: {self.sentence}"
