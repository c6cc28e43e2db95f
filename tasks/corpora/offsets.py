"""Tell whether a user's offsets fit their text, and mend those that were counted another way."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from topolocate.schemas.errors import InputError
from topolocate.tasks.corpora.draft import Ledger, Mark
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.fields import quote

#: Takes a start and an end as they were counted, and gives them in characters of the text.
_Shift = Callable[[int, int], tuple[int, int]]


def _splits_word(text: str, at: int) -> bool:
    """Only scripts with case count: Chinese or Thai has no spaces to go by."""
    return 0 < at < len(text) and all(
        c.isupper() or c.islower() or c.isdigit() or "\u0300" <= c <= "\u036f"
        for c in text[at - 1 : at + 1]
    )


def is_whole(text: str, start: int, end: int) -> bool:
    return not _splits_word(text, start) and not _splits_word(text, end)


def is_named(span: str, name: str) -> bool:
    """Whether a span is that name, however its accents and white space are stored."""
    return unicodedata.normalize("NFC", span).split() == unicodedata.normalize("NFC", name).split()


def _fits(text: str, mark: Mark) -> bool:
    if mark.start is None or mark.end is None:
        return True
    span = text[mark.start : mark.end]
    if mark.start < 0 or len(span.strip()) != mark.end - mark.start:
        return False
    if mark.text:
        return is_named(span, mark.text)
    return span[:1].isalnum() and is_whole(text, mark.start, mark.end)


def _skipping(uncounted: Iterable[int], *, part_of_word: bool = False) -> _Shift:
    places = [at - n for n, at in enumerate(uncounted)]
    before_end = bisect_right if part_of_word else bisect_left
    return lambda start, end: (start + bisect_right(places, start), end + before_end(places, end))


def _discounting(extra: list[int]) -> _Shift:
    return lambda start, end: (start - bisect_left(extra, start), end - bisect_left(extra, end))


def _shifts(text: str) -> Iterator[tuple[str, _Shift]]:
    def places(pattern: str) -> list[int]:
        return [match.start() for match in re.finditer(pattern, text)]

    if returns := places("\r\n"):
        yield "offsets counted CRLF as one character", _skipping(returns)
    if margin := len(text) - len(text.lstrip()):
        yield "offsets left out leading spaces", _skipping(range(margin))
    if accents := places("[\u0300-\u036f]"):
        yield "offsets left out combining accents", _skipping(accents, part_of_word=True)
    if wide := [at + n for n, at in enumerate(places("[\U00010000-\U0010ffff]"))]:
        yield "offsets counted UTF-16 units", _discounting(wide)
    if not text.isascii():
        # The bytes that do not begin a character.
        tails = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) >> 6 == 2).tolist()
        yield "offsets counted UTF-8 bytes", _discounting(tails)


def _moved(mark: Mark, shift: _Shift) -> Mark:
    if mark.start is None or mark.end is None:
        return mark
    start, end = shift(mark.start, mark.end)
    return replace(mark, start=start, end=end)


def _loses_capital(text: str, old: Mark, new: Mark) -> bool:
    """The "Paris" of "Parisians" must not move to a word that merely has the right length."""
    if old.text or old.start is None or new.start is None:
        return False
    starts_word = text[old.start : old.start + 1].isupper() and not _splits_word(text, old.start)
    return starts_word and not text[new.start : new.start + 1].isupper()


def doubt(text: str, mark: Mark, start: int, end: int, ledger: Ledger) -> None:
    """Count a span that cuts a word, and warn of the first. It may be meant, as in "#NYCFloods"."""
    if mark.text or is_whole(text, start, end):
        return
    ledger.doubts += 1
    if ledger.doubts == 1:
        around = text[max(0, start - 10) : end + 10]
        ledger.first_doubt = (
            f"{mark.where}: the span {start}..{end} is {quote(text[start:end])}, which cuts a word "
            f"in {quote(around)}. Offsets count characters from 0, and the end is exclusive. If it "
            "is right, give the toponym's name with it."
        )
        log.warning("%s", ledger.first_doubt)


def recount(text: str, marks: list[Mark], ledger: Ledger) -> list[Mark]:
    """The marks as they are, unless some do not fit and one other way of counting fits them all.

    Editors change line ends and accents without a word, JavaScript counts an emoji as two, and Go
    and Rust count bytes.
    """
    misfit = next((mark for mark in marks if not _fits(text, mark)), None)
    if misfit is None:
        ledger.fitting += any(mark.start is not None for mark in marks)
        return marks
    for reason, shift in _shifts(text):
        moved = [_moved(mark, shift) for mark in marks]
        if all(
            _fits(text, new) and not _loses_capital(text, old, new)
            for old, new in zip(marks, moved, strict=True)
        ):
            ledger.repaired[reason] += sum(a != b for a, b in zip(marks, moved, strict=True))
            return moved
    if ledger.fitting and not misfit.text:  # the corpus counts from 0, and this span cuts a word
        return marks
    if all(_fits(text, _moved(mark, lambda start, end: (start - 1, end - 1))) for mark in marks):
        raise InputError(
            f"{misfit.where}: the span {misfit.start}..{misfit.end} is "
            f"{quote(text[misfit.start : misfit.end])}, so the offsets seem to count from 1. "
            "Subtract 1 from each start and end."
        )
    return marks
