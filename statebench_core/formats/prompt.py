"""A problem put into a format, and the exact text that each mode sends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import Mode, parse_mode
from statebench_core.formats.format import Format, fill
from statebench_core.formats.statements import statement_lines, with_filler
from statebench_core.problems.problem import Problem
from statebench_core.problems.trace import INCREMENT, State

# What a trial is for. Only results and typed programs appear in tables of accuracy.
RESULT, TYPED, MAP, MIXTURE, GATE = ROLES = "result", "typed", "map", "mixture", "gate"


@dataclass(frozen=True, eq=False, repr=False)
class Prompt:
    """`prefix` is the instruction, program and cue. `choices` spell out the problem's options, in order."""

    problem: Problem
    format: Format
    prefix: str
    completion: str
    choices: tuple[str, ...]
    filler_positions: Sequence[int] = ()
    """Which of the program's lines are filler, counting from 0."""
    role: str = RESULT
    parent_id: str | None = None
    """For a program that was cut short: the id of the whole problem."""
    parent_wording: str | None = None
    """For a program that was cut short: an id for the wording of the whole prompt."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.format.names(self.problem.variables, self.problem.trace.has_scratch)

    @property
    def names_asked(self) -> tuple[str, ...]:
        """The names that the question lists. With newcomers it lists none: who is there is part of the answer."""
        return () if self.problem.trace.newcomers else self.names

    def text(self, mode: str | Mode = "generate") -> str:
        """The message sent in `mode`. For likelihood it is the context that each choice continues."""
        mode = parse_mode(mode)
        if mode.has_options and not self.choices:
            raise WorkbenchError(
                f"The {mode.name} mode needs five different options, and this problem cannot have them. "
                "Use the generate mode, or a generated problem with more variables or values."
            )
        return self.prefix + mode.question(self.names_asked, self.choices)

    def __repr__(self) -> str:
        return f"<Prompt {self.format.name} for {self.problem!r}>"


def render(problem: Problem, format: Format) -> Prompt:
    trace = problem.trace
    format = format.suited_to(trace.variables, bool(trace.newcomers))
    names = format.names(problem.variables, trace.has_scratch)
    paragraphs = [format.instruction]
    if format.values and problem.values:
        vocabulary = format.vocabulary(problem.values)
        if trace.uses(INCREMENT):
            paragraphs.append(fill(format.order, values=", ".join(vocabulary)))
    lines, filler_positions = with_filler(statement_lines(trace, format), problem, format)
    paragraphs += [("\n" if filler_positions else format.separator).join(lines), format.cue]
    completion, choices = _spelled(format, names, problem.answer, problem.options)
    return Prompt(
        problem,
        format,
        prefix="\n\n".join(filter(None, paragraphs)),
        completion=completion,
        choices=choices,
        filler_positions=filler_positions,
        role=TYPED if problem.is_typed else RESULT,
    )


@lru_cache(maxsize=16)
def _spelled(
    format: Format, names: tuple[str, ...], answer: State, options: tuple[State, ...]
) -> tuple[str, tuple[str, ...]]:
    """Cached because three tiers share their answer and options."""
    return format.assertions(names, answer), tuple([format.assertions(names, option) for option in options])
