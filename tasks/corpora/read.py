"""Read a corpus in any format: a file, a folder or an archive."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Split
from topolocate.tasks.corpora.draft import Ledger
from topolocate.tasks.corpora.formats import TABLE, finish, format_of, unknown_format
from topolocate.tasks.corpora.native import SPLITS
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.archives import InputFile, walk
from topolocate.tasks.io.fields import quote
from topolocate.tasks.io.files import stem, suffix
from topolocate.tasks.io.store import write_documents, write_json
from topolocate.tasks.io.tabular import is_typed

_REMEDY = "name its encoding: `encoding` under [corpora.NAME] in topolocate.toml, or --encoding"
# Rough: the stop of "Gen. Grant" counts too.
_SENTENCE_BREAK = re.compile(r"""[.!?]["'”’)]*\s+[^\sa-z]""")


def _split_of(file: InputFile) -> Split | None:
    """The innermost of train/, test/, train.jsonl and so on, inside the corpus."""
    names = (stem(Path("/", part)).lower() for part in reversed(file.inner.split("/")))
    return next((SPLITS[name] for name in names if name in SPLITS), None)


def _unlocated(source: Path) -> InputError:
    return InputError(
        f"{source}: no toponym has coordinates, so there is nothing to train on or score. Mark "
        "toponyms with their lat and lon, or label the text with "
        f"`topolocate annotate {source} -o corpora/NAME.jsonl`."
    )


def _only_typed(source: Path, encoding: str | None) -> bool:
    """Beside other files, a workbook or Parquet is most often a copy of one of them."""
    files = (replace(file, encoding=encoding, remedy=_REMEDY) for file in walk(source))
    return all(is_typed(file) or file.is_empty for file in files)


def _documents(
    source: Path, ledger: Ledger, encoding: str | None
) -> Iterator[tuple[str, Document]]:
    unread: InputError | None = None
    only_typed = cache(partial(_only_typed, source, encoding))
    for file in walk(source):
        file = replace(file, encoding=encoding, remedy=_REMEDY)
        if file.is_empty:
            ledger.dropped["empty file"] += 1
        elif format := TABLE if is_typed(file) and only_typed() else format_of(file):
            ledger.readers.add(format.name)
            split = _split_of(file)
            drafts = format.read(file, ledger)
            for where, document in finish(drafts, ledger, published=format.published):
                if document.text.strip():
                    yield where, replace(document, split=document.split or split)
                else:
                    ledger.dropped["document with no text"] += 1
        else:
            ledger.dropped["file in no corpus format"] += 1
            plain = suffix(file.path) in (".txt", ".md")
            unread = unread or (_unlocated(source) if plain else unknown_format(file, "the file"))
            if file.inner and ledger.dropped["file in no corpus format"] <= 3:
                log.warning("%s is in no corpus format, and is left out.", file.name)
    if ledger.position == ledger.dropped["document with no text"]:
        raise unread or InputError(
            f"{source}: the corpus is empty. Add documents to it, or remove it."
        )


def iter_corpus(
    source: Path, ledger: Ledger | None = None, encoding: str | None = None
) -> Iterator[Document]:
    """Stream a corpus's documents. Repairs and omissions are counted in `ledger`."""
    places: dict[str, str] = {}
    for where, document in _documents(source, ledger or Ledger(), encoding):
        if document.id in places:
            raise InputError(
                f"{where}: the id {quote(document.id)} is a duplicate: {places[document.id]} has "
                "it too. Give each document an id of its own."
            )
        places[document.id] = where
        yield document


@step("read")
def read_corpus(out: Path, *, source: Path, encoding: str | None = None) -> None:
    """Write a corpus folder, and counts.json."""
    ledger = Ledger()
    counts = Counter(documents=0, toponyms=0, located=0, words=0, sentences=0)
    vocabulary: set[str] = set()
    labels: tuple[set[str], set[str]] = set(), set()  # of documents without and with points
    splits: dict[Split | None, str] = {}  # and a document of each

    def counted(documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            toponyms = document.toponyms or ()
            located = sum(toponym.located for toponym in toponyms)
            words = len(document.text.split())
            counts.update(documents=1, toponyms=len(toponyms), located=located, words=words)
            counts["sentences"] += 1 + len(_SENTENCE_BREAK.findall(document.text))
            vocabulary.update(re.findall(r"\w+", document.text.lower()))
            splits.setdefault(document.split, document.id)
            if toponyms:
                labels[bool(located)].add(document.labels)
            yield replace(document, toponyms=toponyms)

    documents = progress(f"read {stem(source)}", iter_corpus(source, ledger, encoding), unit="doc")
    write_documents(out, counted(documents))
    if ledger.unusable > counts["toponyms"] / 4:
        raise InputError(
            f"{source}: {ledger.unusable:,} of {ledger.unusable + counts['toponyms']:,} spans do "
            f"not fit their text: too many to drop. The first is at {ledger.first_unusable}"
        )
    if not counts["toponyms"]:
        raise _unlocated(source)
    if ledger.doubts > counts["toponyms"] / 2:
        raise InputError(
            f"{source}: {ledger.doubts:,} of {counts['toponyms']:,} spans cut a word, so the "
            f"offsets do not fit the text. The first is at {ledger.first_doubt}"
        )
    if None in splits and (part := next(filter(None, splits), None)):
        raise InputError(
            f"{source}: the document {quote(splits[part])} is in the {part} part, and "
            f"{quote(splits[None])} is in no part. Put every document in train or test, or none."
        )
    write_json(
        out / "counts.json",
        {
            "reader": ", ".join(sorted(ledger.readers)),
            **counts,
            "vocabulary": len(vocabulary),
            # A mixture is only as trustworthy as its weakest part.
            "labels": min(labels[1] or labels[0], key=("machine", "model", "human").index),
            "has_split": splits.keys() == {"train", "test"},
            "dropped": dict(sorted(ledger.dropped.items())),
            "repaired": dict(sorted(ledger.repaired.items())),
        },
    )
