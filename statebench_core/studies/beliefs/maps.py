"""Belief maps, from the trials that hold them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean

import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import BELIEFS
from statebench_core.formats.prompt import MAP
from statebench_core.formats.variants.cuts import Program
from statebench_core.models.beliefs import NO_IDEA, Belief, Beliefs, read_beliefs
from statebench_core.store.trial import Trial

COLUMNS = ["line", "variable", "truth", "top", "probability", "statement"]


class BeliefMap:
    """One model on one prompt. `cells` has a row for each variable at each cut, those after filler included."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        whole = max(trials, key=_statements)
        self.condition, self.tier, self.format = whole.condition, whole.tier, whole.format
        self.is_read = whole.mode == BELIEFS.name
        """From probabilities. Otherwise it is from answers, and a probability is the share of them that are right."""
        self.wording, self.problem_id = _origin(whole)
        self.label = self.format.name
        self.program = Program(whole.prompt().prefix, whole.format)
        names = self.program.names
        if self.is_read:
            answered = next(trial for trial in trials if trial.call)
            beliefs = read_beliefs(answered.reply, len(self.program), len(names))
        else:
            beliefs = self._from_answers(trials)
        self.unanswered = 0 if self.is_read else len(set(map(_statements, trials))) - len(beliefs)
        self.cuts = list(map(self.program.cut, sorted(beliefs)))
        rows = [
            (cut.statements, name, self.format.spell(value), *belief, cut.line, cut.position, cut.is_filler)
            for cut in self.cuts
            for name, value, belief in zip(names, cut.state, beliefs[cut.position], strict=True)
            if belief and value is not None
        ]
        self.cells = pd.DataFrame(rows, columns=[*COLUMNS, "position", "is_filler"])

    def _from_answers(self, trials: Iterable[Trial]) -> Beliefs:
        answers: dict[int, list[dict[str, str | None]]] = defaultdict(list)
        for trial in trials:
            if reading := trial.score.reading:
                answers[_statements(trial)].append(dict(zip(trial.key.names, reading, strict=True)))

        def belief(given: list[str], value: int) -> Belief:
            truth = self.format.spell(value)
            return Belief(Counter(given).most_common(1)[0][0], fmean(each == truth for each in given))

        beliefs = {}
        for statements, repeats in answers.items():
            cut = self.program.after_statement(statements)
            beliefs[cut.position] = [
                None if value is None else belief([answer.get(name) or NO_IDEA for answer in repeats], value)
                for name, value in zip(self.program.names, cut.state, strict=True)
            ]
        return beliefs

    @property
    def table(self) -> pd.DataFrame:
        table = self.cells.loc[~self.cells["is_filler"], COLUMNS].reset_index(drop=True)
        return table.assign(format=self.label, tier=self.tier, problem_id=self.problem_id)

    @property
    def listing(self) -> str:
        """As text. Each cell is the top value, marked if it is wrong, and the probability of the truth."""
        cells = self.cells
        shown = cells["top"].mask(cells["top"] != cells["truth"], "✗ " + cells["top"])
        if self.is_read:
            shown += cells["probability"].map(" ({:.2f})".format)
        grid = cells.assign(shown=shown).pivot(index="position", columns="variable", values="shown")
        grid = grid.reindex(columns=list(self.program.names), fill_value="").fillna("")
        digits = len(str(self.cuts[-1].statements))
        lines = {cut.position: f"{'' if cut.is_filler else cut.statements:>{digits}}  {cut.line}" for cut in self.cuts}
        return grid.rename(index=lines).rename_axis(index=None, columns=self.label).to_string()

    @cached_property
    def first_slip(self) -> "pd.Series | None":
        """The first cell whose top value is wrong."""
        wrong = self.cells[self.cells["top"] != self.cells["truth"]]
        return None if wrong.empty else wrong.iloc[0]

    @property
    def sentence(self) -> str:
        """It speaks of the model as "it"."""
        table, slip = self.table, self.first_slip
        right = int((table["top"] == table["truth"]).sum())
        asked, statements = table["line"].nunique(), len(self.program.trace)
        said = f"its top value is right in {right:,} of {len(table):,} cells"
        if asked < statements:
            said += f", at {asked:,} of the {statements:,} statements"
        said += "."
        if slip is not None:
            where = "the filler after line" if slip["is_filler"] else "line"
            believed = "has no value for" if slip["top"] == NO_IDEA else f"gives {slip['top']} for"
            said += f" It is first wrong at {where} {slip['line']:,}, “{slip['statement']}”: it {believed}"
            said += f" {slip['variable']}, which is really {slip['truth']}"
            said += f" (probability {slip['probability']:.2f})." if self.is_read else "."
            earlier = max((cut.statements for cut in self.cuts if cut.position < slip["position"]), default=0)
            if slip["line"] - earlier > 1:
                said += f" It may have slipped at any line after {earlier:,}."
        if self.unanswered:
            said += f" Lines that got no readable answer: {self.unanswered:,}."
        return said


def _statements(trial: Trial) -> int:
    return trial.length + len(trial.answer)


def _origin(trial: Trial) -> tuple[str, str]:
    """An id for the whole prompt's wording, and its problem's. A cut's own format may have other names."""
    return trial.parent_wording or trial.format.fingerprint, trial.parent_id or trial.problem_id


def belief_maps(trials: Iterable[Trial]) -> list[BeliefMap]:
    """Each map of which something was answered."""
    grouped: dict[object, list[Trial]] = defaultdict(list)
    for trial in (each for each in trials if each.role == MAP):
        # A simple problem has one id at every length. The cuts of one map have many lengths, and share a parent.
        length = None if trial.parent_id else trial.length
        grouped[trial.condition, trial.tier, _origin(trial), length].append(trial)
    answered = (group for group in grouped.values() if any(trial.call for trial in group))
    maps = [each for each in map(BeliefMap, answered) if len(each.cells)]
    if not maps:
        reasons = (trial.score.detail for group in grouped.values() for trial in group if trial.score.detail)
        raise WorkbenchError(f"There is no map to show. {next(reasons, 'Run it again to go on.')}")
    formats = {each.wording: each.format.name for each in maps}
    names = Counter(formats.values())
    has_families = len({(each.tier, each.condition.family) for each in maps}) > len({each.tier for each in maps})
    for each in maps:
        if names[each.format.name] > 1:
            each.label += f" ({each.wording[-4:]})"
        if has_families:
            each.label += f", {each.condition.family.label}"
    return maps
