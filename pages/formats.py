"""Does the wording change the score? From recorded runs, or live."""

from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.curves.runs import report_button
from statebench_core.ui.formats.demo import STEPS
from statebench_core.ui.formats.live import live_grid, live_panel
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.why.anatomy import SECTION, anatomy_panel

LABELS = {step: label for step, (label, _) in STEPS.items()} | {SECTION: "Take it apart live"}

with page("Formats", "One problem can be worded many ways. A model that really tracks state should not care which."):
    section = sections(*STEPS, "Run it live", SECTION, key="section", labels=LABELS)
    if section in STEPS:
        STEPS[section][1]()
        report_button()
    elif section == SECTION:
        anatomy_panel(model_controls()[0])
        report_button()
    else:
        [order] = model_controls()
        live_panel(order, live_grid())
