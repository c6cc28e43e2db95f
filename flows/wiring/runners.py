"""Do jobs as Prefect tasks: in this process, or on a Dask cluster over a shared folder."""

import logging
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from topolocate.schemas.config import RunSettings
from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.engine.cache import Call, Entry, build
from topolocate.tasks.engine.runner import Finished, Runner, announce
from topolocate.tasks.engine.schedule import Outcome


# Prefect's own cache would not notice a deleted or changed file.
@task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def compute(name: str, work: Callable[[], Entry]) -> Entry:
    return work()


@task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def reuse(name: str) -> State:
    return Completed(name="Cached")


def show_cached(jobs: list[str]) -> None:
    """One task for all the cached folds or shards of a step, so that a rerun stays quick."""
    for name, count in Counter(" ".join(job.split()[:2]) for job in jobs).items():
        reuse(f"{name} ({count} jobs)" if count > 1 else name, return_state=True)


def _parameters(call: Call) -> dict[str, Any]:
    """Prefect and Dask take arguments apart in search of futures. They leave a partial whole."""
    return {"name": str(call), "work": partial(build, call)}


class PrefectRunner(Runner):
    def do(self, call: Call) -> Entry | BaseException:
        named: Any = compute.with_options(name=call.step.stage)
        return named(**_parameters(call), return_state=True).result(raise_on_failure=False)


class DaskRunner(Runner):
    """Every job that is ready runs at once, as far as the cluster has room."""

    def __init__(self, dask: Any) -> None:
        self.dask = dask
        self.running: list[tuple[Outcome, Any]] = []

    def advance(self, ready: Iterator[Outcome]) -> Finished:
        import dask

        for outcome in ready:
            call = announce(outcome)
            # Dask would wait for ever for a resource that no worker offers.
            routed = call.step.gpu and self._has_gpu()
            with dask.annotate(**{"resources": {"GPU": 1}} if routed else {}):
                named = compute.with_options(name=call.step.stage)
                self.running.append((outcome, self.dask.submit(named, _parameters(call))))
        while self.running:
            if done := [pair for pair in self.running if pair[1].wrapped_future.done()]:
                self.running = [pair for pair in self.running if all(pair is not d for d in done)]
                return [(outcome, self._result(outcome, future)) for outcome, future in done]
            time.sleep(0.05)
        return []

    def _has_gpu(self) -> bool:
        workers = self.dask.client.scheduler_info(n_workers=-1)["workers"].values()
        return any(worker["resources"].get("GPU", 0) >= 1 for worker in workers)

    @staticmethod
    def _result(outcome: Outcome, future: Any) -> Entry | BaseException:
        try:
            return future.wrapped_future.result().result(raise_on_failure=False)
        except Exception as error:  # the worker died, or the scheduler did
            return TopolocateError(
                f"{outcome.job}: the Dask cluster lost it ({error!r}). Run again."
            )


def dask_setup(worker: object) -> None:
    """Dask calls this in each local worker. After Ctrl-C, the run closes them itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def open_runner(settings: RunSettings) -> Iterator[Runner]:
    if settings.dask is None:
        yield PrefectRunner()
        return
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
    with ExitStack() as stack:
        stack.enter_context(dask)
        try:
            dask.client.wait_for_workers(1, timeout=120)
        except (OSError, ValueError) as error:
            raise TopolocateError(
                f"No Dask cluster with a worker answers at {settings.dask} ({error}). "
                "Start it, or change `dask` under [run] in topolocate.toml."
            ) from None
        yield DaskRunner(dask)
