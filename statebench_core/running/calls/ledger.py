"""The one place where a run's dollars, minutes and calls are counted, and held to its budget."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition, Event
from typing import NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Stopped
from statebench_core.models.pricing import dollars
from statebench_core.store.run import Account

# Until one call has ended, nothing is known of their pace. Under a time limit, only this many start.
_FIRST_CALLS = 4
# Free calls can come a thousand a second, and a crash that loses a second of their ledger costs nothing.
_SAVE_FREE_CALLS_EVERY = 1.0
# Long replies are more often wrong, so dropping all that are in flight at the limit would flatter the model.
# They get this much longer. It is bounded, because a local model that loops can write for hours.
_OVERTIME_SHARE, _LEAST_OVERTIME_SECONDS = 0.25, 60.0
# Dollars. A plan and the ledger add the same ceilings in different orders.
_ROUNDING = 1e-9


class BudgetReached(WorkbenchError):
    """No further call is sure to stay within the dollars or the minutes."""


class Limit(NamedTuple):
    dollars: float = math.inf
    seconds: float = math.inf


NO_LIMIT = Limit()


class Need(NamedTuple):
    """The dollars that a call must set aside."""

    ceiling: float = 0.0
    least: Callable[[], float] = float
    """With its output cap lowered as far as is useful. Pricing is slow, so this is worked out only when needed."""
    is_in_doubt: bool = False
    """Its server has yet to show that it keeps to the cap, so the call may cost more than its ceiling."""


class SetAside(NamedTuple):
    dollars: float
    is_short: bool
    """It is less than the call's ceiling, so the output cap must be lowered."""


class Ledger:
    """Each call sets aside the most that it could cost, and gives back the rest when its bill is known.

    The store hears of that amount before the call is sent, so a call that is abandoned or killed stays counted.
    """

    def __init__(
        self, budget: float | None = None, minutes: float | None = None, whole_run: bool = True, resumes: bool = True
    ) -> None:
        """With `whole_run`, the limits cover the run's earlier starts too."""
        self.limit = Limit(math.inf if budget is None else budget, math.inf if minutes is None else 60 * minutes)
        self.whole_run, self._resumes = whole_run, resumes
        self.earlier = Account()
        """What the run had spent before this start."""
        self.save: Callable[[Account], None] = lambda change: None
        self.run_id = ""
        """The run to which this start's spending is being saved."""
        self._agreed = math.inf
        self._own, self._saved, self._saved_at = Account(), Account(), 0.0
        self._held: list[float] = []
        self._clock_started: float | None = None
        self._last_failure = ""
        self._changed = Condition()

    @property
    def own(self) -> Account:
        """What this start has spent."""
        running = 0.0 if (started := self._clock_started) is None else time.monotonic() - started
        return self._own.plus(Account(seconds=running))

    @property
    def counted(self) -> Account:
        """What the limits are held against."""
        return self.earlier.plus(self.own) if self.whole_run else self.own

    @property
    def left(self) -> Limit:
        return Limit(self.limit.dollars - self.counted.dollars, self.limit.seconds - self.counted.seconds)

    @property
    def seconds_past_overtime(self) -> float:
        return -self.left.seconds - max(_LEAST_OVERTIME_SECONDS, _OVERTIME_SHARE * self.limit.seconds)

    @property
    def in_flight(self) -> int:
        return len(self._held)

    @property
    def held(self) -> float:
        """The most that the calls in flight can cost."""
        return sum(self._held)

    @contextmanager
    def timing(self, already: float = 0.0) -> Iterator[None]:
        """The minutes run only inside this, so waiting for consent, a download or stored replies takes none."""
        self._clock_started = time.monotonic() - already
        try:
            yield
        finally:
            with self._changed:
                self._own, self._clock_started = self.own, None
                self._save(at_once=True)

    @contextmanager
    def without_minutes(self) -> Iterator[None]:
        """For calls that must be made even after the minutes are used up."""
        limit, self.limit = self.limit, Limit(self.limit.dollars)
        try:
            yield
        finally:
            self.limit = limit

    def agree_to(self, most_cost: float) -> None:
        """With no budget, the replies of a round may cost what its plan said, and no more."""
        if self.limit.dollars == math.inf:
            self._agreed = self._own.spent + self._own.unbilled_cost + most_cost

    def reserve(self, need: Callable[[], Need], closing: Event, share: Limit = NO_LIMIT) -> SetAside:
        """Wait until there is room for a call, and set aside its ceiling, or else all that is left.

        `need` is asked again after each wait, since a reply may change it. `share` is a lower limit, which the last
        calls may overrun.
        """
        with self._changed:
            while not closing.is_set():
                ceiling, least, is_in_doubt = need()
                goes_alone = is_in_doubt and self.limit.dollars < math.inf
                if not (goes_alone and self._held) and self._has_room(ceiling, share):
                    return SetAside(self._hold(ceiling), is_short=False)
                if self._held:
                    self._changed.wait(0.1)
                elif self._may_lower(ceiling) and self._has_room(least(), share):
                    return SetAside(self._hold(self.left.dollars), is_short=True)
                else:
                    raise self.reached(ceiling)
            raise Stopped

    def _may_lower(self, ceiling: float) -> bool:
        """Not if calls have only ever come back without a bill, since one more would count as all that is left."""
        gets_no_bills = self._own.dollars > 0 and not self._own.spent
        return self.left.dollars < ceiling and not gets_no_bills

    def _hold(self, amount: float) -> float:
        self._held.append(amount)
        self._save(at_once=bool(amount))
        return amount

    def _is_as_agreed(self, ceiling: float) -> bool:
        """A plan leaves out attempts that fail, and so does this."""
        return self._own.spent + self._own.unbilled_cost + self.held + ceiling <= self._agreed + _ROUNDING

    def _has_room(self, ceiling: float, share: Limit) -> bool:
        own = self.own
        everything = self.earlier.plus(own)
        counted = everything if self.whole_run else own
        deadline = min(self.limit.seconds, share.seconds)
        if not everything.calls and min(deadline, share.dollars) < math.inf and self.in_flight >= _FIRST_CALLS:
            return False
        # The calls in flight are expected to take what an average call has taken.
        pending = self.in_flight / max(1, everything.calls)
        return (
            counted.dollars + self.held + ceiling <= self.limit.dollars
            and self._is_as_agreed(ceiling)
            and counted.seconds + pending * everything.seconds < deadline
            and (not ceiling or counted.dollars + pending * everything.dollars < share.dollars)
        )

    def settle(self, ceiling: float, bill: float | None, failure: str | None = None) -> None:
        """A call whose bill never came counts at its ceiling. `failure` says why an attempt gave no reply."""
        cost = ceiling if bill is None else bill
        kind = "failed_cost" if failure is not None else "unbilled_cost" if bill is None else "spent"
        with self._changed:
            self._held.remove(ceiling)
            self._own = self._own.plus(Account(calls=1)._replace(**{kind: cost}))  # type: ignore[arg-type]
            self._last_failure = (cost and failure) or self._last_failure
            self._changed.notify_all()
            # The store already counts the ceiling, so a smaller bill can wait for the next call's reservation.
            self._save(at_once=cost > ceiling or bool(ceiling and not self._held))

    def _save(self, at_once: bool) -> None:
        if at_once or time.monotonic() - self._saved_at > _SAVE_FREE_CALLS_EVERY:
            at_worst = self.own.plus(Account(failed_cost=self.held))
            self.save(at_worst.plus(self._saved, -1))
            self._saved, self._saved_at = at_worst, time.monotonic()

    def reached(self, ceiling: float) -> BudgetReached:
        """Why a call that may cost `ceiling` cannot start, and what to do about it."""
        counted = self.counted
        then = " to go on from here." if self._resumes else ". It will ask everything anew."
        if self.left.seconds <= 0:
            return BudgetReached(
                f"Stopped at the limit of {self.limit.seconds / 60:g} minutes. Run again with more minutes{then}"
            )
        if not self._is_as_agreed(ceiling):
            return BudgetReached(
                f"Stopped at the {dollars(self._agreed)} that the plan gave as the most: {dollars(counted.dollars)} is "
                f"spent and the next call could cost {dollars(ceiling)}. A memory made more calls than planned, or the "
                f"server wrote past the output cap. Run again with a --budget{then}"
            )
        if not counted.dollars:
            # A study that asks anew is a gate, whose output cap is fixed when it is recorded.
            when = "" if self._resumes else " when you record"
            return BudgetReached(
                f"Stopped at the budget of {dollars(self.limit.dollars)}: one call could cost {dollars(ceiling)}. "
                f"Raise the budget, or lower the output cap with --max-output-tokens{when}."
            )
        stopped = (
            f"Stopped at the budget of {dollars(self.limit.dollars)}: {dollars(counted.dollars)} is spent and the "
            f"next call could cost {dollars(ceiling)}."
        )
        if counted.failed_cost > counted.dollars / 2:
            return BudgetReached(
                f"{stopped} Most of it went on attempts that failed, such as dropped connections, and a larger "
                f"budget would go the same way. {self._last_failure} Check the server and the network first."
            )
        caution = " A lower output cap is another setting, and would pay again for every answered prompt."
        return BudgetReached(f"{stopped} Run again with a larger budget{then}{caution if self._resumes else ''}")
