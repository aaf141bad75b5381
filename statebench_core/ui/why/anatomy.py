"""Which part of a format causes a gap, and a test of the user's repair."""

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.variants.mixtures import text_to_repair
from statebench_core.problems.spec import MAX_SEED, MAX_VARIABLES, SHORTEST_PUBLISHED
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import Order
from statebench_core.store.run import RUNNING
from statebench_core.studies.anatomy.effects import JOINER
from statebench_core.studies.anatomy.study import Anatomy, AnatomyFinding, repair_test
from statebench_core.studies.finding import Evidence
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.formats.comparison import gap_panel
from statebench_core.ui.formats.editor import format_editor
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain
from statebench_core.ui.shell.findings import show_caveat, show_finding
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.own_formats import FORMAT_TEXT, format_by_id, format_labels
from statebench_core.ui.shell.workspace import keep_text, longest_length

SECTION = Anatomy.title
_REPAIR_CHOICES = ("repair", "editor_start", "editor_text")


def anatomy_panel(order: Order) -> None:
    st.markdown("Two formats differ in several parts, such as their names and their sentences. Which causes the gap?")
    with st.container(horizontal=True):
        keys = [
            bound.select(label, format_labels(), default, key=key, resets=_REPAIR_CHOICES)
            for label, default, key in (("From", "python", "part_first"), ("To", "spreadsheet", "part_second"))
        ]
        tier = bound.select("Tier", TIERS, "r-trivial", key="part_tier")
    with st.container(horizontal=True):
        variables = bound.number("Variables", 2, MAX_VARIABLES, 4, key="part_variables")
        length = bound.number("Length", SHORTEST_PUBLISHED, longest_length(), 8, key="part_length")
        problems = bound.number("Problems", 2, 100_000, 24, key="part_problems")
        seed = bound.number("Seed", 0, MAX_SEED, 0, key="part_seed")
    formats = dict(zip(keys, map(format_by_id, keys), strict=True))
    grid = Grid(tiers=tier, formats=formats.values(), variables=variables, lengths=length, problems=problems, seed=seed)
    study = Anatomy(formats[keys[0]], formats[keys[1]], grid)
    run_panel("anatomy", [order], study, lambda evidence: _show(evidence, formats), every=5)
    if key := address().get("repair"):
        if key not in formats:
            raise bound.NotHere("repair", "the format to repair", key)
        _repair_panel(order, grid, formats[key])


def _show(evidence: Evidence, formats: dict[str, Format]) -> None:
    show_finding(finding := evidence.finding, with_table=False)
    if evidence.ending == RUNNING or not (isinstance(finding, AnatomyFinding) and (guilty := finding.effects.guilty)):
        return
    part, format = guilty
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
    return run_panel("repair", [order], Sweep(test), _show_repair, label="Test the repair on fresh problems")


def _show_repair(evidence: Evidence) -> None:
    show_caveat(evidence.finding)
    gap_panel(FormatComparison(evidence.frame, is_pending=evidence.is_partial), "repair")
