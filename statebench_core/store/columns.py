"""Every stored column, declared once. The SQL, exports, imports, the DataFrame and the docs' list follow from this."""

from dataclasses import dataclass
from typing import Any

# Of the store and of exports alike. A column added after a release has the next one as its `since`.
VERSION = 4
SETUP, FAMILY = "setup", "family"

Row = dict[str, Any]


@dataclass(frozen=True)
class Column:
    name: str
    type: type
    meaning: str = ""
    """For the docs. A trial's column that has one is in the DataFrame."""
    optional: bool = False
    condition: str = ""
    """The part of the `Condition` that it belongs to, if any: who was asked and how, or the kind of problem."""
    since: int = 1
    default: Any = None
    """What it holds in rows from before `since`."""


TRIAL_COLUMNS = (
    Column("trial_id", str, "the trial"),
    Column("model", str, "who answered", condition=SETUP),
    Column("mode", str, "how it was asked", condition=SETUP),
    Column("settings", str, "JSON: all else about the model that can change a reply", condition=SETUP),
    Column("revision", str, "the branch, tag or commit that was asked for", optional=True, condition=SETUP, since=2),
    Column("variant", str, "what the user says was behind the model's name", optional=True, condition=SETUP, since=3),
    Column("system", str, "the system prompt", optional=True, condition=SETUP, since=2),
    Column("suffix", str, "text added after the question", optional=True, condition=SETUP, since=2),
    Column("stepwise", bool, "whether every state was asked for", condition=SETUP, since=2, default=False),
    Column("short_log", bool, "whether the log was of written values alone", condition=SETUP, since=3, default=False),
    Column("shots", int, "how many solved examples came first", condition=SETUP, since=2, default=0),
    Column("turns", int, "how many messages the program came in", condition=SETUP, since=2, default=1),
    Column("quiet_turns", bool, "whether only the last asked for values", condition=SETUP, since=3, default=False),
    Column("memory", str, "what rewrote the history before each turn", optional=True, condition=SETUP, since=3),
    Column("side_questions", bool, "whether a memory was questioned", condition=SETUP, since=3, default=False),
    Column("temperature", float, "the temperature, if one was set", optional=True, condition=SETUP, since=2),
    Column("tier", str, "the problem's tier"),
    Column("format", str, "the format's name"),
    Column("format_id", str, "a hash of the format's wording"),
    Column("variables", int, "the number of variables, without the scratch one and any newcomers"),
    Column("values", int, "how many values a variable can hold; 0 if the program does not say", optional=True),
    Column("length", int, "assignments after the initial ones"),
    Column("filler", float, "the share of lines that change nothing", condition=FAMILY),
    Column("filler_level", str, "easy, medium, hard or none", optional=True, condition=FAMILY),
    Column("strict", bool, "whether the deltas were drawn independently", condition=FAMILY),
    Column("sealed", bool, "whether the problem is of the sealed family", condition=FAMILY, since=2, default=False),
    Column("simple", bool, "whether the problem is of the simple family", condition=FAMILY, since=4, default=False),
    Column("newcomers", int, "how many more variables arrive later", condition=FAMILY, since=2, default=0),
    Column("upfront", bool, "whether their arrivals were moved to the top", condition=FAMILY, since=2, default=False),
    Column("problem_id", str, "the source problem: the same in every tier and format, and if simple at every length"),
    Column("repeat", int, "which asking of the prompt this is, from 0"),
    Column("dependency", int, "the longest dependency length"),
    Column("sensitivity", float, "the sensitivity's coverage"),
    Column("tokens", int, "the prompt's tokens"),
    Column("tokens_exact", bool, "whether they were counted, and not estimated"),
    Column("outcome", str, "correct, wrong, unparsed, cut-off, refused, too-long or error"),
    Column("variable_accuracy", float, "the share of variables that are right; NaN if unscored", optional=True),
    Column("chance", float, "how often a blind guess is wholly right"),
    Column("variable_chance", float, "how often a blind guess has one variable right"),
    Column("shortcuts", str, "JSON: what each guesser scores on this problem"),
    Column("variable_shortcuts", str, "JSON: the same per variable", optional=True, since=2),
    Column("by_arrival", str, "JSON: with newcomers, [time, accuracy, chance] for each group", optional=True, since=2),
    Column("role", str, "result or typed; a study's intermediate calls have other roles", since=3, default="result"),
    Column("parent_id", str, optional=True, since=3),
    Column("parent_wording", str, optional=True, since=3),
    Column("call_key", str),
    Column("prompt_hash", str),
    Column("answer", str),
    Column("options", str),
    Column("arrival_shares", str, optional=True, since=2),
    Column("detail", str),
    Column("recipe", str),
    Column("turns_so_far", str, optional=True, since=2),
)
USAGE = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
CALL_COLUMNS = (
    *(Column(name, str, optional=True) for name in ("reply", "reasoning", "finish", "option_scores")),
    *(Column(name, int, optional=True) for name in USAGE),
    Column("seconds", float, optional=True),
    Column("cost", float, optional=True),
    Column("answered_at", str, optional=True),
    Column("earlier_turns", str, optional=True, since=2),
    Column("answered_by", str, optional=True, since=3),
    Column("host", str, optional=True, since=4),
    Column("replayed", bool, optional=True, since=4),
)
RUN_COLUMNS = (
    *(Column(name, str) for name in ("run_id", "name", "created_at", "command", "environment")),
    Column("failed_cost", float, since=2, default=0.0),
    *(Column(name, float, since=3, default=0.0) for name in ("spent", "unbilled_cost", "seconds")),
    Column("calls", int, since=3, default=0),
    *(Column(name, str, optional=True, since=3) for name in ("study", "options", "requests", "ending")),
    Column("superseded_at", str, optional=True, since=4),
)

TABLE_COLUMNS = tuple(column for column in TRIAL_COLUMNS if column.meaning)
SPENDING = ["input_tokens", "output_tokens", "reasoning_tokens", "seconds", "cost"]
_ALSO_IN_FRAMES = (*SPENDING, "answered_by", "host", "call_key", "prompt_hash")
FRAME_COLUMNS = (*TABLE_COLUMNS, *(each for each in (*TRIAL_COLUMNS, *CALL_COLUMNS) if each.name in _ALSO_IN_FRAMES))
SETUP_COLUMNS = [column.name for column in TRIAL_COLUMNS if column.condition == SETUP]
FAMILY_COLUMNS = [column.name for column in TRIAL_COLUMNS if column.condition == FAMILY]


def exported_name(run_column: str) -> str:
    return f"run_{run_column.removeprefix('run_')}"


def _export_columns() -> dict[str, Column]:
    columns = {column.name: column for column in (*TRIAL_COLUMNS, *CALL_COLUMNS)}
    columns |= {exported_name(column.name): column for column in RUN_COLUMNS}
    columns |= {"format_definition": Column("format_definition", str), "export_version": Column("export_version", int)}
    # What a person looks for in a spreadsheet comes first, and a later version's columns last.
    first = ("model", "mode", "tier", "format", "variables", "length", "problem_id", "outcome", "reply")
    return {name: columns[name] for name in (*first, *sorted(columns, key=lambda name: columns[name].since))}


EXPORT_COLUMNS = _export_columns()


def arrow_type(column: Column) -> Any:
    import pyarrow as pa

    return {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}[column.type]
