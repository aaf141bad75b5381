"""A run from start to end in the background: find the model, plan, wait for consent if need be, carry out."""

from dataclasses import dataclass, field
from threading import Lock, Thread

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import Channel, ModelOptions, Stopped
from statebench_core.models.keys import redact
from statebench_core.runs.lookup import find_model
from statebench_core.runs.plan import Plan, make_plan
from statebench_core.runs.runner import Job
from statebench_core.store.store import Store


@dataclass(frozen=True)
class Order:
    """Who is to answer, and on what terms."""

    model: str
    options: ModelOptions = field(default_factory=ModelOptions)
    mode: str | None = None
    price: tuple[float, float] | None = None
    budget: float | None = None
    concurrency: int | None = None


class Task:
    def __init__(
        self, order: Order, prompts: Prompts, store: Store, *, name: str | None = None, hold: bool = False
    ) -> None:
        """With `hold`, even a free run waits for `approve`."""
        self.order, self.prompts = order, prompts
        self.plan: Plan | None = None
        self.job: Job | None = None
        self._ready: Job | None = None
        self._failure = ""
        self._starting = Lock()
        self._channel = Channel(status=f"Getting {order.model} ready")
        self._planner = Thread(target=self._prepare, args=(store, name, hold), daemon=True)
        self._planner.start()

    def _prepare(self, store: Store, name: str | None, hold: bool) -> None:
        order = self.order
        try:
            model = find_model(order.model, order.options)
            plan = make_plan(model, self.prompts, store, mode=order.mode, price=order.price, channel=self._channel)
            self._ready = Job(plan, store, budget=order.budget, concurrency=order.concurrency, name=name)
            self.plan = plan
            if not (hold or plan.needs_consent):
                self.approve()
        except Stopped:
            pass
        except Exception as error:
            unexpected = (
                "" if isinstance(error, WorkbenchError) else f"Planning met an unexpected {type(error).__name__}: "
            )
            self._failure = redact(f"{unexpected}{error}", order.options.api_key)

    def approve(self) -> None:
        with self._starting:
            if self._ready and not self.job and not self._channel.stop.is_set():
                self.job = self._ready.start()

    def stop(self) -> None:
        with self._starting:
            self._channel.stop.set()
            if self.job:
                self.job.stop()

    @property
    def state(self) -> str:
        """One of planning, waiting, running and ended."""
        is_planning = self._planner.is_alive()
        if self.job:
            return "ended" if self.job.finished else "running"
        if self._channel.stop.is_set():
            return "ended"
        return "planning" if is_planning else "waiting" if self._ready else "ended"

    @property
    def active(self) -> bool:
        return self.state in ("planning", "running")

    @property
    def status(self) -> str:
        return (self.job.channel if self.job else self._channel).status

    @property
    def failure(self) -> str:
        return self.job.failure if self.job else self._failure
