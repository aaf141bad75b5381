"""Spreading work over processes.

The standard library's pool starts each worker by running the main script again, which under Streamlit is the app.
loky's does not, and it counts only the cores that a container really allows.
"""

import marshal
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from itertools import chain, islice
from multiprocessing import parent_process
from pathlib import Path
from threading import Thread, current_thread, main_thread
from typing import Any, TypeVar

import loky

from statebench_core.errors import WorkbenchError, check_range

MAX_WORKERS = 256
# Fewer items than this are done before the workers would have started.
_WORTH_A_POOL = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(wanted: int | None) -> int:
    count = min(loky.cpu_count(), MAX_WORKERS) if wanted is None else wanted
    check_range("Workers", count, 1, MAX_WORKERS)
    return count


def map_in_order(
    work: Callable[[Item], Result], items: Iterator[Item], workers: int, scratch: Path
) -> Generator[Result, None, None]:
    """Results must be plain built-in data. Few are in flight, and closing the generator ends the workers at once."""
    opening = list(islice(items, _WORTH_A_POOL))
    if workers == 1 or len(opening) < _WORTH_A_POOL:
        yield from map(work, chain(opening, items))
        return
    pool = loky.ProcessPoolExecutor(workers, initializer=_follow_parent, initargs=(os.getpid(),))
    in_flight: deque[Future[Path]] = deque()
    try:
        # The first task starts the workers, and they are born ignoring what their parent ignores.
        with _ignoring_ctrl_c():
            pool.submit(os.getpid)
        for number, item in enumerate(chain(opening, items)):
            in_flight.append(pool.submit(_work_into_file, work, item, scratch / f"{number}.part"))
            if len(in_flight) > workers:
                yield _collect(in_flight.popleft())
        yield from map(_collect, in_flight)
    except BrokenExecutor:
        raise WorkbenchError("A worker was killed, most likely for lack of memory. Use fewer --workers.") from None
    finally:
        # A pool that is interrupted while it shuts down never ends.
        with _ignoring_ctrl_c():
            pool.shutdown(kill_workers=True)


def _work_into_file(work: Callable[[Item], Any], item: Item, path: Path) -> Path:
    """A worker killed halfway through sending a large result down the pool's pipe would hang the pool."""
    path.write_bytes(marshal.dumps(work(item)))
    return path


def _collect(future: Future[Path]) -> Any:
    path = future.result()
    result = marshal.loads(path.read_bytes())
    path.unlink()
    return result


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Only the main thread hears signals, and only it may set their handlers."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if current_thread() is main_thread() else None
    try:
        yield
    finally:
        if handler is not None:
            signal.signal(signal.SIGINT, handler)


def _follow_parent(parent_id: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        # Only Windows gives the worker a handle to wait on, and only elsewhere does an orphan get a new parent.
        if os.name == "nt" and (parent := parent_process()):
            parent.join()
        else:
            while os.getppid() == parent_id:
                time.sleep(0.5)
        os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()
