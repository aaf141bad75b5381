"""Does the wording change the score? From recorded runs, or live."""

from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.curves.runs import report_button
from statebench_core.ui.formats.demo import STEPS, closer_look_panel, closer_look_step
from statebench_core.ui.formats.live import live_grid, live_panel
from statebench_core.ui.formats.tour import TOUR
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.why.anatomy import SECTION, anatomy_panel

LABELS = {step: label for step, (label, _) in TOUR.items()} | {SECTION: "Take it apart live"}

with page("Formats", "One problem can be worded many ways. A model that really tracks state should not care which."):
    closer_look = closer_look_step()
    labels = LABELS | {closer_look: "6. Smaller models"}
    section = sections(*TOUR, closer_look, "Run it live", SECTION, key="section", default=closer_look, labels=labels)
    if section in TOUR:
        TOUR[section][1]()
    elif section in STEPS:
        closer_look_panel()
        report_button()
    elif section == SECTION:
        anatomy_panel(model_controls()[0])
        report_button()
    else:
        [order] = model_controls()
        live_panel(order, live_grid())
