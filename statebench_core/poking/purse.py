"""One budget, agreed once, for many small runs."""

from statebench_core.models.pricing import dollars
from statebench_core.running.runner import Job


class Purse:
    def __init__(self, budget: float) -> None:
        self.budget = budget
        self._jobs: list[Job] = []

    @property
    def spent(self) -> float:
        return sum(job.account.dollars for job in self._jobs)

    @property
    def left(self) -> float:
        return max(0.0, self.budget - self.spent)

    @property
    def text(self) -> str:
        return f"{dollars(self.left)} left of {dollars(self.budget)}"

    def can_cover(self, job: Job) -> bool:
        """A budget can be kept only at a known price, and only while no other job is spending from it."""
        return bool(job.plan and job.plan.tariff) and all(other.finished for other in self._jobs if other is not job)

    def cover(self, job: Job) -> None:
        """Let a job that waits for consent spend what is left. Its budget must be of this start alone."""
        # A job asks a second time if it finds that its server has changed. It then keeps the limit that it has.
        if job not in self._jobs:
            job.ledger.limit = job.ledger.limit._replace(dollars=self.left)
            self._jobs.append(job)
        job.approve()
