"""Texts under review: their answers follow the file of corrections as it changes."""

import io
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from topolocate.schemas.records import Document
from topolocate.schemas.resolve import ResolveSettings
from topolocate.tasks.io.files import fail
from topolocate.tasks.io.tabular import OnError
from topolocate.tasks.resolve.correction_files import Correction, Scope, fold, save
from topolocate.tasks.resolve.correction_owners import Owners
from topolocate.tasks.resolve.entries import entries, respelt
from topolocate.tasks.resolve.pipeline import Pipeline
from topolocate.tasks.resolve.review_page import Answers, place_entry, write_review

_FOUND = 12  # places for a search


class Session:
    """`file` need not exist yet. Its methods are for one thread at a time."""

    def __init__(
        self,
        documents: Iterable[Document],
        pipeline: Pipeline,
        settings: ResolveSettings,
        file: Path,
        on_error: OnError = fail,
    ) -> None:
        self._pipeline, self._given, self._file = pipeline, settings, file
        self.documents = list(pipeline.situated(documents, pipeline.areas(settings), on_error))
        self._folded = [fold(document.text) for document in self.documents]
        self._corrections = pipeline.corrections(self._settings)
        self._results = list(pipeline.results(self.documents, True, settings=self._settings))
        self._rules = [list(self._corrections.of_document(d)) for d, _ in self._results]
        self._saved = b""  # the file as it was last written here
        #: It counts the changes. Each document has the version in which it last changed.
        self._version, self._versions = 0, [0] * len(self.documents)

    @property
    def _settings(self) -> ResolveSettings:
        file = self._file if self._file.exists() else None
        return self._given.model_copy(update={"corrections": file})

    def _follow(self) -> None:
        """Resolve again the texts that a changed row may speak of, whoever changed it."""
        settings, before = self._settings, self._corrections
        if (now := self._pipeline.corrections(settings)) is before:
            return
        old, new = ({scope: rule.row for scope, rule in c.rules.items()} for c in (before, now))
        scopes = [scope for scope in old.keys() | new.keys() if old.get(scope) != new.get(scope)]
        changed = [n for n in range(len(self.documents)) if any(self._has(n, s) for s in scopes)]
        if column := settings.context:  # the texts of a group inform each other
            groups = [str(document.columns.get(column)) for document in self.documents]
            touched = {groups[n] for n in changed}
            changed = [n for n, group in enumerate(groups) if group in touched]
        again = self._pipeline.results(
            (self.documents[n] for n in changed), True, settings=settings
        )
        self._version += 1
        for n, result in zip(changed, again, strict=True):
            self._results[n], self._versions[n] = result, self._version
            self._rules[n] = list(now.of_document(result[0]))
        self._corrections = now

    def _has(self, number: int, scope: Scope) -> bool:
        (words, doc_id, _, _), document = scope, self.documents[number]
        named = doc_id in (None, document.id) or document.numbered
        return named and all(word in self._folded[number] for word in words)

    def page(self) -> bytes:
        self._follow()
        target, served = io.BytesIO(), {"version": self._version, "file": self._file.name}
        write_review(self._results, target, self._pipeline.gazetteer, self._corrections, served)
        return target.getvalue()

    def _rows(self) -> list[dict[str, Any]]:
        """In the file's order, in which a later row wins."""
        chosen: dict[Scope, Correction] = {r.scope: r for rules in self._rules for r in rules}
        scopes = (self._corrections.bound(rule).scope for rule in self._corrections.rules.values())
        return [chosen[scope].row for scope in scopes if scope in chosen]

    def correct(self, changes: Sequence[Mapping[str, Any]], since: int) -> dict[str, Any]:
        """Save the rows, and give the answers that have changed after the version `since`."""
        if changes:
            # Another `review` may be saving to the same file.
            with FileLock(self._file.with_name(f".{self._file.name}.lock")):
                # Saving keeps no title above the header, and no column that has no name.
                if self._file.exists() and self._file.read_bytes() != self._saved:
                    shutil.copy2(self._file, self._file.with_name(f".{self._file.name}.bak"))
                save(self._file, changes, self._pipeline.gazetteer, Owners(self._file).get)
                self._saved = self._file.read_bytes()
        self._follow()
        answers = Answers(self._pipeline.gazetteer)
        newer = (n for n, version in enumerate(self._versions) if version > since)
        return {
            "answers": [[n, answers.pack(self._results[n][1])] for n in newer],
            "places": list(answers.places),
            "phrases": list(answers.phrases),
            "surroundings": answers.surroundings(),
            "corrections": self._rows(),
            "version": self._version,
        }

    def places(self, text: str) -> list[tuple]:
        """Those with this id or name, likeliest first, and then those whose name begins so."""
        gazetteer = self._pipeline.gazetteer
        found = [*entries(text, gazetteer), *gazetteer.starting(text, _FOUND)]
        distinct = {place.id: place for place in found or respelt(text, gazetteer)}
        return [place_entry(place) for place in distinct.values()][:_FOUND]
