"""Wire the index of a workspace's gazetteers/."""

from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.cache import build, in_use
from topolocate.tasks.engine.runner import announce
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import Job
from topolocate.tasks.families.table import EMBEDDED
from topolocate.tasks.gazetteers.index import index_gazetteers
from topolocate.tasks.io.folders import files_under


def gazetteer_index(workspace: Path) -> Job | None:
    files = files_under(workspace / "gazetteers")
    return index_gazetteers.job("gazetteers", files=files).reading(EMBEDDED) if files else None


def built_index(workspace: Path) -> Path | None:
    """The index, for commands that run no flow. It is built now if it is not in the cache."""
    workspace = workspace.expanduser().resolve()
    if not workspace.is_dir():
        raise InputError(f"{workspace}: no such workspace. Make one with `topolocate init`.")
    if (job := gazetteer_index(workspace)) is None:
        return None
    schedule = Schedule(workspace / "cache")
    for outcome in schedule.ready([job]):
        with in_use(schedule.cache):
            schedule.finish(outcome, build(announce(outcome)))
    if error := schedule.outcomes[job.id].error:
        raise error
    return schedule.path(job)
