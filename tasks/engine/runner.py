"""Who does the jobs that a schedule hands out. This one does them here, one by one."""

import errno
import traceback
from collections.abc import Iterator

from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.engine.cache import Call, Entry, build, why_stale
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.schedule import Outcome

Finished = list[tuple[Outcome, Entry | BaseException]]


class Runner:
    def advance(self, ready: Iterator[Outcome]) -> Finished:
        """Take what jobs there is room for, and return some that finished; none when all have."""
        for outcome in ready:
            return [(outcome, self.do(announce(outcome)))]
        return []

    def do(self, call: Call) -> Entry | BaseException:
        try:
            return build(call)
        except Exception as error:
            return error


def announce(outcome: Outcome) -> Call:
    assert outcome.call
    log.info("%s (%s)", outcome.call, why_stale(outcome.call))
    return outcome.call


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
