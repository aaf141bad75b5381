"""Spreading work over processes.

The standard library's pool starts each worker by running the main script again, which under Streamlit is the app.
loky's does not, and it counts only the cores that a container really allows.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from multiprocessing import parent_process
from threading import Thread
from typing import TypeVar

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


def map_in_order(work: Callable[[Item], Result], items: Iterator[Item], workers: int) -> Generator[Result, None, None]:
    """With a bounded number of items in flight. Closing the generator ends the workers."""
    opening = list(islice(items, _WORTH_A_POOL))
    if workers == 1 or len(opening) < _WORTH_A_POOL:
        yield from map(work, chain(opening, items))
        return
    pool = loky.ProcessPoolExecutor(workers, initializer=_follow_parent, initargs=(os.getpid(),))
    in_flight: deque[Future[Result]] = deque()
    try:
        for item in chain(opening, items):
            in_flight.append(pool.submit(work, item))
            if len(in_flight) > workers:
                yield in_flight.popleft().result()
        yield from (future.result() for future in in_flight)
    except BrokenExecutor:
        raise WorkbenchError("A worker was killed, most likely for lack of memory. Use fewer --workers.") from None
    finally:
        pool.shutdown()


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
