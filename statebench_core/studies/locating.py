"""Where along a program a model loses track, from its answers to the program cut short."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from statebench_core.formats.parsing import scan, split_prompt
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.problem import AD_HOC_PREFIX
from statebench_core.store.trial import Trial

MAX_PREFIXES = 12


def prefixes(prompt: Prompt) -> list[Prompt]:
    """The same prompt, word for word, with its program cut short at evenly spaced statements."""
    problem, format = prompt.problem, prompt.format
    opening, program, closing = split_prompt(prompt.prefix, format)
    starts = [start for line, start in scan(program, format) if not line.is_filler] + [len(program)]
    all_assigned = int(problem.trace.first_writes.max()) + 1
    cut_short = []
    for count in sorted(set(np.linspace(all_assigned, len(problem.trace), MAX_PREFIXES).round().astype(int).tolist())):
        trace = problem.trace.head(count)
        part = replace(
            problem,
            problem_id=f"{AD_HOC_PREFIX}{problem.problem_id}-{count}",
            trace=trace,
            answer=trace.final_state,
            options=(),
            spec=None,
        )
        text = opening + program[: starts[count]].rstrip() + closing
        cut_short.append(Prompt(part, format, text, format.assertions(prompt.names, part.answer), ()))
    return cut_short


def locate(trials: Iterable[Trial]) -> tuple[str, pd.DataFrame]:
    """From the trials of `prefixes`: a sentence, and a row for each prefix."""
    rows = []
    for trial in sorted(trials, key=lambda trial: trial.length):
        truth, reading = trial.key.spelled(trial.answer), trial.score.reading or ()
        wrong = [name for name, given, true in zip(trial.key.names, reading, truth, strict=False) if given != true]
        rows.append((trial.length + len(trial.answer), trial.outcome, ", ".join(wrong)))
    table = pd.DataFrame(rows, columns=["statements", "outcome", "wrong variables"])
    answered = [(count, outcome) for count, outcome, _ in rows if outcome in ("correct", "wrong")]
    first = next((index for index, (_, outcome) in enumerate(answered) if outcome == "wrong"), None)
    if first is None:
        return f"No prefix was answered wrongly, of the {len(answered)} that were answered.", table
    if first == 0:
        return f"It is already wrong after the first {answered[0][0]:,} statements.", table
    sentence = f"It is right after {answered[first - 1][0]:,} statements and first wrong after {answered[first][0]:,}."
    if any(outcome == "correct" for _, outcome in answered[first:]):
        sentence += " It recovers later, so this is not the only place."
    return sentence, table
