"""Wire the index of a workspace's gazetteers/ and wikipedia/."""

import errno
import tomllib
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

from topolocate.schemas.config import own_gazetteers
from topolocate.tasks.engine.cache import in_use
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.runner import explain
from topolocate.tasks.engine.schedule import Schedule, ancestry
from topolocate.tasks.engine.sources import user_cache
from topolocate.tasks.engine.step import Job
from topolocate.tasks.gazetteers.index import index_gazetteers
from topolocate.tasks.io.folders import files_under
from topolocate.tasks.workspace import read_config, root_of

#: Any command reads this much of wikipedia/, in under a minute. A whole dump takes many hours.
_QUICK_BYTES = 50_000_000
_LEFT_OUT = (
    "The gazetteer goes without the places of wikipedia/ until `topolocate run --until links` "
    "has read it."
)


def _own(workspace: Path) -> dict[str, bool]:
    """This table alone is read: checking the experiments takes the full install, and seconds."""
    path = workspace / "topolocate.toml"
    try:
        content = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError:
        read_config(path)  # which says what is wrong
        raise
    return own_gazetteers(content, str(path))


def _index(workspace: Path, dumps: Sequence[Path] = ()) -> Job | None:
    files = files_under(workspace / "gazetteers")
    given = {"files": files, "own": _own(workspace) if files else {}}
    if dumps:
        from topolocate.flows.wikipedia import links

        found = links(list(dumps))
        pages = found.arguments["counts"] / "places.sqlite"
        return index_gazetteers.job("gazetteers", **given, pages=pages, links=found)
    return index_gazetteers.job("gazetteers", **given) if files else None


def _is_quick(dumps: list[Path]) -> bool:
    return sum(dump.stat().st_size for dump in dumps if dump.exists()) <= _QUICK_BYTES


def keeps_own_index(model: Path | None, workspace: Path) -> bool:
    """Only gazetteers/ takes the place of the index that a model was saved with."""
    saved = model is not None and any((model / to / "gazetteer").is_dir() for to in ("", "model"))
    return saved and not files_under(workspace / "gazetteers")


def index_for_run(
    workspace: Path, schedule: Schedule, notes: list[str], *, trains_on_links: bool
) -> Job | None:
    """A dump that is broken, still arriving, or large and not asked for holds nothing up."""
    dumps = files_under(workspace / "wikipedia")
    if not (dumps and (job := _index(workspace, dumps))):
        return _index(workspace)
    links, indexing = job.arguments["links"], schedule.wants("index")
    asked = schedule.request.until == "links" or (trains_on_links and schedule.wants("links"))
    if indexing and schedule.arriving.isdisjoint(dumps) and (asked or _is_quick(dumps)):
        schedule.complete([job])
        if not (errors := _errors(schedule, links)):
            return job
        if not asked:  # so they are no failures of this run
            schedule.nodes.clear()
            notes += errors
    else:
        cached = Schedule(schedule.cache, dry_run=True)
        cached.complete([job])
        if cached.done(links if indexing else job):
            return job
    notes.append(_LEFT_OUT)
    return _index(workspace)


def _errors(schedule: Schedule, goal: Job) -> list[str]:
    outcomes = ((str(job), schedule.outcomes.get(job.id)) for job in ancestry([goal]))
    return [explain(outcome.error, name) for name, outcome in outcomes if outcome and outcome.error]


def built_index(workspace: Path, model: Path | None = None) -> Path | None:
    """The index, for commands that run no flow. It is built now if it is not in the cache."""
    workspace = root_of(workspace)
    if keeps_own_index(model, workspace):
        return None
    cache, dumps = workspace / "cache", files_under(workspace / "wikipedia")
    if dumps and (job := _index(workspace, dumps)):
        # The light install cannot read a dump, and only uses an index that is already built.
        readable = find_spec("mwparserfromhell") is not None
        now = readable and _is_quick(dumps)
        if built := _built(job, cache) if now else _output(job, cache, dry_run=True):
            return built
        if readable:
            log.warning(_LEFT_OUT)
    return _built(_index(workspace), cache)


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
    for error in () if dry_run else _errors(schedule, job):  # of a dump
        log.warning("%s", error)
    return schedule.path(job) if schedule.done(job) else None
