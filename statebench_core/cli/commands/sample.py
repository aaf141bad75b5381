"""`statebench sample`."""

import sys
from dataclasses import replace
from typing import Annotated

import orjson
from typer import Option

from statebench_core.cli.flags import with_flags
from statebench_core.datasets.schema import problem_instance_id, rendered_row, shared_columns
from statebench_core.formats.fitting import fit_length
from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import render
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec

TierFlag = Annotated[str, Option(help="r-trivial, aperiodic, solvable or general.")]
LengthFlag = Annotated[int, Option(help="Assignments after the initial ones.")]
IndexFlag = Annotated[int, Option(help="Which of the seed's problems.")]
FitFlag = Annotated[int | None, Option(help="Choose the length that fits about this many tokens.")]


@with_flags
def sample(
    *,
    tier: TierFlag = Spec.tier,
    format: Annotated[str, Option(help="A built-in format, or a TOML file.")] = "integer-code",
    variables: int = Spec.variables,
    length: LengthFlag = Spec.length,
    seed: int = Spec.seed,
    index: IndexFlag = 0,
    values: int = Spec.values,
    family: Family,
    fit_tokens: FitFlag = None,
    json: Annotated[bool, Option("--json", help="Print a row in Ai2's rendered schema.")] = False,
) -> None:
    """Print one problem and its answer."""
    spec = Spec(tier, variables, length, values, seed, index, family)
    surface = load_format(format)
    if fit_tokens is not None:
        spec = replace(spec, length=fit_length(spec, surface, fit_tokens))
    prompt = render(make_problem(spec), surface)
    if json:
        source_instance = problem_instance_id(make_problem(spec.in_tier("general")))
        text = orjson.dumps(rendered_row(prompt, shared_columns(prompt.problem, source_instance, spec.length)))
    else:
        text = f"{prompt.prefix}\n{prompt.completion}".encode()
    sys.stdout.buffer.write(text + b"\n")
    sys.stdout.flush()
