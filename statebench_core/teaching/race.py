"""“Beat the models”: a student answers problems of the recorded grid, each longer than the last."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.trace import State
from statebench_core.teaching.feedback import Feedback, feedback
from statebench_core.teaching.grid import grid_cells, grid_frame, grid_models, recorded_answers

# The part of the recorded grid that the lesson uses.
FORMAT, VARIABLES, PROBLEMS = "python", 4, 20
YOU = "You"


def lesson_cells() -> pd.DataFrame:
    """Each recorded model's score on each tier at each length. A curve ends early once it is at its floor."""
    cells = grid_cells()
    return cells[(cells["format"] == FORMAT) & (cells["variables"] == VARIABLES)]


@dataclass(frozen=True)
class Round:
    """One problem of the recorded grid."""

    tier: str
    length: int
    index: int

    @cached_property
    def prompt(self) -> Prompt:
        spec = Spec(self.tier, VARIABLES, self.length, index=self.index, family=Family(simple=True))
        return render(make_problem(spec), load_format(FORMAT))

    @property
    def lines(self) -> list[str]:
        return statement_lines(self.prompt.problem.trace, self.prompt.format)

    @property
    def on_build(self) -> dict[str, str | int]:
        """The choices that open this problem on the Build page."""
        return {
            "simple": "true",
            "tier": self.tier,
            "variables": VARIABLES,
            "length": self.length,
            "format": FORMAT,
            "index": self.index,
        }

    def model_results(self) -> dict[str, bool]:
        """Whether each model that was asked this problem got it right."""
        frame = grid_frame()
        trials = frame[frame["trial_id"].isin([trial.trial_id for trial in recorded_answers(self.prompt)])]
        return dict(zip(trials["who"], trials["outcome"] == "correct", strict=True))


def read_answer(text: str) -> State | None:
    """From the form that an address holds, such as `42-80-7-77`."""
    numbers = text.split("-")
    if len(numbers) == VARIABLES and all(re.fullmatch("[0-9]{1,3}", number) for number in numbers):
        return tuple(map(int, numbers))
    return None


def race_rounds(tier: str, attempt: int) -> list[Round]:
    """One for each length at which some model was recorded.

    Each has another index, since a longer problem begins with the shorter one, whose answer the student has seen.
    """
    cells = lesson_cells()
    lengths = sorted(set(cells.loc[cells["tier"] == tier, "length"].tolist()))
    first = attempt * len(lengths)
    return [Round(tier, length, (first + place) % PROBLEMS) for place, length in enumerate(lengths)]


@dataclass(frozen=True)
class Race:
    rounds: list[Round]
    answers: list[State]

    @property
    def answered(self) -> list[Round]:
        return self.rounds[: len(self.answers)]

    @property
    def next_round(self) -> Round | None:
        return self.rounds[len(self.answers)] if len(self.answers) < len(self.rounds) else None

    @property
    def latest_feedback(self) -> Feedback:
        prompt = self.answered[-1].prompt
        found = feedback(prompt.problem, prompt.format, self.answers[-1])
        # The next problem is on screen by now, so say which one this is about.
        number = len(self.answers)
        if found.correct:
            return replace(found, message=f"You got problem {number} right.")
        answer = ", ".join(map("{} = {}".format, prompt.names, prompt.problem.answer))
        return replace(found, message=f"You missed problem {number}. {found.message} The answer was `{answer}`.")

    @cached_property
    def results(self) -> dict[str, list[bool | None]]:
        """For the student and then each model, who was right in each round so far. None means not asked."""
        pairs = zip(self.answered, self.answers, strict=True)
        results: dict[str, list[bool | None]] = {YOU: [given == each.prompt.problem.answer for each, given in pairs]}
        recorded = [each.model_results() for each in self.answered]
        return results | {model: [each.get(model) for each in recorded] for model in grid_models()}

    @property
    def verdict(self) -> str:
        """The student against each model, on the problems that both were asked."""
        sentences = []
        for model in grid_models():
            both = [pair for pair in zip(self.results[YOU], self.results[model], strict=True) if pair[1] is not None]
            if both:
                yours, its = (sum(map(bool, side)) for side in zip(*both, strict=True))
                outcome = "beat" if yours > its else "drew with" if yours == its else "lost to"
                sentences.append(f"You {outcome} {model}, {yours} to {its}.")
        return " ".join(sentences)

    def curves(self) -> pd.DataFrame:
        """Each model's share right at each length, and the student's run, where a share is 0 or 1."""
        cells = lesson_cells()
        columns = ["who", "length", "right", "scored"]
        models = cells.loc[cells["tier"] == self.rounds[0].tier, columns].itertuples(index=False)
        yours = [
            (YOU, each.length, int(bool(right)), 1)
            for each, right in zip(self.answered, self.results[YOU], strict=True)
        ]
        table = pd.DataFrame([*models, *yours], columns=columns)
        return table.assign(accuracy=table["right"] / table["scored"])
