"""A few step-by-step logs, as one question among others."""

from collections.abc import Callable
from dataclasses import replace

from statebench_core.problems.spec import Spec
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence
from statebench_core.studies.inquiry import SLIPS_START, Answers, Ask, Inquiry, Way
from statebench_core.studies.slips.report import SlipFinding, slip_finding

_INDEXES = range(SLIPS_START, SLIPS_START + 20)


class Logs(Inquiry):
    def __init__(self, answers: Answers, way: Way, choose_level: Callable[[], Spec]) -> None:
        self._answers, self._way, self._choose_level = answers, way, choose_level

    def trials(self) -> list[Trial]:
        return self._answers.at(self._way, _INDEXES)

    def waiting(self) -> list[list[Ask]]:
        """All the logs are of the kind of problem that the first was."""
        level = next((trial.spec for trial in self.trials()), None) or self._choose_level()
        return self._answers.missing([self._way], (replace(level, index=index) for index in _INDEXES))

    def read(self, evidence: Evidence) -> SlipFinding:
        return slip_finding(evidence)
