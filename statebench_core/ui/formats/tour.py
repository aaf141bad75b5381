"""The five-minute demo: one model, on values that change. Each step fits one screen, and none needs a model."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from statebench_core.analysis.provenance import describe_problems
from statebench_core.analysis.statistics import SIGNIFICANCE
from statebench_core.studies.slips.rates import rate_of
from statebench_core.studies.slips.report import pair_sentence, percent
from statebench_core.teaching.logged import (
    CHECKUP_RUN,
    WORDINGS,
    logs_in,
    planned_pair,
    side_by_side,
    with_and_without_a_log,
)
from statebench_core.teaching.recorded import recorded_finding
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain, show_chart, show_in_report
from statebench_core.ui.shell.findings import show_checkup
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.charts.intervals import interval_chart
from statebench_core.views.html.logs import logs_side_by_side


def _say(sentence: str) -> None:
    st.markdown(f"##### {plain(sentence)}", anchors=False)


def _two_wordings() -> None:
    problems, report = side_by_side(), logs_in(*WORDINGS)
    picture, controls = st.columns([5, 1])
    with controls:
        number = bound.number("Program", 1, len(problems), 1, key="program")
        st.button("Another program", on_click=address().go, args=({"program": number % len(problems) + 1},))
        st.caption(
            plain(f"{report.frame['who'].iloc[0]}. A marked line does not follow from the model's own lines above it.")
        )
    with picture:
        show_in_report(logs_side_by_side(problems[number - 1]), "One program in two wordings", report.frame)


def _luck() -> None:
    report = logs_in(*WORDINGS)
    copies = pd.concat([rates.steps for rates in report.curves.values()]).query("kind == 'copy'")
    slips, guess = rate_of(copies), copies["luck"].mean()
    right = {"value": 1 - slips["rate"], "low": 1 - slips["high"], "high": 1 - slips["low"]}
    sentence = (
        f"It is {'no luck' if right['low'] > guess else 'not shown to be more than luck'}: the model makes "
        f"{percent(right['value'])} of {len(copies):,} copies rightly, "
        f"where copying from a variable picked at random gets {percent(guess)}."
    )
    _say(sentence)
    table = pd.DataFrame([{"label": "copies made rightly", **right}])
    chart = interval_chart(table, "With 95% interval; dashed: a variable picked at random", (guess,), is_whole=True)
    show_chart(chart, "copies", "Copies made rightly", table, trials=report.frame, finding=sentence)
    causes = (
        pd.DataFrame([cause for rates in report.curves.values() for cause in rates.causes]).groupby(0, sort=False).sum()
    )
    told = "; ".join(
        f"**{cause}**, {count:,} (luck would give {luck:.0f})" for cause, count, luck in causes.itertuples()
    )
    st.markdown(f"Its slips, by kind: {told}.")
    st.caption(
        plain(f"{describe_problems(report.frame)}. A log lets it look values up, which is easier than keeping them.")
    )


def _safer() -> None:
    pair, report = planned_pair(), logs_in()
    _say(
        f"The model slips less as {pair.second} than as {pair.first}."
        if pair.p < SIGNIFICANCE
        else f"Neither {pair.first} nor {pair.second} is shown to be safer."
    )
    st.markdown(plain(f"{pair_sentence(pair)} This pair was chosen before the recording."))
    rows = [{"label": name, "value": rates.overall["rate"], **rates.overall} for name, rates in report.curves.items()]
    table = pd.DataFrame(rows).sort_values("value")
    chart = interval_chart(table, "Lines that slip, with 95% interval")
    show_chart(chart, "slip-rates", "Slips in each wording", table, trials=report.frame, finding=pair_sentence(pair))
    lost = ", ".join(f"{rates.lost_places} as {name}" for name, rates in report.curves.items())
    right = ", ".join(f"{rates.frame['correct'].sum():.0f} as {name}" for name, rates in report.curves.items())
    st.markdown(plain(f"Losing its place is counted apart: {lost}. Final answers that were right: {right}."))


def _what_helps() -> None:
    comparison = with_and_without_a_log()
    _say("Does it help to prescribe a log, or to let the model work in its own way?")
    st.markdown(plain(comparison.widest.verdict))
    chart = format_chart(comparison.accuracy, compact=True)
    trials, finding = comparison.attempted.assign(format=WORDINGS[0]), comparison.widest.verdict
    show_chart(
        chart,
        "ways",
        "Right answers, by way of asking",
        comparison.accuracy.rename(columns={"format": "way"}),
        trials=trials,
        finding=finding,
    )


# By the id that an address holds.
TOUR: dict[str, tuple[str, Callable[[], None]]] = {
    "Slip": ("1. Two wordings", _two_wordings),
    "Chance": ("2. Is it luck?", _luck),
    "Safer": ("3. Which is safer?", _safer),
    "Remedy": ("4. What helps?", _what_helps),
    "Handout": ("5. The handout", lambda: show_checkup(recorded_finding(CHECKUP_RUN).evidence)),
}
