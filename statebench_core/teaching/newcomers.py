"""An exercise of the lesson: a story in which people arrive."""

import re
from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import load_format
from statebench_core.formats.parsing import any_of
from statebench_core.formats.prompt import Prompt, render
from statebench_core.models.base import Reply
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.scoring.score import AnswerKey, score
from statebench_core.teaching.feedback import Feedback
from statebench_core.teaching.lessons import LADDER_PROBLEMS, baseline_cells
from statebench_core.teaching.remarks import in_a_row

READERS = {"opening-cast": "Ignore anyone who comes late", "exact": "Follow everyone"}


def story(seed: int, upfront: bool) -> Prompt:
    spec = Spec("aperiodic", 2, 8, 10, seed, family=Family(newcomers=2, upfront=upfront))
    return render(make_problem(spec), load_format("people-in-rooms"))


def _one_name_each(answer: str, names: Sequence[str]) -> str:
    """People write `Ada and Ben = office`, which gives both of them that place."""
    name = any_of([*names, *(each.removeprefix("the ") for each in names)])
    group = re.compile(
        rf"((?:\b{name}\s*(?:,\s*and|,|and|&|\+)\s*)+{name})\s*(?:=|:|\bare\b)\s*([^;,.]+)", re.IGNORECASE
    )
    return group.sub(
        lambda found: "; ".join(f"{each} = {found[2]}" for each in re.findall(name, found[1], re.I)), answer
    )


def _named_twice(answer: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if len(re.findall(rf"\b{re.escape(name)}\b", answer, re.IGNORECASE)) > 1]


def roll_call_feedback(prompt: Prompt, answer: str) -> Feedback:
    """The answer is read as a model's would be."""
    # The reader takes a repeated name for the start of a second answer, and would then miss the people after it.
    if twice := _named_twice(answer, prompt.names):
        return Feedback(False, f"You named {in_a_row(twice)} more than once. Give each person one place.")
    key = AnswerKey(prompt.format, prompt.names, prompt.problem.answer, (), lists_names=False)
    result = score(Reply(f"ANSWER: {_one_name_each(answer, key.names)}"), key, GENERATE)
    if result.outcome == "correct":
        return Feedback(True, "All correct, and you found everybody.")
    if not result.reading:
        return Feedback(False, "Write each person as name = place, with semicolons between.")
    given, truth = (dict(zip(key.names, state, strict=True)) for state in (result.reading, key.spelled(key.answer)))
    sentences = []
    if forgotten := [name for name in key.names if given[name] is None]:
        sentences.append(f"You left out {in_a_row(forgotten)}.")
    if result.strangers:
        sentences.append(f"The story never mentions {in_a_row(name for name, _ in result.strangers)}.")
    wrong = [name for name in key.names if given[name] not in (None, truth[name])]
    return Feedback(False, " ".join([*sentences, *(f"{name} ends in the {truth[name]}." for name in wrong)]))


@lru_cache(maxsize=16)
def twin_scores(seed: int) -> pd.DataFrame:
    """Two algorithms on problems with newcomers, and on their twins."""
    grids = [
        Grid(tiers="aperiodic", lengths=32, problems=LADDER_PROBLEMS, seed=seed, newcomers=2, upfront=upfront)
        for upfront in (False, True)
    ]
    cells = baseline_cells(READERS, grids, "upfront")
    scores = cells.assign(score=cells["right"].astype(int).astype(str) + " of " + cells["scored"].astype(str))
    table = scores.pivot(index="strategy", columns="upfront", values="score").loc[list(READERS)].rename(index=READERS)
    return table.set_axis(["People arrive late", "All arrive first"], axis=1).reset_index(names="Algorithm")
