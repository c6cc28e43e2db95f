"""Wire the index of a workspace's gazetteers/ and wikipedia/."""

import errno
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

from topolocate.tasks.engine.cache import in_use
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.sources import user_cache
from topolocate.tasks.engine.step import Job
from topolocate.tasks.gazetteers.index import index_gazetteers
from topolocate.tasks.io.folders import files_under
from topolocate.tasks.workspace import root_of

#: A command that runs no flow reads this much of wikipedia/ itself, in under a minute.
_QUICK_BYTES = 50_000_000


def gazetteer_index(workspace: Path, *, wikipedia: bool = True) -> Job | None:
    files = files_under(workspace / "gazetteers")
    if wikipedia and (dumps := files_under(workspace / "wikipedia")):
        from topolocate.flows.wikipedia import links

        found = links(dumps)
        pages = found.arguments["counts"] / "places.sqlite"
        return index_gazetteers.job("gazetteers", files=files, pages=pages, links=found)
    return index_gazetteers.job("gazetteers", files=files) if files else None


def built_index(workspace: Path) -> Path | None:
    """The index, for commands that run no flow. It is built now if it is not in the cache."""
    workspace = root_of(workspace)
    cache = workspace / "cache"
    if (dumps := files_under(workspace / "wikipedia")) and (job := gazetteer_index(workspace)):
        small = sum(dump.stat().st_size for dump in dumps if dump.exists()) <= _QUICK_BYTES
        now = small and find_spec("mwparserfromhell")  # the light install lacks it
        if built := _built(job, cache) if now else _output(job, cache, dry_run=True):
            return built
        log.warning("The places of wikipedia/ are left out until `topolocate run` has read it.")
    return _built(gazetteer_index(workspace, wikipedia=False), cache)


def _built(job: Job | None, cache: Path) -> Path | None:
    if job is None:
        return None
    try:
        return _output(job, cache, dry_run=True) or _output(job, cache)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return _output(job, user_cache())


def _output(job: Job, cache: Path, *, dry_run: bool = False) -> Path | None:
    schedule = Schedule(cache, dry_run=dry_run)
    with nullcontext() if dry_run else in_use(cache):
        schedule.complete([job])
    if (outcome := schedule.outcomes.get(job.id)) and outcome.error:
        raise outcome.error
    return schedule.path(job) if schedule.done(job) else None
