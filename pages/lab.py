"""Small architectures, trained from scratch."""

from statebench_core.ui.lab.panels import eigenvalue_panel, setup_panel, swap_panel
from statebench_core.ui.lab.results import results_panel
from statebench_core.ui.lab.training import training_panel
from statebench_core.ui.shell.page import page, sections

PANELS = {
    "Results": results_panel,
    "At a swap": swap_panel,
    "Eigenvalues": eigenvalue_panel,
    "Train one now": training_panel,
    "Set-up": setup_panel,
}

with page("Lab", "The paper's experiment in miniature: tiny networks, trained on short problems and tested on long."):
    PANELS[sections(*PANELS, key="lab")]()
