"""What is done for one job, and a runner that does jobs here, one by one, with no Prefect."""

import errno
import traceback
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.engine.cache import NEW, Call, Entry, build, find, why_stale
from topolocate.tasks.engine.progress import log

#: "stale" is a job that a dry run would do. A "blocked" one lacks an input.
State = Literal["cached", "computed", "failed", "stale", "blocked"]


class Outcome:
    """Not a dataclass, which Prefect would search field by field for each job that needs it."""

    def __init__(
        self,
        state: State,
        key: str | None = None,
        entry: Entry | None = None,
        why: str = "",
        error: BaseException | None = None,
    ) -> None:
        self.state, self.key, self.entry, self.why, self.error = state, key, entry, why, error


@dataclass(frozen=True)
class Link:
    """Stands in a call for the output of the job with this id, or for one file or folder in it."""

    job: str
    name: str = ""


def substitute(value: Any, leaf: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: substitute(item, leaf) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [substitute(item, leaf) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return leaf(value)


class Work:
    """One job, for any process that sees the cache. Its key is known once its inputs exist."""

    def __init__(self, id: str, call: Call, needs: list[str], *, held: bool, dry: bool) -> None:
        self.id, self.call, self.needs, self.held, self.dry = id, call, needs, held, dry

    def do(self, inputs: Mapping[str, Outcome], *, dry: bool = False) -> Outcome:
        entries = {id: outcome.entry for id, outcome in inputs.items() if outcome.entry}
        if len(entries) < len(inputs):
            return Outcome("blocked")

        def located(value: Any) -> Any:
            return entries[value.job].folder / value.name if isinstance(value, Link) else value

        def hashed(value: Any) -> Any:
            return entries[value.job].digest(value.name) if isinstance(value, Link) else value

        call = replace(
            self.call,
            arguments=substitute(self.call.arguments, located),
            recipe=substitute(self.call.recipe, hashed),
        )
        key = f"{call.step.stage}/{call.folder.name}"
        if not call.force and (entry := find(call.folder)):
            return Outcome("cached", key, entry)
        if self.held and not dry:
            raise TopolocateError(f"{call} has to run first. Use --until, not --only.")
        why = why_stale(call)
        if self.dry or dry:
            return Outcome("stale", key, why=why)
        announce(call, why)
        return Outcome("computed", key, build(call), why)


def announce(call: Call, why: str) -> None:
    """Name a job as it starts, and say why if it has run before."""
    if not call.step.quiet:
        log.info("%s%s", call, "" if why == NEW else f" ({why})")


class Runner:
    """A job is submitted after those that it needs, which may not have finished."""

    def __init__(self) -> None:
        self._queue: deque[Work] = deque()
        self._outcomes: dict[str, Outcome] = {}

    def submit(self, work: Work) -> None:
        self._queue.append(work)

    def next_finished(self) -> tuple[str, Outcome]:
        work = self._queue.popleft()
        try:
            outcome = work.do({id: self._outcomes[id] for id in work.needs})
        except Exception as error:
            outcome = Outcome("failed", error=error)
        self._outcomes[work.id] = outcome
        return work.id, outcome


def explain(error: BaseException, doing: str) -> str:
    """One message for an expected failure; the traceback for a fault of ours."""
    if isinstance(error, TopolocateError):
        return str(error)
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return (
                f"{doing}: no space left on the disk. Free some (`topolocate clean` may help) "
                "and run again; finished work is kept."
            )
        if error.filename:
            return f"{error.filename}: {error.strerror} (needed for: {doing})."
        return f"{doing}: {error}"
    return f"{doing} failed unexpectedly:\n{''.join(traceback.format_exception(error))}".rstrip()
