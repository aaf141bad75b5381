"""A table of horizons, in words."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from statebench_core.analysis.accuracy import who_answered
from statebench_core.analysis.horizon.fit import BELOW, BEYOND, FOUND, TOO_FEW
from statebench_core.analysis.horizon.scorecard import LONGEST_TESTED, WINDOW, target_of
from statebench_core.models.pricing import dollars
from statebench_core.problems.spec import Spec

MAX_LENGTH, BUDGET, ERRORS, FLAT, STOPPED = "max-length", "budget", "errors", "flat curve", "stopped"
LONGEST_SIMPLE = "longest simple"
PUBLISHED = "Ai2's"
# With this many replies at a single length, it is other lengths that are missing.
_PLENTY = 20
_LIMITS = {
    MAX_LENGTH: "the search went no further than --max-length",
    LONGEST_SIMPLE: "the search tries no longer simple problems",
    WINDOW: "longer prompts do not fit the model's window",
    BUDGET: "the search stopped at the budget",
    ERRORS: "the search stopped where calls failed",
    FLAT: "accuracy stays too close to halfway for the interval to narrow",
    STOPPED: "the search is not finished",
    LONGEST_TESTED: "nothing longer was tested",
}
_FAILURES = {
    "cut-off": "most failures there are cut-off replies, so the output cap is the limit, and not the model's tracking",
    "unparsed": "most failures there are replies with no readable answer, which says little about tracking",
    "refused": "most failures there are refusals, which say nothing about tracking",
}


def definition(table: pd.DataFrame) -> str:
    level = f"to {100 * target:.3g}%" if (target := target_of(table)) else "halfway from 100% to chance"
    return f"A horizon is the number of changes at which accuracy falls {level}, here with a 95% interval."


def reading(row: Any) -> str:
    """Such as `45 (33 to 64)` or `beyond 64,000`."""
    if row.status == FOUND:
        low = f"under {row.shortest:,.0f}" if pd.isna(row.low) else f"{row.low:,.0f}"
        high = f"over {row.longest:,.0f}" if pd.isna(row.high) else f"{row.high:,.0f}"
        return f"{row.horizon:,.0f} ({low} to {high})"
    if row.status == TOO_FEW:
        return "too few lengths" if row.shortest == row.longest and row.calls >= _PLENTY else "too few trials"
    return f"{row.status} {row.low if row.status == BEYOND else row.high:,.0f}"


def remarks(row: Any) -> str:
    said = [_LIMITS.get(row.limit), _FAILURES.get(row.failing_by)]
    if row.status == BELOW and row.high == row.shortest:
        said.insert(0, "it fails at the shortest length tested")
    if row.shortcut_name:
        said.append(f"a guesser ({row.shortcut_name}) passes there too, so this is no evidence of tracking")
    return "; ".join(filter(None, said))


def line_labels(table: pd.DataFrame) -> "pd.Series[str]":
    """Who answered, and all that is unusual about the problems."""
    parts = [table["setup"], table["kind"]]
    for name, usual in (("variables", Spec.variables), ("values", Spec.values)):
        parts.append((table[name].astype(str) + f" {name}").mask(table[name] == usual, ""))
    return pd.Series([" · ".join(filter(None, row)) for row in zip(*parts, strict=True)], table.index, dtype="str")


def worded(table: pd.DataFrame) -> pd.DataFrame:
    """For people to read. A column with nothing to say is left out."""

    def each(column: str, word: Callable[[Any], str]) -> "pd.Series[str]":
        return table[column].map(lambda value: "" if pd.isna(value) else word(value)).astype("str")

    shortcuts = each("shortcut_name", lambda name: name and f"guessable ({name})")
    failures = each("failing_by", lambda outcome: outcome and f"mostly {outcome}")
    shown = pd.DataFrame(
        {
            "model": line_labels(table),
            "tier": table["tier"],
            "format": table["format"],
            "horizon (95% interval)": list(map(reading, table.itertuples())),
            "limit": table["limit"],
            "format spread": table["spread_is_a_bound"].map({True: "≥ ", False: ""})
            + each("format_spread", "{:,.1f}×".format),
            "calls": each("calls", "{:,}".format),
            "input tokens": each("input_tokens", "{:,}".format),
            "cost": each("cost", dollars),
            "cost per correct": each("cost_per_correct", dollars),
            "cut off": each("cut_off", "{:.0%}".format),
            "unscored": each("unscored", lambda count: f"{count:,}" if count else ""),
            "caution": (failures + " " + shortcuts).str.strip(),
        }
    )
    return shown.loc[:, (shown != "").any()]


def search_sentence(table: pd.DataFrame, trials: pd.DataFrame) -> str:
    """For one model's curves, and the trials that they were fitted to: a line for each."""
    lines = [f"Horizons of {who_answered(trials)}:"]
    for row in table.itertuples():
        problems = f"{row.kind or PUBLISHED!s} problems with {row.variables} variables"
        found = f"{row.tier} in {row.format}: {reading(row)}, on {problems}"
        lines.append("; ".join(filter(None, [found, remarks(row)])) + ".")
    if (table["limit"] == BUDGET).any():
        lines.append("A larger budget goes on from here, and pays for nothing twice.")
    return "\n".join([*lines, definition(table)])


def scorecard_sentence(table: pd.DataFrame) -> str:
    counts = table["status"].value_counts()
    meanings = {
        FOUND: "found",
        BEYOND: "beyond the lengths tested",
        BELOW: "below them" if BEYOND in counts else "below the lengths tested",
        TOO_FEW: "with too few trials to say",
    }
    statuses = ", ".join(f"{counts[status]:,} {meaning}" for status, meaning in meanings.items() if status in counts)
    said = [definition(table), f"Of {len(table):,} {'horizon' if len(table) == 1 else 'horizons'}: {statuses}."]
    if capped := (table["failing_by"] == "cut-off").sum():
        said.append(f"For {capped:,}, the output cap is the limit, and not the model's tracking.")
    if guessable := (table["shortcut_name"] != "").sum():
        said.append(f"For {guessable:,} of them, a guesser gets as far. Sealed problems are made to prevent that.")
    return " ".join(said)
