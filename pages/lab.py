"""Small architectures, trained from scratch."""

from statebench_core.ui.lab.panels import eigenvalue_panel, setup_panel, swap_panel
from statebench_core.ui.lab.results import curves_panel, results_panel
from statebench_core.ui.lab.training import training_panel
from statebench_core.ui.shell.page import page, sections

PANELS = {
    "Results": results_panel,
    "By length": curves_panel,
    "At a swap": swap_panel,
    "Eigenvalues": eigenvalue_panel,
    "Train one now": training_panel,
    "Set-up": setup_panel,
}

with page("Lab", "Tiny neural networks, trained on short problems and tested on long ones."):
    PANELS[sections(*PANELS, key="lab")]()
