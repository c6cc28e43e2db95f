"""Read and write the pipeline's own files, each with its format version."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Prediction, Toponym
from topolocate.schemas.tables import ANSWERS, DOCUMENTS, FORMAT, TOPONYMS

T = TypeVar("T")
Row = Mapping[str, Any]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def _check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"{path}: written in format {version}, and this topolocate reads up to {FORMAT}. "
            "Upgrade topolocate."
        )


def write_json(path: Path, content: Row) -> None:
    text = json.dumps({"format": FORMAT, **content}, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged ({error}). Restore it, or make it again.") from error
    if not isinstance(content, dict) or not isinstance(content.get("format", FORMAT), int):
        raise InputError(f"{path}: not written by topolocate. Restore it, or make it again.")
    _check_format(path, content.get("format", FORMAT))
    return content


def write_table(path: Path, schema: pa.Schema, columns: Row) -> None:
    """Write whole columns. NaN is stored as null."""
    arrays = [pa.array(columns[field.name], field.type, from_pandas=True) for field in schema]
    pq.write_table(pa.Table.from_arrays(arrays, schema=schema), path, compression="zstd")


def write_rows(path: Path, schema: pa.Schema, rows: Iterable[Row]) -> None:
    """Write a stream of rows. A missing key is null."""
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in batched(rows, 8192):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def _open(path: Path) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(path)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: damaged ({error}). Restore it, or make it again.") from error
    _check_format(path, int((file.schema_arrow.metadata or {}).get(b"topolocate.format", FORMAT)))
    return file


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with _open(path) as file:
        return file.read(columns)


def read_rows(path: Path, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
    with _open(path) as file:
        for batch in file.iter_batches(1024, columns=columns):
            yield from batch.to_pylist()


def write_documents(folder: Path, documents: Iterable[Document]) -> None:
    """Write a corpus folder: documents.parquet and toponyms.parquet."""
    folder.mkdir(parents=True, exist_ok=True)
    with (
        pq.ParquetWriter(folder / "documents.parquet", DOCUMENTS, compression="zstd") as texts,
        pq.ParquetWriter(folder / "toponyms.parquet", TOPONYMS, compression="zstd") as spans,
    ):
        for batch in batched(documents, 1024):
            rows = [
                {
                    "doc_id": d.id,
                    "text": d.text,
                    "split": d.split,
                    "labels": d.labels,
                    "toponyms": None if d.toponyms is None else len(d.toponyms),
                    "lang": d.lang,
                }
                for d in batch
            ]
            texts.write_table(pa.Table.from_pylist(rows, DOCUMENTS))
            rows = [
                {"doc_id": d.id} | {name: getattr(t, name) for name in TOPONYMS.names[1:]}
                for d in batch
                for t in d.toponyms or ()
            ]
            spans.write_table(pa.Table.from_pylist(rows, TOPONYMS))


def read_documents(folder: Path) -> Iterator[Document]:
    """Stream a corpus folder."""
    spans = read_rows(folder / "toponyms.parquet", TOPONYMS.names[1:])
    for row in read_rows(folder / "documents.parquet"):
        count = row["toponyms"]
        toponyms = None if count is None else tuple(Toponym(**t) for t in islice(spans, count))
        about = row["split"], row["labels"], row.get("lang")
        yield Document(row["doc_id"], row["text"], toponyms, *about)


_ANSWER_COLUMNS = ANSWERS.names


def answer_row(prediction: Prediction) -> dict[str, Any]:
    return {name: getattr(prediction, name) for name in _ANSWER_COLUMNS}


def write_answers(path: Path, predictions: Iterable[Prediction]) -> None:
    write_rows(path, ANSWERS, map(answer_row, predictions))
