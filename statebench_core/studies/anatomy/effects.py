"""Each part's share of the gap between two formats: its mean step over random orders, which is its Shapley value."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from statebench_core.analysis.statistics import SIGNIFICANCE, gap_interval, holm_factors, points, sign_flip_p, with_unit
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

    def __init__(self, mixer: Mixer, trials: Iterable[Trial]) -> None:
        self.mixer, self.first, self.second = mixer, mixer.first, mixer.second
        walks: dict[tuple[str, str, int], dict[str, Trial]] = defaultdict(dict)
        for trial in trials:
            walks[trial.problem_id, trial.tier, trial.repeat][trial.format.fingerprint] = trial
        rows, self._starts = [], []
        for (problem_id, tier, _), asked in walks.items():
            order, formats = mixer.walk(problem_id, tier)
            found = (asked.get(format.fingerprint) or asked.get(format.grown.fingerprint) for format in formats)
            walk = list(filter(None, found))
            right = [int(trial.outcome == "correct") for trial in walk if trial.outcome in SCORED_OUTCOMES]
            if len(right) == len(formats):
                steps = {JOINER.join(group): right[step + 1] - right[step] for step, group in enumerate(order)}
                rows.append({"problem_id": problem_id, "first": right[0], "gap": right[-1] - right[0], **steps})
                self._starts.append(walk[0])
        if not rows:
            raise WorkbenchError("No problem has been scored in every mixture yet. Run it again to go on.")
        self._steps = pd.DataFrame(rows)
        self._by_problem = self._steps.groupby("problem_id").sum()
        self._sizes = self._steps.groupby("problem_id").size()
        self.left_out = len(walks) - len(rows)
        self.setup = setup_labels([self._starts[0].condition.setup])[0]
        self.start, self.gap = float(self._steps["first"].mean()), float(self._steps["gap"].mean())

    @cached_property
    def table(self) -> pd.DataFrame:
        """Intervals and p carry Holm's correction for the number of parts."""
        parts = [JOINER.join(group) for group in self.mixer.groups]
        p_values = [sign_flip_p(self._by_problem[part]) for part in parts]
        rows = []
        for part, group, p, factor in zip(parts, self.mixer.groups, p_values, holm_factors(p_values), strict=True):
            interval = gap_interval(self._by_problem[part], self._sizes, SIGNIFICANCE / factor)
            wordings = self._wording(self.first, group), self._wording(self.second, group)
            rows.append((part, self._steps[part].mean(), *interval, min(1.0, p * factor), len(self._sizes), *wordings))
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
        return self.table[self.table["p"] < SIGNIFICANCE].sort_values("effect", key=abs, ascending=False)

    @property
    def guilty(self) -> tuple[str, Format] | None:
        """The part with the largest proven effect, and the format whose wording of it does the harm."""
        if self.proven.empty:
            return None
        part, effect = self.proven[["part", "effect"]].iloc[0]
        return part, self.second if effect < 0 else self.first

    @property
    def sentence(self) -> str:
        first, second = self.names
        low, high = gap_interval(self._by_problem["gap"], self._sizes)
        said = [
            f"On {self.scope}, {self.setup} scores {self.start:.0%} as {first} and {self.start + self.gap:.0%} as"
            f" {second}: {with_unit(signed(self.gap))} (95% interval {signed(low)} to {signed(high)})."
        ]
        for part, effect, low, high in self.proven[["part", "effect", "low", "high"]].itertuples(index=False):
            said.append(f"Changing the {part} carries {signed(effect)} ({signed(low)} to {signed(high)}).")
        if self.proven.empty:
            said.append("No part has an effect that these problems can tell from zero.")
        elif len(self.proven) < len(self.table):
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

        problems = "1 problem" if len(self._sizes) == 1 else f"{len(self._sizes):,} problems"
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
