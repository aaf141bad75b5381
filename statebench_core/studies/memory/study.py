"""The same problems with the full history, and with each memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, ClassVar

import pandas as pd

from statebench_core.analysis.drift import rewrites
from statebench_core.analysis.paired.comparison import QUESTION, Comparison
from statebench_core.analysis.paired.gap import Gap, Pair, gap_table, worded_gaps
from statebench_core.analysis.statistics import clustered_rate, points
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import BUILT_IN
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.models.pricing import dollars
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.settings import Setting, part_of
from statebench_core.store.trial import MEMORY, Trial
from statebench_core.studies.finding import Evidence, GapFinding, in_words
from statebench_core.studies.memory.usage import Usage, usage_of
from statebench_core.studies.study import GridStudy

FULL = "full"
_ENDS = ("", "_low", "_high")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MemoryFinding(GapFinding):
    rewrites: pd.DataFrame
    """A row for each rewrite, with counts of the values that were right before and after it."""


@dataclass(frozen=True)
class Memories(GridStudy):
    """Measure what a memory loses. The same conversations are held with the full history, and with each memory.

    Around each rewrite the model is asked for the values, on a side branch that never enters the history.
    """

    name, title, button = "memory", "Memory", "Test the memories"
    default_settings: ClassVar = {"mode": "generate", "turns": 4, "quiet_turns": True}
    usual_grid: ClassVar = {"tiers": "aperiodic", "lengths": 32, "problems": 20}

    _: KW_ONLY
    memory: Annotated[
        str | Iterable[Any],
        Setting(
            "Memories", "last:K, summary, notes or FILE.py:FUNCTION, with commas between.", choices=BUILT_IN, each=str
        ),
    ] = ("summary",)

    def __post_init__(self) -> None:
        super().__post_init__()
        given: Any = self.memory if isinstance(self.memory, list | tuple) else [self.memory]
        named = (Protocol(memory=each).memory for each in given if each != FULL)
        self._set(memory=tuple(dict.fromkeys(filter(None, named))))
        if not self.memory:
            raise WorkbenchError("No memory is named. Give one, such as summary.")

    def rounds(self, progress: Progress) -> Iterator[Round]:
        own = replace(part_of(progress.subjects[0].settings, Protocol), quiet_turns=True, side_questions=True)
        sides = [replace(own, memory=memory) for memory in (*self.memory, None)]
        # One problem in every way before the next, so that a run which stops early is still paired.
        yield Round([Batch([prompt], protocol) for prompt in self.grid for protocol in sides])

    def _labels(self) -> dict[str | None, str]:
        """A function's name is enough, unless two have the same."""
        names = [memory.partition("#")[0] for memory in self.memory]
        short = zip(self.memory, names, strict=True)
        return {None: FULL} | {memory: name if [FULL, *names].count(name) == 1 else memory for memory, name in short}

    def finding(self, evidence: Evidence) -> MemoryFinding:
        labels = self._labels()
        # A conversation that is still under way is no failed call.
        over = (trial for trial in evidence.trials if not (trial.turns_so_far and evidence.is_partial))
        trials = {trial.trial_id: trial for trial in over if trial.protocol.memory in labels}
        side_of = {key: labels[trial.protocol.memory] for key, trial in trials.items()}
        frame = evidence.frame.assign(side=evidence.frame["trial_id"].map(side_of)).dropna(subset="side")
        frame["outcome"] = [_outcome(trials[trial_id]) for trial_id in frame["trial_id"]]
        if FULL not in side_of.values() or frame["side"].nunique() < 2:
            raise WorkbenchError(
                f"No problem has been answered both with a memory and without yet. {evidence.unanswered}"
            )
        comparison = Comparison(frame, "side", "memory", FULL, is_pending=evidence.is_partial)
        gaps = sorted(comparison.gaps, key=lambda gap: list(labels.values()).index(gap.side.name))
        paired = comparison.paired
        if paired.empty:
            raise WorkbenchError(f"{gaps[0].counts} {gaps[0].troubles} {evidence.unanswered}".strip())
        table = comparison.table.set_index("side").rename_axis("memory")
        table = table.loc[[FULL, *(gap.side.name for gap in gaps)]]
        table.loc[FULL, ["low", "high"]] = 0.0
        values = _side_answers([trials[each] for each in paired["trial_id"]], side_of)
        usage = pd.DataFrame([usage_of(trials[each]) for each in paired["trial_id"]], paired.index, Usage._fields)
        table = table.join(
            [_per_variable(paired, trials), _survival(values), usage.astype(float).groupby(paired["side"]).mean()]
        )
        details = (f"{gap.detail} {_cost_and_loss(gap.side.name, table)}".strip() for gap in gaps if gap.pairs)
        return MemoryFinding(
            evidence,
            table.drop(columns="is_counted").reset_index(),
            "\n".join(gap.headline for gap in gaps),
            details="\n".join(details),
            missing=evidence.unanswered,
            shown=_worded(gaps, table),
            gaps=gaps,
            rewrites=values,
        )


def _outcome(trial: Trial) -> str:
    """A conversation that went wrong after its summary was cut off or refused is put down to that."""
    endings = (call.reply.finish for call in trial.journal if call.purpose == MEMORY)
    spoiled = next((ending for ending in endings if ending != "complete"), None)
    return spoiled if spoiled and trial.outcome in ("wrong", "unparsed") else trial.outcome


def _side_answers(trials: list[Trial], side_of: dict[str, str]) -> pd.DataFrame:
    """A row for each rewrite, with counts of values."""
    rows = [
        (
            side_of[trial.trial_id],
            trial.problem_id,
            number,
            len(each.names),
            sum(each.before),
            sum(each.after),
            len(each.lost),
            each.is_idle,
        )
        for trial in trials
        for number, each in enumerate(rewrites(trial), 1)
    ]
    return pd.DataFrame(
        rows, columns=["memory", "problem_id", "rewrites", "values", "before", "after", "lost", "is_idle"]
    )


def _survival(values: pd.DataFrame) -> pd.DataFrame:
    """`survival` is of values that were right before a rewrite. `spoiled` is of rewrites that began with all right.

    A rewrite that changed nothing is left out, since it would flatter a memory that waits before it cuts.
    """
    values = values[~values["is_idle"].astype(bool)]
    is_whole = values["before"] == values["values"]
    counts = (
        values.assign(whole=is_whole, spoiled=is_whole & (values["lost"] > 0)).groupby(["memory", "problem_id"]).sum()
    )
    rows = {}
    for memory, each in counts.drop(FULL, errors="ignore").groupby("memory"):
        lost, least, most = clustered_rate(each["lost"], each["before"])
        rows[memory] = [1 - lost, 1 - most, 1 - least, *clustered_rate(each["spoiled"], each["whole"])]
    columns = [name + end for name in ("survival", "spoiled") for end in _ENDS]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns, dtype=float)


def _per_variable(paired: pd.DataFrame, trials: dict[str, Trial]) -> pd.DataFrame:
    """The same test as for whole answers, with each variable as a question of its problem."""
    rows = [
        (*(getattr(row, key) for key in QUESTION), register, row.side, float(given == true))
        for row in paired.itertuples()
        for trial in [trials[str(row.trial_id)]]
        for register, (given, true) in enumerate(
            zip(trial.score.reading or [None] * len(trial.answer), trial.key.spelled(trial.answer), strict=True)
        )
    ]
    keys = [*QUESTION, "register"]
    right = pd.DataFrame(rows, columns=[*keys, "side", "right"]).pivot(index=keys, columns="side", values="right")
    gaps = {FULL: (0.0, 0.0, 0.0)}
    for side in right.columns.drop(FULL):
        outcomes = right[[side, FULL]].dropna().map({1.0: "correct", 0.0: "wrong"}.get)
        gap = Gap.of(side, FULL, outcomes.set_axis(Pair._fields[1:], axis=1).reset_index())
        gaps[side] = gap.estimate, *gap.interval
    table = pd.DataFrame.from_dict(gaps, orient="index", columns=["variable_gap", "variable_low", "variable_high"])
    return table.assign(variable_accuracy=right.mean())


def _more(tokens: float) -> str:
    return f"{abs(tokens):,.0f} {'fewer' if round(tokens) < 0 else 'more'}"


def _cost_and_loss(label: str, table: pd.DataFrame) -> str:
    row, full = (table.loc[[each]].iloc[0] for each in (label, FULL))
    extra = row[["input_tokens", "output_tokens", "cost"]] - full[["input_tokens", "output_tokens", "cost"]]
    said = (
        f"Per variable, the gap is {points(row['variable_gap'])} points ({points(row['variable_low'])} to "
        f"{points(row['variable_high'])}). A conversation with {label} takes "
        f"{'' if row['is_counted'] == 1 else 'about '}"
        f"{_more(extra['input_tokens'])} input and {_more(extra['output_tokens'])} output tokens"
    )
    # Subtracting equal costs leaves rounding noise, which `dollars` would spell out.
    if not math.isnan(cost := round(extra["cost"], 9)):
        said += f", and {'saves' if cost < 0 else 'adds'} {dollars(abs(cost))}"
    for name, words in (
        ("survival", "Of the values that were right, {} survive a rewrite"),
        ("spoiled", "From a state that was all right, {} of rewrites lose some"),
    ):
        if not math.isnan(row[name]):
            said += ". " + words.format("{:.0%} ({:.0%} to {:.0%})".format(*(row[name + end] for end in _ENDS)))
    return f"{said}."


def _worded(gaps: list[Gap], table: pd.DataFrame) -> pd.DataFrame:
    costs = in_words(table[["survival", "input_tokens", "cost"]], ["survival"], "{:.0%}".format)
    costs = in_words(in_words(costs, ["input_tokens"], "{:,.0f}".format), ["cost"], dollars)
    return worded_gaps(gap_table(gaps, "memory")).join(
        costs.rename(columns={"input_tokens": "input tokens"}), on="memory"
    )
