"""Does asking differently help? Each remedy meets the same problems as the plain prompt."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import pandas as pd

from statebench_core.analysis.paired.comparison import Comparison
from statebench_core.analysis.results import distinct_rows
from statebench_core.analysis.statistics import points
from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Protocol
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.running.rounds import Batch, Progress, Round, Subject
from statebench_core.settings import Setting
from statebench_core.store.columns import SETUP_COLUMNS
from statebench_core.store.condition import Setup
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, Finding, in_words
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
    picture = "Each remedy's gain over the plain prompt"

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

    @classmethod
    def recognised(cls, evidence: Evidence) -> Self | None:
        setups = list(map(Setup.from_row, distinct_rows(evidence.frame, SETUP_COLUMNS)))
        tried = [name for name, remedy in REMEDIES.items() if any(each.protocol == remedy.protocol for each in setups)]
        is_one_model = len({replace(each, protocol=PLAIN_PROMPT) for each in setups}) == 1
        has_plain = any(each.protocol == PLAIN_PROMPT for each in setups)
        return cls(remedies=tried) if tried and has_plain and is_one_model and len(setups) == len(tried) + 1 else None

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

    def finding(self, evidence: Evidence) -> Finding:
        own = evidence.setups[0].protocol if evidence.setups else PLAIN_PROMPT
        sides = _sides(evidence.facts.get("tried", self.remedies or ()), own)
        side_of = {trial.trial_id: sides.get(trial.protocol) for trial in evidence.trials}
        frame = evidence.frame.assign(side=evidence.frame["trial_id"].map(side_of)).dropna(subset="side")
        counts = frame.groupby("side")["scored"].sum().reindex(list(sides.values()), fill_value=0)
        missing = evidence.unanswered
        if missing:
            missing += f" Replies so far: {'; '.join(f'{count:,} for {side}' for side, count in counts.items())}."
        if not counts[PLAIN] or not counts.drop(PLAIN).any():
            raise WorkbenchError(f"No problem has been answered both plainly and with a remedy yet. {missing}")
        comparison = Comparison(frame, "side", "way", PLAIN)
        table = comparison.gaps().set_index("side").reindex(counts.index).rename_axis("remedy")
        table.loc[PLAIN, ["low", "high"]] = 0.0
        table["extra_tokens"], are_counted = _extra_tokens(evidence.trials, side_of)
        # A test that is read half-way, and again later, finds gaps that are not there.
        lines = (f"So far: {pair.scores}." if evidence.is_partial else pair.verdict for pair in comparison.pairs)
        about = "" if are_counted else "about "
        notes = table["extra_tokens"].drop(PLAIN).dropna().map(f"{about}{{:+,.0f}} tokens".format).to_dict()
        shown = in_words(table[["accuracy", "gap", "low", "high"]], ("gap", "low", "high"), points)
        shown = in_words(shown, ["accuracy"], "{:.0%}".format).join(pd.Series(notes, name="extra", dtype="str"))
        shown = shown.fillna("").reset_index()
        return Finding(evidence, table.reset_index(), "\n".join(lines), missing, shown, detail=(comparison, notes))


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
    return tokens.sub(tokens[PLAIN], axis="index").mean(), bool(used["is_counted"].all())


def _tokens(trial: Trial) -> tuple[int, bool]:
    """Read and written, over all turns; and whether the model counted them."""
    if trial.call and (read := trial.call.reply.input_tokens):
        return read + (trial.call.reply.output_tokens or estimate_tokens(trial.reply)), True
    # Each turn reads the conversation again, up to its own question.
    sizes = [estimate_tokens(message.content) for message in trial.messages()]
    turns = trial.condition.setup.protocol.turns
    return sum(sum(sizes[: len(sizes) - 2 * turn]) for turn in range(turns)) + estimate_tokens(trial.reply), False
