"""A program cut into the messages of a conversation."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE, Mode, answer_line
from statebench_core.formats.parsing import scan, split_prompt
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.trace import COPY, Column, State, Trace

INTERIM_QUESTION = "More will follow. Work out every value so far. End your reply with one line in this form:"
QUIET_REQUEST = "More will follow. For now, reply only with OK."
GOING_ON = "It goes on:"
# How chat templates end a turn, or begin the user's. In gpt-oss, `<|end|>` only ends the reasoning.
END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot_id|endoftext|end_of_text|return|user|END_OF_TURN_TOKEN)\|>|"
    r"<\|end\|>(?!\s*<\|(?:channel\|>|start\|>\s*assistant))"
    r"|<end_of_turn>|<turn\|>|</s>|<｜(?:end▁of▁sentence|User)｜>"
    r"|(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>)user"
)


@dataclass(frozen=True)
class Turn:
    """One user message, and what is true once it has been read. A variable with no value yet is not asked for."""

    text: str
    mode: Mode
    prefix: str
    """The prompt as far as the end of this turn."""
    statements: int
    names: tuple[str, ...]
    state: State
    question: str = ""
    """What would ask for these values."""


def turns_of(prompt: Prompt, mode: Mode, count: int, quiet: bool = False) -> list[Turn]:
    """All but the last ask for the state, unless they are `quiet`. The last asks the mode's own question."""
    problem, whole = prompt.problem, prompt.text(mode)
    turns, start = [], 0
    for statements, end in _cuts(prompt, count) if count > 1 else ():
        held = zip(prompt.names, problem.trace.state_after(statements), strict=True)
        known = {name: value for name, value in held if value is not None}
        shape = answer_line([name for name in prompt.names_asked if name in known])
        question = f"{INTERIM_QUESTION}\n{shape}"
        text = f"{_part(whole, start, end)}\n\n{QUIET_REQUEST if quiet else question}"
        turns.append(
            Turn(text, GENERATE, whole[:end].rstrip(), statements, tuple(known), tuple(known.values()), question)
        )
        start = end
    last = _part(whole, start, len(whole))
    return [*turns, Turn(last, mode, prompt.prefix, len(problem.trace), prompt.names, problem.answer)]


def _part(whole: str, start: int, end: int) -> str:
    return f"{GOING_ON}\n\n{whole[start:end].rstrip()}" if start else whole[:end].rstrip()


@lru_cache(maxsize=8)
def _cuts(prompt: Prompt, count: int) -> list[tuple[int, int]]:
    """For each turn but the last: how many statements have come by its end, and where that is in the text."""
    opening, program, _ = split_prompt(prompt.prefix, prompt.format)
    pieces = [(statement.is_filler, start) for statement, start in scan(program, prompt.format)]
    ends = [start for (is_filler, _), (_, start) in pairwise(pieces) if not is_filler]
    return [(cut, len(opening) + ends[cut - 1]) for cut in even_cuts(prompt.problem.trace, count)]


def even_cuts(trace: Trace, parts: int) -> list[int]:
    """How many lines come before each cut. The opening lines stay together, and so do those of a swap."""
    allowed = np.ones(len(trace), dtype=bool)
    allowed[: trace.opening] = False
    swaps = _swap_starts(trace)
    allowed[swaps + 1] = allowed[swaps + 2] = False
    places = np.flatnonzero(allowed)
    if len(places) < parts - 1:
        raise WorkbenchError(
            f"A program of length {trace.length:,} has too few places to be cut into {parts} turns without splitting "
            f"a swap. Use length {3 * (parts - 1):,} or more, or fewer turns."
        )
    cuts, first_free = [], 0
    for number in range(1, parts):
        ideal = trace.opening + (len(trace) - trace.opening) * number / parts
        # The later cuts need places of their own.
        free = places[first_free : len(places) - (parts - 1 - number)]
        nearest = int(np.abs(free - ideal).argmin())
        cuts.append(int(free[nearest]))
        first_free += nearest + 1
    return cuts


def _swap_starts(trace: Trace) -> Column:
    targets = trace.targets
    sources = np.where(trace.kinds == COPY, trace.operands, -1)
    first, second, third = slice(None, -2), slice(1, -1), slice(2, None)
    is_scratch = targets == trace.variables
    # A typed program may swap through any variable.
    is_cycle = (sources[first] == targets[second]) & (sources[second] == targets[third])
    is_cycle &= sources[third] == targets[first]
    # The other tiers make a swap's three writes in other ways. Going by the targets, all tiers are cut alike.
    is_swap = (is_scratch[first] | is_cycle) & ~is_scratch[second] & ~is_scratch[third]
    starts = np.flatnonzero(is_swap)
    return starts[starts >= trace.opening]
