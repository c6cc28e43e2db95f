"""Resolve a stream of texts: recognise the toponyms that are not marked, then locate them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.model import Model
from topolocate.models.recognition.recogniser import DEFAULT_NER, Recogniser
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.engine.sources import signature
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.table import SHIPPED, load_model, model_folder
from topolocate.tasks.io.files import printable
from topolocate.tasks.io.store import write_json
from topolocate.tasks.resolve.outputs import write_results
from topolocate.tasks.resolve.texts import read_texts

#: A batch is closed at either limit: enough to fill the NER model, little enough to stream.
BATCH_DOCUMENTS = 512
BATCH_CHARACTERS = 200_000


def _batches(
    documents: Iterable[Document], idle: Callable[[], bool] | None
) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= BATCH_CHARACTERS or len(batch) >= BATCH_DOCUMENTS or (idle and idle()):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class Pipeline:
    recogniser: Recogniser
    model: Model

    @classmethod
    def open(cls, model: Path | None, gazetteer: Path | None, ner: str | None) -> "Pipeline":
        """Without a `gazetteer` index, the one that was saved with the model is used."""
        folder = model_folder(model or SHIPPED)
        if gazetteer is None and (folder / "gazetteer").is_dir():
            gazetteer = folder / "gazetteer"
        places = Gazetteer.open(gazetteer)
        return cls(Recogniser(places, ner or DEFAULT_NER), load_model(folder, places))

    def results(
        self,
        documents: Iterable[Document],
        explain: bool = False,
        idle: Callable[[], bool] | None = None,
    ) -> Iterator[tuple[Document, list[Prediction]]]:
        """`idle` says when the next document may be long in coming, so that none waits for it."""
        for batch in _batches(documents, idle):
            marked = self.recogniser.recognise(batch)
            # Users' ids may repeat, and models may tell documents apart by id.
            numbered = [replace(document, id=str(i)) for i, document in enumerate(marked)]
            answers = iter(self.model.predict(numbered, explain))
            for document in marked:
                spans = document.toponyms or ()
                yield document, [replace(next(answers), doc_id=document.id) for _ in spans]


@lru_cache(maxsize=1)
def _opened(model: Path, gazetteer: Path | None, ner: str | None, _: str) -> Pipeline:
    """Each file of an inbox is a job, and loading the models takes longer than a short text."""
    return Pipeline.open(model, gazetteer, ner)


@step("resolve", version=2, gpu=True)
def resolve_texts(
    out: Path, *, source: Path, model: Path, gazetteer: Path | None, ner: str | None, format: str
) -> None:
    """Write `resolved`, and errors.json with a message for each document that was left out.

    If all were left out there is no `resolved`.
    """
    errors: list[InputError] = []
    documents = read_texts(source, errors.append)
    first = list(islice(documents, 1))
    if first or not errors:
        pipeline = _opened(model, gazetteer, ner, signature(model))
        results = pipeline.results(chain(first, documents), explain=format == "html")
        with (out / "resolved").open("wb") as target:
            write_results(results, format, target)
    write_json(out / "errors.json", {"errors": [printable(str(error)) for error in errors]})
