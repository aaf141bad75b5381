"""A report's opening: its findings, each for a stated tier, format and length."""

from collections.abc import Iterator, Mapping

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.results import short_family_labels
from statebench_core.analysis.statistics import p_text
from statebench_core.problems.tiers import TIERS
from statebench_core.views.html.markup import note, stack, table, tag

_CELL = ["setup", "family", "format", "variables", "values"]


def _score(cell: "pd.Series[float]") -> str:
    return f"{cell['accuracy']:.0%} ({cell['right']:,}/{cell['scored']:,})"


def _kind(trials: pd.DataFrame) -> str:
    return short_family_labels(trials.head(1)).iloc[0] or "Ai2's family"


def _listed(trials: pd.DataFrame, column: str) -> str:
    values = sorted(trials[column].unique())
    return f"{values[0]:,}" if len(values) == 1 else f"{values[0]:,} to {values[-1]:,} pooled"


def _wording_row(comparison: FormatComparison) -> list[object]:
    trials, cells = comparison.paired, comparison.accuracy
    best, worst = (cells[cells["format"] == side.name].iloc[0] for side in comparison.widest.ranked)
    size = f"length {_listed(trials, 'length')}; variables {_listed(trials, 'variables')}"
    p = comparison.widest.p
    among = f", among {len(cells)} formats" if len(cells) > 2 else ""
    return [
        comparison.setup,
        tag("div", comparison.tiers[0], note(f"{size}; {_kind(trials)}")),
        *(tag("div", _score(cell), note(cell["format"])) for cell in (best, worst)),
        tag(
            "div",
            tag("b", "Yes") if comparison.has_gap else comparison.widest.verdict.capitalize(),
            note(p_text(p), among),
        ),
        tag(
            "div",
            f"{best['chance']:.0%}",
            note(f"shortcut {best['shortcut']:.0%}") if pd.notna(best["shortcut"]) else "",
        ),
    ]


def wording_findings(comparisons: Mapping[str, FormatComparison]) -> Iterator[Markup]:
    rows = [_wording_row(each.in_tier(tier)) for each in comparisons.values() for tier in each.tiers]
    if rows:
        header = ["Model", "Problems", "Best wording", "Worst wording", "A real gap?", "Guessing"]
        yield stack(tag("h3", "Does the wording matter?"), table(header, rows))


def tier_findings(frame: pd.DataFrame) -> Iterator[Markup]:
    """For each model, family and format that met several tiers: the scores at the longest length that all did."""
    rows = []
    cells = accuracy_by(frame, [*_CELL, "length", "tier"]).dropna(subset="accuracy")
    for (setup, family, format, variables, _), curve in cells.groupby(_CELL):
        tiers_at = curve.groupby("length")["tier"].nunique()
        if tiers_at.max() == len(TIERS) or (tiers_at.max() > 1 and curve["length"].nunique() > 1):
            length = tiers_at[tiers_at == tiers_at.max()].index.max()
            last = curve[curve["length"] == length].set_index("tier")
            kind = _kind(frame[frame["family"] == family])
            problems = tag("div", format, note(f"length {length:,}; variables {variables}; {kind}"))
            scores = (_score(last.loc[[tier]].iloc[0]) if tier in last.index else "" for tier in TIERS)
            rows.append([setup, problems, *scores, f"{last['chance'].max():.0%}"])
    if rows:
        heading = tag("h3", "Does the kind of update matter?")
        remark = note("Each row is at the longest length that was run on all its tiers.")
        yield stack(heading, table(["Model", "Problems", *TIERS, "Guessing"], rows), remark)
