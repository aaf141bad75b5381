"""Sentences about the example on screen. Each is worked out from that example, so it holds for any seed and length."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from statebench_core.formats.format import Format, fill
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.statements import statement_lines
from statebench_core.models.baselines import WINDOW
from statebench_core.problems.algebra import Monoid
from statebench_core.problems.trace import COPY, INCREMENT, Trace


def in_a_row(parts: Iterable[object]) -> str:
    *others, last = map(str, parts)
    return f"{', '.join(others)} and {last}" if others else last


def scratch_remark(trace: Trace, format: Format) -> str:
    spare = format.scratch
    parkings = np.flatnonzero((trace.kinds == COPY) & (trace.targets == trace.variables))
    for line in parkings[parkings + 2 < len(trace)].tolist():
        (_, _, first), (kind, target, second), closing = trace.lines(line, line + 3)
        if (kind, target, closing) == (COPY, first, (COPY, second, trace.variables)):
            names = format.names(trace.variables)
            return (
                f"`{spare}` is a spare variable. Lines {line + 1} to {line + 3} use it to swap `{names[first]}` and"
                f" `{names[second]}`: it holds one value while the other moves."
            )
    return f"`{spare}` is a spare variable, and is followed like any other."


def wrapping_remark(trace: Trace, format: Format) -> str:
    """Empty for a program with no sums."""
    if not (trace.modulus and trace.uses(INCREMENT)):
        return ""
    line = int(np.argmax(trace.kinds == INCREMENT))
    [statement] = statement_lines(trace, format, line, line + 1)
    remark = f"Sums wrap around as on a clock: after {format.spell(trace.modulus - 1)} comes {format.spell(0)}."
    if format.values:
        return f"{fill(format.order, values=', '.join(format.vocabulary(trace.modulus)))} {remark}"
    if sign := re.search(r"%|\bmod\w*", statement):
        return f"{remark} That is what `{sign[0]}` says: keep the remainder after dividing by {trace.modulus}."
    return remark


def reading_remark(lines: pd.DataFrame) -> str:
    """`lines` come from `reading_needed`."""
    total = int(lines["line"].max())
    needed = lines[lines["needed"]].groupby("tier")["line"].agg(list)
    last_writes = needed["aperiodic"]
    reach = total - last_writes[0] + 1
    if reach <= total / 2:
        where = (
            f"Here those all fall in the **last {reach} of {total} lines**, since every variable is overwritten often."
        )
    else:
        where = f"Here those are **lines {in_a_row(last_writes)}** of {total}: a last write can lie far back."
    return f"In Whiteboard, only the last line about each variable matters. {where}"


def window_remark(cells: pd.DataFrame, sealed: bool) -> str:
    """`cells` come from `shortcut_scores`."""
    [cell] = cells[(cells["strategy"] == WINDOW) & (cells["tier"] == "aperiodic")].to_dict("records")
    score = f"Reading only the last 16 lines gets **{cell['right']:.0f} of {cell['scored']}** in Whiteboard."
    if not sealed:
        return f"{score} Where the end is enough, a high score does not show a long memory. Now choose our problems."
    return f"{score} Our problems stop writing to some variables early, so a long one cannot be solved from its end."


def monoid_remark(monoid: Monoid) -> str:
    count = len(monoid.operations)
    updates = "Its one possible update gives" if count == 1 else f"Its {count} possible updates give"
    return f"{updates} **{monoid.size} different effects**, counting “do nothing”."


def renaming_remark(typed: Prompt, sent: Prompt) -> str:
    """How another format spells a typed program's names and values. Empty if it spells them alike."""
    names = [f"your `{old}` is `{new}`" for old, new in zip(typed.names, sent.names, strict=True) if old != new]
    used = np.unique(typed.problem.trace.written).tolist() if typed.format.values != sent.format.values else []
    values = [f"`{typed.format.spell(value)}` is `{sent.format.spell(value)}`" for value in used]
    if not names and not values:
        return ""
    return f"In the {sent.format.name} format, {in_a_row([*names, *values])}. Everything below uses these words."
