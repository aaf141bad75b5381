"""A prompt cut short after some of its lines, word for word."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from statebench_core.formats.format import Format
from statebench_core.formats.parsing import parse_prompt, scan, split_prompt
from statebench_core.formats.prompt import MAP, Prompt
from statebench_core.hashing import digest
from statebench_core.problems.problem import Problem

# How many statements a map asks about: when one pass reads all the probabilities, and when each is a call.
READ_STATEMENTS, ASKED_STATEMENTS = 64, 24
_READ_CELLS = 1_728


class Cut(NamedTuple):
    position: int
    """Lines read, filler included."""
    statements: int
    line: str
    """The text of the last of them."""
    is_filler: bool
    state: tuple[int | None, ...]


class Program:
    """The program in a prompt's text."""

    def __init__(self, prefix: str, format: Format) -> None:
        self.format, self.trace = format, parse_prompt(prefix, format)
        self.names = format.names(self.trace.variables, self.trace.has_scratch)
        self._opening, self._text, self._closing = split_prompt(prefix, format)
        is_filler, starts = zip(*((line.is_filler, start) for line, start in scan(self._text, format)), strict=True)
        self._is_filler, self._starts = is_filler, (*starts, len(self._text))
        self._statement_positions = np.flatnonzero(np.logical_not(is_filler)) + 1

    def __len__(self) -> int:
        return len(self._is_filler)

    def cut(self, position: int) -> Cut:
        if not 0 < position <= len(self):
            raise IndexError(position)
        statements = int(self._statement_positions.searchsorted(position, side="right"))
        line = self._text[self._starts[position - 1] : self._starts[position]].strip()
        return Cut(position, statements, line, self._is_filler[position - 1], self.trace.state_after(statements))

    def after_statement(self, statements: int) -> Cut:
        return self.cut(int(self._statement_positions[statements - 1]))

    def text(self, cut: Cut) -> str:
        """The prompt as far as the cut, and then its cue."""
        return self._opening + self._text[: self._starts[cut.position]].rstrip() + self._closing

    def sampled(self, limit: int) -> list[Cut]:
        """After every statement, or else after evenly spaced pairs: a pair shows what its second statement did."""
        count = len(self.trace)
        if count <= limit:
            return list(map(self.after_statement, range(1, count + 1)))
        seconds = np.linspace(2, count, limit // 2).round().astype(int).tolist()
        return [self.after_statement(statements) for second in seconds for statements in (second - 1, second)]

    def cuts_to_read(self) -> list[Cut]:
        """The sampled statements, and the filler lines on either side of each."""
        limit = max(8, min(READ_STATEMENTS, _READ_CELLS // len(self.names)))
        positions = {cut.position for cut in self.sampled(limit)}
        beside = {position + side for position in positions for side in (-1, 1)}
        positions |= {position for position in beside if 0 < position <= len(self) and self._is_filler[position - 1]}
        return [cut for cut in map(self.cut, sorted(positions)) if cut.statements]


# A model looks at a prompt more than once, to measure it and then to answer.
program_in = lru_cache(maxsize=4)(Program)


def cut_prompts(prompt: Prompt) -> Iterator[Prompt]:
    """Problems of their own, which ask only for the variables that have a value so far. The whole comes first."""
    program, whole = program_in(prompt.prefix, prompt.format), prompt.problem
    wording = digest(prompt.format.fingerprint, whole.family.newcomers, whole.family.upfront)[:12]
    problem_id = f"own-cut-{wording}-{whole.problem_id}"
    # A cut lists whoever has arrived, as a map from probabilities names each one.
    family = replace(whole.family, newcomers=0, upfront=False)
    *earlier, last = program.sampled(ASKED_STATEMENTS)
    for cut in [last, *earlier]:
        held = [name for name, value in zip(program.names, cut.state, strict=True) if value is not None]
        format = _naming_first(prompt.format, held)
        text = prompt.prefix if cut is last else program.text(cut)
        trace = parse_prompt(text, format)
        problem = Problem(problem_id, whole.tier, trace, trace.final_state, (), whole.values, family)
        completion = format.assertions(format.names(trace.variables, trace.has_scratch), problem.answer)
        yield Prompt(problem, format, text, completion, (), (), MAP, whole.problem_id, wording)


def _naming_first(format: Format, names: list[str]) -> Format:
    """A problem has its format's first names. The others stay, since filler may mention them."""
    variables, scratch = tuple(sorted(format.variables, key=lambda name: name not in names)), format.scratch
    if names == [scratch]:
        variables, scratch = (scratch, *variables), ""
    if variables == format.variables:
        return format
    # Most of a grown format's id comes from the names that it grew from, so here those are all of them.
    return replace(format, variables=variables, scratch=scratch, grown_from=len(variables) if format.grown_from else 0)
