"""What the runner needs of a study: its work comes in rounds, each chosen from the trials so far."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from statebench_core.formats.asking.modes import GENERATE, Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import Model
from statebench_core.models.pricing import Tariff
from statebench_core.running.calls.ledger import NO_LIMIT, BudgetReached, Limit
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.settings import part_of
from statebench_core.store.condition import Setup
from statebench_core.store.run import Account
from statebench_core.store.trial import Trial, to_json


class Cell(NamedTuple):
    tier: str
    format: str
    variables: int
    length: int


class Subject(NamedTuple):
    """A model that is ready to be asked, with its price if one is known."""

    model: Model
    mode: Mode
    settings: RunSettings
    tariff: Tariff | None

    def setup(self, protocol: Protocol | None = None) -> Setup:
        """Raises if the model cannot follow the protocol, which by default is that of its settings."""
        protocol = protocol or part_of(self.settings, Protocol)
        if not self.mode.has_reply and protocol.needs_a_reply:
            # The advice would be to change the mode, so first see that the model could follow it then.
            self.model.check(protocol, GENERATE)
        protocol.check(self.mode)
        self.model.check(protocol, self.mode)
        model_settings = to_json(self.model.settings(self.mode))
        return Setup(
            self.model.name, self.mode.name, model_settings, protocol, self.model.revision, self.settings.variant
        )


class Batch(NamedTuple):
    prompts: Prompts
    protocol: Protocol | None = None
    """In place of the run's own."""


class Round(NamedTuple):
    batches: Sequence[Batch]
    subject: int = 0
    """Which of the study's models is asked."""
    share: Limit = NO_LIMIT
    """With a share, running out of budget ends only this round, and the study decides what follows."""


class Quote(NamedTuple):
    new_calls: int
    most_cost: float
    least_room: float
    """The budget that the first call needs if its output cap is lowered."""


@dataclass(frozen=True)
class Progress:
    """All that a study may know while it runs. It can change none of it."""

    subjects: Sequence[Subject]
    limit: Limit
    spent: Callable[[], Account]
    """What counts against the limit."""
    answers: Callable[[], list[Trial]]
    """The trials of the latest round. It may have been cut short."""
    stored: Callable[[], list[Trial]]
    """All the trials of the run, those of its earlier starts included."""
    quote: Callable[[Round], Quote]
    out_of_budget: Callable[[float], BudgetReached]
    """The error that ends a study which cannot afford a call of this cost."""


class Work(ABC):
    name: ClassVar[str]
    """A study's command, its function, and its name on a run."""
    is_open_ended: ClassVar[bool] = False
    """Its size is not known beforehand, and it gives an answer for any budget: reaching that is no failure."""
    refuses_replay: ClassVar[bool] = False
    """Gateways are asked not to answer its calls from their caches."""

    @property
    def resumes(self) -> bool:
        """Whether a second start goes on from the first. If not, it asks and pays for everything again."""
        return True

    @property
    @abstractmethod
    def label(self) -> str:
        """Tells its run from others, in the run's default name and in its id."""

    @abstractmethod
    def rounds(self, progress: Progress) -> Iterator[Round]:
        """Each round is carried out before the next is asked for."""

    @abstractmethod
    def stored_options(self) -> dict[str, Any]:
        """As plain values, for JSON."""

    def orders(self, given: Sequence[Order]) -> list[Order]:
        """Who is asked, given the user's models with their settings."""
        return list(given)

    def mode_for(self, model: Model, settings: RunSettings) -> Mode | None:
        """In place of the run's own."""
        return None

    def identity(self, setups: Sequence[Setup]) -> str:
        """Starts with the same identity add to one run. If it is empty, the first round's trials decide."""
        return ""

    def notes(self, progress: Progress) -> dict[str, str]:
        """What the plan should say besides its figures."""
        return {}

    def facts(self, progress: Progress) -> dict[str, Any]:
        """What the finding will need, and only a running study can know. It is stored with the run."""
        return {}
