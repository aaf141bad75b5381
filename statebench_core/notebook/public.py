"""The public interface, which `statebench_core` hands out."""

from statebench_core.errors import WorkbenchError
from statebench_core.formats.loading import BUILTIN_FORMATS as FORMATS
from statebench_core.formats.typed.program import parse_program
from statebench_core.notebook import displays
from statebench_core.notebook.charts import compare, compare_formats, curves, scorecard
from statebench_core.notebook.datasets import Grid, audit, build_dataset, check_dataset, load_dataset
from statebench_core.notebook.exploring import explore
from statebench_core.notebook.problems import problem, render, step_through
from statebench_core.notebook.running import plan, results, run, trial
from statebench_core.notebook.scoring import score
from statebench_core.notebook.stored import export_results, finding, import_results, report, runs
from statebench_core.notebook.training import train
from statebench_core.problems.tiers import TIERS

displays.attach()

__all__ = [
    "FORMATS",
    "TIERS",
    "Grid",
    "WorkbenchError",
    "audit",
    "build_dataset",
    "check_dataset",
    "compare",
    "compare_formats",
    "curves",
    "explore",
    "export_results",
    "finding",
    "import_results",
    "load_dataset",
    "parse_program",
    "plan",
    "problem",
    "render",
    "report",
    "results",
    "run",
    "runs",
    "score",
    "scorecard",
    "step_through",
    "train",
    "trial",
]
