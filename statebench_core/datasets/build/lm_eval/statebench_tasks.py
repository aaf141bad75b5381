"""Reads this dataset's rows for lm-evaluation-harness. It needs nothing that the harness does not install."""

import json
import re
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def load(config: str, mode: str, by_variables: dict[str, Row], **metadata: Any) -> Any:
    """The test split, from every shard that is here. A row holds all that `statebench import` needs to score it."""
    from datasets import Dataset, DatasetDict

    docs = []
    for path in sorted((Path(__file__).parents[1] / "rendered" / config).glob("test*")):
        for row in _rows(path):
            del row["text"], row["incorrect_completions"]
            values = [row["surface_values"][index] for index in row["final_state"]]
            row["answer"] = "; ".join(map(" = ".join, zip(row["surface_variables"], values, strict=True)))
            row |= by_variables[str(row["num_variables"])]
            if row["choices"] or mode == "generate":
                docs.append(row)
    return DatasetDict(test=Dataset.from_list(docs))


def _rows(path: Path) -> list[Row]:
    import pyarrow.parquet as pq

    if path.suffix == ".parquet":
        return list(pq.read_table(path).to_pylist())
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def message(doc: Row) -> str:
    return str(doc["prefix"] + doc["question"])


def score_strictly(doc: Row, replies: list[str]) -> dict[str, float]:
    """Whether the last ANSWER line is right and in the very form asked for. `statebench import` reads more forms."""

    def pairs(line: str) -> set[str]:
        return set(re.sub(r"\s", "", line).casefold().rstrip(".;").split(";"))

    lines = re.findall(r"ANSWER:(.*)", replies[0])
    return {"strict_match": float(bool(lines) and pairs(lines[-1]) == pairs(doc["answer"]))}
