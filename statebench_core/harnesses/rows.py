"""A prompt as it travels through a harness: a rendered row in Ai2's schema, with its format's definition."""

from statebench_core.datasets import schema
from statebench_core.datasets.read import decoding
from statebench_core.datasets.schema import Row
from statebench_core.errors import WorkbenchError
from statebench_core.formats.prompt import Prompt
from statebench_core.store.rows import format_from_definition

_REPEATED = ("text", "incorrect_completions", "id", "source_instance_id", "instance_id")


def row_of(prompt: Prompt) -> Row:
    problem = prompt.problem
    row = schema.rendered_row(prompt, schema.shared_columns(problem, "", None))
    kept = {name: value for name, value in row.items() if name not in _REPEATED}
    # A log holds JSON, which has no tuples.
    lists = {name: list(value) for name, value in kept.items() if isinstance(value, tuple)}
    return kept | lists | {"format_definition": prompt.format.definition}


def prompt_of(row: Row) -> Prompt:
    """The program is run again, so a row cannot bring an answer of its own."""
    decoding.check_columns(row)
    format = format_from_definition(row["format_definition"])
    prompt = decoding.rendered_prompt(row, {row["formatter_config_hash"]: format})
    if fault := decoding.fault(row, prompt.problem):
        raise WorkbenchError(f"{fault}. Import the log as the harness wrote it.")
    return prompt
