"""Count the warnings that repeat, where each text of a large input could cause one."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from topolocate.tasks.engine.progress import log


@contextmanager
def counted_warnings() -> Iterator[None]:
    """Show the first warning from each line of code, and at the end how many more it gave."""
    counts: Counter[tuple[str, int]] = Counter()
    firsts: dict[tuple[str, int], str] = {}

    def is_first(record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING or record.pathname == __file__:
            return True
        origin = record.pathname, record.lineno
        counts[origin] += 1
        firsts.setdefault(origin, record.getMessage())
        return counts[origin] == 1

    log.addFilter(is_first)
    try:
        yield
    finally:
        log.removeFilter(is_first)
        for origin, count in counts.items():
            if count > 1:
                log.warning("%d more warnings like this one: %s", count - 1, firsts[origin])
