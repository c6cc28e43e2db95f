"""The inbox's steps: cut some sources into shards, resolve a shard, and write the answers.

Sources are told by their number in the list that was cut. A shard holds no ids: a record without
one is known by its position, which an insertion would change in every later shard.
"""

import json
import logging
import math
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, TypedDict

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings, ResolveSettings
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.files import printable
from topolocate.tasks.io.remote import Remote, downloaded
from topolocate.tasks.io.store import write_json
from topolocate.tasks.io.writers import dumps
from topolocate.tasks.resolve.corrections import Scope
from topolocate.tasks.resolve.pipeline import Pipeline
from topolocate.tasks.resolve.shards import Cutter, read_shard, write_shard
from topolocate.tasks.resolve.texts import read_texts

#: Of each source's rejects, so many are also told in the run's summary.
SHOWN_REJECTS = 3


class Resources(TypedDict):
    model: Path
    gazetteer: Path | None
    ner: str | Path | None
    corrections: Path | None
    additions: list[Path]  # which are read with the corrections, and so belong in the key


class SourceTally(TypedDict):
    documents: int
    rejects: int
    reasons: list[str]  # of the first rejects
    warnings: list[str]  # the first of each kind that its reader gave


class ShardTally(TypedDict):
    documents: int
    sources: list[int]


class Cut(TypedDict):
    """cut.json."""

    shards: list[ShardTally]
    sources: list[SourceTally]
    corrections: list[str]
    denied: list[str]  # the remote files that could not be downloaded


def _open(
    resources: Resources, settings: AnswerSettings, areas: Path | None = None
) -> tuple[Pipeline, ResolveSettings]:
    ner = str(resources["ner"]) if resources["ner"] else None
    whole = ResolveSettings(
        **settings.model_dump(), corrections=resources["corrections"], areas=areas
    )
    return Pipeline.shared(resources["model"], resources["gazetteer"], ner), whole


def _as_text(record: object) -> str | None:
    if record is None or isinstance(record, str):
        return record
    try:
        return json.dumps(record, ensure_ascii=False, default=str, skipkeys=True)
    except RecursionError:
        return None


@contextmanager
def _diverted_warnings(to: Callable[[str], None]) -> Iterator[None]:
    """The first from each line of code. A step's log is lost on a worker, or once it is cached."""
    thread, origins = threading.get_ident(), set()

    def passes(record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING or record.thread != thread:
            return True
        if (origin := (record.pathname, record.lineno)) not in origins:
            origins.add(origin)
            to(record.getMessage())
        return False

    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


def _read(
    out: Path,
    number: int,
    source: Path | Remote,
    tally: SourceTally,
    denied: list[str],
    pipeline: Pipeline,
    settings: ResolveSettings,
) -> Iterator[Document]:
    def leave_out(reason: str, record: object = None) -> None:
        with (out / f"{number}.rejects").open("ab") as file:
            file.write(dumps({"reason": printable(reason), "record": _as_text(record)}) + b"\n")
        tally["rejects"] += 1
        tally["reasons"] = [*tally["reasons"], printable(reason)][:SHOWN_REJECTS]

    def deny(file: str, error: InputError) -> None:
        denied.append(file)
        leave_out(str(error))

    name = str(source) if isinstance(source, Path) else source["url"]
    with nullcontext(source) if isinstance(source, Path) else downloaded(source, out, deny) as path:
        if tally["rejects"] and not path.exists():
            return

        def reject(error: InputError) -> None:
            leave_out(str(error).replace(str(path), name), error.record)

        def note(warning: str) -> None:
            tally["warnings"].append(printable(warning.replace(str(path), name)))

        try:
            with _diverted_warnings(note):
                for document in pipeline.situated(read_texts(path, reject, settings), {}, reject):
                    tally["documents"] += 1
                    yield document
        except InputError as error:
            reject(error)


@step("resolve")
def cut_shards(
    out: Path,
    *,
    sources: list[Path | Remote],
    characters: int,
    resources: Resources,
    settings: AnswerSettings,
) -> None:
    """Write <shard>.documents, <shard>.ids, <source>.rejects and cut.json, which counts them."""
    pipeline, whole = _open(resources, settings)
    pipeline.results((), settings=whole)  # a bad `near` or correction fails once, not in each shard
    rules = pipeline.corrections(whole).rules.values()
    corrected = {rule.doc_id for rule in rules}
    cut = Cut(
        shards=[],
        sources=[SourceTally(documents=0, rejects=0, reasons=[], warnings=[]) for _ in sources],
        corrections=[printable(str(rule)) for rule in rules],
        denied=[],
    )
    read = (
        (number, document)
        for number, source in enumerate(sources)
        for document in _read(
            out, number, source, cut["sources"][number], cut["denied"], pipeline, whole
        )
    )
    # The documents of a context may lie anywhere in their file.
    cutter = Cutter(math.inf if settings.context else characters)

    def anonymous(members: Iterator[tuple[int, Document]], ids: list[Any]) -> Iterator[Document]:
        for number, document in members:
            ids.append((number, document.id))
            yield document if document.id in corrected else replace(document, id="")

    counted = progress("Reading the inbox", read, unit="document")
    for shard, members in groupby(counted, lambda pair: cutter.shard_of(pair[1].text)):
        ids: list[tuple[int, str]] = []
        write_shard(out / f"{shard}.documents", anonymous(members, ids))
        write_shard(out / f"{shard}.ids", ids)
        cut["shards"].append(ShardTally(documents=len(ids), sources=sorted({n for n, _ in ids})))
    write_json(out / "cut.json", cut)


@step("resolve", gpu=True, quiet=True)
def resolve_shard(
    out: Path, *, documents: Path, explain: bool, resources: Resources, settings: AnswerSettings
) -> None:
    """Write the answers, and in used.json the numbers of the corrections that were applied."""
    pipeline, whole = _open(resources, settings)
    used: set[Scope] = set()
    results = pipeline.results(read_shard(documents), explain, settings=whole, used=used)
    write_shard(out / "answers", results)
    rules = pipeline.corrections(whole).rules
    write_json(out / "used.json", {"rules": [n for n, scope in enumerate(rules) if scope in used]})


@step("resolve", quiet=True)
def write_resolved(
    out: Path,
    *,
    shards: list[tuple[Path, Path]],
    empty: list[int],
    format: str,
    areas: list[Path],
    resources: Resources,
    settings: AnswerSettings,
) -> None:
    """Write a file for each source, by its number, from the ids and answers of each shard.

    `areas` is a boundary file and its sidecars, or empty.
    """
    pipeline, whole = _open(resources, settings, next(iter(areas), None))
    named = (
        (number, (replace(document, id=id), [replace(answer, doc_id=id) for answer in found]))
        for ids, answers in shards
        for (number, id), (document, found) in zip(
            read_shard(ids), read_shard(answers), strict=True
        )
    )
    counted = progress("Writing the results", named, unit="document")
    for number, members in chain(groupby(counted, itemgetter(0)), ((n, ()) for n in empty)):
        with (out / str(number)).open("wb") as target:
            pipeline.write((result for _, result in members), whole, format, target)


@step("resolve", quiet=True)
def join_parts(out: Path, *, header: Path, parts: list[Path]) -> None:
    """Join files that each start with the header, which may be empty."""
    with (out / "0").open("wb") as target:
        skip = target.write(header.read_bytes())
        for part in parts:
            with part.open("rb") as rows:
                rows.seek(skip)
                shutil.copyfileobj(rows, target)
