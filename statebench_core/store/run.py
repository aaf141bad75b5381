"""A run: a named set of trials, with the study that made it and what it has spent."""

from dataclasses import dataclass
from operator import add, sub
from typing import NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.models.labels import check_drawable, one_line
from statebench_core.models.pricing import dollars

YOURS, IMPORTED, RECORDED = "yours", "imported", "recorded"
FINISHED, STOPPED, OUT_OF_BUDGET, RUNNING = "finished", "stopped", "out of budget", "running"
MAX_RUN_NAME = 120


class Account(NamedTuple):
    """What has been spent. Where no bill came, an amount is the most that the call could have cost."""

    spent: float = 0.0
    """Dollars billed for replies."""
    unbilled_cost: float = 0.0
    """Dollars for replies that came without a bill."""
    failed_cost: float = 0.0
    """Dollars for attempts that gave no reply."""
    seconds: float = 0.0
    calls: int = 0

    def plus(self, other: "Account", sign: int = 1) -> "Account":
        return Account._make(map(add if sign > 0 else sub, self, other))

    @property
    def dollars(self) -> float:
        return self.spent + self.unbilled_cost + self.failed_cost

    @property
    def text(self) -> str:
        """Empty while nothing has cost money."""
        replies = f"{'at most ' if self.unbilled_cost else ''}{dollars(self.spent + self.unbilled_cost)}"
        if self.failed_cost:
            return f"{replies} on replies, and at most {dollars(self.failed_cost)} on attempts that gave none"
        return replies if self.dollars else ""


@dataclass(frozen=True)
class Run:
    """Its id lasts through renaming, resuming and growing. The fields of an `Account` hold its ledger."""

    run_id: str
    name: str
    created_at: str
    command: str
    environment: str
    """JSON: library versions and hardware."""
    failed_cost: float = 0.0
    spent: float = 0.0
    unbilled_cost: float = 0.0
    seconds: float = 0.0
    calls: int = 0
    study: str | None = None
    """None for a run from a harness, or from a release that stored no study."""
    options: str | None = None
    """JSON: the study's options, who was asked, and all else that its finding needs besides the trials."""
    requests: str | None = None
    """A hash of each model, settings and study that led to this run. A page finds its stored result by it."""
    ending: str | None = None
    """How its latest start ended."""
    superseded_at: str | None = None
    """When another model was found behind its server's name. From then on, the same command starts a new run."""
    origin: str = YOURS

    @property
    def account(self) -> Account:
        return Account._make(getattr(self, name) for name in Account._fields)


def checked_run_name(name: str) -> str:
    """For any name, those of imported runs included."""
    name = one_line(name)
    if not 0 < len(name) <= MAX_RUN_NAME:
        raise WorkbenchError(f"A run's name needs 1 to {MAX_RUN_NAME} characters. Choose another.")
    return name


def typed_run_name(name: str) -> str:
    """For a name that the user gives now, and so can still correct."""
    name = checked_run_name(name)
    check_drawable("The run's name", name)
    return name
