"""All that is known about one prompt: who answered it, and the curves that it lies on."""

from functools import cache, cached_property
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.results import Results
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.family import Family
from statebench_core.problems.spec import Spec
from statebench_core.store.condition import short_name
from statebench_core.store.run import YOURS
from statebench_core.store.trial import Trial
from statebench_core.teaching.grid import Point, grid_cells, nearest_point, recorded_answers

RECORDED_FAMILY, RECORDED_PROBLEMS = Family(simple=True, filler_level=None), 20
_MOST_OWN = 3
_POINT_COLUMNS = ["who", "length", "right", "scored", "unparsed", "cut_off", "shortcut", "chance"]


class Answer(NamedTuple):
    who: str
    trial: Trial
    is_recorded: bool


@cache
def _recorded_points(tier: str, format: str, variables: int) -> pd.DataFrame:
    cells = grid_cells()
    chosen = (cells["tier"] == tier) & (cells["format"] == format) & (cells["variables"] == variables)
    return cells.loc[chosen, _POINT_COLUMNS].assign(is_recorded=True)


class Board:
    def __init__(self, prompt: Prompt, results: Results, opened: Answer | None = None) -> None:
        """An `opened` trial is shown whoever made it."""
        self.prompt, self._results, self._opened = prompt, results, opened

    @cached_property
    def _own_of_this_kind(self) -> pd.DataFrame:
        """The user's trials that differ from the prompt in nothing but the format, the length and the problem."""
        frame, problem = self._results.stored_frame(), self.prompt.problem
        if frame.empty:
            return frame
        is_alike = (frame["tier"] == problem.tier) & (frame["variables"] == problem.opening_variables)
        is_alike &= (frame["family"] == problem.family.label) & (frame["values"] == (problem.values or 0))
        return frame[is_alike & (frame["ad_hoc"] == problem.is_typed)]

    @cached_property
    def _own_of_this_problem(self) -> pd.DataFrame:
        frame, problem = self._own_of_this_kind, self.prompt.problem
        if frame.empty:
            return frame
        return frame[(frame["problem_id"] == problem.problem_id) & (frame["length"] == problem.length)]

    def _own_answers(self, rows: pd.DataFrame) -> list[Answer]:
        trials = (self._results.trial(trial_id, YOURS) for trial_id in rows["trial_id"])
        answers = [Answer(who, trial, False) for who, trial in zip(rows["who"], trials, strict=True)]
        return sorted(answers, key=lambda answer: answer.trial.call.answered_at if answer.trial.call else "")[::-1]

    @cached_property
    def answers(self) -> list[Answer]:
        """The opened one, the user's own from the latest, and then the recorded models'."""
        rows = self._own_of_this_problem
        own = (
            [] if rows.empty else self._own_answers(rows[rows["format_id"] == self.prompt.format.fingerprint].tail(12))
        )
        recorded = [Answer(short_name(trial.model), trial, True) for trial in recorded_answers(self.prompt)]
        answers: dict[tuple[str, bool], Answer] = {}
        for answer in filter(None, [self._opened, *own[:_MOST_OWN], *recorded]):
            answers.setdefault((answer.trial.trial_id, answer.is_recorded), answer)
        return list(answers.values())

    @property
    def failure(self) -> Trial | None:
        """The wrong answer that a bug report would be about."""
        return next((answer.trial for answer in self.answers if answer.trial.outcome == "wrong"), None)

    @cached_property
    def by_format(self) -> list[Answer]:
        """The latest of the user's models, in each format that it met this problem in. Empty unless that is several."""
        rows = self._own_of_this_problem
        if rows.empty or rows["format_id"].nunique() < 2:
            return []
        latest = next((answer for answer in self.answers if not answer.is_recorded), None)
        setups = rows.loc[rows["trial_id"] == (latest and latest.trial.trial_id), "setup"]
        rows = rows[rows["setup"].isin(setups)].drop_duplicates("format_id", keep="last")
        answers = self._own_answers(rows) if len(rows) > 1 else []
        order = {name: place for place, name in enumerate(BUILTIN_FORMATS)}
        return sorted(answers, key=lambda answer: order.get(answer.trial.format.name, -1))

    @property
    def _point(self) -> Point:
        problem, format = self.prompt.problem, self.prompt.format
        is_built_in = (
            format.name in BUILTIN_FORMATS
            and load_format(format.name).fingerprint == format.fingerprint[:FINGERPRINT_DIGITS]
        )
        return Point(problem.tier, format.name if is_built_in else "", problem.opening_variables, problem.length)

    @cached_property
    def points(self) -> pd.DataFrame:
        """Accuracy by length, for the recorded models and the user's own. A typed program lies on no curve."""
        problem, own = self.prompt.problem, self._own_of_this_kind
        is_as_recorded = problem.family == RECORDED_FAMILY and problem.values == Spec.values
        recorded = _recorded_points(*self._point[:3]) if is_as_recorded else _recorded_points("", "", 0)
        if problem.is_typed or own.empty:
            return recorded
        own = own[(own["format_id"] == self.prompt.format.fingerprint) & own["scored"]]
        own = own[own["setup"].isin(own["setup"].drop_duplicates(keep="last").tail(_MOST_OWN))]
        if own.empty:
            return recorded
        names = own["who"] if own["who"].nunique() == own["setup"].nunique() else own["setup"]
        cells = accuracy_by(own.assign(who=names + " (yours)"), ["who", "length"])
        return pd.concat([recorded, cells[_POINT_COLUMNS].assign(is_recorded=False)], ignore_index=True)

    @property
    def nearest_recorded(self) -> Point | None:
        """None if the recorded models answered this very prompt, or it was typed."""
        if self.prompt.problem.is_typed or any(answer.is_recorded for answer in self.answers):
            return None
        return nearest_point(self._point)
