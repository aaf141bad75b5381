"""The last lines of a bug report, which hold its problem so that a command can ask it again from the file alone."""

import re
from dataclasses import replace
from pathlib import Path

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.typed.program import parse_program, typed_problem
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.textfiles import decode, read_limited, unify_line_ends

REPORT_MARK = "# Bug report"
_MOST_BYTES = 20_000_000
_BLOCK = re.compile(r"^```json statebench-problem[ \t]*\n(.*)\n```[ \t]*$", re.MULTILINE)


def problem_block(prompt: Prompt, recipe: str) -> str:
    """`recipe` is a trial's. The JSON is one line with no backtick, so nothing in it can end the block."""
    fields = orjson.loads(recipe) | {"format": orjson.loads(prompt.format.definition)}
    text = orjson.dumps(fields).decode().replace("`", "\\u0060")
    return f"```json statebench-problem\n{text}\n```"


def read_program_file(path: Path) -> Prompt:
    """A program as people write it, or a bug report."""
    text = unify_line_ends(decode(read_limited(path, _MOST_BYTES), path.name))
    # A reply may imitate the block, but the real one comes after every reply.
    if not (blocks := _BLOCK.findall(text)):
        return parse_program(text)
    try:
        fields = orjson.loads(blocks[-1])
        format = Format.from_definition(orjson.dumps(fields["format"]).decode())
        if "spec" in fields:
            return render(make_problem(Spec.from_flat(fields["spec"])), format)
        prompt = render(typed_problem(parse_prompt(fields["prefix"], format)), format)
        return replace(prompt, prefix=fields["prefix"])
    except (ValueError, TypeError, LookupError):
        raise WorkbenchError(
            f"The problem at the end of {path.name} is damaged. Use the report as it was saved."
        ) from None
