"""The study behind the Formats page, and behind the check-up's question about wording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from statebench_core.errors import WorkbenchError
from statebench_core.formats.choices import Formats, Tiers
from statebench_core.formats.grid import Grid
from statebench_core.output import check_destination
from statebench_core.problems.spec import SIMPLE_VARIABLES, SMALLEST_SEALED
from statebench_core.running.rounds import Progress, Round
from statebench_core.running.run_settings import Order
from statebench_core.settings import Setting
from statebench_core.store.condition import Setup, plain_names
from statebench_core.studies.finding import Evidence
from statebench_core.studies.inquiry import Answers, Way, pursue
from statebench_core.studies.search import USUAL_VARIABLES, MaxLength, Search, asked_once
from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.studies.wordings.inquiry import THOROUGH, WordingTest
from statebench_core.textfiles import user_path

SLIDES_MARK = "<title>Does the wording matter"


@dataclass(frozen=True, kw_only=True)
class Wordings(Search):
    """Does the wording matter? The same problems are put in two or more formats, and the result is a few slides.

    It finds the length at which the wordings differ most for this model, and tests them there on fresh problems.
    """

    name, title, button = "wordings", "Wordings", "Compare the wordings"
    default_settings: ClassVar = {"mode": "generate"}

    formats: Formats = ("python", "spreadsheet")
    tiers: Tiers = "aperiodic"
    variables: Annotated[
        int | Iterable[int], Setting("Variables", "How many. It is four, or fewer if a format names fewer.", each=int)
    ] = USUAL_VARIABLES
    max_length: MaxLength = 1_024
    out: Annotated[str | None, Setting("Slides", "Write the slides to this HTML file.")] = None

    def __post_init__(self) -> None:
        self._set(out=str(self.out) if isinstance(self.out, Path) else self.out)
        sized = Grid(simple=True, tiers=self.tiers, formats=self.formats, variables=2, values=self.values)
        if len(sized.formats) < 2:
            raise WorkbenchError("A comparison needs two different wordings, as in --formats python,spreadsheet.")
        if self.variables is USUAL_VARIABLES:
            self._set(variables=min(SIMPLE_VARIABLES, *(len(format.variables) for format in sized.formats)))
        sizes = {"variables": Grid(simple=True, variables=self.variables).variables[0], "values": sized.values}
        is_too_small = any(size < SMALLEST_SEALED[name] for name, size in (sizes | {"length": self.max_length}).items())
        if is_too_small and self.sealed is None and not self.newcomers:
            self._set(simple=True)
        super().__post_init__()

    @property
    def label(self) -> str:
        names = [format.name for format in self.grid.formats]
        return f"wordings, {' and '.join(names) if len(names) == 2 else f'{len(names)} formats'}"

    def stored_options(self) -> dict[str, Any]:
        return super().stored_options() | {"out": None}

    def orders(self, given: Sequence[Order]) -> list[Order]:
        return asked_once(given, "A test of wordings")

    def prepare_files(self) -> None:
        if self.out:
            check_destination(user_path(self.out), SLIDES_MARK)

    def identity(self, setups: Sequence[Setup]) -> str:
        return f"{self.identity_for(setups[0])} {self.max_length}"

    def notes(self, progress: Progress) -> dict[str, str]:
        return {
            "Wordings": f"It asks {THOROUGH.per_length} problems at each doubling of the length, until the model fails "
            f"them, and then up to {THOROUGH.most_pairs} more at one length. These figures are for the first round, "
            "and going ahead covers the later ones."
        }

    def _inquiry(self, answers: Answers, setup: Setup) -> WordingTest:
        [name] = plain_names([setup])
        return WordingTest(
            answers, Way(0, setup, self.grid.formats[0]), self, name, lambda: list(self.grid.tiers), THOROUGH
        )

    def rounds(self, progress: Progress) -> Iterator[Round]:
        answers = Answers(self.grid)
        yield from pursue(self._inquiry(answers, progress.subjects[0].setup()), answers, progress)

    def finding(self, evidence: Evidence) -> WordingFinding:
        whole = evidence.whole_run
        inquiry = self._inquiry(Answers.of_evidence(self.grid, whole), whole.setups[0])
        if not any(trial.call for trial in inquiry.trials()):
            raise WorkbenchError("No problem has had a reply yet. Run it again to go on.")
        return replace(inquiry.read(whole.part(inquiry.trials(), not inquiry.waiting())), out=self.out)
