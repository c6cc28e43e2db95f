"""One run of a deployment at a time, whatever became of the last.

Prefect's concurrency limit cannot do it: a killed run's slot stays taken in the database. The
system frees a file lock however its holder dies.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment, flow_run
from prefect.states import Crashed

from topolocate.tasks.engine.parallel import end_with


@contextmanager
def turn(cache: Path) -> Iterator[bool]:
    """Whether this flow run may go on. One that no deployment started always may."""
    if deployment.id is None:
        yield True
        return
    end_with(os.getppid())
    holder = cache / "deployments" / deployment.id
    holder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(holder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        yield False
        return
    try:
        with suppress(FileNotFoundError, ValueError, ObjectNotFound):
            dead = UUID(holder.read_text())
            if str(dead) != flow_run.id:
                killed: Any = Crashed(message="Its process was killed.")
                get_client(sync_client=True).set_flow_run_state(dead, killed, force=True)
        holder.write_text(flow_run.id)
        yield True
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
