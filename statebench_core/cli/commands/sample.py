"""`statebench sample`."""

import sys
from typing import Annotated

import orjson
from typer import Option

from statebench_core.cli.flags import with_flags
from statebench_core.cli.terminal import data_output
from statebench_core.datasets.schema import problem_instance_id, rendered_row, shared_columns
from statebench_core.formats.choices import OneProblem
from statebench_core.problems.problem import make_problem


@with_flags
def sample(
    *, chosen: OneProblem, json: Annotated[bool, Option("--json", help="Print a row in Ai2's rendered schema.")] = False
) -> None:
    """Print one problem and its answer."""
    [prompt] = chosen.prompts([chosen.format])
    if json and (spec := prompt.problem.spec):
        source_instance = problem_instance_id(make_problem(spec.in_tier("general")))
        text = orjson.dumps(rendered_row(prompt, shared_columns(prompt.problem, source_instance, spec.length)))
    else:
        text = f"{prompt.prefix}\n{prompt.completion}".encode()
    data_output().write(text + b"\n")
    sys.stdout.flush()
