"""Ask for logs, and find the lines where they slip."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from statebench_core.errors import WorkbenchError
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.studies.finding import Evidence
from statebench_core.studies.slips.report import SlipFinding, slip_finding
from statebench_core.studies.study import GridStudy


@dataclass(frozen=True)
class Slips(GridStudy):
    """Find the lines where a model's step-by-step log slips, and estimate how long a task it can be trusted with.

    It shows one solved example. --short-log asks for the written values alone, which takes about a third of the tokens.
    """

    name, title, button = "slips", "Slips", "Find the slips"
    default_settings: ClassVar = {"mode": "generate", "stepwise": True, "shots": 1}
    usual_grid: ClassVar = {"tiers": "general", "lengths": 32, "problems": 20}
    reads_any_run = True

    def rounds(self, progress: Progress) -> Iterator[Round]:
        if not progress.subjects[0].settings.stepwise:
            raise WorkbenchError("Slips are found in a step-by-step log. Turn --stepwise on.")
        yield Round([Batch(self.grid)])

    def finding(self, evidence: Evidence) -> SlipFinding:
        return slip_finding(evidence, evidence.unanswered)
