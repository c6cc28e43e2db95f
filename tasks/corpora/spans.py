"""Turn a draft's claims into toponyms whose spans are the text that they say."""

import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Literal

import ahocorasick

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Toponym
from topolocate.tasks.corpora.draft import Ledger, Mark
from topolocate.tasks.corpora.offsets import doubt, is_named, is_whole, recount
from topolocate.tasks.io.fields import quote

#: How far from its offsets a published corpus's phrase is looked for, in characters.
REALIGN = 100

_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_Placed = list[tuple[int, int, Mark]]


def _occurrences(text: str, name: str, start: int = 0, stop: int | None = None) -> Iterator[int]:
    while (start := text.find(name, start, stop)) >= 0:
        yield start
        start += 1


def _all_occurrences(text: str, names: Collection[str]) -> dict[str, list[int]]:
    """In one pass, since a book may list thousands of names."""
    automaton = ahocorasick.Automaton()
    for name in names:
        automaton.add_word(name, name)
    automaton.make_automaton()
    starts: dict[str, list[int]] = {name: [] for name in names}
    for last, name in automaton.iter(text):
        starts[name].append(last + 1 - len(name))
    return starts


def _realign(text: str, marks: list[Mark], ledger: Ledger) -> _Placed:
    """Move a published corpus's slipped offsets to the nearest free occurrence of the phrase."""

    def drop(mark: Mark, reason: str) -> None:
        ledger.dropped[reason] += 1
        ledger.unusable += 1
        first = f"{mark.where}: {quote(mark.text)}, {mark.start}..{mark.end} ({reason})."
        ledger.first_unusable = ledger.first_unusable or first

    placed, slipped = [], []
    for mark in marks:
        phrase, start = mark.text or "", mark.start
        name = phrase.strip()
        if not name:
            ledger.dropped["blank toponym"] += 1
        elif start is None:
            drop(mark, "span with no offsets")
        elif start >= 0 and text[start : mark.end] == phrase:
            start += phrase.index(name)
            placed.append((start, start + len(name), mark))
        else:
            slipped.append((start, name, mark))
    taken = {(start, end) for start, end, _ in placed}
    for start, name, mark in slipped:
        window = max(0, start - REALIGN), max(0, start + len(name) + REALIGN)
        free = [
            (not is_whole(text, at, at + len(name)), abs(at - start), at)
            for at in _occurrences(text, name, *window)
            if (at, at + len(name)) not in taken
        ]
        if free:
            at = min(free)[2]
            taken.add((at, at + len(name)))
            placed.append((at, at + len(name), mark))
            ledger.repaired["span realigned to its phrase"] += 1
        elif 0 <= start < len(text):
            drop(mark, "phrase not near its span")
        else:
            drop(mark, "span outside its text")
    return placed


def _by_offsets(text: str, mark: Mark) -> tuple[int, int, Mark]:
    start, end = mark.start, mark.end
    if start is not None and end is None and mark.text:
        end = start + len(mark.text)
        mark = replace(mark, end=end)
    if start is None or end is None:
        raise InputError(f"{mark.where}: give both start and end, or the toponym's name alone.")
    if start < 0 or max(start, end) > len(text):
        raise InputError(
            f"{mark.where}: the span {start}..{end} is outside its text, which has "
            f"{len(text)} characters. Offsets count characters from 0, and the end is exclusive."
        )
    span = text[start:end]
    if not span.strip():
        raise InputError(
            f"{mark.where}: the span {start}..{end} holds no text. Offsets count characters "
            "from 0, and the end is exclusive."
        )
    if mark.text and not is_named(span, mark.text):
        at = min(_occurrences(text, mark.text), key=lambda at: abs(at - start), default=None)
        hint = (
            "That name is not in the text"
            if at is None
            else f"The name is at {at}..{at + len(mark.text)}"
        )
        raise InputError(
            f"{mark.where}: the span {start}..{end} is {quote(span)}, not {quote(mark.text)}. "
            f"{hint}. Offsets count characters from 0, and the end is exclusive."
        )
    return start, end, mark


def _by_names(text: str, marks: list[Mark], placed: _Placed, ledger: Ledger) -> _Placed:
    """The nth mark of a name is its nth free occurrence as a whole word."""
    # Names take the text's own way of storing accents.
    form = next((form for form in _FORMS if unicodedata.is_normalized(form, text)), None)
    names: dict[str, list[Mark]] = {}
    for mark in marks:
        if not mark.text:
            raise InputError(f"{mark.where}: the toponym needs start and end, or its name.")
        name = mark.text if form is None else unicodedata.normalize(form, mark.text)
        names.setdefault(name, []).append(mark)
    taken = bytearray(len(text))
    for start, end, _ in placed:
        taken[start:end] = b"\x01" * (end - start)
    found, starts = [], _all_occurrences(text, names)
    # Longer names choose first, so that "York" does not land inside "New York".
    for name in sorted(names, key=len, reverse=True):
        size = len(name)
        free = (
            at
            for at in starts[name]
            if is_whole(text, at, at + size) and 1 not in taken[at : at + size]
        )
        for count, mark in enumerate(names[name]):
            if (at := next(free, None)) is None:
                problem = (
                    f"is listed more than the {count} time(s) that it is" if count else "is not"
                )
                raise InputError(
                    f"{mark.where}: {quote(name)} {problem} in the text as a word of its own. "
                    "Spell it as the text does, or give start and end."
                )
            taken[at : at + size] = b"\x01" * size
            found.append((at, at + size, mark))
        if next(free, None) is not None:
            ledger.repaired["name occurs more often than listed: the first were taken"] += 1
    return found


def _place(text: str, marks: list[Mark], ledger: Ledger) -> _Placed:
    placed, named = [], []
    for mark in recount(text, marks, ledger):
        if mark.start is None and mark.end is None:
            named.append(mark)
        else:
            start, end, mark = _by_offsets(text, mark)
            doubt(text, mark, start, end, ledger)
            placed.append((start, end, mark))
    return placed + _by_names(text, named, placed, ledger) if named else placed


def settle(text: str, marks: list[Mark], ledger: Ledger, *, published: bool) -> tuple[Toponym, ...]:
    """Toponyms in reading order, one to a span.

    A user's own mistakes raise, since the user can mend them. Those of a `published` corpus are
    repaired or dropped, and counted.
    """
    spans: dict[tuple[int, int], Mark] = {}
    for start, end, mark in (_realign if published else _place)(text, marks, ledger):
        first = spans.setdefault((start, end), mark)
        if first is mark:
            continue
        if not published and first.point and mark.point and first.point != mark.point:
            raise InputError(
                f"{mark.where}: the span {start}..{end} is listed twice, with different "
                "coordinates. Keep one."
            )
        ledger.dropped["duplicate span"] += 1
        if mark.point and not first.point:
            spans[start, end] = mark
    toponyms = []
    for (start, end), mark in sorted(spans.items()):
        lat, lon = mark.point or (None, None)
        toponyms.append(Toponym(start, end, text[start:end], lat, lon, mark.kind, mark.place_id))
    return tuple(toponyms)
