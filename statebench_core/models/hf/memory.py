"""How much memory there is, and how running out of it shows."""

import re
from pathlib import Path

import psutil
import torch

# CUDA's, the CPU allocator's and MPS's words for it.
_OUT_OF_MEMORY = re.compile(
    "out of memory|(can't|cannot|failed to) allocate|not enough memory|alloc_failed|bad_alloc|invalid buffer size",
    re.IGNORECASE,
)
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def main_memory() -> int:
    """In bytes. The total and not what is free, so that a machine always makes the same choice of precision."""
    limits = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.is_file())
    return min([int(psutil.virtual_memory().total), *(int(limit) for limit in limits if limit.isdigit())])
