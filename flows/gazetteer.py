"""Wire the index of a workspace's gazetteers/."""

import errno
from contextlib import nullcontext
from pathlib import Path

from topolocate.tasks.engine.cache import in_use
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.sources import user_cache
from topolocate.tasks.engine.step import Job
from topolocate.tasks.gazetteers.index import index_gazetteers
from topolocate.tasks.io.folders import files_under
from topolocate.tasks.workspace import root_of


def gazetteer_index(workspace: Path) -> Job | None:
    files = files_under(workspace / "gazetteers")
    return index_gazetteers.job("gazetteers", files=files) if files else None


def built_index(workspace: Path) -> Path | None:
    """The index, for commands that run no flow. It is built now if it is not in the cache."""
    workspace = root_of(workspace)
    if (job := gazetteer_index(workspace)) is None:
        return None
    try:
        return _output(job, workspace / "cache", dry_run=True) or _output(job, workspace / "cache")
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return _output(job, user_cache())


def _output(job: Job, cache: Path, *, dry_run: bool = False) -> Path | None:
    schedule = Schedule(cache, dry_run=dry_run)
    with nullcontext() if dry_run else in_use(cache):
        schedule.complete([job])
    if error := schedule.outcomes[job.id].error:
        raise error
    return schedule.path(job) if schedule.done(job) else None
