"""One problem in one wording, with the model's real answer under it."""

from statebench_core.formats.statements import statement_lines
from statebench_core.store.trial import Trial
from statebench_core.views.colors import BLUE, VERMILION
from statebench_core.views.slides.canvas import CARD, FAINT, INK, PAPER, Canvas, fitting_size

CARD_WIDTH, _TOP, _HEIGHT, _PADDING = 710, 150, 600, 30
_MOST_LINES, _MOST_VALUES, _PROGRAM_HEIGHT = 12, 5, 350
_VERDICTS = {"correct": "Right", "wrong": "Wrong"}


def _program(trial: Trial) -> list[tuple[str, str]]:
    """Each line with its colour. The first values are fainter than the changes, and a long middle is left out."""
    trace = trial.rebuilt_problem().trace
    lines = [
        (text, FAINT if number < trace.opening else INK)
        for number, text in enumerate(statement_lines(trace, trial.format))
    ]
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:5], (f"… {len(lines) - _MOST_LINES + 1:,} more lines …", FAINT), *lines[6 - _MOST_LINES :]]


def _draw_answer(canvas: Canvas, left: float, trial: Trial) -> None:
    truth, top = trial.key.spelled(trial.answer), _TOP + _HEIGHT - 150
    given = trial.score.reading or (None,) * len(truth)
    wrong_first = sorted(range(len(truth)), key=lambda place: given[place] == truth[place])
    shown = sorted(wrong_first[:_MOST_VALUES])
    pitch = (CARD_WIDTH - 2 * _PADDING + 12) / len(shown)
    for column, place in enumerate(shown):
        x, is_right, width = left + column * pitch, given[place] == truth[place], pitch - 12
        middle, ink = x + width / 2, INK if is_right else PAPER
        canvas.box(x, top, width, 126, PAPER if is_right else VERMILION, radius=10)
        canvas.text(
            middle,
            top + 32,
            trial.key.names[place],
            25,
            FAINT if is_right else PAPER,
            anchor="middle",
            width=width - 12,
        )
        canvas.text(middle, top + 82, given[place] or "?", 50, ink, is_bold=True, anchor="middle", width=width - 12)
        if not is_right:
            canvas.text(middle, top + 114, f"really {truth[place]}", 25, ink, anchor="middle", width=width - 12)


def draw_example(canvas: Canvas, x: float, label: str, trial: Trial) -> None:
    left, width, is_right = x + _PADDING, CARD_WIDTH - 2 * _PADDING, trial.outcome == "correct"
    canvas.box(x, _TOP, CARD_WIDTH, _HEIGHT, CARD)
    canvas.box(x + CARD_WIDTH - 190, _TOP + 20, 160, 52, BLUE if is_right else VERMILION, radius=26)
    canvas.text(
        x + CARD_WIDTH - 110,
        _TOP + 57,
        _VERDICTS.get(trial.outcome, "No answer"),
        28,
        PAPER,
        is_bold=True,
        anchor="middle",
    )
    canvas.text(left, _TOP + 58, label, 36, is_bold=True, width=width - 180)
    lines = _program(trial)
    pitch = min(52, (_PROGRAM_HEIGHT - 30) / len(lines))
    size = fitting_size([text for text, _ in lines], width, pitch * 0.84, 20)
    for number, (text, color) in enumerate(lines):
        canvas.text(left, _TOP + 84 + pitch * (number + 0.8), text, size, color, width=width)
    canvas.text(left, _TOP + _HEIGHT - 162, "The model's answer", 24, FAINT)
    _draw_answer(canvas, left, trial)
