"""Put problems to a live model: one, a sweep of them, or a study."""

from statebench_core.ui.probe.sections import probe_sections
from statebench_core.ui.shell.page import page, sections

with page("Probe", "Ask a model about one problem, sweep a grid, or find where it breaks. Every reply is saved."):
    offered = probe_sections()
    offered[sections(*offered, key="probe")]()
