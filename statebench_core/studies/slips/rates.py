"""What the logs of one model, tier and format add up to."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.statistics import SIGNIFICANCE, clustered_rate, sign_flip_p
from statebench_core.problems.spec import Spec, shortest_length
from statebench_core.scoring.logs.checking import CAUSES, SLIP, STRAY, Log, read_log
from statebench_core.scoring.reply_text import final_text
from statebench_core.store.trial import Trial
from statebench_core.studies.slips.prediction import Prediction
from statebench_core.studies.trust import TRUSTED_ACCURACY

KINDS = ("constant", "copy", "add")
READ_OUT, ALL = "read-out", "all"
# What tells one log of a curve from another.
LOG = ["problem_id", "length", "repeat"]
_STEP_COLUMNS = {
    "line": int,
    "kind": str,
    "slipped": bool,
    "cause": str,
    "place": float,
    "is_after_a_slip": bool,
    "luck": float,
}


@lru_cache(maxsize=512)
def log_of(trial: Trial) -> Log:
    """Over all turns. The last line of a reply that was cut off may end inside a number, so it is left out."""
    replies = [call.reply for call in (*trial.earlier_turns, trial.call) if call]
    texts = [final_text(each.text.rpartition("\n")[0] if each.finish == "cut-off" else each.text) for each in replies]
    return read_log("\n".join(texts), trial.rebuilt_problem().trace, trial.format)


def _steps(trial: Trial, log: Log) -> Iterator[tuple[Any, ...]]:
    trace, has_slipped = trial.rebuilt_problem().trace, False
    kinds, opening = trace.kinds.tolist(), trace.opening
    for step in log.checked:
        line = step.line or 0
        # The first values are easy to copy out, and would make any rate seem to grow along the log.
        place = (line - opening + 0.5) / (len(kinds) - opening) if line >= opening else math.nan
        own = line, KINDS[kinds[line]], step.verdict == SLIP, step.cause, place, has_slipped, step.luck
        yield trial.problem_id, trial.length, trial.repeat, *own
        has_slipped |= step.verdict == SLIP


def has_right_log(trial: Trial) -> bool:
    """Whether its log gives the right value on every line, so that only reading the answer off it is left."""
    log = log_of(trial)
    return len(log.checked) == log.statements and not log.slips


def rate_of(steps: pd.DataFrame) -> dict[str, float]:
    by_problem = steps.groupby("problem_id")["slipped"].agg(["sum", "size"])
    rate, low, high = clustered_rate(by_problem["sum"], by_problem["size"])
    return {"steps": len(steps), "slips": int(by_problem["sum"].sum()), "rate": rate, "low": low, "high": high}


class Rates:
    def __init__(self, frame: pd.DataFrame, trials: list[Trial]) -> None:
        """`frame` has a row for each of `trials`, which all have a reply."""
        self.frame, self.trials, self.logs = frame, trials, list(map(log_of, trials))
        rows = [row for trial, log in zip(trials, self.logs, strict=True) for row in _steps(trial, log)]
        self.steps = pd.DataFrame(rows, columns=[*LOG, *_STEP_COLUMNS]).astype(_STEP_COLUMNS)
        """A row for each line that could be checked."""
        self.overall = rate_of(self.steps)
        ended = (trial for trial in trials if trial.outcome in ("correct", "wrong", "unparsed"))
        read_outs = [(trial.problem_id, trial.outcome != "correct") for trial in ended if has_right_log(trial)]
        self.read_outs = rate_of(pd.DataFrame(read_outs, columns=["problem_id", "slipped"]).astype({"slipped": bool}))
        """Each right log is one more step, which slips if the answer after it is wrong."""
        self.statements = sum(log.statements for log in self.logs)
        self.lost_places = sum(log.lost_places for log in self.logs)

    @cached_property
    def _extrapolated(self) -> list[Prediction]:
        """The estimate, the worst and the best. Empty where no line could be read, or the programs are typed."""
        first, steps = self.trials[0], self.steps
        if steps.empty or not first.values or self.frame["ad_hoc"].any():
            return []
        family = first.condition.family
        kind = Spec(first.tier, first.variables, max(16, shortest_length(family)), first.values, family=family)
        is_stray = steps["cause"] == STRAY
        own = steps.assign(slipped=steps["slipped"] & ~is_stray)
        by_kind = [rate_of(own[own["kind"] == each]) for each in KINDS]
        on_any_line = is_stray.mean() + self.lost_places / len(steps)
        predictions = []
        for end in ("rate", "high", "low"):
            # A kind of statement with no slip may still slip, though no more often than the lines as a whole may.
            unseen = self.overall["high"] if end == "high" else 0.0
            rates = [
                each[end] if each["slips"] else min(unseen, np.nan_to_num(each["high"], nan=1)) for each in by_kind
            ]
            read_out = self.read_outs[end] if self.read_outs["slips"] else 0.0
            predictions.append(Prediction(kind, (*rates, on_any_line), read_out))
        return predictions

    @property
    def is_bound(self) -> bool:
        """Whether only a least length can be given, since the statements that pile up with length never slipped."""
        if not self._extrapolated:
            return not self.overall["slips"]
        estimate, worst, _ = (each.length_at(0.5) for each in self._extrapolated)
        return estimate == math.inf and (worst < math.inf or not (self.overall["slips"] or self.read_outs["slips"]))

    @cached_property
    def why_withdrawn(self) -> str:
        """What the measured answers say against the estimates. Empty if they agree."""
        if not self._extrapolated:
            return ""
        if self.grows:
            return "slips grow more frequent along the log"
        _, worst, best = (each.accuracy(self.measured["length"]) for each in self._extrapolated)
        for row in self.measured[(self.measured["high"] < worst) | (self.measured["low"] > best)].itertuples():
            counts = f"{row.right:,} of {row.scored:,} answers were right"
            return f"at length {row.length:,}, {counts}, which the slips do not explain"
        return ""

    @property
    def predictions(self) -> list[Prediction]:
        """The estimate, the worst and the best. Empty where there is none, or the measured answers contradict it."""
        if self.why_withdrawn or not self._extrapolated:
            return []
        estimate, worst, best = self._extrapolated
        return [worst if self.is_bound else estimate, worst, best]

    def _lengths(self) -> dict[str, float]:
        lengths = {}
        for name, accuracy in (("predicted_horizon", 0.5), ("trusted_length", TRUSTED_ACCURACY)):
            # Wrong read-outs spoil an answer at any length, so with too many of them no length qualifies.
            if not self.read_outs["rate"] > 1 - accuracy:
                for end, prediction in zip(("", "_low", "_high"), self.predictions, strict=False):
                    lengths[name + end] = prediction.length_at(accuracy)
        return lengths

    def rows(self) -> Iterator[dict[str, Any]]:
        for kind in KINDS:
            if len(steps := self.steps[self.steps["kind"] == kind]):
                yield {"kind": kind, **rate_of(steps)}
        if self.read_outs["steps"]:
            yield {"kind": READ_OUT, **self.read_outs}
        reading = {"read": len(self.steps) / self.statements, "lost_place": self.lost_places, "is_bound": self.is_bound}
        yield {"kind": ALL, **self.overall, **self._lengths(), **reading}

    @property
    def causes(self) -> list[tuple[str, int, float]]:
        """Each with its count, and the count that luck would give. No luck can change another variable."""
        slips = [step for log in self.logs for step in log.slips]
        counts = Counter(step.cause for step in slips)
        return [
            (cause, counts[cause], sum(step.chances.get(cause, 0) for step in slips))
            for cause in CAUSES
            if counts[cause]
        ]

    @property
    def along(self) -> dict[str, dict[str, float]]:
        updates = self.steps.dropna(subset="place")
        parts = {
            "in the first half": updates["place"] < 0.5,
            "in the second": updates["place"] >= 0.5,
            "up to a log's first slip": ~updates["is_after_a_slip"],
            "after it": updates["is_after_a_slip"],
        }
        return {name: rate_of(updates[chosen]) for name, chosen in parts.items() if chosen.any()}

    @property
    def grows(self) -> bool:
        updates = self.steps.dropna(subset="place")
        halves = updates.groupby(["problem_id", updates["place"] >= 0.5])["slipped"].mean().unstack().dropna()
        if halves.shape[1] < 2:
            return False
        signs = np.sign(halves[True] - halves[False])
        return bool(signs.sum() > 0 and sign_flip_p(signs) < SIGNIFICANCE)

    @cached_property
    def measured(self) -> pd.DataFrame:
        return accuracy_by(self.frame, ["length"])
