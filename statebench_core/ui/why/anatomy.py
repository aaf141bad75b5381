"""Which part of a format causes a gap, and a test of the user's repair."""

from contextlib import nullcontext, suppress

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.why.anatomy import JOINER, Anatomy
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.formats.variants.mixtures import text_to_repair
from statebench_core.problems.spec import MAX_SEED, MAX_VARIABLES, MIN_LENGTH
from statebench_core.problems.tiers import TIERS
from statebench_core.running.runner import Job
from statebench_core.studies.anatomy import AnatomyStudy, repair_test
from statebench_core.ui.formats.editor import format_editor
from statebench_core.ui.formats.live import live_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain, show_chart
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.own_formats import FORMAT_TEXT, format_by_id, format_labels
from statebench_core.ui.shell.progress import show_standing
from statebench_core.ui.shell.workspace import keep_text, longest_length
from statebench_core.views.charts.waterfall import waterfall_chart

SECTION = "Which part?"
_REPAIR_CHOICES = ("repair", "editor_start", "editor_text")


def which_part_button(comparison: FormatComparison) -> None:
    """Leads to the anatomy of this comparison's widest gap."""
    trials, first, second = comparison.attempted, comparison.formats[0], comparison.formats[-1]
    view = {"section": SECTION, "model": trials["model"].iloc[0], "mode": trials["mode"].iloc[0]}
    view |= {f"part_{name}": str(trials[name].iloc[0]) for name in ("tier", "variables", "length")}
    view |= {"part_first": first, "part_second": second}
    if {first, second} <= set(BUILTIN_FORMATS) and not view["model"].startswith("function/"):
        label = f"Take {second} apart, live"
        st.button(label, icon=":material/troubleshoot:", on_click=address().go, args=(view,), key="which-part")


def anatomy_panel(order: Order) -> None:
    with st.container(horizontal=True):
        keys = [
            bound.select(label, format_labels(), default, key=key, resets=_REPAIR_CHOICES)
            for label, default, key in (("From", "python", "part_first"), ("To", "spreadsheet", "part_second"))
        ]
        tier = bound.select("Tier", TIERS, "r-trivial", key="part_tier")
    with st.container(horizontal=True):
        variables = bound.number("Variables", 2, MAX_VARIABLES, 4, key="part_variables")
        length = bound.number("Length", MIN_LENGTH, longest_length(), 8, key="part_length")
        problems = bound.number("Problems", 2, 100_000, 24, key="part_problems")
        seed = bound.number("Seed", 0, MAX_SEED, 0, key="part_seed")
    formats = dict(zip(keys, map(format_by_id, keys), strict=True))
    grid = Grid(tiers=tier, formats=formats.values(), variables=variables, lengths=length, problems=problems, seed=seed)
    study = AnatomyStudy(formats[keys[0]], formats[keys[1]], grid)

    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job, with_progress=job.active or job.done < job.total or bool(job.budget.spent))
        if job.trials:
            with suppress(WorkbenchError) if job.active else nullcontext():
                _show(Anatomy(study.mixer, list(job.trials)), job.active, formats)

    run_panel("anatomy", "Find the part", [order], study, draw, inputs=grid, every=5)
    if key := address().get("repair"):
        if key not in formats:
            raise bound.NotHere("repair", "the format to repair", key)
        _repair_panel(order, grid, formats[key])


def show_anatomy(anatomy: Anatomy, is_growing: bool = False) -> None:
    # No verdict before the end: stopping at the first small p would make it meaningless.
    sentence = "" if is_growing else anatomy.sentence
    if sentence:
        st.markdown(f"##### {plain(sentence)}", anchors=False)
    description = f"Each part's share of the gap, for {anatomy.setup} on {anatomy.scope}"
    show_chart(waterfall_chart(anatomy, not is_growing), "anatomy", description, anatomy.table, finding=sentence)


def _show(anatomy: Anatomy, is_growing: bool, formats: dict[str, Format]) -> None:
    show_anatomy(anatomy, is_growing)
    if is_growing or not anatomy.guilty:
        return
    part, format = anatomy.guilty
    if st.button(plain(f"Repair the {part} of {format.name}"), icon=":material/build:", key="repair-part"):
        key = next(key for key in formats if formats[key] == format)
        text = keep_text(FORMAT_TEXT, text_to_repair(format, part.split(JOINER)))
        address().go({"repair": key, "editor_start": key, "editor_text": text})
        st.rerun()


def _repair_panel(order: Order, grid: Grid, original: Format) -> None:
    st.subheader(plain(f"Repair {original.name}"), anchor=False)
    repaired = format_editor(grid.spec(grid.tiers[0], grid.variables[0], grid.lengths[0], 0))
    if not (test := repair_test(grid, original, repaired)):
        return hint("Reword the part at the top of the file, and press Ctrl+Enter.")
    st.caption(f"Each wording meets the original on problems of its own, here those of seed {test.seed}.")
    return live_panel(order, test, "Test the repair on fresh problems")
