"""The searches of several curves, under one budget.

The budget covers the whole search, stored replies included. Every curve first goes as far as the store takes it, and
only then is anything paid for. So the same command again reaches the same point, finds no room, and costs nothing.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import pandas as pd

from statebench_core.analysis.horizon.fit import TOO_FEW
from statebench_core.analysis.horizon.scorecard import COLUMNS, LONGEST_TESTED, OUTPUT_CAP, scorecard
from statebench_core.analysis.horizon.wording import BUDGET, STOPPED
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import Prompt
from statebench_core.hashing import digest
from statebench_core.models.pricing import dollars
from statebench_core.problems.spec import MAX_LENGTH, shortest_length
from statebench_core.running.plan import Plan, plan_round
from statebench_core.running.rounds import Batch, Round, Study
from statebench_core.running.runner import Job
from statebench_core.settings import as_flags
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial
from statebench_core.studies.horizon.choosing import MOST_PROBLEMS, WIDEST_INTERVAL, rungs
from statebench_core.studies.horizon.curve import Curve

DEFAULT_MAX_LENGTH = 64_000
# Curves whose spending would end this close together share a round, so that their calls overlap.
_ABREAST = 1.25


@dataclass(frozen=True)
class _Ask:
    curve: Curve
    prompt: Prompt
    ceiling: float = 0.0
    share: float = 0.0
    """What its curve is expected to have spent once it is answered."""


class HorizonSearch(Study):
    def __init__(self, max_length: int | None = None, sealed: bool | None = None, **problems: Any) -> None:
        """`problems` are a Grid's keywords. They are sealed unless `sealed` or `strict` asks for Ai2's family."""
        self.grid = Grid(sealed=not problems.get("strict") if sealed is None else sealed, **problems)
        longest = DEFAULT_MAX_LENGTH if max_length is None else max_length
        self.max_length = check_range("The longest length", longest, shortest_length(self.grid.family), MAX_LENGTH)
        if len(self.grid.variables) > 1:
            raise WorkbenchError("A horizon is for one number of variables. Give one, and search again for another.")
        if len({format.name for format in self.grid.formats}) < len(self.grid.formats):
            raise WorkbenchError("Two of these formats have the same name. Rename one, to tell their horizons apart.")
        family = " ".join(as_flags(self.grid.family)).replace("--", "")
        tiers = " + ".join(self.grid.tiers) if len(self.grid.tiers) <= 2 else f"{len(self.grid.tiers)} tiers"
        self.label = ", ".join(filter(None, ["horizon", tiers, family]))
        self._curves: list[Curve] = []
        self._out: list[_Ask] = []
        self._seen = 0
        self._cheapest_left: float | None = None
        """Once the budget has ended the search, the least that one more problem could cost."""

    @property
    def spent(self) -> float:
        """On the replies of the rounds that are over, whenever they were paid for."""
        return math.fsum(curve.spent for curve in self._curves)

    def next_round(self, job: Job) -> Round:
        assert job.plan
        self._curves = self._curves or self._begin(job)
        self._take_in(job, job.plan)
        self._out = [_Ask(curve, prompt) for curve in self._curves for prompt in curve.waiting]
        if self._out and job.plan.tariff and job.settings.budget is not None:
            failed = job.budget.on_failures + (job.run.failed_cost if job.run else 0)
            self._out = self._affordable(job.plan, job, job.settings.budget - self.spent - failed)
        return [Batch([ask.prompt for ask in self._out])] if self._out else []

    def _begin(self, job: Job) -> list[Curve]:
        shortest = max(shortest_length(self.grid.family), job.settings.shortest_length)
        if shortest > self.max_length:
            raise WorkbenchError(f"So many turns need a length of {shortest:,}. Raise --max-length, or use fewer.")
        lengths = rungs(shortest, self.max_length)
        return [Curve(self.grid, tier, format, lengths) for tier, format in product(self.grid.tiers, self.grid.formats)]

    def _take_in(self, job: Job, plan: Plan) -> None:
        arrived: dict[tuple[str, str, str], list[Trial]] = defaultdict(list)
        for trial in sorted(job.trials[self._seen :], key=lambda trial: trial.repeat):
            arrived[trial.tier, trial.format.name, trial.problem_id].append(trial)
        self._seen = len(job.trials)
        for ask in self._out:
            trials = arrived[ask.curve.tier, ask.prompt.format.name, ask.prompt.problem.problem_id]
            bills = [trial.call.cost for trial in trials if trial.call]
            if None in bills and plan.tariff:
                # As the budget does, count a reply that came with no bill at the most that it could have cost.
                cost = plan_round(plan, [Batch([ask.prompt])], self._empty_store, job.channel).most_cost
            else:
                cost = math.fsum(filter(None, bills))
            ask.curve.take(ask.prompt, trials, cost)

    @cached_property
    def _empty_store(self) -> Store:
        return Store(":memory:")

    def _affordable(self, plan: Plan, job: Job, room: float) -> list[_Ask]:
        """Whatever is free, if anything is. Otherwise the curves that have spent least go on.

        A ceiling only keeps a call from starting: what it does not use is there for the next. So the search ends with
        less left over than one problem's ceiling.
        """
        asks = [
            _Ask(
                curve,
                prompt,
                ceiling=plan_round(plan, [Batch([prompt])], job.store, job.channel).most_cost,
                share=curve.spent + place * max(curve.expected_cost, 1e-12),
            )
            for curve in self._curves
            for place, prompt in enumerate(curve.waiting, 1)
        ]
        if free := [ask for ask in asks if not ask.ceiling]:
            return free
        fitting = sorted((ask for ask in asks if ask.ceiling <= room), key=lambda ask: ask.share)
        if not fitting:
            self._cheapest_left = min(ask.ceiling for ask in asks)
            if not job.trials:
                raise WorkbenchError(
                    f"One problem could cost {dollars(self._cheapest_left)}, which is more than the budget. "
                    "Raise the budget, or lower the output cap with --max-output-tokens."
                )
            return []
        furthest = _ABREAST * min({ask.curve: ask.share for ask in fitting}.values())
        chosen = []
        for ask in fitting:
            if ask.share <= furthest and ask.ceiling <= room:
                chosen.append(ask)
                room -= ask.ceiling
        return chosen

    def amend(self, plan: Plan) -> None:
        # The first round depends on the budget and the store, and the run must not.
        setup = next(plan.questions()).condition.setup
        formats = [format.fingerprint for format in self.grid.formats]
        who = [setup.model, setup.mode, setup.settings, setup.revision, *as_flags(setup.protocol)]
        plan.run_id = digest(*who, self.grid.flags(), *formats)
        count = len(self._curves)
        plan.notes["Search"] = (
            f"{count} {'curve' if count == 1 else 'curves'}, up to length {self.max_length:,}. These figures are for "
            f"one round, and going ahead covers the later ones. A curve usually takes 50 to 200 problems, and at most "
            f"{MOST_PROBLEMS}, to narrow its interval to {WIDEST_INTERVAL}×."
        )
        if plan.settings.budget is None and not plan.model.free:
            plan.notes["Search"] += " With no budget, nothing limits what the later rounds cost."

    def spending(self, job: Job) -> str:
        """Empty if nothing has a price."""
        if not self.spent:
            return ""
        budget = "" if job.settings.budget is None else f" of the budget of {dollars(job.settings.budget)}"
        said = f"The search has used {dollars(self.spent)}{budget}, stored replies included."
        if self._cheapest_left is not None:
            said += f" The next problem could cost up to {dollars(self._cheapest_left)}, which might exceed it."
        return said

    def table(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The scorecard of the job's trials, with a row for every curve and the limit that each one met."""
        unfinished = STOPPED if self._cheapest_left is None else BUDGET
        limits = [
            (curve.tier, curve.format.name, unfinished if curve.waiting else curve.limit) for curve in self._curves
        ]
        table = pd.DataFrame(limits, columns=["tier", "format", "met"]).merge(scorecard(trials), how="left")
        shared = ["model", "mode", "setup", "family", "variables", "values"]
        table[shared] = table[shared].ffill().bfill()
        counts = dict.fromkeys(("calls", "input_tokens", "unscored"), 0)
        blanks = dict.fromkeys(("limit", "failing_by", "shortcut_name"), "")
        table = table.fillna(counts | blanks | {"status": TOO_FEW, "spread_is_a_bound": False})
        fitted = table["limit"].replace(LONGEST_TESTED, "")
        table["limit"] = fitted.where((fitted == OUTPUT_CAP) | (table["met"] == ""), table["met"])
        return table.astype(dict.fromkeys([*counts, "variables", "values"], int) | {"spread_is_a_bound": bool})[COLUMNS]
