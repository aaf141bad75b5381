"""How much memory there is, and how running out of it shows."""

import ctypes
import mmap
import re
import sys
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


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return min(int(psutil.virtual_memory().available), main_memory() - psutil.Process().memory_info().rss)


def release(unwanted: torch.Tensor) -> None:
    """Give back a tensor's pages, which ruins it. Those of a mapped file would stay until its last tensor is freed."""
    first = -(-unwanted.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = (unwanted.data_ptr() + unwanted.nbytes - first) // mmap.PAGESIZE
    if sys.platform == "linux" and pages > 0 and unwanted.is_contiguous():
        ctypes.CDLL(None).madvise(ctypes.c_void_p(first), ctypes.c_size_t(pages * mmap.PAGESIZE), mmap.MADV_DONTNEED)
