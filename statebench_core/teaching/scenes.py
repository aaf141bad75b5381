"""What the moving picture of three cups shows, move by move, and the replies to the questions about it."""

from dataclasses import dataclass, replace
from random import Random

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.hashing import derive_seed
from statebench_core.models.baselines import LADDER
from statebench_core.problems.lineage import lineage
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, State, Trace
from statebench_core.teaching.feedback import Feedback

PLACES = ("a", "b", "c")
SWAPS = 6
_FIRST_NUMBERS = (4, 7, 2)
_WRAPS_AT = 10
_A, _B, _C = range(3)
# Chosen so that every lazier way of reading gives a wrong number for `a`.
_CHANGES = {
    "r-trivial": [(CONSTANT, _B, 7), (CONSTANT, _A, 4), (CONSTANT, _C, 2), (CONSTANT, _A, 4), (CONSTANT, _B, 7)],
    "aperiodic": [(CONSTANT, _A, 9), (CONSTANT, _C, 5), (CONSTANT, _A, 1), (CONSTANT, _B, 3), (CONSTANT, _C, 8)],
    "solvable": [(INCREMENT, _A, 3), (INCREMENT, _B, 1), (INCREMENT, _A, 5), (INCREMENT, _C, 4), (INCREMENT, _A, 1)],
    "general": [(COPY, _A, _C), (COPY, _C, _B), (COPY, _B, _A), (COPY, _A, _C), (COPY, _C, _B)],
}
_LOOKS = {"r-trivial": "label", "aperiodic": "whiteboard", "solvable": "score", "general": "glass"}
_WHY_IT_IS_ENOUGH = {
    "r-trivial": "A label never changes, so you can stop reading at the first line.",
    "aperiodic": "Writing wipes out what was there, so you can forget all but the last line about `a`.",
    "solvable": "Every addition to `a` counts, but you can ignore the other cups.",
    "general": "The number came by way of other cups, and any of them might have mattered.",
}


@dataclass(frozen=True)
class Move:
    kind: str
    """cover, lift, swap, write, add or copy."""
    caption: str
    after: State
    line: int | None = None
    """Its place among the scene's lines."""
    target: int = 0
    operand: int = 0
    """The other cup of a swap or a copy, or else the number that is written or added."""


@dataclass(frozen=True)
class Scene:
    look: str
    """ball, label, whiteboard, score or glass."""
    tier: str
    caption: str
    start: State
    lines: tuple[str, ...]
    moves: tuple[Move, ...]
    skipped: int = 0
    """How many moves the picture has made when it first appears."""


def _swaps(start: State, pairs: list[tuple[int, int]]) -> list[Move]:
    state, moves = list(start), []
    for line, (one, other) in enumerate(pairs):
        state[one], state[other] = state[other], state[one]
        caption = f"The cups at {PLACES[one]} and {PLACES[other]} change places."
        moves.append(Move("swap", caption, tuple(state), line, one, other))
    return moves


def _swap_lines(pairs: list[tuple[int, int]]) -> tuple[str, ...]:
    return tuple(f"swap {PLACES[one]} and {PLACES[other]}" for one, other in pairs)


def shell_game(shuffle: int) -> Scene:
    """A state has 1 where the ball is."""
    rng = Random(derive_seed("shell game", shuffle))
    ball = rng.randrange(len(PLACES))
    start = tuple(int(place == ball) for place in range(len(PLACES)))
    pairs: list[tuple[int, int]] = []
    while len(pairs) < SWAPS:
        # The same swap twice running would only undo itself.
        pairs.append(rng.choice([pair for pair in ((_A, _B), (_B, _C), (_A, _C)) if pair not in pairs[-1:]]))
    caption = f"The ball starts at {PLACES[ball]}."
    return Scene(
        "ball", "general", caption, start, _swap_lines(pairs), (Move("cover", caption, start), *_swaps(start, pairs))
    )


def with_cups_lifted(game: Scene) -> Scene:
    end = game.moves[-1].after
    lift = Move("lift", f"The ball is at {PLACES[end.index(1)]}.", end)
    return replace(game, moves=(*game.moves, lift), skipped=len(game.moves))


def ball_feedback(game: Scene, guess: str) -> Feedback:
    route = [PLACES[game.start.index(1)]]
    for move in game.moves:
        if (place := PLACES[move.after.index(1)]) != route[-1]:
            route.append(place)
    is_right = guess == route[-1]
    verdict = "Yes!" if is_right else f"No, it is at {route[-1]}."
    return Feedback(is_right, f"{verdict} The ball went {' → '.join(route)}.")


def game_program(tier: str) -> Trace:
    opening = [(CONSTANT, place, number) for place, number in enumerate(_FIRST_NUMBERS)]
    return Trace.from_lines([*opening, *_CHANGES[tier]], len(PLACES), _WRAPS_AT, has_scratch=False)


def game_scene(tier: str) -> Scene:
    trace = game_program(tier)
    moves = tuple(_move(trace, line) for line in range(len(PLACES), len(trace)))
    lines = tuple(statement_lines(trace, load_format("python")))
    return Scene(_LOOKS[tier], tier, "The first three lines give each cup a number.", _FIRST_NUMBERS, lines, moves)


def _move(trace: Trace, line: int) -> Move:
    [(kind, target, operand)] = trace.lines(line, line + 1)
    name, old, new = PLACES[target], int(trace.overwritten[line]), int(trace.written[line])
    if kind == COPY:
        action, caption = "copy", f"{name} gets a copy of the {new} in {PLACES[operand]}, and loses its {old}."
    elif kind == INCREMENT and new < old:
        action, caption = "add", f"{old} + {operand} is {old + operand}. “% 10” keeps only the last digit, {new}."
    elif kind == INCREMENT:
        action, caption = "add", f"{name} scores {operand} more: {old} + {operand} is {new}."
    elif new == old:
        action, caption = "write", f"{name} is labelled {new} again. Nothing changes."
    else:
        action, caption = "write", f"The {old} on {name} is wiped out, and {new} is written."
    return Move(action, caption, trace.head(line + 1).final_state, line, target, operand)


def lines_that_settle_a(tier: str) -> list[int]:
    trace = game_program(tier)
    return [int(trace.first_writes[_A])] if tier == "r-trivial" else lineage(trace, _A)


def reading_feedback(tier: str, way: str) -> Feedback:
    """Whether `way` is the laziest way of reading that finds what `a` holds at the end."""
    chosen, needed = LADDER.index(way), TIERS.index(tier)
    if chosen == needed:
        return Feedback(True, f"Yes. {_WHY_IT_IS_ENOUGH[tier]} The lines that matter are lit.")
    if chosen > needed:
        return Feedback(False, "That works, but a lazier way works too.")
    trace = game_program(tier)
    own = [line for line in statement_lines(trace, load_format("python")) if line.startswith("a ")]
    reasons = {
        "first-write": f"Its first line is `{own[0]}`, but `a` ends as {trace.final_state[_A]}.",
        "last-write": f"Its last line is `{own[-1]}`, and that alone does not tell you the number.",
        "accumulate": f"One of its lines is `{own[-1]}`, so you must know what the other cup held.",
    }
    return Feedback(False, f"Not enough. {reasons[way]}")


def leftover_scene() -> Scene:
    """Two swaps are done and then undone, the first one first."""
    start, pairs = (1, 2, 3), [(_A, _B), (_B, _C)] * 2
    captions = (
        "Do one swap.",
        "Do another.",
        "Undo the first, by doing it again.",
        "Undo the second. The balls are not back at 1, 2, 3: this is the leftover.",
    )
    moves = tuple(replace(move, caption=text) for move, text in zip(_swaps(start, pairs), captions, strict=True))
    return Scene("glass", "general", "The balls start in the order 1, 2, 3.", start, _swap_lines(pairs), moves)
