"""The Formats page's parts: a comparison with its flips, and the editor for a live one."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.comparison import FormatComparison
from statebench_core.analysis.findings import comparable, describe_problems, format_studies
from statebench_core.analysis.statistics import p_text
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, MAX_FORMAT_BYTES, builtin_text, format_from_text
from statebench_core.formats.prompt import render
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_SEED, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.runs.task import Task
from statebench_core.textfiles import decode
from statebench_core.ui.display import hint, percent_columns, plain, show, show_chart, show_counts, show_table
from statebench_core.ui.frame import explained
from statebench_core.ui.problem_controls import formats_control, kept
from statebench_core.ui.session import longest_length, offer_format, workspace
from statebench_core.ui.tasks import show_standing, watch
from statebench_core.views.bar_charts import format_chart
from statebench_core.views.problem_html import prompt_block, text_block
from statebench_core.views.trial_html import side_by_side

_ALL_TIERS = "all"


def choose_comparison() -> FormatComparison:
    comparisons = comparable(format_studies(workspace().results))
    if not comparisons:
        raise WorkbenchError("No model has met two formats yet. Use “Run it live”.")
    wide, narrow = st.columns([3, 1])
    comparison = comparisons[wide.selectbox("Model and problems", list(comparisons), key="study", bind="query-params")]
    trials = comparison.attempted
    tiers = [tier for tier in TIERS if (trials["tier"] == tier).any()]
    tier = narrow.selectbox(
        "Tier", [_ALL_TIERS, *tiers] if len(tiers) > 1 else tiers, key="study-tier", bind="query-params"
    )
    return comparison if tier == _ALL_TIERS or len(tiers) == 1 else FormatComparison(trials[trials["tier"] == tier])


def gap_panel(comparison: FormatComparison, key: str, with_tests: bool = True) -> None:
    st.markdown(f"##### {plain(comparison.sentence)}", anchors=False)
    show_chart(format_chart(comparison.accuracy), f"{key}-accuracy", "Accuracy in each format", comparison.accuracy)
    show_counts(
        comparison.attempted,
        comparison.accuracy,
        f"{comparison.setup}: {describe_problems(comparison.attempted)}.",
    )
    if not with_tests:
        return
    with st.expander("The tests behind that sentence"):
        spread = comparison.spread
        st.markdown(
            f"**Spread test.** Best and worst differ by {spread.observed * 100:.0f} points. With the format labels"
            f" shuffled within each problem they differ by {spread.by_chance * 100:.0f} on average"
            f" ({p_text(spread.p)}).\n\n**Paired tests** ({comparison.widest[0].test}), on the {len(comparison):,}"
            " questions that every format completed. Flips count those that only the better, and only the worse, got"
            " right. Holm's correction allows for the number of pairs."
        )
        p_column = st.column_config.NumberColumn(format="%.2g")
        show_table(
            comparison.pair_table(),
            f"{key}-pairs",
            column_config=percent_columns("gap", "low", "high") | {"p": p_column, "p (Holm)": p_column},
        )


def flip_panel(comparison: FormatComparison, key: str) -> None:
    formats = comparison.formats
    scope = f"{key}-{comparison.attempted['trial_id'].iloc[0]}-{len(comparison)}-{len(formats)}"
    shown = [formats[0], formats[-1]]
    if len(formats) > 2:
        shown = st.multiselect(
            "Formats side by side", formats, shown, max_selections=4, select_all=False, key=f"{scope}-shown"
        )
    if len(shown) < 2:
        return hint("Choose two or more formats to put side by side.")
    flips = comparison.flips(shown)
    presses = st.session_state.setdefault("flip_presses", {})
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(
            "Show me a flip",
            type="primary",
            icon=":material/swap_horiz:",
            disabled=not flips,
            key=f"{key}-flip",
        ):
            presses[scope] = presses.get(scope, -1) + 1
        number = presses[scope] % len(flips) if flips and scope in presses else None
        showing = "Below is the first problem, flipped or not." if number is None else f"Below is flip {number + 1}."
        st.markdown(
            f"**{len(flips):,} of {len(comparison):,}** problems flipped: right in one format, wrong in another."
            f" {showing}"
        )
    trial_ids = comparison.problems(shown)[0] if number is None else flips[number]
    return show(side_by_side({name: workspace().results.trial(trial_id) for name, trial_id in trial_ids.items()}))


def live_grid() -> Grid:
    formats = formats_control(["python", "spreadsheet"], "live_formats")
    with st.container(horizontal=True):
        tier = st.selectbox("Tier", TIERS, TIERS.index("aperiodic"), **kept("live_tier"))
        variables = st.number_input("Variables", 2, MAX_VARIABLES, 4, **kept("live_variables"))
        length = st.number_input("Length", MIN_LENGTH, longest_length(), 16, **kept("live_length"))
        problems = st.number_input("Problems", 2, 100_000, 20, **kept("live_problems"))
        seed = st.number_input("Seed", 0, MAX_SEED, 0, **kept("live_seed"))
    if st.toggle("Add a format of my own", **kept("live_editing")):
        formats += filter(None, [_format_editor(Spec(tier, variables, length, seed=seed))])
    if len(set(formats)) < 2:
        raise WorkbenchError("A comparison needs two or more formats. Add one.")
    return Grid(tiers=tier, formats=formats, variables=variables, lengths=length, problems=problems, seed=seed)


def _format_editor(spec: Spec) -> Format | None:
    """The edited format, if it is sound. It is then on offer on every page."""
    left, right = st.columns(2)
    with left:
        start = st.selectbox(
            "Start from", BUILTIN_FORMATS, BUILTIN_FORMATS.index("spreadsheet"), **kept("editor_start")
        )
        upload = st.file_uploader("Or open a format file", "toml", max_upload_size=1)
        original = (
            decode(upload.getvalue(), upload.name)
            if upload
            else builtin_text(start).replace(f'"{start}"', f'"my-{start}"', 1)
        )
        text = st.text_area(
            "Format file",
            original,
            height=420,
            max_chars=MAX_FORMAT_BYTES,
            **kept(f"editor_text_{upload.file_id if upload else start}"),
        )
        st.download_button("Save the format", text, "format.toml", on_click="ignore", icon=":material/download:")
    with right, explained():
        format = format_from_text(text)
        prompt = render(make_problem(spec), format)
        offer_format(format)
        show("Preview", prompt_block(prompt), "Its answer", text_block(prompt.completion))
        return format
    return None


def watch_comparison(place: str) -> None:
    def draw(tasks: list[Task]) -> None:
        [task] = tasks
        show_standing(task)
        frame = workspace().results.run_frame(task.job.run.run_id) if task.job else pd.DataFrame()
        if frame.empty or (task.active and frame["problem_id"].nunique() < 2):
            return
        comparison = FormatComparison(frame)
        if task.active:
            # No verdict yet: stopping at the first small p would make it meaningless.
            show_chart(format_chart(comparison.accuracy), "live-accuracy", "Accuracy in each format so far")
        else:
            gap_panel(comparison, "live")
            flip_panel(comparison, "live")

    watch(place, draw, every=1.5)
