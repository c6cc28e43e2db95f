"""The inbox's steps: cut some sources into shards, resolve a shard, and write the answers.

Sources are told by their number in the list that was cut. A shard holds no ids: a record without
one is known by its position, which an insertion would change in every later shard.
"""

import json
import math
import shutil
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, TypedDict

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings, ResolveSettings
from topolocate.tasks.engine.progress import progress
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


def _open(resources: Resources, settings: AnswerSettings) -> tuple[Pipeline, ResolveSettings]:
    ner = str(resources["ner"]) if resources["ner"] else None
    whole = ResolveSettings(**settings.model_dump(), corrections=resources["corrections"])
    return Pipeline.shared(resources["model"], resources["gazetteer"], ner), whole


def _as_text(record: object) -> str | None:
    if record is None or isinstance(record, str):
        return record
    try:
        return json.dumps(record, ensure_ascii=False, default=str, skipkeys=True)
    except RecursionError:
        return None


def _read(
    out: Path,
    number: int,
    source: Path | Remote,
    tally: dict[str, Any],
    pipeline: Pipeline,
    settings: ResolveSettings,
) -> Iterator[Document]:
    name = str(source) if isinstance(source, Path) else source["url"]
    with nullcontext(source) if isinstance(source, Path) else downloaded(source, out) as path:

        def reject(error: InputError) -> None:
            reason = printable(str(error).replace(str(path), name))
            with (out / f"{number}.rejects").open("ab") as file:
                file.write(dumps({"reason": reason, "record": _as_text(error.record)}) + b"\n")
            tally["rejects"] += 1
            tally["reasons"] = [*tally["reasons"], reason][:SHOWN_REJECTS]

        try:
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
    tallies: list[dict[str, Any]] = [{"documents": 0, "rejects": 0, "reasons": []} for _ in sources]
    read = (
        (number, document)
        for number, source in enumerate(sources)
        for document in _read(out, number, source, tallies[number], pipeline, whole)
    )
    # The documents of a context may lie anywhere in their file.
    cutter, shards = Cutter(math.inf if settings.context else characters), []

    def anonymous(members: Iterator[tuple[int, Document]], ids: list[Any]) -> Iterator[Document]:
        for number, document in members:
            ids.append((number, document.id))
            yield document if document.id in corrected else replace(document, id="")

    counted = progress("Reading the inbox", read, unit="document")
    for shard, members in groupby(counted, lambda pair: cutter.shard_of(pair[1].text)):
        ids: list[tuple[int, str]] = []
        write_shard(out / f"{shard}.documents", anonymous(members, ids))
        write_shard(out / f"{shard}.ids", ids)
        shards.append({"documents": len(ids), "sources": sorted({number for number, _ in ids})})
    named = [printable(str(rule)) for rule in rules]
    write_json(out / "cut.json", {"shards": shards, "sources": tallies, "corrections": named})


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
    resources: Resources,
    settings: AnswerSettings,
) -> None:
    """Write a file for each source, by its number, from the ids and answers of each shard."""
    pipeline, whole = _open(resources, settings)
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
