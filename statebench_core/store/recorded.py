"""The recorded runs that ship with the workbench. They are for viewing, and never answer a live run."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statebench_core.locations import sample_data
from statebench_core.store.columns import RUN_COLUMNS, TABLE_COLUMNS, Column, exported_name
from statebench_core.store.migrations import migrate_table
from statebench_core.store.rows import run_from_export, trial_from_row
from statebench_core.store.run import RECORDED, Run
from statebench_core.store.trial import Trial

if TYPE_CHECKING:
    import pandas as pd


class Recorded:
    """Reads like a `Store`. Each file is an ordinary Parquet export."""

    def __init__(self, folder: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # Format definitions and run details repeat on every row, and are kept in memory once.
        repeated = ["format_definition", "run_name", "run_created_at", "run_command", "run_environment"]
        tables = [pq.read_table(path, read_dictionary=repeated) for path in sorted(folder.glob("*.parquet"))]
        self._table: Any = pa.concat_tables(map(migrate_table, tables))

    def _where(self, column: str, value: str | None, names: Sequence[str] = ()) -> Any:
        import pyarrow.compute as pc

        table = self._table.select(names) if names else self._table
        return table.filter(pc.equal(self._table[column], value)) if value else table

    def version(self) -> tuple[int, int]:
        return 0, 0

    def trials(self, run_id: str | None = None) -> Iterator[Trial]:
        seen = set()
        for batch in self._where("run_id", run_id).to_batches(500):
            for row in batch.to_pylist():
                if row["trial_id"] not in seen:
                    seen.add(row["trial_id"])
                    yield trial_from_row(row)

    @cached_property
    def _first_rows(self) -> dict[str, int]:
        return {trial_id: row for row, trial_id in reversed(list(enumerate(self._table["trial_id"].to_pylist())))}

    def trial(self, trial_id: str) -> Trial | None:
        if (row := self._first_rows.get(trial_id)) is None:
            return None
        return trial_from_row(self._table.slice(row, 1).to_pylist()[0])

    def is_running(self, run_id: str) -> bool:
        return False

    def table(self, columns: Sequence[Column] = TABLE_COLUMNS, run_id: str | None = None) -> "pd.DataFrame":
        table: pd.DataFrame = self._where("run_id", run_id, [column.name for column in columns]).to_pandas()
        return table.drop_duplicates("trial_id").assign(origin=RECORDED)

    def runs(self) -> dict[Run, int]:
        names = [exported_name(column.name) for column in RUN_COLUMNS]
        groups = self._table.select(names).unify_dictionaries().group_by(names, use_threads=False)
        counted = groups.aggregate([([], "count_all")]).to_pylist()
        return {run_from_export(row, RECORDED): row["count_all"] for row in counted}


@cache
def bundled_runs() -> Recorded:
    return Recorded(sample_data())
