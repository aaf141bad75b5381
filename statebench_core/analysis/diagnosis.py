"""Where a wrong value came from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statebench_core.formats.parsing import scan, split_prompt
from statebench_core.formats.prompt import Prompt
from statebench_core.store.trial import Trial

CAUSES = ("stale", "another variable's", "taken from filler", "never seen")
# These arise only where the question lists no names, and no guess at a value leads to them.
FORGOT, INVENTED = "forgot an entity", "invented one"
_NEVER_GUESSED = (0.0,) * len(CAUSES)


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
        if given is None and not trial.key.lists_names:
            how = "arrives at" if register in trace.newcomers else "is there from"
            explanation = f"{name} {how} statement {trace.first_writes[register] + 1:,}"
            mistakes.append(Mistake(name, "", FORGOT, explanation, _NEVER_GUESSED))
        if given is None or given == truth[register]:
            continue
        if given == "?" and given not in trial.format.values:
            mistakes.append(Mistake(name, given, "no answer", "it gave no value for this", _NEVER_GUESSED))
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
    for name, given in trial.score.strangers:
        mistakes.append(Mistake(name, given, INVENTED, f"{name} never appears in the program", _NEVER_GUESSED))
    return mistakes


def _filler_values(prompt: Prompt) -> set[str]:
    if prompt.problem.family.filler_level != "hard":
        return set()
    lines = (line for line, _ in scan(split_prompt(prompt.prefix, prompt.format)[1], prompt.format) if line.is_filler)
    # Ai2's hard filler has no template here, but it always ends in the value.
    return {line.fields.get("value") or line.fields.get("text", "").rstrip(".;").rpartition(" ")[2] for line in lines}


def cause_totals(trials: Iterable[Trial]) -> pd.DataFrame:
    """In a long trace most values were held at some time, so each total stands beside what guessing would give."""
    mistakes: list[Mistake] = []
    expected = dict.fromkeys(CAUSES, 0.0)
    for trial in trials:
        mistakes += diagnose(trial)
        if not trial.key.lists_names:
            expected |= {FORGOT: 0.0, INVENTED: 0.0}
    counts = Counter(mistake.cause for mistake in mistakes)
    expected |= {cause: sum(mistake.guessing[index] for mistake in mistakes) for index, cause in enumerate(CAUSES)}
    rows = [(cause, counts[cause], guessed) for cause, guessed in expected.items()]
    return pd.DataFrame(rows, columns=["cause", "observed", "by guessing"])
