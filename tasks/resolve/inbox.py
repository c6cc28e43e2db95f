"""The step that resolves a file of inbox/."""

from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.sources import signature
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.files import printable
from topolocate.tasks.io.store import write_json
from topolocate.tasks.resolve.outputs import write_results
from topolocate.tasks.resolve.pipeline import Pipeline
from topolocate.tasks.resolve.texts import read_texts


@lru_cache(maxsize=1)
def _opened(model: Path, gazetteer: Path | None, ner: str | None, _: str) -> Pipeline:
    """Each file of an inbox is a job, and loading the models takes longer than a short text."""
    return Pipeline.open(model, gazetteer, ner)


@step("resolve", gpu=True)
def resolve_texts(
    out: Path,
    *,
    source: Path,
    model: Path,
    gazetteer: Path | None,
    ner: str | Path | None,
    format: str,
) -> None:
    """Write `resolved`, and errors.json with a message for each document that was left out.

    If all were left out there is no `resolved`.
    """
    errors: list[InputError] = []
    documents = read_texts(source, errors.append)
    first = list(islice(documents, 1))
    if first or not errors:
        pipeline = _opened(model, gazetteer, str(ner) if ner else None, signature(model))
        results = pipeline.results(chain(first, documents), explain=format == "html")
        with (out / "resolved").open("wb") as target:
            write_results(results, format, target)
    write_json(out / "errors.json", {"errors": [printable(str(error)) for error in errors]})
