"""Choose a length by the size of the prompt."""

from collections.abc import Callable
from dataclasses import replace

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import render
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_LENGTH, Spec, shortest_length

MAX_FIT_TOKENS = 10_000_000
_MAX_ROUNDS = 24


def fit_length(
    spec: Spec,
    format: Format,
    tokens: int,
    count: Callable[[str], int] = estimate_tokens,
    longest: int = MAX_LENGTH,
) -> int:
    """A length at which this problem's prefix has at most `tokens`, and within about 1% of the longest such."""
    check_range("The number of tokens", tokens, 1, MAX_FIT_TOKENS)

    def size(length: int) -> int:
        return count(render(make_problem(replace(spec, length=length)), format).prefix)

    fits = shortest_length(spec.family)
    fitting_size, too_long = size(fits), longest + 1
    if fitting_size > tokens:
        raise WorkbenchError(
            f"The shortest such problem, of length {fits}, takes {fitting_size:,} tokens. Allow at least that many."
        )
    guess = min(64, longest)
    for _ in range(_MAX_ROUNDS):
        if (guessed_size := size(guess)) <= tokens:
            fits, fitting_size = guess, guessed_size
        else:
            too_long = guess
        if too_long - fits <= 1 + fits // 100 or fitting_size >= 0.995 * tokens:
            break
        # Size is nearly proportional to length. Keeping off the ends guarantees progress where it is not.
        margin = 1 + (too_long - fits) // 8 if too_long <= longest else 1
        guess = min(max(guess * tokens // guessed_size, fits + margin), too_long - margin)
    return fits


def fit_grid(grid: Grid, tokens: int, count: Callable[[str], int] = estimate_tokens) -> int:
    """The length at which the first problem fits in the grid's wordiest tier and format. Others vary around it."""
    specs = [grid.spec(tier, grid.variables[-1], shortest_length(grid.family), 0) for tier in grid.tiers]
    return min(fit_length(spec, format, tokens, count) for spec in specs for format in grid.formats)
