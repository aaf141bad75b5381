"""Import whatever a path holds: our own export, or a log of either harness."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from statebench_core.errors import WorkbenchError
from statebench_core.harnesses.inspect_log import read_log
from statebench_core.harnesses.lm_eval_log import Logs
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import Entry, Imported, import_trials
from statebench_core.store.store import Store

_INSPECT_JSON = re.compile(rb'\W*"version":\s*\d+,\s*"status"')
_LM_EVAL_JSON = re.compile(rb'\W*"(results|doc_id)":')


@dataclass
class _WithScores(Imported):
    scores: str = ""

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.scores}"


def import_any(path: Path, store: Store, label: str = "", tokenizer: str | None = None) -> Imported:
    """All or nothing. `tokenizer` stands in for that of the model in a log of lm-evaluation-harness."""
    label, head = label or path.name, _head(path)
    if logs_of_inspect := sorted(path.rglob("*.eval")) if path.is_dir() else []:
        return _import_entries(chain(*(read_log(each, each.name, "eval") for each in logs_of_inspect)), store, label)
    if path.is_dir() or _LM_EVAL_JSON.match(head) or re.fullmatch(r"samples_.+_\d{4}-.+\.jsonl\.gz", path.name):
        logs = Logs(path, tokenizer)
        return _WithScores(**vars(_import_entries(logs, store, label)), scores=logs.scores())
    if tokenizer:
        raise WorkbenchError(f"--tokenizer is for logs of lm-evaluation-harness, and {label} is not one. Drop it.")
    if head and label.lower().endswith(".eval"):
        return _import_entries(read_log(path, label, "eval"), store, label)
    if _INSPECT_JSON.match(head):
        return _import_entries(read_log(path, label, "json"), store, label)
    return import_trials(path, store, label)


def _head(path: Path) -> bytes:
    """Empty for anything that cannot be read. The reader of exports then says why."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(200).replace(b"\0", b"")
    except OSError:
        return b""


def _import_entries(entries: Iterable[Entry], store: Store, label: str) -> Imported:
    """By way of an export, so that a log passes the same checks and keeps its replications in the same way."""
    with TemporaryDirectory() as folder:
        export_trials(export := Path(folder, "log.jsonl"), entries)
        return import_trials(export, store, label)
