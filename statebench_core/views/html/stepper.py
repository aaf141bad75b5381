"""A window of a program beside its braid: one strand for each register, and a copied value keeps its colour."""

from markupsafe import Markup

from statebench_core.formats.format import Format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.lineage import lineage
from statebench_core.problems.trace import COPY, INCREMENT, Trace
from statebench_core.views.colors import BLUE, CATEGORICAL, GREEN, MUTED, ORANGE, PINK
from statebench_core.views.html.markup import from_template, note, picture, stack, tag
from statebench_core.views.html.problem import numbered_lines

WINDOW = 20
_MOST_STRANDS = 27
# The height of a line in style.css.
_ROW = 28
# Room for one letter of a heading.
_LETTER = 9
_STRAND_COLORS = (*CATEGORICAL[:2], GREEN, ORANGE, BLUE, PINK, *CATEGORICAL[2:-1])


def stepper(trace: Trace, format: Format, done: int, followed: int | None = None) -> Markup:
    """The state after `done` statements. The lines behind the final value of register `followed` are lit."""
    start = max(0, min(done - WINDOW // 2, len(trace) - WINDOW))
    stop = min(len(trace), start + WINDOW)
    names = format.names(trace.variables, trace.has_scratch)
    path = [] if followed is None else lineage(trace, followed)
    lit, arrivals = set(path), set(trace.arrivals.tolist())

    def classes(line: int) -> str:
        applies = {"lit": line in lit, "now": line == done - 1, "ahead": line >= done, "arrival": line in arrivals}
        return " ".join(filter(applies.get, applies))

    lines = numbered_lines(statement_lines(trace, format, start, stop), list(map(classes, range(start, stop))), start)
    drawn = _drawn(trace, range(start, stop), path)
    braid = picture(_braid(trace, format, drawn, range(start, stop), done, path), "Values moving between variables")
    just_written = int(trace.targets[done - 1]) if done else None
    cells = []
    state = trace.state_after(done)
    for register in drawn:
        name, value = names[register], state[register]
        shown = tag("b", "–" if value is None else format.spell(value))
        cells.append(tag("div", tag("span", name, css="muted"), shown, css="now" if register == just_written else ""))
    remarks = [f"Showing statements {start + 1:,} to {stop:,} of {len(trace):,}."] if len(trace) > WINDOW else []
    if trace.registers > _MOST_STRANDS:
        remarks.append("Only the variables that they name are drawn.")
    if followed is not None:
        remarks.append(
            f"The final value of {names[followed]} depends on {len(path):,} of {len(trace):,} statements, from"
            f" statement {path[0] + 1:,} on."
        )
    return stack(tag("div", *cells, css="state"), tag("div", braid, lines, css="braid"), note(" ".join(remarks)))


def _drawn(trace: Trace, window: range, path: list[int]) -> list[int]:
    """The registers that get a strand. Of a crowd, only those that matter to these lines do."""
    if trace.registers <= _MOST_STRANDS:
        return list(range(trace.registers))
    lines = trace.select(slice(window.start, window.stop))
    named = {*lines.targets.tolist(), *lines.operands[lines.kinds == COPY].tolist()}
    carrier = _carrier(trace, window, path)
    return sorted(named if carrier is None else named | {carrier})


def _carrier(trace: Trace, window: range, path: list[int]) -> int | None:
    """The register that holds the followed value as the window begins."""
    return next((int(trace.targets[line]) for line in reversed(path) if line < window.start), None)


def _braid(trace: Trace, format: Format, drawn: list[int], window: range, done: int, path: list[int]) -> str:
    lit, arrivals = set(path), set(trace.arrivals.tolist())
    names, carrier = format.names(trace.variables, trace.has_scratch), _carrier(trace, window, path)
    columns = {register: column for column, register in enumerate(drawn)}
    pitch = 48 if len(columns) <= 9 else 28
    upright = max(map(len, names)) * _LETTER < pitch
    top = 24 if upright else 12 + _LETTER * min(16, max(map(len, names)))

    def x(register: int) -> float:
        return pitch * (columns[register] + 0.5)

    def y(line: int) -> float:
        return top + _ROW * (line - window.start + 0.5)

    values = trace.state_after(window.start)
    colors = [
        None if value is None else _STRAND_COLORS[register % len(_STRAND_COLORS)]
        for register, value in enumerate(values)
    ]
    new_colors = sum(color is not None for color in colors)

    def opacity(line: int, on_path: bool) -> float:
        return (1 if on_path or not path else 0.3) * (1 if line < done else 0.45)

    strands, marks = [], []
    for line, (kind, target, operand) in zip(window, trace.lines(window.start, window.stop), strict=True):
        above, here = max(top, y(line - 1)), y(line)
        for register, color in enumerate(colors):
            if color and register in columns and (register != target or kind == INCREMENT):
                on_path = register == carrier and (line not in lit or register == target)
                strands.append((f"M{x(register)} {above}V{here}", color, on_path, opacity(line, on_path)))
        if kind == COPY:
            colors[target] = colors[operand]
            curve = f"M{x(operand)} {above}C{x(operand)} {here} {x(target)} {above} {x(target)} {here}"
            strands.append((curve, colors[target] or MUTED, line in lit, opacity(line, line in lit)))
        elif kind != INCREMENT:
            colors[target] = _STRAND_COLORS[new_colors % len(_STRAND_COLORS)]
            new_colors += 1
        carrier = target if line in lit else carrier
        value = format.spell(int(trace.written[line]))
        marks.append(
            (x(target), here, colors[target], value, line < done, opacity(line, line in lit), line in arrivals)
        )
    headings = [(x(register), names[register]) for register in columns]
    frame = {"width": pitch * len(columns), "height": top + _ROW * len(window), "top": top, "upright": upright}
    return from_template("braid.svg", headings=headings, strands=strands, marks=marks, muted=MUTED, **frame)
