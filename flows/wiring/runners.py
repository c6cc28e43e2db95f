"""Submit jobs as Prefect tasks, each with the futures of its inputs: here, or on Dask."""

import ctypes
import logging
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, cached_property
from queue import SimpleQueue
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import TaskRunResult
from prefect.states import Completed, State
from prefect.task_runners import ThreadPoolTaskRunner

from topolocate.schemas.config import RunSettings
from topolocate.schemas.errors import TopolocateError, TransientError
from topolocate.schemas.summary import kind_of
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.runner import Outcome, Runner, Work, announce

RETRY_SECONDS = [1.0, 5.0, 20.0]
#: Of quiet jobs: the shard in hand and the next, each with the job that writes its rows.
TASKS_A_THREAD = 4
#: The threads that are doing a job.
_busy: set[int] = set()


def _transient(_: Task, run: Any, state: State) -> bool:
    if again := isinstance(state.data, TransientError | BrokenExecutor):
        log.warning("%s: trying again. %s", run.name, state.data)
    return again


# Prefect's own cache would not notice a deleted or changed file.
@task(
    task_run_name="{work.call}",
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=_transient,
)
def job(work: Work, inputs: list[Outcome]) -> Outcome | State:
    _busy.add(threading.get_ident())
    try:
        outcome = work.do(dict(zip(work.needs, inputs, strict=True)))
    finally:
        _busy.discard(threading.get_ident())
    return Completed(name="Cached", data=outcome) if outcome.state == "cached" else outcome


@cache
def _named(name: str) -> Task:
    """A task that never starts, for want of an input, is shown under this name alone."""
    return job.with_options(name=name)


class PrefectRunner(Runner):
    """Prefect orders the tasks, retries them, and holds back those whose inputs failed.

    An archive has thousands of quiet jobs. Those in the cache get no task, and the others start a
    few at a time: Dask blames a worker's death on all the tasks that waited there, gives them up
    after four, and does again each finished one whose future is still held.
    """

    def __init__(self, task_runner: Any) -> None:
        super().__init__()
        self.task_runner, self.running = task_runner, 0
        self.futures: dict[str, Any] = {}
        self.runs: dict[str, TaskRunResult] = {}
        self.finished: SimpleQueue[Work] = SimpleQueue()

    def next_finished(self) -> tuple[str, Outcome]:
        while self._queue and (not self._queue[0].call.step.quiet or self._has_room()):
            work = self._queue.popleft()
            if work.call.step.quiet and all(id in self._outcomes for id in work.needs):
                found = work.do({id: self._outcomes[id] for id in work.needs}, dry=True)
                if found.state == "cached":
                    self._outcomes[work.id] = found
                    return work.id, found
            self._start(work)
        work = self.finished.get()
        self.running -= 1
        outcome = self._outcomes[work.id] = self.outcome(work)
        if work.call.step.quiet and outcome.entry:
            del self.futures[work.id]
        return work.id, outcome

    def _has_room(self) -> bool:
        return self.running < TASKS_A_THREAD

    def _start(self, work: Work) -> None:
        inputs = [
            self.futures[id] if id in self.futures else self._outcomes[id] for id in work.needs
        ]
        future = self.futures[work.id] = self.task_runner.submit(
            _named(kind_of(str(work.call))),
            {"work": work, "inputs": inputs},
            dependencies={"inputs": {self.runs[id] for id in work.needs if id in self.runs}},
        )
        self.runs[work.id] = TaskRunResult(id=future.task_run_id)
        self.running += 1
        future.wrapped_future.add_done_callback(lambda _: self.finished.put(work))

    def outcome(self, work: Work) -> Outcome:
        state = self.futures[work.id].wrapped_future.result()
        if state.is_pending():
            return Outcome("blocked")
        result = state.result(raise_on_failure=False)
        return result if state.is_completed() else Outcome("failed", error=result)


class DaskRunner(PrefectRunner):
    """Dask gives the jobs of a worker that dies to another."""

    def _has_room(self) -> bool:
        info = self.task_runner.client.scheduler_info
        return super()._has_room() or self.running < TASKS_A_THREAD * info(0)["total_threads"]

    def _start(self, work: Work) -> None:
        import dask

        # Dask would wait for ever for a resource that no worker offers.
        routed = work.call.step.gpu and self._has_gpu
        with dask.annotate(resources={"GPU": 1}) if routed else nullcontext():
            super()._start(work)

    @cached_property
    def _has_gpu(self) -> bool:
        workers = self.task_runner.client.scheduler_info(n_workers=-1)["workers"].values()
        return any(worker["resources"].get("GPU", 0) >= 1 for worker in workers)

    def outcome(self, work: Work) -> Outcome:
        try:
            outcome = super().outcome(work)
        except Exception as error:  # its workers kept dying, or the scheduler did
            lost = f"{work.call}: the Dask cluster lost it ({error!r}). Run again."
            return Outcome("failed", error=TopolocateError(lost))
        if outcome.state == "computed":
            announce(work.call, outcome.why)
        return outcome


def dask_setup(worker: object) -> None:
    """Dask calls this in each local worker. After Ctrl-C, the run closes them itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _in_this_process() -> Iterator[Runner]:
    # One at a time, since a job uses every core and the networks' seeds belong to the process.
    with ThreadPoolTaskRunner[Any](max_workers=1) as thread:
        runner = PrefectRunner(thread)
        try:
            yield runner
        except BaseException:
            # Signals reach only the main thread, and the job in hand may take hours.
            for future in runner.futures.values():
                future.wrapped_future.cancel()
            for busy in list(_busy):
                interrupt = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(busy), interrupt)
            raise


@contextmanager
def _on_dask(settings: RunSettings) -> Iterator[Runner]:
    from dask import config
    from prefect_dask import DaskTaskRunner

    if settings.dask == "local":
        dask = DaskTaskRunner(
            cluster_kwargs={
                "n_workers": settings.dask_workers,
                "threads_per_worker": 1,
                "host": "127.0.0.1",
                "memory_limit": 0,
                "dashboard_address": None,
                "silence_logs": logging.CRITICAL,
                "preload": [__name__],
            }
        )
    else:
        dask = DaskTaskRunner(address=settings.dask, client_kwargs={"timeout": 10})
    # A local worker that takes longer than this to start again is given up: by default, 15 s.
    with config.set({"distributed.deploy.lost-worker-timeout": "30 days"}), dask:
        try:
            dask.client.wait_for_workers(1, timeout=120)
        except (OSError, ValueError) as error:
            raise TopolocateError(
                f"No Dask cluster with a worker answers at {settings.dask} ({error}). "
                "Start it, or change `dask` under [run] in topolocate.toml."
            ) from None
        yield DaskRunner(dask)


def open_runner(settings: RunSettings) -> AbstractContextManager[Runner]:
    return _in_this_process() if settings.dask is None else _on_dask(settings)
