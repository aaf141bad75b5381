"""Each part's share of the gap between two formats: its mean step over random orders, which is its Shapley value."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import pandas as pd

from statebench_core.analysis.paired.gap import Gap, Pair, corrected
from statebench_core.analysis.statistics import points
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import render
from statebench_core.formats.statements import statement_lines
from statebench_core.formats.variants.mixtures import PARTS, Group, Mixer
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT
from statebench_core.scoring.score import SCORED_OUTCOMES
from statebench_core.store.condition import setup_labels
from statebench_core.store.trial import Trial

JOINER = " + "
_TEMPLATES = {CONSTANT: "constant", COPY: "copy", INCREMENT: "increment"}


class Effects:
    """Only walks that were scored at every step count, so that the effects add up to the gap exactly."""

    def __init__(self, mixer: Mixer, trials: Iterable[Trial], is_pending: bool = False) -> None:
        self.mixer, self.first, self.second = mixer, mixer.first, mixer.second
        walks: dict[tuple[str, str, int, int], dict[str, Trial]] = defaultdict(dict)
        for trial in trials:
            walks[trial.problem_id, trial.tier, trial.length, trial.repeat][trial.format.fingerprint] = trial
        ends, self._starts = [], []
        steps: dict[Group, list[Pair]] = {group: [] for group in mixer.groups}
        for (problem_id, tier, *_), asked in walks.items():
            order, formats = mixer.walk(problem_id, tier)
            found = (asked.get(format.fingerprint) or asked.get(format.grown.fingerprint) for format in formats)
            walk = [trial for trial in found if trial and trial.outcome in SCORED_OUTCOMES]
            if len(walk) == len(formats):
                for group, (before, after) in zip(order, pairwise(walk), strict=True):
                    steps[group].append(Pair(problem_id, after.outcome, before.outcome))
                ends.append(Pair(problem_id, walk[-1].outcome, walk[0].outcome))
                self._starts.append(walk[0])
        if not ends:
            raise WorkbenchError("No problem has been scored in every mixture yet. Run it again to go on.")
        self.left_out = len(walks) - len(ends)
        self.setup = setup_labels([self._starts[0].condition.setup])[0]
        self.whole = replace(Gap.of(self.names[1], self.names[0], ends), is_pending=is_pending)
        """The second format against the first."""
        self._steps = corrected(
            [replace(Gap.of("after", "before", each), is_pending=is_pending) for each in steps.values()]
        )
        self.start, self.gap = self.whole.accuracy(self.whole.reference), self.whole.estimate

    @cached_property
    def table(self) -> pd.DataFrame:
        """Intervals and p carry Holm's correction for the number of parts."""
        rows = []
        for group, step in zip(self.mixer.groups, self._steps, strict=True):
            wordings = self._wording(self.first, group), self._wording(self.second, group)
            rows.append((JOINER.join(group), step.estimate, *step.interval, step.p, len(step.by_problem), *wordings))
        return pd.DataFrame(rows, columns=["part", "effect", "low", "high", "p", "problems", "first", "second"])

    @property
    def names(self) -> tuple[str, str]:
        """An edited format may have kept its name."""
        if self.first.name != self.second.name:
            return self.first.name, self.second.name
        return f"{self.first.name} (first)", f"{self.second.name} (second)"

    @property
    def proven(self) -> pd.DataFrame:
        """The parts whose intervals leave out zero, the largest effect first."""
        return self.table[[step.is_clear for step in self._steps]].sort_values("effect", key=abs, ascending=False)

    @property
    def guilty(self) -> tuple[str, Format] | None:
        """The part with the largest proven effect, and the format whose wording of it does the harm."""
        if self.proven.empty:
            return None
        part, effect = self.proven[["part", "effect"]].iloc[0]
        return part, self.second if effect < 0 else self.first

    @property
    def sentence(self) -> str:
        said = [f"{self.setup}, on {self.scope}. {self.whole.headline}"]
        for part, effect, low, high in self.proven[["part", "effect", "low", "high"]].itertuples(index=False):
            said.append(f"Changing the {part} carries {signed(effect)} ({signed(low)} to {signed(high)}).")
        if self.proven.empty and not self.whole.is_pending:
            said.append("No part has an effect that these problems can tell from zero.")
        elif 0 < len(self.proven) < len(self.table):
            said.append("No other part can be told from zero.")
        for group in self.mixer.groups:
            if len(group) > 1:
                said.append(f"The {' and '.join(group)} move together, since a mixture of them would be ambiguous.")
        if self.left_out:
            said.append(f"Walks left out for want of a scored step: {self.left_out:,}.")
        return " ".join(said)

    @property
    def scope(self) -> str:
        def listed(column: str) -> str:
            return ", ".join(dict.fromkeys(str(getattr(trial, column)) for trial in self._starts))

        count = len(self.whole.by_problem)
        problems = "1 problem" if count == 1 else f"{count:,} problems"
        family = self._starts[0].condition.family.short_label
        about = [listed("tier"), f"{listed('variables')} variables", f"length {listed('length')}", family]
        return f"{problems} ({'; '.join(filter(None, about))})"

    def _wording(self, format: Format, group: Group) -> str:
        """As the model met it, in the first problem."""
        prompt = render(self._starts[0].rebuilt_prompt().problem, format)
        trace, format = prompt.problem.trace, prompt.format
        kinds = trace.kinds.tolist()
        differing = [key for key in PARTS["statements"] if getattr(self.first, key) != getattr(self.second, key)]
        lines = [kinds.index(kind) for kind, key in _TEMPLATES.items() if key in differing and kind in kinds]
        if "arrival" in differing:
            lines += trace.arrivals[:1].tolist()
        level = prompt.problem.family.filler_level
        statements = [statement_lines(trace, format, line, line + 1)[0] for line in lines]
        if not statements:
            statements = [getattr(format, key) for key in ([level] if level in differing else differing[:1])]
        samples = {
            "instruction": format.instruction,
            "names": ", ".join([*prompt.names[:-1][:2], "…", prompt.names[-1]]),
            "values": ", ".join([*format.vocabulary(2), "…"]),
            "statements": "  ".join(statements),
            "layout": "a statement on each line" if format.separator == "\n" else "all in one paragraph",
            "answer": f"{format.cue} {format.assertions(prompt.names[:1], prompt.problem.answer[:1])}".strip(),
        }
        return "; ".join(samples[part] for part in sorted(group, key=lambda part: part != "statements"))


def signed(share: float) -> str:
    return f"+{points(share)}" if share > 0 else points(share).replace("-", "−")
