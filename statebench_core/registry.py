"""Every study, with its chart. Its command, its function and its section of Probe are made from its line here."""

from pkgutil import resolve_name
from typing import Any

# Given by name, so that a command loads only the study that it runs.
STUDIES = {
    "run": ("sweep.study:Sweep", "curves:sweep_chart"),
    "horizon": ("horizon.study:Horizon", "horizon:search_chart"),
    "beliefs": ("beliefs.study:Beliefs", "beliefs:belief_chart"),
    "anatomy": ("anatomy.study:Anatomy", "waterfall:waterfall_chart"),
    "remedies": ("remedies.study:Remedies", "gaps:remedies_chart"),
    "slips": ("slips.study:Slips", "slips:prediction_chart"),
    "gate": ("gate.study:Gate", "intervals:gate_chart"),
    "memory": ("memory.study:Memories", "memory:survival_chart"),
    "checkup": ("checkup.study:Checkup", "intervals:checkup_chart"),
}


def study_class(name: str) -> Any:
    return resolve_name(f"statebench_core.studies.{STUDIES[name][0]}")


def chart_of(name: str, finding: Any, caption: str = "") -> Any:
    """Charts lie above studies in the layers, and this is the one way from a finding to its chart."""
    chart = resolve_name(f"statebench_core.views.charts.{STUDIES[name][1]}")(finding)
    return resolve_name("statebench_core.views.charts.style:captioned")(chart, caption) if caption else chart


def page_of(checkup: Any) -> str:
    """As for charts: the one way from a check-up's finding to its page."""
    return str(resolve_name("statebench_core.views.html.checkup:checkup_page")(checkup))
