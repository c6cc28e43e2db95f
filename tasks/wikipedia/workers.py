"""Spread a stream of work over the processor's cores, in order and with little in flight."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

#: One reader feeds the workers, and cannot keep more than these busy.
MAX_WORKERS = 16


def _cores() -> int:
    from joblib import cpu_count  # knows of container quotas, and of LOKY_MAX_CPU_COUNT

    return min(cpu_count(), MAX_WORKERS)


def _in_order(pool: Executor, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    ahead = 2 * _cores()
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, for a function that releases the interpreter's lock."""
    with ThreadPoolExecutor(_cores()) as pool:
        yield from _in_order(pool, function, items)


def in_processes(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map`, in worker processes where they can be had and are worth starting.

    Close the iterator to stop the workers early.
    """
    items = iter(items)
    first = list(islice(items, 3))
    # A daemon, such as a Dask worker, may not have children.
    if len(first) < 3 or _cores() == 1 or multiprocessing.current_process().daemon:
        yield from map(function, chain(first, items))
        return
    # loky starts fresh interpreters: a fork is unsafe once TensorFlow has threads, and
    # multiprocessing's spawn would run a user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(_cores(), initializer=_follow, initargs=(os.getpid(),))
    try:
        yield from _in_order(pool, function, chain(first, items))
    finally:
        pool.shutdown()


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
