"""The ways of asking about a problem, and all that differs between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from statebench_core.errors import unknown

LETTERS = "ABCDEFGHIJ"
GENERATE_QUESTION = "Work out every final value. End your reply with one line in this form:"
OPEN_QUESTION = (
    "Work out the final value for every name that has been given one. End your reply with one line in this form:"
)
CHOICE_QUESTION = "Which option is the final state? End your reply with one line in this form:"


@dataclass(frozen=True, eq=False)
class Mode:
    name: str
    description: str
    question: Callable[[Sequence[str], Sequence[str]], str]
    """What follows the program, given the names to list, if any, and the options."""
    has_options: bool
    """The answer is one of the options. Otherwise the model writes the state out."""
    has_reply: bool
    """The model writes something. Otherwise its probabilities for the options are read."""


def answer_line(names: Sequence[str]) -> str:
    if not names:
        return "ANSWER: <name> = <value>; <name> = <value>; ..."
    return "ANSWER: " + "; ".join(f"{name} = <value>" for name in names)


def _ask_for_state(names: Sequence[str], options: Sequence[str]) -> str:
    return f"\n\n{GENERATE_QUESTION if names else OPEN_QUESTION}\n{answer_line(names)}"


def _ask_for_letter(names: Sequence[str], options: Sequence[str]) -> str:
    listing = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))
    return f"\n\n{listing}\n\n{CHOICE_QUESTION}\nANSWER: <letter>"


GENERATE = Mode("generate", "The model writes the final state.", _ask_for_state, has_options=False, has_reply=True)
CHOICE = Mode(
    "choice", "The model names one of five lettered options.", _ask_for_letter, has_options=True, has_reply=True
)
LIKELIHOOD = Mode(
    "likelihood",
    "Each option is scored as a continuation of the text, and the likeliest counts. This suits small and base models.",
    lambda names, options: "",
    has_options=True,
    has_reply=False,
)
MODES = {mode.name: mode for mode in (GENERATE, CHOICE, LIKELIHOOD)}
# Only a belief map asks in this way, so it is not among the modes on offer.
BELIEFS = Mode(
    "beliefs",
    "The probability of each variable's true value is read after each line.",
    lambda names, options: "",
    has_options=False,
    has_reply=False,
)
STORED_MODES = MODES | {BELIEFS.name: BELIEFS}


def parse_mode(mode: str | Mode) -> Mode:
    if isinstance(mode, Mode):
        return mode
    if (name := str(mode).strip().lower()) not in STORED_MODES:
        raise unknown("mode", mode, MODES)
    return STORED_MODES[name]
