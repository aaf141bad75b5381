"""Six small architectures, trained from scratch."""

from statebench_core.ui.lab.panels import eigenvalue_panel, results_panel, setup_panel
from statebench_core.ui.lab.training import training_panel
from statebench_core.ui.shell.page import page, sections

PANELS = {
    "Results": results_panel,
    "Train one now": training_panel,
    "Eigenvalues": eigenvalue_panel,
    "Set-up": setup_panel,
}

with page(
    "Lab",
    "Six small architectures, trained from scratch on short problems and tested on long ones. This is the "
    "paper's experiment in miniature, with one token per statement and the true state as a target after each.",
):
    PANELS[sections(*PANELS, key="lab")]()
