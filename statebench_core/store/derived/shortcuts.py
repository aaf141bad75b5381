"""What the guessers score on a trial's problem. Like outcomes, these scores can always be derived again.

A trial whose `variable_shortcuts` is empty is due for that. To change the guessers, empty the column in a migration.
"""

from functools import lru_cache
from typing import NamedTuple

import orjson

from statebench_core.problems.guessers import guesses
from statebench_core.problems.problem import Problem


class Shortcuts(NamedTuple):
    """The two columns, as JSON."""

    shortcuts: str
    variable_shortcuts: str


@lru_cache(maxsize=1)
def shortcuts_of(problem: Problem, has_options: bool) -> Shortcuts:
    """Cached because a problem comes in each of its formats in turn."""
    scores = guesses(problem, has_options).items()
    exact = orjson.dumps({name: round(guess.exact, 4) for name, guess in scores})
    per_variable = orjson.dumps({name: round(guess.per_variable, 4) for name, guess in scores})
    return Shortcuts(exact.decode(), per_variable.decode())
