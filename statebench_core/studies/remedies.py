"""Does asking differently help? Each remedy meets the same problems as the plain prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.paired.comparison import Comparison
from statebench_core.analysis.results import job_frame, labels
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Protocol
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.running.rounds import Batch, Round, Study
from statebench_core.running.runner import Job
from statebench_core.store.columns import SETUP_COLUMNS
from statebench_core.store.condition import Setup
from statebench_core.store.trial import Trial

PLAIN = "the plain prompt"


class Remedy(NamedTuple):
    label: str
    protocol: Protocol


REMEDIES = {
    "examples": Remedy("three solved examples", Protocol(shots=3)),
    "system": Remedy(
        "a careful system prompt", Protocol(system="You follow programs exactly, one statement at a time.")
    ),
    "check": Remedy("a request to check", Protocol(suffix="Check each value against the program before you answer.")),
    "stepwise": Remedy("working step by step", Protocol(stepwise=True)),
    "worked": Remedy("step by step, after two worked examples", Protocol(stepwise=True, shots=2)),
    "turns": Remedy("a conversation of four turns", Protocol(turns=4)),
}


@dataclass
class RemedyTrial(Study):
    prompts: Sequence[Prompt]
    remedies: Sequence[Remedy]
    label = "remedies"

    def __post_init__(self) -> None:
        if not self.remedies:
            raise WorkbenchError("No remedy is ticked. Tick one or more.")
        # Where two remedies ask the same, the first names it.
        self.labels = {PLAIN_PROMPT: PLAIN} | {remedy.protocol: remedy.label for remedy in reversed(self.remedies)}

    def next_round(self, job: Job) -> Round:
        if job.total:
            return []
        for protocol, label in self.labels.items():
            _check(job, protocol, label)
        # One problem in every way before the next, so that a run which stops early is still paired.
        return [Batch([prompt], protocol) for prompt in self.prompts for protocol in self.labels]


def _check(job: Job, protocol: Protocol, label: str) -> None:
    if job.plan:
        try:
            protocol.check(job.plan.mode)
            job.model.check(protocol, job.plan.mode)
        except WorkbenchError as error:
            raise WorkbenchError(f"“{label.capitalize()}” cannot be tried. {error}") from None


def against_plain(frame: pd.DataFrame, names: Mapping[Protocol, str] | None = None) -> Comparison:
    """Each side goes by its remedy's name."""
    known = names or {PLAIN_PROMPT: PLAIN} | {remedy.protocol: remedy.label for remedy in REMEDIES.values()}
    sides = labels(frame, SETUP_COLUMNS, lambda rows: [known[Setup.from_row(row).protocol] for row in rows])
    return Comparison(frame.assign(side=sides), "side", "way", PLAIN)


def gains(job: Job, names: Mapping[Protocol, str]) -> tuple[Comparison, dict[str, str]]:
    """Each remedy against the plain prompt, and in words the tokens that it adds to a problem."""
    trials = list(job.trials)
    sides = {trial.trial_id: names[trial.condition.setup.protocol] for trial in trials}
    comparison = against_plain(job_frame(job), names)
    used = pd.DataFrame(
        [(trial.problem_id, sides[trial.trial_id], *_tokens(trial)) for trial in trials if trial.call],
        columns=["problem", "side", "tokens", "is_counted"],
    )
    tokens = used.pivot_table(index="problem", columns="side", values="tokens")
    extra = tokens.drop(columns=PLAIN).sub(tokens[PLAIN], axis="index").mean().dropna()
    about = "" if used["is_counted"].all() else "about "
    return comparison, {str(side): f"{about}{more:+,.0f} tokens" for side, more in extra.items()}


def _tokens(trial: Trial) -> tuple[int, bool]:
    """Read and written, over all turns; and whether the model counted them."""
    if trial.call and (read := trial.call.reply.input_tokens):
        return read + (trial.call.reply.output_tokens or estimate_tokens(trial.reply)), True
    # Each turn reads the conversation again, up to its own question.
    sizes = [estimate_tokens(message.content) for message in trial.messages()]
    turns = trial.condition.setup.protocol.turns
    return sum(sum(sizes[: len(sizes) - 2 * turn]) for turn in range(turns)) + estimate_tokens(trial.reply), False
