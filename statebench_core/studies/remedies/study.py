"""Does asking differently help? Each remedy meets the same problems as the plain prompt."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, NamedTuple

import pandas as pd

from statebench_core.analysis.paired.comparison import Comparison
from statebench_core.analysis.paired.gap import gap_table, worded_gaps
from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Protocol
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.running.rounds import Batch, Progress, Round, Subject
from statebench_core.settings import Setting
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, GapFinding
from statebench_core.studies.study import GridStudy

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


_OWN = "your own settings"


@dataclass(frozen=True)
class Remedies(GridStudy):
    """Find out whether asking in another way helps. Each remedy meets the same problems as the plain prompt.

    Any protocol that you set, such as a system prompt, is tried as one more remedy.
    """

    name, title, button = "remedies", "Try remedies", "Try them"

    _: KW_ONLY
    remedies: Annotated[
        str | Iterable[str] | None,
        Setting("Remedies", f"Any of {', '.join(REMEDIES)}. Default: all that the model can follow.", each=str),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.remedies is not None:
            self._set(remedies=(self.remedies,) if isinstance(self.remedies, str) else tuple(self.remedies))
            for name in set(self.remedies) - REMEDIES.keys():
                raise unknown("remedy", name, REMEDIES)

    def _tried(self, subject: Subject) -> list[str]:
        tried = []
        for name in REMEDIES if self.remedies is None else self.remedies:
            try:
                subject.setup(REMEDIES[name].protocol)
                tried.append(name)
            except WorkbenchError as error:
                if self.remedies is not None:
                    raise WorkbenchError(f"“{REMEDIES[name].label.capitalize()}” cannot be tried. {error}") from None
        return tried

    def facts(self, progress: Progress) -> dict[str, Any]:
        return {"tried": self._tried(progress.subjects[0])}

    def rounds(self, progress: Progress) -> Iterator[Round]:
        [subject] = progress.subjects
        if len(sides := _sides(self._tried(subject), subject.setup().protocol)) < 2:
            raise WorkbenchError("No remedy is ticked. Tick one or more.")
        # One problem in every way before the next, so that a run which stops early is still paired.
        yield Round([Batch([prompt], protocol) for prompt in self.grid for protocol in sides])

    def finding(self, evidence: Evidence) -> GapFinding:
        own = evidence.setups[0].protocol if evidence.setups else PLAIN_PROMPT
        sides = _sides(evidence.facts.get("tried", self.remedies or ()), own)
        side_of = {trial.trial_id: sides.get(trial.protocol) for trial in evidence.trials}
        frame = evidence.frame.assign(side=evidence.frame["trial_id"].map(side_of)).dropna(subset="side")
        counts = frame.groupby("side")["scored"].sum().reindex(list(sides.values()), fill_value=0)
        missing = evidence.unanswered
        if missing:
            missing += f" Replies so far: {'; '.join(f'{count:,} for {side}' for side, count in counts.items())}."
        if not {PLAIN} < set(frame["side"]):
            raise WorkbenchError(f"No problem has been answered both plainly and with a remedy yet. {missing}")
        comparison = Comparison(frame, "side", "way", PLAIN, is_pending=evidence.is_partial)
        gaps = sorted(comparison.gaps, key=lambda gap: list(sides.values()).index(gap.side.name))
        table = comparison.table.set_index("side").reindex(counts.index).rename_axis("remedy")
        table.loc[PLAIN, ["low", "high"]] = 0.0
        table["extra_tokens"], are_counted = _extra_tokens(evidence.trials, side_of)
        about = "" if are_counted else "about "
        extra = table["extra_tokens"].drop(PLAIN).dropna().map(f"{about}{{:+,.0f}} tokens".format)
        shown = worded_gaps(gap_table(gaps, "remedy"))
        return GapFinding(
            evidence,
            table.reset_index(),
            "\n".join(gap.headline for gap in gaps),
            details="\n".join(filter(None, (gap.detail for gap in gaps))),
            missing=missing,
            shown=shown.assign(extra=shown["remedy"].map(extra).fillna("")),
            gaps=gaps,
        )


def _sides(names: Iterable[str], own: Protocol) -> dict[Protocol, str]:
    """Each way of asking, with its label. Where two ask the same, the first names it."""
    sides = {PLAIN_PROMPT: PLAIN}
    for label, protocol in [*(REMEDIES[name] for name in names), (_OWN, own)]:
        sides.setdefault(protocol, label)
    return sides


def _extra_tokens(trials: list[Trial], side_of: Mapping[str, str | None]) -> tuple["pd.Series[float]", bool]:
    """What each remedy adds to a problem, and whether the model counted them all."""
    used = pd.DataFrame(
        [(trial.problem_id, side_of[trial.trial_id], *_tokens(trial)) for trial in trials if trial.call],
        columns=["problem", "side", "tokens", "is_counted"],
    )
    tokens = used.pivot_table(index="problem", columns="side", values="tokens")
    return tokens.sub(tokens.get(PLAIN, math.nan), axis="index").mean(), bool(used["is_counted"].all())


def _tokens(trial: Trial) -> tuple[int, bool]:
    """Read and written, over all turns; and whether the model counted them."""
    if trial.call and (read := trial.call.reply.input_tokens):
        return read + (trial.call.reply.output_tokens or estimate_tokens(trial.reply)), True
    # Each turn reads the conversation again, up to its own question.
    sizes = [estimate_tokens(message.content) for message in trial.messages()]
    turns = trial.condition.setup.protocol.turns
    return sum(sum(sizes[: len(sizes) - 2 * turn]) for turn in range(turns)) + estimate_tokens(trial.reply), False
