"""Every study. Its command and its function are made from its line here."""

SWEEP = "run"
# Given by name, so that a command loads only the study that it runs.
STUDIES = {
    SWEEP: "sweep.study:Sweep",
    "checkup": "checkup.study:Checkup",
    "wordings": "wordings.study:Wordings",
    "shrink": "shrink.study:Shrink",
    "horizon": "horizon.study:Horizon",
    "slips": "slips.study:Slips",
    "remedies": "remedies.study:Remedies",
    "beliefs": "beliefs.study:Beliefs",
    "anatomy": "anatomy.study:Anatomy",
    "gate": "gate.study:Gate",
    "memory": "memory.study:Memories",
}
