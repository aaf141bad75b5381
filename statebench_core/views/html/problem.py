"""Prompts, options and metrics."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

import numpy as np
from markupsafe import Markup, escape

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LETTERS
from statebench_core.formats.format import Format
from statebench_core.formats.parsing import scan, split_prompt
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.statements import statement_lines, with_filler
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.teaching.distractors import distractor_notes
from statebench_core.views.html.markup import badge, facts, note, stack, table, tag

SHOWN_CHARACTERS = 6_000
_BETWEEN_STATEMENTS = re.compile(r"(?<=[.;]) ")


def head_and_tail(text: str, limit: int = SHOWN_CHARACTERS) -> tuple[str, str]:
    """The tail is empty if all of the text fits. Cuts fall between lines or statements where they can."""
    if len(text) <= limit:
        return text, ""
    # The head is short, so that the gap is in view without scrolling.
    head, tail = "\n".join(text[: limit // 12].split("\n")[:10]), text[-limit // 3 :]
    marks = ("\n", "; ", ". ", " ")
    end = next((at + 1 for mark in marks if (at := head.rfind(mark, -200)) >= 0), len(head))
    start = next((at + len(mark) for mark in marks if (at := tail.find(mark, 0, 200)) >= 0), 0)
    return head[:end].rstrip("\n"), tail[start:]


def text_block(
    text: str, prompt: Prompt | None = None, limit: int = SHOWN_CHARACTERS, arrivals: Sequence[slice] = ()
) -> Markup:
    """If the text is that of a `prompt`, its filler is marked and its statements are kept whole."""

    def marked(start: int, stop: int) -> Markup:
        pieces = []
        for arrival in arrivals:
            if start <= arrival.start and arrival.stop <= stop:
                pieces += [_marked(text[start : arrival.start], prompt)]
                pieces += [tag("span", text[arrival], css="arrival whole")]
                start = arrival.stop
        return Markup().join([*pieces, _marked(text[start:stop], prompt)])

    head, tail = head_and_tail(text, limit)
    gap = tag("span", f"⋯ {len(text) - len(head) - len(tail):,} characters not shown ⋯", css="gap") if tail else ""
    return tag("pre", marked(0, len(head)), gap, marked(len(text) - len(tail), len(text)))


def _marked(text: str, prompt: Prompt | None) -> Markup:
    if prompt is None:
        return escape(text)
    format = prompt.format

    def marked(paragraph: str) -> Markup:
        lines = paragraph.split("\n")
        # Ai2's filler is known only as "not a statement", which is true of instructions too.
        has_filler = bool(prompt.problem.family.filler) and (
            not format.foreign or any(_kind(line, format) == "statement" for line in lines)
        )
        filler: set[int] = set()
        height = getattr(format, prompt.problem.family.filler_level or "easy").count("\n") + 1
        if has_filler:
            starts = (at for at in range(len(lines)) if _kind("\n".join(lines[at : at + height]), format) == "filler")
            filler.update(at for start in starts for at in range(start, start + height))
        return Markup("\n").join(
            tag("span", line, css="filler") if at in filler else _unbroken(line) for at, line in enumerate(lines)
        )

    return Markup("\n\n").join(map(marked, text.split("\n\n")))


def _unbroken(line: str) -> Markup:
    """Where statements share a line, the browser may wrap it only between them."""
    statements = _BETWEEN_STATEMENTS.split(line)
    if len(statements) <= 2:
        return escape(line)
    return Markup(" ").join(tag("span", statement, css="whole") for statement in statements)


def _kind(line: str, format: Format) -> str:
    with suppress(WorkbenchError, StopIteration):
        return "filler" if next(scan(line, format))[0].is_filler else "statement"
    return ""


def prompt_block(prompt: Prompt, mode: str | None = None) -> Markup:
    """What `mode` sends, or with no mode the prefix alone."""
    text = prompt.text(mode) if mode else prompt.prefix
    return text_block(text, prompt, arrivals=_arrival_places(prompt))


def _arrival_places(prompt: Prompt) -> list[slice]:
    """Where each newcomer's first statement is in the text."""
    problem, format = prompt.problem, prompt.format
    if not problem.trace.newcomers:
        return []
    lines, filler = with_filler(statement_lines(problem.trace, format), problem, format)
    # One space or line break follows each line.
    starts = np.cumsum([len(split_prompt(prompt.prefix, format)[0]), *(len(line) + 1 for line in lines)])
    arrivals = np.delete(np.arange(len(lines)), list(filler))[problem.trace.arrivals]
    return [slice(starts[line], starts[line + 1] - 1) for line in arrivals]


def compact_prompt_block(prompt: Prompt) -> Markup:
    """A program of short lines is set in columns, so that all of it fits on a slide."""
    opening, program, closing = split_prompt(prompt.prefix, prompt.format)
    lines = program[:SHOWN_CHARACTERS].split("\n")
    if not 12 < len(lines) <= 45 or max(map(len, lines)) > 14:
        return prompt_block(prompt)
    return tag("pre", opening, tag("span", program, css="in-columns"), closing.removeprefix("\n"))


def value_cell(given: str | None, true: str) -> Markup:
    if given == true:
        return tag("span", given, css="mono")
    return tag("mark", "missing" if given is None else given, css="wrong mono")


def options_table(prompt: Prompt) -> Markup:
    """The answer among its distractors, or alone if there are none."""
    problem, spell = prompt.problem, prompt.format.spell
    if not problem.options:
        return table(["", *prompt.names], [["✓ answer", *map(spell, problem.answer)]], right=0)
    rows = []
    for letter, option in zip(LETTERS, problem.options, strict=False):
        label = f"{letter}\u00a0✓" if option == problem.answer else letter
        rows.append([tag("b", label), *map(value_cell, map(spell, option), map(spell, problem.answer))])
    return table(["", *prompt.names], rows, right=problem.correct_option)


def distractors_table(prompt: Prompt) -> Markup:
    notes = zip(LETTERS, distractor_notes(prompt), strict=False)
    return table(["Option", "What leads to it"], [(tag("b", letter), text) for letter, text in notes if text])


def metric_facts(prompt: Prompt, mode: str = "generate") -> Markup:
    problem, metrics = prompt.problem, prompt.problem.metrics
    return facts(
        {
            "Statements": f"{len(problem.trace):,}",
            "Tokens (estimate)": f"≈ {estimate_tokens(prompt.text(mode)):,}",
            "Dependency length": f"max {metrics.max_dependency:,}, mean {metrics.mean_dependency:,.1f}",
            "Sensitivity": f"coverage {metrics.coverage:.0%}, density {metrics.density:.0%}",
        }
    )


def prompt_card(prompt: Prompt) -> Markup:
    problem = prompt.problem
    about = note(f"{prompt.format.name} · {problem.variables} variables · length {problem.length:,}")
    heading = tag("div", badge(problem.tier), about, css="heading")
    return stack(heading, prompt_block(prompt), options_table(prompt), metric_facts(prompt))


def numbered_lines(
    lines: list[str], classes: Sequence[str] = (), first: int = 0, css: str = "", tint: str = ""
) -> Markup:
    rows = (
        tag("div", tag("span", f"{number:,}", css="number"), line, css=line_css)
        for number, (line, line_css) in enumerate(zip_longest(lines, classes, fillvalue=""), first + 1)
    )
    return tag("div", *rows, css=f"lines {css}", tint=tint)
