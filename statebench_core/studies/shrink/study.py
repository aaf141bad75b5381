"""Shrinking as a study, so that it has a budget, can be stopped, and goes on where it was."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.bug_file import REPORT_MARK
from statebench_core.formats.prompt import Prompt
from statebench_core.hashing import digest
from statebench_core.output import check_destination
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.running.run_settings import Order
from statebench_core.settings import Setting
from statebench_core.store.condition import Setup
from statebench_core.studies.finding import Evidence
from statebench_core.studies.search import asked_once
from statebench_core.studies.shrink.finding import ShrinkFinding, shrink_finding, statements
from statebench_core.studies.shrink.search import MOST_PROGRAMS, Shrinking
from statebench_core.studies.study import Study
from statebench_core.textfiles import user_path


@dataclass(frozen=True)
class Shrink(Study):
    """From a program that a model gets wrong, find a smallest one that it still gets wrong.

    It drops lines and variables, and then tries other values, to tell a pattern from a one-off.
    """

    name, title, button = "shrink", "Shrink", "Shrink it"
    is_open_ended = True
    default_settings: ClassVar = {"mode": GENERATE.name}

    prompt: Prompt
    _: KW_ONLY
    out: Annotated[str | None, Setting("Bug report", "Write a bug report to this Markdown file.")] = None

    def __post_init__(self) -> None:
        self._set(out=str(self.out) if isinstance(self.out, Path) else self.out)
        super().__post_init__()

    @property
    def label(self) -> str:
        return f"shrinking {statements(len(self.prompt.problem.trace))}"

    def stored_options(self) -> dict[str, Any]:
        """The prompt itself is in the run's first trial."""
        return {"prompt": _id_of(self.prompt)}

    def orders(self, given: Sequence[Order]) -> list[Order]:
        """The second is the same model again, for the question whether it fails twice."""
        if not isinstance(self.prompt, Prompt):
            raise WorkbenchError("Shrinking starts from one prompt. `parse_program` and `render` make one.")
        [order] = asked_once(given, "Shrinking")
        if order.settings.mode not in (None, GENERATE.name):
            raise WorkbenchError("A shrunk program has no options to choose from. Use --mode generate.")
        return [order.changed(mode=GENERATE.name), order.changed(mode=GENERATE.name, repeats=2)]

    def prepare_files(self) -> None:
        if self.out:
            check_destination(user_path(self.out), REPORT_MARK)

    def notes(self, progress: Progress) -> dict[str, str]:
        return {
            "Shrinking": f"It usually asks 20 to 60 programs, none longer than this, and at most {MOST_PROGRAMS}. "
            "These figures are for the first, and going ahead covers the later ones."
        }

    def rounds(self, progress: Progress) -> Iterator[Round]:
        questions = _shrinking(self.prompt, progress.subjects[0].setup()).questions()
        with suppress(StopIteration):
            question = next(questions)
            while True:
                yield Round([Batch([question.prompt])], subject=question.repeat)
                trial = next((each for each in progress.answers() if each.repeat == question.repeat), None)
                # A call that failed says nothing of the program, so the search waits for another start.
                if trial is None or trial.outcome == "error":
                    return
                question = questions.send(trial)

    def finding(self, evidence: Evidence) -> ShrinkFinding:
        whole = evidence.whole_run
        own = (trial for trial in whole.trials if trial.condition.setup == whole.setups[0])
        answered = [(trial.rebuilt_prompt(), trial) for trial in own if trial.outcome != "error"]
        by_text = {(prompt.prefix, trial.repeat): trial for prompt, trial in answered}
        given = (prompt for prompt, _ in answered if _id_of(prompt) == _id_of(self.prompt))
        shrinking = (prompt := next(given, None)) and _shrinking(prompt, whole.setups[0])
        if shrinking:
            questions = shrinking.questions()
            with suppress(StopIteration):
                question = next(questions)
                while trial := by_text.get((question.prompt.prefix, question.repeat)):
                    question = questions.send(trial)
        if not (shrinking and shrinking.steps):
            raise WorkbenchError("The program has had no reply yet. Run it again to go on.")
        return shrink_finding(shrinking, whole.part(whole.trials, shrinking.is_finished), self.out)


def _id_of(prompt: Prompt | str) -> str:
    """A study that was restored from the store has only the id."""
    return prompt if isinstance(prompt, str) else digest(prompt.format.fingerprint, prompt.prefix)


def _is_sampling(setup: Setup) -> bool:
    """Only a model on this computer is known to give the same answer twice."""
    return bool(setup.protocol.temperature) or not setup.model.startswith(("hf/", "lab/"))


def _shrinking(prompt: Prompt, setup: Setup) -> Shrinking:
    return Shrinking(prompt, _is_sampling(setup), setup.protocol.shortest_length if setup.protocol.turns > 1 else 0)
