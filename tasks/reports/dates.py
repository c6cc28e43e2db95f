"""Read a column of dates, as people and programs spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

from topolocate.tasks.engine.progress import log

_TIME = re.compile(r"(?<=\d)[T\s,]+(at )?\d{1,2}:\d\d.*")
_WEEKDAY_OR_ORDINAL = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)", re.I)
_PLAIN = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%d %b %y", "%B %d %Y", "%b %d %Y")
_MONTHS = ("%Y %m", "%B %Y", "%b %Y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")

#: The first and the last day that a date may mean, as ISO 8601 strings that sort.
Span = tuple[str, str]


def _day(words: str, *formats: str) -> date | None:
    for format in formats:
        with suppress(ValueError):
            return datetime.strptime(words, format).date()
    return None


def _words(value: object) -> str:
    text = _WEEKDAY_OR_ORDINAL.sub("", _TIME.sub("", str(value).strip()))
    words = " ".join(re.findall(r"\w+", re.sub(r"^(\d{4})\.0$", r"\1", text)))
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)


def _span(words: str, orders: Sequence[str]) -> Span | None:
    if re.fullmatch(r"\d{4}", words):
        return f"{words}-01-01", f"{words}-12-31"
    if day := _day(words, *_PLAIN, *orders):
        return day.isoformat(), day.isoformat()
    month = _day(words, *_MONTHS)
    return (month.isoformat(), f"{month.isoformat()[:7]}-31") if month else None


def spans(values: Sequence[object], column: str) -> list[Span | None]:
    """Whether 03/04/2024 is in March or in April is told by the column's other dates."""
    words = {value: _words(value) for value in map(str, values)}
    readings = {
        order: {text: _day(text, *order) for text in words.values()}
        for order in (_DAY_FIRST, _MONTH_FIRST)
    }
    read = {order: sum(map(bool, days.values())) for order, days in readings.items()}
    orders = max(read, key=read.__getitem__)
    if len(set(read.values())) == 1 and readings[_DAY_FIRST] != readings[_MONTH_FIRST]:
        log.warning(
            "The dates in %r could have the day or the month first, so the map cannot filter by "
            "them. Write them as 2024-03-31.",
            column,
        )
        return [None] * len(values)
    known = {value: _span(text, orders) for value, text in words.items()}
    if any(words.values()) and not any(known.values()):
        log.warning("The map cannot read the dates in %r. Write them as 2024-03-31.", column)
    return [known[str(value)] for value in values]
