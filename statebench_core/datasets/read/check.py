"""Run every row of a dataset again, and compare with the answer that it states."""

from collections.abc import Callable
from dataclasses import dataclass, field

from statebench_core.datasets.read import decoding
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError


@dataclass
class Check:
    rows: int = 0
    canonical: int = 0
    faults: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        verdict = f"{len(self.faults):,} wrong" if self.faults else "every answer is right"
        rendered = self.rows - self.canonical
        kinds = f" ({self.canonical:,} canonical, {rendered:,} rendered)" if self.canonical and rendered else ""
        return f"Checked {self.rows:,} rows{kinds}: {verdict}."


def check_dataset(dataset: Dataset, progress: Callable[[int], None] = lambda rows: None) -> Check:
    check = Check()
    for where, row in dataset.rows(dataset.files):
        check.rows += 1
        try:
            with decoding.blaming(f"{where} ({str(row.get('example_id'))[:40]})"):
                if decoding.is_canonical(row):
                    check.canonical += 1
                    problem = decoding.canonical_problem(row)
                else:
                    problem = decoding.rendered_prompt(row, dataset.known_formats).problem
                if fault := decoding.fault(row, problem):
                    raise WorkbenchError(f"{fault}.")
        except WorkbenchError as error:
            check.faults.append(str(error))
        progress(check.rows)
    if not check.rows:
        raise WorkbenchError(f"{dataset.label} has no rows. Check the file.")
    return check
