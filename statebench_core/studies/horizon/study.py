"""The searches of several curves, under one budget.

Every curve first goes as far as the store takes it, and only then is anything paid for. So the same command again
reaches the same point, finds no room in the budget, and costs nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Annotated, Any, NamedTuple

import pandas as pd

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.choices import Curves, SealedByDefault, sealed_by_default
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import Prompt, render
from statebench_core.hashing import digest
from statebench_core.problems.family import in_effect
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_LENGTH, MIN_LENGTH, Spec, shortest_length
from statebench_core.problems.tiers import TIERS
from statebench_core.running.calls.ledger import NO_LIMIT
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.settings import Setting, as_flags, offered
from statebench_core.store.condition import Condition, Setup
from statebench_core.store.run import OUT_OF_BUDGET
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.horizon.choosing import MOST_PROBLEMS, WIDEST_INTERVAL, rungs
from statebench_core.studies.horizon.curve import Curve
from statebench_core.studies.horizon.fit import TOO_FEW
from statebench_core.studies.horizon.scorecard import (
    COLUMNS,
    HIGHEST_TARGET,
    LONGEST_TESTED,
    LOWEST_TARGET,
    OUTPUT_CAP,
    scorecard,
)
from statebench_core.studies.horizon.wording import BUDGET, STOPPED, search_sentence, worded
from statebench_core.studies.study import Study

# Curves whose effort would end within this factor of the lowest share a round, so that their calls overlap.
_ABREAST = 1.25
MaxLength = Annotated[int, Setting("Longest length", "Try nothing longer.", MIN_LENGTH, MAX_LENGTH)]


@dataclass(frozen=True, kw_only=True)
class Search(Study, SealedByDefault, Curves):
    """A study that chooses its own lengths."""

    is_open_ended = True

    max_length: MaxLength = 64_000

    def __post_init__(self) -> None:
        super().__post_init__()
        grid = self.grid
        self._set(tiers=grid.tiers, formats=grid.formats, variables=grid.variables, sealed=grid.family.sealed)
        check_range("The longest length", self.max_length, shortest_length(grid.family), MAX_LENGTH)
        if len(grid.variables) > 1:
            raise WorkbenchError("A search is for one number of variables. Give one, and search again for another.")
        if len({format.name for format in grid.formats}) < len(grid.formats):
            raise WorkbenchError("Two of these formats have the same name. Rename one, to tell their curves apart.")

    @cached_property
    def grid(self) -> Grid:
        """The kind of its problems. The grid's own lengths and size are not used."""
        return Grid(**sealed_by_default({field.name: getattr(self, field.name) for field in offered(Curves)}))

    def horizon(self, **options: Any) -> "Horizon":
        """The search for the horizons of these problems."""
        return Horizon(**{field.name: getattr(self, field.name) for field in offered(Search)} | options)

    def lengths(self, setup: Setup) -> list[int]:
        shortest = max(shortest_length(self.grid.family), setup.protocol.shortest_length)
        if shortest > self.max_length:
            raise WorkbenchError(f"So many turns need a length of {shortest:,}. Raise --max-length, or use fewer.")
        return rungs(shortest, self.max_length)


class _Ask(NamedTuple):
    effort: float
    """What its curve is expected to have taken once it is answered."""
    curve: Curve
    prompt: Prompt


@dataclass(frozen=True, kw_only=True)
class Horizon(Search):
    """Find the length at which a model breaks: where its accuracy falls halfway from 100% to chance.

    The budget covers the whole search. The same call again costs nothing, and a larger budget goes on from there.
    """

    name, title, button = "horizon", "Horizon", "Find the horizon"
    picture = "Accuracy against length, with each horizon and its 95% interval"

    accuracy: Annotated[
        float | None,
        Setting(
            "Accuracy",
            "Find where accuracy falls to this, such as 0.95, in place of halfway.",
            LOWEST_TARGET,
            HIGHEST_TARGET,
        ),
    ] = None

    @property
    def label(self) -> str:
        family = " ".join(as_flags(self.grid.family)).replace("--", "")
        tiers = " + ".join(self.grid.tiers) if len(self.grid.tiers) <= 2 else f"{len(self.grid.tiers)} tiers"
        return ", ".join(
            filter(None, ["horizon", f"{100 * self.accuracy:g}% right" if self.accuracy else "", tiers, family])
        )

    def identity(self, setups: Sequence[Setup]) -> str:
        """The first round depends on the budget and the store, and the run must not."""
        [setup] = setups
        who = [setup.model, setup.mode, setup.settings, setup.revision, *as_flags(setup.protocol)]
        who += [setup.variant] if setup.variant else []
        return digest(*who, self.grid.flags(), *(format.fingerprint for format in self.grid.formats))

    def notes(self, progress: Progress) -> dict[str, str]:
        count = len(self.grid.tiers) * len(self.grid.formats)
        note = (
            f"{count} {'curve' if count == 1 else 'curves'}, up to length {self.max_length:,}. These figures are for "
            f"one round, and going ahead covers the later ones. A curve usually takes 50 to 200 problems, and at most "
            f"{MOST_PROBLEMS}, to narrow its interval to {WIDEST_INTERVAL}×."
        )
        if progress.limit == NO_LIMIT and not progress.subjects[0].model.free:
            note += " With no budget, nothing limits what the later rounds cost."
        return {"Search": note}

    def curves(self, setup: Setup) -> list[Curve]:
        grid, lengths = self.grid, self.lengths(setup)
        return [Curve(grid, tier, format, lengths, self.accuracy) for tier, format in product(grid.tiers, grid.formats)]

    def rounds(self, progress: Progress, curves: list[Curve] | None = None) -> Iterator[Round]:
        """A study that nests this one gives its own `curves`, to read them afterwards."""
        [asked] = progress.subjects
        curves, prompt_of = curves or self.curves(asked.setup()), lru_cache(maxsize=256)(_prompt)
        while asks := [
            _Ask(curve.effort + place * curve.expected_effort, curve, prompt_of(spec, curve.format))
            for curve in curves
            for place, spec in enumerate(curve.waiting, 1)
        ]:
            # The curve that has had least goes first, so that easy tiers cannot use up the budget on long problems.
            asks.sort(key=lambda ask: (ask.effort, -TIERS.index(ask.curve.tier)))
            if progress.limit != NO_LIMIT:
                asks = _affordable(asks, curves, progress)
            yield Round([Batch([ask.prompt for ask in asks])])
            answers = progress.answers()
            for curve in curves:
                curve.catch_up(answers, asked.settings.repeats)

    def retraced(self, evidence: Evidence, setup: Setup) -> list[Curve]:
        """The curves as the stored trials leave them."""
        curves = self.curves(setup)
        for curve in curves:
            condition = Condition(setup, in_effect(self.grid.family, curve.tier))
            # A conversation that is still under way is no failed call.
            curve.catch_up(
                each
                for each in evidence.trials
                if each.condition == condition and not (each.turns_so_far and evidence.is_partial)
            )
        return curves

    def finding(self, evidence: Evidence) -> Finding:
        curves = self.retraced(evidence, evidence.setups[0])
        frame = evidence.frame
        frame = frame[frame["trial_id"].isin([trial.trial_id for curve in curves for trial in curve.trials])]
        if frame.empty:
            raise WorkbenchError("The search has had no reply yet. Run it again to go on.")
        table = horizon_table(curves, frame, BUDGET if evidence.ending == OUT_OF_BUDGET else STOPPED, self.accuracy)
        answer = search_sentence(table, frame)
        if spent := evidence.run.account.text:
            answer += f"\nThe search has spent {spent}."
        unfinished = [f"{curve.tier} in {curve.format.name}" for curve in curves if curve.waiting]
        missing = f"Not yet narrowed down: {'; '.join(unfinished)}." if unfinished else ""
        return Finding(evidence, table, answer, missing, worded(table), detail=frame)


def _prompt(spec: Spec, format: Format) -> Prompt:
    return render(make_problem(spec), format)


def _affordable(asks: list[_Ask], curves: list[Curve], progress: Progress) -> list[_Ask]:
    """Use stored replies first, since they cost nothing. Otherwise the curves that have had least go on."""
    quotes = [progress.quote(Round([Batch([ask.prompt])])) for ask in asks]
    if stored := [ask for ask, quote in zip(asks, quotes, strict=True) if not quote.new_calls]:
        return stored
    # Replies that another run paid for count too, so that the same search under a new name costs nothing.
    replies = sum(trial.call.cost or 0 for curve in curves for trial in curve.trials if trial.call)
    spent = progress.spent()
    room = progress.limit.dollars - spent.dollars - max(0.0, replies - spent.spent)
    fitting = [(ask, quote.most_cost) for ask, quote in zip(asks, quotes, strict=True) if quote.most_cost <= room]
    if not fitting:
        reached = progress.out_of_budget(min(quote.most_cost for quote in quotes))
        raise reached if spent.dollars or replies else WorkbenchError(str(reached))
    furthest = _ABREAST * min({ask.curve: ask.effort for ask, _ in fitting}.values())
    chosen = []
    for ask, ceiling in fitting:
        if ask.effort <= furthest and ceiling <= room:
            chosen.append(ask)
            room -= ceiling
    return chosen


def horizon_table(
    curves: Sequence[Curve], trials: pd.DataFrame, unfinished: str, accuracy: float | None
) -> pd.DataFrame:
    """The scorecard of the trials, with a row for every curve and the limit that each one met."""
    limits = [(curve.tier, curve.format.name, unfinished if curve.waiting else curve.limit) for curve in curves]
    table = pd.DataFrame(limits, columns=["tier", "format", "met"]).merge(scorecard(trials, accuracy), how="left")
    shared = ["model", "mode", "setup", "family", "kind", "variables", "values"]
    table[shared] = table[shared].ffill().bfill()
    counts = dict.fromkeys(("calls", "input_tokens", "unscored"), 0)
    blanks: dict[str, Any] = dict.fromkeys(("limit", "failing_by", "shortcut_name"), "")
    table = table.fillna(counts | blanks | {"status": TOO_FEW, "spread_is_a_bound": False})
    fitted = table["limit"].replace(LONGEST_TESTED, "")
    table["limit"] = fitted.where((fitted == OUTPUT_CAP) | (table["met"] == ""), table["met"])
    table = table.astype(dict.fromkeys([*counts, "variables", "values"], int) | {"spread_is_a_bound": bool})[COLUMNS]
    return table if accuracy is None else table.assign(at_accuracy=accuracy)
