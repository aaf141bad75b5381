"""The searches of several curves, under one budget.

Every curve first goes as far as the store takes it, and only then is anything paid for. So the same command again
reaches the same point, finds no room in the budget, and costs nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Annotated, Any, NamedTuple

from statebench_core.analysis.horizon.scorecard import (
    HIGHEST_TARGET,
    LOWEST_TARGET,
)
from statebench_core.analysis.horizon.wording import LONGEST_SIMPLE
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.running.calls.ledger import NO_LIMIT
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.settings import Setting, as_flags
from statebench_core.store.condition import Setup
from statebench_core.studies.finding import Evidence
from statebench_core.studies.horizon.choosing import MOST_PROBLEMS, WIDEST_INTERVAL, rungs
from statebench_core.studies.horizon.curve import Curve, Stage
from statebench_core.studies.horizon.finding import HorizonFinding, horizon_finding
from statebench_core.studies.search import Search

# Curves whose effort would end within this factor of the lowest share a round, so that their calls overlap.
_ABREAST = 1.25
# Simple problems have shortcuts, so they are for the range in which sealed ones are too hard, and a little more.
_LONGEST_AFTER_STEPPING_DOWN = 64


class _Ask(NamedTuple):
    effort: float
    """What its curve is expected to have taken once it is answered."""
    curve: Curve
    prompt: Prompt


@dataclass(frozen=True, kw_only=True)
class Horizon(Search):
    """Find the length at which a model breaks: where its accuracy falls halfway from 100% to chance.

    Where the shortest sealed problems are too hard for it, the search steps down to simple ones.
    The budget covers the whole search. The same call again costs nothing, and a larger budget goes on from there.
    """

    name, title, button = "horizon", "Horizon", "Find the horizon"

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
        accuracy = f"{100 * self.accuracy:g}% right" if self.accuracy else ""
        # The label is part of the run's id, so a search with another limit leaves this one's finding as it is.
        limit = f"up to {self.max_length:,}" if self.max_length != Horizon.max_length else ""
        return ", ".join(filter(None, ["horizon", accuracy, tiers, family, limit]))

    def identity(self, setups: Sequence[Setup]) -> str:
        """The first round depends on the budget and the store, and the run must not."""
        return self.identity_for(setups[0])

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

    def facts(self, progress: Progress) -> dict[str, Any]:
        return {"may_step_down": True}

    def curves(self, setup: Setup, may_step_down: bool = True) -> list[Curve]:
        stages = [Stage(self.grid, rungs(self.shortest(self.grid, setup), self.max_length))]
        if self.simple_grid and may_step_down and setup.protocol.shortest_length <= _LONGEST_AFTER_STEPPING_DOWN:
            shortest = self.shortest(self.simple_grid, setup)
            longest = max(shortest, min(self.max_length, _LONGEST_AFTER_STEPPING_DOWN))
            stages.append(Stage(self.simple_grid, rungs(shortest, longest), LONGEST_SIMPLE))
        return [Curve(*cell, stages, self.accuracy) for cell in product(self.grid.tiers, self.grid.formats)]

    def stepped_down(self, setup: Setup) -> "Horizon":
        """For a model that is known to fail the shortest sealed problems."""
        assert self.simple_grid
        longest = min(self.max_length, max(_LONGEST_AFTER_STEPPING_DOWN, setup.protocol.shortest_length))
        return replace(self, sealed=False, simple=True, variables=self.simple_grid.variables, max_length=longest)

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

    def finding(self, evidence: Evidence) -> HorizonFinding:
        # A search of an earlier release could not step down, and is not unfinished for that.
        curves = self.curves(evidence.setups[0], may_step_down=evidence.facts.get("may_step_down", False))
        retrace(curves, evidence)
        return horizon_finding(curves, evidence, self.accuracy)


def retrace(curves: Sequence[Curve], evidence: Evidence) -> None:
    """Bring the curves to where the stored trials leave them."""
    # A conversation that is still under way is no failed call.
    over = [trial for trial in evidence.trials if not (trial.turns_so_far and evidence.is_partial)]
    for curve in curves:
        curve.catch_up(trial for trial in over if trial.condition.setup == evidence.setups[0])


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
    fitting = [(ask, quote.most_cost) for ask, quote in zip(asks, quotes, strict=True) if quote.least_room <= room]
    if not fitting:
        reached = progress.out_of_budget(min(quote.most_cost for quote in quotes))
        raise reached if spent.dollars or replies else WorkbenchError(str(reached))
    furthest = _ABREAST * min({ask.curve: ask.effort for ask, _ in fitting}.values())
    chosen: list[_Ask] = []
    for ask, ceiling in fitting:
        # The first goes even if its output cap has to be lowered, so that a small budget is used.
        if ask.effort <= furthest and (ceiling <= room or not chosen):
            chosen.append(ask)
            room -= ceiling
    return chosen
