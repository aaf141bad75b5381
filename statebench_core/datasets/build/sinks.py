"""A Parquet file that is written like a JSON Lines file."""

from pathlib import Path
from typing import Any

from statebench_core.datasets.schema import CANONICAL_TYPES, CHAT, CHAT_TYPES, RENDERED_TYPES

_ROW_GROUP_BYTES = 8 * 2**20


def column_types(config: str) -> dict[str, Any]:
    return CANONICAL_TYPES if config == "canonical" else CHAT_TYPES if config == CHAT else RENDERED_TYPES


class ParquetSink:
    """The schema is stated and not inferred, since inference is how a rare key such as `delta` gets lost."""

    def __init__(self, path: Path, config: str) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        def arrow_type(kind: Any) -> Any:
            if isinstance(kind, dict):
                return pa.struct([(name, arrow_type(inner)) for name, inner in kind.items()])
            return pa.list_(arrow_type(kind[0])) if isinstance(kind, list) else pa.type_for_alias(kind)

        self._schema = pa.schema(arrow_type(column_types(config)))
        self._writer = pq.ParquetWriter(path, self._schema, compression="zstd")
        self._pending = bytearray()

    def writelines(self, lines: list[bytes]) -> None:
        self._pending += b"".join(lines)
        if len(self._pending) >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        import pyarrow as pa
        from pyarrow import json

        lines, self._pending = bytes(self._pending), bytearray()
        if lines:
            reading = json.ReadOptions(block_size=len(lines) + 1, use_threads=False)
            parsing = json.ParseOptions(explicit_schema=self._schema, unexpected_field_behavior="error")
            self._writer.write_table(json.read_json(pa.BufferReader(lines), reading, parsing))

    def close(self) -> None:
        self._flush()
        self._writer.close()
