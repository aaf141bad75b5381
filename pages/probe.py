"""Put problems to a live model: a check-up, or any one study."""

from statebench_core.ui.probe.sections import probe_sections, section_control
from statebench_core.ui.shell.page import page

with page("Probe", "Find out how far a model can be trusted, or which of two is better. Every reply is saved."):
    offered = probe_sections()
    offered[section_control(list(offered))]()
