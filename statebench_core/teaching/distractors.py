"""What leads to each wrong option: another order of the lines, or a mistake."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from statebench_core.formats.prompt import Prompt
from statebench_core.problems.problem import sealed_programs
from statebench_core.problems.strategies import constants_only, first_write
from statebench_core.problems.trace import COPY, Column, State, Trace
from statebench_core.teaching.remarks import in_a_row

# Looking for a single slip runs the program once for each line.
_LONGEST_SEARCHED = 150
_MOST_STEPS_LISTED = 8
_MOST_VARIABLES_LISTED = 3


def distractor_notes(prompt: Prompt) -> list[str]:
    """A sentence for each option, and none for the right one. Statements count from 1, without filler."""
    problem = prompt.problem
    if problem.family.sealed and problem.spec:
        notes = [_sibling_note(prompt, program) for program in sealed_programs(problem.spec)]
    else:
        notes = list(map(_Mistakes(prompt).note, problem.options))
    return ["" if option == problem.answer else note for option, note in zip(problem.options, notes, strict=True)]


def _sibling_note(prompt: Prompt, sibling: Trace) -> str:
    shown, tier = prompt.problem.trace, prompt.problem.tier
    differing = np.flatnonzero(shown.packed != sibling.packed)
    if not len(differing):
        return ""
    first, last = differing[[0, -1]].tolist()
    if tier == "r-trivial":
        names = [prompt.names[register] for register in np.unique(shown.targets[differing])]
        who = in_a_row(names) if len(names) <= _MOST_STEPS_LISTED else f"{len(names)} variables"
        return f"Other first values for {who}, which nothing after statement {last + 1:,} restates."

    width = 3 if tier == "general" else 1
    if tier == "general":
        # Widen to whole swaps, which begin by loading the scratch register.
        first -= next(back for back in range(3) if shown.targets[first - back] == shown.variables)
    starts = list(range(first, last + 1, width))
    if len(starts) > _MOST_STEPS_LISTED:
        return f"Statements {first + 1:,} to {starts[-1] + width:,} in another order."
    order = []
    for start in starts.copy():
        step = sibling.packed[start : start + width]
        order.append(next(at for at in starts if np.array_equal(shown.packed[at : at + width], step)))
        starts.remove(order[-1])
    numbers = ", ".join(f"{start + 1:,}" for start in order)
    if tier == "general":
        return f"The swaps in another order: those that begin at statements {numbers}."
    return f"Statements {first + 1:,} to {last + 1:,} in the order {numbers}."


class _Mistakes:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt, self._trace = prompt, prompt.problem.trace

    def note(self, option: State) -> str:
        if slip := self._slips.get(option):
            return slip
        wrong = [register for register, value in enumerate(option) if value != self._prompt.problem.answer[register]]
        notes = [self._value_note(register, option[register]) for register in wrong[:_MOST_VARIABLES_LISTED]]
        if len(wrong) > len(notes):
            notes.append(f"{len(wrong) - len(notes)} more wrong")
        return "; ".join(notes) + "."

    @cached_property
    def _slips(self) -> dict[tuple[int | None, ...], str]:
        """States that one mistake leads to. Where several do, the simplest comes last and stays."""
        trace = self._trace
        slips: dict[tuple[int | None, ...], str] = {}
        if len(trace) <= _LONGEST_SEARCHED:
            slips |= {trace.select(lines).final_state: note for lines, note in self._misreadings()}
        slips[tuple(constants_only(trace))] = "Reading only the constants."
        slips[tuple(first_write(trace))] = "Supposing that nothing changes."
        return slips

    def _misreadings(self) -> Iterator[tuple[Column, str]]:
        trace, lines = self._trace, np.arange(len(self._trace))
        loads = (trace.kinds == COPY) & (trace.targets == trace.variables)
        stores = (trace.kinds == COPY) & (trace.operands == trace.variables)
        swaps = np.flatnonzero(loads[:-2] & stores[2:]).tolist()
        for swap in set(swaps) & {start - 3 for start in swaps}:
            exchanged = np.r_[:swap, swap + 3 : swap + 6, swap : swap + 3, swap + 6 : len(trace)]
            yield exchanged, f"Taking the swaps at statements {swap + 1} and {swap + 4} in the wrong order."
        for swap in swaps:
            yield np.delete(lines, [swap, swap + 1, swap + 2]), f"Skipping the swap at statement {swap + 1}."
        for line in np.delete(lines, trace.first_writes).tolist():
            yield np.delete(lines, line), f"Skipping statement {line + 1}."

    def _value_note(self, register: int, value: int) -> str:
        trace, names, answer = self._trace, self._prompt.names, self._prompt.problem.answer
        spelled = self._prompt.format.spell(value)
        own_lines = np.flatnonzero(trace.targets == register)
        if len(held := np.flatnonzero(trace.written[own_lines] == value)):
            return f"{names[register]} keeps {spelled}, which it loses at statement {own_lines[held[-1] + 1] + 1:,}"
        if value in answer:
            return f"{names[register]} is mixed up with {names[answer.index(value)]}"
        return f"{names[register]} gets {spelled}, which it never holds"
