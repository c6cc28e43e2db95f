"""A user's corrections: each pins a name or one mention to a place, or bars it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Toponym
from topolocate.schemas.resolve import ResolveSettings
from topolocate.schemas.settings import validate
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import quote
from topolocate.tasks.io.tabular import find_header
from topolocate.tasks.resolve.correction_files import (
    COLUMNS,
    WORD,
    Correction,
    Scope,
    Source,
    additions,
    fold,
    name_key,
    read_rows,
)
from topolocate.tasks.resolve.correction_owners import Owners, needs_owner, text_hash

__all__ = [
    "Corrections",
    "Scope",
    "default_file",
    "files_of",
    "holds_corrections",
    "settings_in",
    "unmatched",
]

#: A document's own rows, by a name's words and perhaps a start.
_Own = dict[tuple[tuple[str, ...], int | None], Correction]

_SHOWN = 5  # unused rows


def default_file(workspace: Path, given: Path | None = None) -> Path | None:
    """The file that was asked for, else the workspace's own if it has one."""
    own = workspace / "corrections.csv"
    return given or (own if own.is_file() else None)


def files_of(source: object) -> list[Path]:
    """The files that a source of corrections is read from, in order."""
    return [source, *additions(source)] if isinstance(source, Path) and source.exists() else []


def holds_corrections(file: InputFile) -> bool:
    """By its name, which a browser may have numbered, and by its header."""
    if not re.fullmatch(r"corrections[ (\d)-]*\.csv", Path(file.name).name, re.IGNORECASE):
        return False
    return bool(find_header(file.head, COLUMNS).columns.keys() & {"place_id", "lat"})


def settings_in(workspace: Path | None, options: Mapping[str, Any]) -> ResolveSettings:
    """Check the options that are not None. The corrections default to the workspace's."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("corrections"), str | Path):
        given["corrections"] = Path(given["corrections"]).expanduser()
    elif hasattr(given.get("corrections"), "columns"):  # a data frame
        given["corrections"] = given["corrections"].to_dict("records")
    elif workspace:
        given.setdefault("corrections", default_file(workspace))
    return validate(ResolveSettings, given, "resolve")


def _may_be(word: str, pinned: str) -> bool:
    """By their case: "a hot bath" has no Bath, and "In May" no IN."""
    if pinned.isupper() and len(pinned) <= 3:
        return word.isupper()
    return pinned.islower() or not word.islower()


def unmatched(rows: list[str], total: int) -> str:
    shown = "".join(f"\n  {row}" for row in rows[:_SHOWN])
    shown += f"\n  and {len(rows) - _SHOWN} more" * (len(rows) > _SHOWN)
    return f"Corrections: {len(rows)} of {total} match no toponym:{shown}"


def _merged(found: list[Toponym], added: list[Toponym]) -> list[Toponym]:
    """Each added span takes the place of those that it overlaps."""
    starts, ends = [t.start for t in added], [t.end for t in added]
    kept = [t for t in found if bisect_right(ends, t.start) >= bisect_left(starts, t.end)]
    return sorted(kept + added, key=lambda toponym: toponym.start) if added else found


class Corrections:
    """A mention's row wins over its document's, and that over the name's. So does a later row."""

    def __init__(self, source: Source, gazetteer: Gazetteer) -> None:
        self.source = source
        self.rules: dict[Scope, Correction] = {}
        # Rows that are given with their texts, in one call, need no record.
        self._owners = Owners(source) if isinstance(source, Path) else None
        parts: list[Source] = [*files_of(source)]
        for part in parts or [source]:
            for rule in read_rows(part, gazetteer):
                self.rules.pop(rule.scope, None)
                unhashed = self.rules.get((*rule.scope[:3], None))
                if (
                    unhashed
                    and needs_owner(unhashed)
                    and self._hash(unhashed) in (None, rule.doc_hash)
                ):
                    del self.rules[unhashed.scope]
                if not rule.withdrawn:
                    self.rules[rule.scope] = rule
        #: The rows for single documents, each with its number, under their doc_id and their hash.
        self._filed: dict[str | None, list[tuple[int, Correction]]] = defaultdict(list)
        #: The lengths, in words, of the names that begin with each word.
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for number, ((key, *_), rule) in enumerate(self.rules.items()):
            self._lengths[key[0]].add(len(key))
            for heading in {rule.doc_id, self._hash(rule)} - {None}:
                self._filed[heading].append((number, rule))
        self._finds = {rule.find for rule in self.rules.values() if rule.place}

    def bound(self, rule: Correction) -> Correction:
        """The row with the hash of its text, if that is known."""
        return replace(rule, doc_hash=self._hash(rule))

    def _hash(self, rule: Correction) -> str | None:
        return self._owners.get(rule) if self._owners and needs_owner(rule) else rule.doc_hash

    def _own(self, document: Document) -> _Own:
        """A row with a hash follows its text to another position, but not to another id."""
        if not self._filed:
            return {}
        doc_hash, own = text_hash(document.text), {}
        filed = dict(self._filed.get(document.id, []) + self._filed.get(doc_hash, []))
        # Where several positions have one text, each prefers the rows that were made on it.
        for number in sorted(filed, key=lambda n: (filed[n].doc_id == document.id, n)):
            rule = filed[number]
            named = rule.doc_id in (None, document.id) or document.numbered
            if named and self._hash(rule) in (None, doc_hash):
                own[name_key(rule.text), rule.start] = rule
        return own

    def _claimed(self, document: Document) -> _Own:
        """The document's own rows, once those that had no text yet and fit this one are its."""
        if not (self._owners and self._filed):
            return self._own(document)
        doc_hash, filed = text_hash(document.text), self._filed.get(document.id, [])
        for _, rule in filed:
            if needs_owner(rule) and self._hash(rule) not in (None, doc_hash):
                self._owners.follow_edit(rule, document.text)
        own = self._own(document)
        if not (free := [(n, r) for n, r in filed if needs_owner(r) and not self._hash(r)]):
            return own
        fitting = set(self._occurring(document, own))
        for number, rule in free:
            if rule in fitting:
                self._owners.claim(rule, document.text)
                self._filed[self._hash(rule)].append((number, rule))
        return self._own(document)

    def _about(self, name: str, start: int, own: _Own) -> list[Correction]:
        """The rows that speak of a mention. The first wins."""
        key = name_key(name)
        rules = own.get((key, start)), own.get((key, None)), self.rules.get((key, None, None, None))
        return [rule for rule in rules if rule]

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Those that may be a corrected name, by their start and then the longest first."""
        words = list(WORD.finditer(text))
        for at, word in enumerate(words):
            for length in sorted(self._lengths.get(fold(word[0]), ()), reverse=True):
                yield word.start(), words[min(at + length, len(words)) - 1].end()

    def _mentions(self, document: Document, own: _Own) -> set[tuple[int, int]]:
        """Every span that a row may speak of. One that is marked or selected may cut a word."""
        spans = {(t.start, t.end) for t in document.toponyms or ()}
        spans |= {(r.start, r.start + len(r.text)) for r in own.values() if r.start is not None}
        return spans | set(self._spans(document.text))

    def _occurring(self, document: Document, own: _Own) -> Iterator[Correction]:
        for start, end in sorted(self._mentions(document, own)):
            yield from self._about(document.text[start:end], start, own)

    def _with_missed(
        self, document: Document, found: list[Toponym], own: _Own, raw: bool
    ) -> list[Toponym]:
        """A pinned name takes the place of those found inside it, and yields to one around it.

        A pinned mention yields to none: the user has said where it starts and ends.
        """
        names: list[Toponym] = []
        mentions: list[Toponym] = []
        for start, end in sorted(self._mentions(document, own), key=lambda s: (s[0], -s[1])):
            name = document.text[start:end]
            rule = next(iter(self._about(name, start, own)), None)
            if not (rule and rule.place and (raw if rule.find is None else rule.find)):
                continue
            added = names if rule.start is None else mentions
            free = not added or added[-1].end <= start
            if free and name == name.strip() and (added is mentions or _may_be(name, rule.text)):
                added.append(Toponym(start, min(end, len(document.text)), name, mention="name"))
        starts, ends = [t.start for t in found], [t.end for t in found]

        def is_inside(span: Toponym) -> bool:
            crossed = range(bisect_right(ends, span.start), bisect_left(starts, span.end))
            return any(starts[i] <= span.start and span.end <= ends[i] for i in crossed)

        same = {(t.start, t.end): t for t in found}
        named = _merged(found, [span for span in names if not is_inside(span)])
        return _merged(named, [same.get((span.start, span.end), span) for span in mentions])

    def apply(self, document: Document, raw: bool, used: set[Scope] | None = None) -> Document:
        """Pin and bar a marked document's toponyms. If it was `raw`, add the pinned ones missed."""
        if not self.rules:
            return document
        own = self._claimed(document)

        def corrected(toponyms: list[Toponym]) -> Iterator[Toponym]:
            for toponym in toponyms:
                rule = next(iter(self._about(toponym.text, toponym.start, own)), None)
                if rule and used is not None:
                    used.add(rule.scope)
                if rule is None or rule.place:
                    yield replace(toponym, pinned=rule.place) if rule else toponym

        # Barred spans go first, so that a shorter name can be pinned inside one.
        toponyms = list(corrected(list(document.toponyms or ())))
        if True in self._finds or (raw and None in self._finds):
            toponyms = list(corrected(self._with_missed(document, toponyms, own, raw)))
        self._warn_of_others(document)
        return replace(document, toponyms=tuple(toponyms))

    def _warn_of_others(self, document: Document) -> None:
        """A text with the id and the name of a row may be the row's own, and have been edited."""
        filed = self._filed.get(document.id, ())
        if not filed:
            return
        doc_hash = text_hash(document.text)
        names = {name_key(t.text) for t in document.toponyms or ()}
        for _, rule in filed:
            doubtful = not (rule.doc_hash and document.numbered) and name_key(rule.text) in names
            if doubtful and self._hash(rule) not in (None, doc_hash):
                log.warning(
                    "%s belongs to another text with that id, so it is not used here. If it is "
                    "meant for this one, set its column doc_hash to %s.",
                    *(rule, doc_hash),
                )

    def of_document(self, document: Document) -> Iterator[Correction]:
        """The rows that speak of words in this document, each with its hash if it has one."""
        if self.rules:
            rules = self._occurring(document, self._claimed(document))
            yield from map(self.bound, dict.fromkeys(rules))

    def check_mentions(self, doc_id: str, used: set[Scope]) -> None:
        """Warn of the rows for mentions that this document turned out not to have."""
        for _, rule in self._filed.get(doc_id, ()):
            if rule.start is not None and rule.scope not in used and not self._hash(rule):
                log.warning(
                    "%s: document %s has no toponym %s at %d, so the row is not used.",
                    *(rule.where, quote(doc_id), quote(rule.text), rule.start),
                )

    def report(self, used: set[Scope]) -> None:
        """Say how many rows a whole run used. A slip of the hand shows as one that it did not."""
        unused = [rule for scope, rule in self.rules.items() if scope not in used]
        if used and not unused:
            log.info("Corrections: all %d of %s were used.", len(used), self.source)
        if not unused:
            return
        shown = unmatched(list(map(str, unused)), len(self.rules))
        if any(rule.doc_id for rule in unused) and not any(scope[1] for scope in used):
            shown += "\nA doc_id needs its own text, and --id-column as when the row was made."
        log.warning("%s", shown)
