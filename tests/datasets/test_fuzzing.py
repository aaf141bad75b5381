"""Damaged files are either read consistently or refused with a message. They never crash."""

import json
from pathlib import Path
from random import Random

import pytest

from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from statebench_core.store.exchange.importing import import_trials
from statebench_core.store.store import Store
from tests.datasets.ai2_rows import FORMATTERS, canonical, rendered, training, without_deltas, write
from tests.fixtures.mutations import assert_readable, mutated_bytes, mutated_row, run_plainly

EXPORTS = Path(__file__).parents[1] / "fixtures" / "version-1"
EXPORTED = [json.loads(line) for line in (EXPORTS / "export.jsonl").read_bytes().splitlines()]
CANONICAL = [canonical(), canonical("solvable"), without_deltas(canonical("solvable"))]
RENDERED = [make_row(name) for name in FORMATTERS for make_row in (rendered, training)]


def damaged_dataset_is_read(rng):
    row = rng.choice(rng.choice([CANONICAL, RENDERED]))
    if rng.random() < 0.8:
        path = write(Path("rows.jsonl"), [mutated_row(row, rng), canonical()])
    else:
        path = write(Path(rng.choice(["rows.jsonl", "rows.jsonl.gz", "rows.parquet"])), [row])
        path.write_bytes(mutated_bytes(path.read_bytes(), rng))
    try:
        check_dataset(Dataset(path))
        problems = [prompt.problem for prompt in Dataset(path)]
    except WorkbenchError as error:
        assert_readable(error)
        assert path.name in str(error)
        return False
    for problem in problems:
        assert problem.answer == run_plainly(problem.trace)
        assert not problem.options or problem.options.count(problem.answer) == 1
    return True


def damaged_export_is_read(rng):
    if rng.random() < 0.8:
        path = write(Path("runs.jsonl"), [mutated_row(rng.choice(EXPORTED), rng)])
    else:
        path = Path(rng.choice(["export.csv", "export.parquet"]))
        path.write_bytes(mutated_bytes((EXPORTS / path).read_bytes(), rng))
    store = Store(":memory:")
    try:
        import_trials(path, store)
    except WorkbenchError as error:
        assert_readable(error)
        assert path.name in str(error)
        assert not store.runs()
        return False
    else:
        assert all(trial.prompt().problem.answer == trial.answer and trial.outcome for trial in store.trials())
        return True
    finally:
        store.close()


@pytest.mark.slow
@pytest.mark.parametrize("is_read", [damaged_dataset_is_read, damaged_export_is_read])
def test_damaged_files_are_read_or_refused(is_read):
    assert {is_read(Random(seed)) for seed in range(150)} == {True, False}
