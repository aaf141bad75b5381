"""A run takes its work in rounds. A grid is one round; a study looks at the trials so far and gives the next."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import Model
from statebench_core.running.run_settings import RunSettings

if TYPE_CHECKING:
    from statebench_core.running.plan import Plan
    from statebench_core.running.runner import Job


@dataclass(frozen=True)
class Batch:
    prompts: Prompts
    protocol: Protocol | None = None
    """In place of the run's own."""


Round = Sequence[Batch]


class Study(ABC):
    label: str
    """Tells its run from others, in the run's default name and in its id."""

    def mode_for(self, model: Model, settings: RunSettings) -> Mode | None:
        """In place of the run's own."""
        return None

    @abstractmethod
    def next_round(self, job: "Job") -> Round:
        """Empty when the study is over. The job has the `trials` so far, the `model` and the `budget`."""

    def amend(self, plan: "Plan") -> None:  # noqa: B027
        """Add what only the study knows to a round's plan, before anybody sees it."""
