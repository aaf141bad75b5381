"""The plainest study, which `statebench run` carries out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from statebench_core.formats.grid import Prompts
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.studies.study import Study, checked_prompts

if TYPE_CHECKING:
    from statebench_core.studies.finding import Evidence, Finding


@dataclass(frozen=True)
class Sweep(Study):
    """Put problems to a model. Replies are saved as they arrive, and a rerun does only what is missing."""

    name, title, button = "run", "Sweep", "Run the sweep"
    # With no label, the run is named after its plan.
    label = ""

    prompts: Prompts

    def __post_init__(self) -> None:
        self._set(prompts=checked_prompts(self.prompts))

    def rounds(self, progress: Progress) -> Iterator[Round]:
        yield Round([Batch(self.prompts)])

    def finding(self, evidence: "Evidence") -> "Finding":
        # Imported here, so that planning a run does not load pandas.
        from statebench_core.studies.finding import plain_finding

        return plain_finding(evidence)
