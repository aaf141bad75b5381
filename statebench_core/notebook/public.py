"""The public interface, which `statebench_core` hands out."""

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS as FORMATS
from statebench_core.formats.typed.program import parse_program
from statebench_core.notebook import displays
from statebench_core.notebook.charts import compare_formats, curves
from statebench_core.notebook.comparing import compare
from statebench_core.notebook.problems import explore, load_dataset, problem, render, step_through
from statebench_core.notebook.running import plan, results, run, trial
from statebench_core.problems.tiers import TIERS

displays.attach()

__all__ = [
    "FORMATS",
    "TIERS",
    "Grid",
    "WorkbenchError",
    "compare",
    "compare_formats",
    "curves",
    "explore",
    "load_dataset",
    "parse_program",
    "plan",
    "problem",
    "render",
    "results",
    "run",
    "step_through",
    "trial",
]
