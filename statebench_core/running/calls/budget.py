"""A spending limit that holds with many calls in flight."""

import math
from threading import Condition, Event

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Stopped
from statebench_core.models.pricing import dollars


class BudgetReached(WorkbenchError):
    """No further call is sure to stay within the budget."""


class Budget:
    """Each call sets aside the most that it could cost, and gives back the rest when its bill is known."""

    def __init__(self, limit: float | None) -> None:
        self.limit = math.inf if limit is None else limit
        self.on_replies = self.on_failures = 0.0
        self._is_exact = True
        self._held: list[float] = []
        self._changed = Condition()

    @property
    def spent(self) -> float:
        return self.on_replies + self.on_failures

    @property
    def in_flight(self) -> int:
        return len(self._held)

    @property
    def held(self) -> float:
        """The most that the calls in flight can cost."""
        return sum(self._held)

    @property
    def spending(self) -> str:
        """Empty while nothing is spent."""
        replies = f"Spent {'' if self._is_exact else 'at most '}{dollars(self.on_replies)}"
        if self.on_failures:
            return f"{replies} on replies, and at most {dollars(self.on_failures)} on attempts that gave none"
        return replies if self.on_replies else ""

    def reserve(self, ceiling: float, closing: Event) -> None:
        with self._changed:
            while not closing.is_set() and self.spent + self.held + ceiling > self.limit:
                if not self._held:
                    raise BudgetReached(
                        f"Stopped at the budget of {dollars(self.limit)}: {dollars(self.spent)} is spent and the next "
                        f"call could cost {dollars(ceiling)}. Run again with a larger budget to go on from here. "
                        "A lower output cap is another setting, and would pay again for every answered prompt."
                    )
                self._changed.wait(0.1)
            if closing.is_set():
                raise Stopped
            self._held.append(ceiling)

    def settle(self, ceiling: float, bill: float | None, answered: bool) -> None:
        """A call whose bill never came counts at its ceiling."""
        with self._changed:
            self._held.remove(ceiling)
            if answered:
                self.on_replies += ceiling if bill is None else bill
                self._is_exact &= bill is not None
            else:
                self.on_failures += ceiling if bill is None else bill
            self._changed.notify_all()
