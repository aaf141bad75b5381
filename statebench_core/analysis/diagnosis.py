"""Where a wrong value came from, and where along a program a model loses track."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statebench_core.formats.parsing import scan, split_prompt
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.problem import AD_HOC_PREFIX
from statebench_core.store.trial import Trial

CAUSES = ("stale", "another variable's", "taken from filler", "never seen")
MAX_PREFIXES = 12


@dataclass(frozen=True)
class Mistake:
    name: str
    given: str
    cause: str
    explanation: str
    guessing: tuple[float, ...]
    """For each cause, the share of all wrong values that would have been put down to it."""


def diagnose(trial: Trial) -> list[Mistake]:
    """Each wrong value of a generated reply. A value that fits several causes gets the first."""
    reading = trial.score.reading
    if trial.options or trial.outcome != "wrong" or not reading:
        return []
    prompt = trial.prompt()
    trace, names, spell = prompt.problem.trace, prompt.names, trial.format.spell
    held = [
        {spell(int(value)) for value in np.unique(trace.written[trace.targets == index])} for index in range(len(names))
    ]
    truth = trial.key.spelled(trial.answer)
    in_filler = _filler_values(prompt)
    mistakes = []
    for register, (name, given) in enumerate(zip(names, reading, strict=True)):
        if given is None or given == truth[register]:
            continue
        by_anyone = set().union(*held)
        groups = [held[register] - {truth[register]}, by_anyone - held[register], in_filler - by_anyone]
        sizes = [len(group) / max(1, (trial.values or len(by_anyone | in_filler)) - 1) for group in groups]
        cause = next((cause for cause, group in zip(CAUSES, groups, strict=False) if given in group), CAUSES[-1])
        if cause == "stale":
            own_lines = np.flatnonzero(trace.targets == register).tolist()
            last = max(index for index, line in enumerate(own_lines) if spell(int(trace.written[line])) == given)
            explanation = f"{name} held {given} until statement {own_lines[last + 1] + 1:,}"
        elif cause == "another variable's":
            owner = names[
                truth.index(given) if given in truth else next(i for i, own in enumerate(held) if given in own)
            ]
            explanation = f"{owner} {'ends with' if given in truth else 'once held'} {given}"
        else:
            explanation = "only a filler line mentions it" if cause == CAUSES[2] else "no variable ever held it"
        mistakes.append(Mistake(name, given, cause, explanation, (*sizes, max(0.0, 1 - sum(sizes)))))
    return mistakes


def _filler_values(prompt: Prompt) -> set[str]:
    if prompt.problem.family.filler_level != "hard":
        return set()
    lines = (line for line, _ in scan(split_prompt(prompt.prefix, prompt.format)[1], prompt.format) if line.is_filler)
    # Ai2's hard filler has no template here, but it always ends in the value.
    return {line.fields.get("value") or line.fields.get("text", "").rstrip(".;").rpartition(" ")[2] for line in lines}


def cause_totals(trials: Iterable[Trial]) -> pd.DataFrame:
    """In a long trace most values were held at some time, so each total stands beside what guessing would give."""
    mistakes = [mistake for trial in trials for mistake in diagnose(trial)]
    counts = Counter(mistake.cause for mistake in mistakes)
    expected = [sum(mistake.guessing[index] for mistake in mistakes) for index in range(len(CAUSES))]
    return pd.DataFrame({"cause": CAUSES, "observed": [counts[cause] for cause in CAUSES], "by guessing": expected})


def prefixes(prompt: Prompt) -> list[Prompt]:
    """The same prompt, word for word, with its program cut short at evenly spaced statements."""
    problem, format = prompt.problem, prompt.format
    opening, program, closing = split_prompt(prompt.prefix, format)
    starts = [start for line, start in scan(program, format) if not line.is_filler] + [len(program)]
    targets = problem.trace.targets.tolist()
    all_assigned = max(map(targets.index, range(problem.trace.registers))) + 1
    cut_short = []
    for count in sorted(set(np.linspace(all_assigned, len(targets), MAX_PREFIXES).round().astype(int).tolist())):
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
    recovers = " It recovers later, so this is not the only place." * any(
        outcome == "correct" for _, outcome in answered[first:]
    )
    return (
        (
            f"It is right after {answered[first - 1][0]:,} statements and first wrong after"
            f" {answered[first][0]:,}.{recovers}"
        ),
        table,
    )
