"""Spread a stream of work over processes, in order and with little in flight."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from multiprocessing import current_process
from typing import Any, TypeVar

from topolocate.schemas.errors import TransientError

T = TypeVar("T")
R = TypeVar("R")


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], jobs: int
) -> Generator[R, None, None]:
    """`map` in `jobs` processes. Close the iterator to stop them early."""
    items = iter(items)
    # A daemon, such as a Dask worker, may not have children. One item is not worth starting any.
    first = [] if jobs == 1 or current_process().daemon else list(islice(items, 2))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    pool = worker_pool(jobs)
    pending: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise TransientError(
            "A worker process was killed, perhaps for lack of memory. Run again, with fewer jobs."
        ) from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


def worker_pool(jobs: int) -> Any:
    """An executor whose processes end with this one, or at `shutdown(kill_workers=True)`."""
    # loky starts fresh interpreters: a fork is unsafe once a library has threads, and
    # multiprocessing's spawn would run a user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(os.getpid(),))


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(parent)


def end_with(parent: int) -> None:
    """End this process when its parent ends, however that does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
