"""A spending limit that holds with many calls in flight."""

import math
from threading import Condition

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel
from statebench_core.models.pricing import dollars
from statebench_core.runs.plan import Plan


class BudgetReached(Exception):
    """No further call is sure to stay within the budget."""


class Budget:
    """Each call sets aside the most that it could cost, and gives back the rest when its bill is known."""

    def __init__(self, plan: Plan, limit: float | None) -> None:
        if limit is not None and not (math.isfinite(limit) and limit >= 0):
            raise WorkbenchError("The budget must be an amount in US dollars, such as 2.50.")
        if limit is not None and plan.new and not (plan.tariff or plan.model.free):
            raise WorkbenchError(
                f"No price is known for {plan.model.name}, so a budget cannot be kept. Give its price in dollars "
                "per million input and output tokens, as in --price 2,10."
            )
        self.limit = math.inf if limit is None else limit
        self.spent = 0.0
        self.is_exact = True
        """False once a call whose bill never came has been counted at its ceiling."""
        self._held: list[float] = []
        self._changed = Condition()

    @property
    def spending(self) -> str:
        """Empty while nothing is spent."""
        return f"Spent {'' if self.is_exact else 'at most '}{dollars(self.spent)}" if self.spent else ""

    def reserve(self, ceiling: float, channel: Channel) -> None:
        with self._changed:
            while self.spent + sum(self._held) + ceiling > self.limit:
                if not self._held:
                    raise BudgetReached(
                        f"Stopped at the budget of {dollars(self.limit)}: {dollars(self.spent)} is spent and the next "
                        f"call could cost {dollars(ceiling)}. Run again with a larger budget or a lower output cap."
                    )
                self._changed.wait(0.1)
                channel.check()
            self._held.append(ceiling)

    def settle(self, ceiling: float, bill: float | None) -> None:
        with self._changed:
            self._held.remove(ceiling)
            self.spent += ceiling if bill is None else bill
            self.is_exact &= bill is not None
            self._changed.notify_all()
