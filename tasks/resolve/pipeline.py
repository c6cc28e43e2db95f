"""Resolve a stream of texts: recognise, correct, locate, filter and write.

The command, the API, the service and the inbox all come through here.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid.resolver import Hybrid
from topolocate.models.locations.joint import resolve_together
from topolocate.models.recognition.recogniser import Recogniser
from topolocate.models.text.tokens import tokenise
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Area, Document, Prediction, Toponym
from topolocate.schemas.resolve import ResolveSettings, area_text
from topolocate.tasks.engine.parallel import ordered_map
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.sources import signature
from topolocate.tasks.families.table import SHIPPED, load_model, model_folder
from topolocate.tasks.io.fields import quote
from topolocate.tasks.io.files import fail
from topolocate.tasks.io.store import read_json
from topolocate.tasks.resolve.areas import confine, read_area
from topolocate.tasks.resolve.context import Groups
from topolocate.tasks.resolve.corrections import Corrections, Scope, files_of
from topolocate.tasks.resolve.outputs import write_results

Result = tuple[Document, list[Prediction]]
Idle = Callable[[], bool] | None

#: A batch is closed at either limit: enough to keep a process busy, little enough to stream.
BATCH_DOCUMENTS = 512
BATCH_CHARACTERS = 200_000

DEFAULTS = ResolveSettings()


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= BATCH_CHARACTERS or len(batch) >= BATCH_DOCUMENTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _bursts(documents: Iterator[Document], idle: Idle) -> Iterator[Iterator[Document]]:
    """The runs of documents that come with no pause. Each is read before the next is asked for."""

    def burst(first: Document) -> Iterator[Document]:
        yield first
        while not (idle and idle()) and (document := next(documents, None)):
            yield document

    return map(burst, documents)


def _without_estimate(answer: Prediction) -> Prediction:
    if answer.method != "context":
        return answer
    span = answer.doc_id, answer.start, answer.end, answer.text
    entries = tuple(other for other in answer.alternatives if other.place)
    return Prediction(*span, mention=answer.mention, alternatives=entries)


def _filtered(result: Result, settings: ResolveSettings) -> Result:
    """A given span of unknown kind counts as a name."""
    document, answers = result
    if not settings.estimate:
        answers = list(map(_without_estimate, answers))
    # Where rows are of locations, it is their confidence that has to be high enough.
    of_locations = settings.by in ("document", "location") or settings.count == "document"
    least = 0 if of_locations else settings.min_confidence
    if not (least or settings.mention):
        return document, answers
    kept = [
        (toponym, answer)
        for toponym, answer in zip(document.toponyms or (), answers, strict=True)
        if (answer.confidence or 0) >= least
        and (not settings.mention or (answer.mention or "name") in settings.mention)
    ]
    return replace(document, toponyms=tuple(t for t, _ in kept)), [a for _, a in kept]


class Pipeline:
    """It pickles as its paths, and is opened again once in each process."""

    def __init__(self, model: Path | None, gazetteer: Path | None, ner: str | None) -> None:
        self._paths = model and model.resolve(), gazetteer and gazetteer.resolve(), ner
        folder = model_folder(model or SHIPPED)
        if gazetteer is None and (folder / "gazetteer").is_dir():
            gazetteer = folder / "gazetteer"
        self.gazetteer = Gazetteer.open(gazetteer)
        self.recogniser = Recogniser(self.gazetteer, ner)
        self.model = load_model(folder, self.gazetteer)
        self._family = read_json(folder / "model.json")["family"]
        self._area = lru_cache(maxsize=4096)(partial(read_area, gazetteer=self.gazetteer))
        self._corrections: tuple[object, Corrections] = None, Corrections((), self.gazetteer)

    @classmethod
    def open(cls, model: Path | None, gazetteer: Path | None, ner: str | None) -> "Pipeline":
        """Without a `gazetteer` index, the one that was saved with the model is used."""
        return cls(model, gazetteer, ner)

    @staticmethod
    def shared(model: Path | None, gazetteer: Path | None, ner: str | None) -> "Pipeline":
        """This process's last pipeline, if it is of the same files."""
        folders = (Path(name) for name in (model, ner) if name and Path(name).is_dir())
        return _last_opened(model, gazetteer, ner, tuple(map(signature, folders)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline.shared, self._paths

    def corrections(self, settings: ResolveSettings) -> Corrections:
        """A file is read again when it has changed."""
        source = settings.corrections or ()
        state = source, [signature(file) for file in files_of(source)]
        last = self._corrections  # another thread may replace it
        if state != last[0]:
            last = self._corrections = state, Corrections(source, self.gazetteer)
        return last[1]

    def areas(self, settings: ResolveSettings) -> dict[str, Area]:
        asked = {"near": settings.near, "within": settings.within}
        return {option: self._area(text, option) for option, text in asked.items() if text}

    def results(
        self,
        documents: Iterable[Document],
        explain: bool = False,
        idle: Idle = None,
        *,
        settings: ResolveSettings = DEFAULTS,
        on_error: Callable[[InputError], None] = fail,
        jobs: int = 1,
        used: set[Scope] | None = None,
    ) -> Iterator[Result]:
        """Each document with its answers, in order. Bad settings raise before any is read.

        `idle` says when the next document may be long in coming, so that none waits for it. One
        whose own `near` or `within` cannot be read goes to `on_error`. `used` gains the
        corrections that are applied.
        """
        if jobs < 1:
            raise SettingsError(f"jobs = {jobs}: give a number of processes, from 1.")
        corrections = self.corrections(settings)
        areas = self.areas(settings)
        if (settings.near or settings.context) and self._family != "hybrid":
            log.warning("A %s model makes no use of `near` or `context`.", self._family)
        situated = self.situated(documents, areas, on_error)
        explain = explain or (settings.top > 1 and settings.by in ("toponym", "location"))
        answer = partial(self._in_batches, jobs, set() if used is None else used)
        results = self._answered(situated, answer, corrections, settings.context, explain, idle)
        return (_filtered(result, settings) for result in results)

    def write(
        self, results: Iterable[Result], settings: ResolveSettings, format: str, target: BinaryIO
    ) -> None:
        corrections = self.corrections(settings)
        write_results(results, format, target, settings, self.gazetteer, corrections)

    def situated(
        self,
        documents: Iterable[Document],
        areas: dict[str, Area],
        on_error: Callable[[InputError], None],
    ) -> Iterator[Document]:
        """Each with its record's own `near` and `within`, or else with those of `areas`."""
        for document in documents:
            own: dict[str, Any] = {}
            try:
                for option in ("near", "within"):
                    value = area_text(document.columns.get(option))
                    if value is not None and str(value).strip():
                        own[option] = self._area(str(value), option)
                    elif option in areas and getattr(document, option) is None:
                        own[option] = areas[option]
            except SettingsError as error:
                record = {"id": document.id, "text": document.text, **document.columns}
                problem = f"document {quote(document.id)}, in its own column {error}"
                on_error(InputError(problem).about(record))
            else:
                yield replace(document, **own) if own else document

    def _answered(
        self,
        documents: Iterator[Document],
        answer: Callable[[Iterable[Document], Corrections, bool], Iterator[Result]],
        corrections: Corrections,
        context: str | None,
        explain: bool,
        idle: Idle,
    ) -> Iterator[Result]:
        if context is None:
            for burst in _bursts(documents, idle):
                yield from answer(burst, corrections, explain)
            return
        with closing(Groups(context, self.gazetteer)) as groups:
            for burst in _bursts(documents, idle):
                corrected = groups.inform(answer(burst, corrections, False))
                yield from answer(corrected, Corrections((), self.gazetteer), explain)

    def _in_batches(
        self,
        jobs: int,
        used: set[Scope],
        documents: Iterable[Document],
        corrections: Corrections,
        explain: bool,
    ) -> Iterator[Result]:
        work = partial(self._answer, corrections=corrections, explain=explain)
        for results, applied in ordered_map(work, _batches(documents), jobs):
            used |= applied
            for document, answers in results:
                corrections.check_mentions(document.id, used)
                yield document, answers

    def _answer(
        self, batch: list[Document], corrections: Corrections, explain: bool
    ) -> tuple[list[Result], set[Scope]]:
        used: set[Scope] = set()
        predict, tokens = self.model.predict, None
        if isinstance(self.model, Hybrid) and all(d.toponyms is None for d in batch):
            tokens = tokenise([document.text for document in batch])
            predict = partial(self.model.predict, tokens=tokens)
        marked = [
            corrections.apply(found, given.toponyms is None, used)
            for given, found in zip(batch, self.recogniser.recognise(batch, tokens), strict=True)
        ]
        # Users' ids may repeat, and models may tell documents apart by id.
        numbered = [replace(document, id=str(i)) for i, document in enumerate(marked)]
        answers = iter(predict(numbered, explain))
        results = []
        for given, document in zip(batch, marked, strict=True):
            own = [next(answers) for _ in document.toponyms or ()]
            if self._family == "hybrid":  # a baseline's or a network's answers stay its own
                found = given.toponyms is None
                document, own = resolve_together(document, own, found, self.gazetteer)
            settle = partial(self._settle, document)
            results.append((document, list(map(settle, document.toponyms or (), own))))
        return results, used

    def _settle(self, document: Document, toponym: Toponym, answer: Prediction) -> Prediction:
        """What holds for a model of any family: a correction first, and then `within`."""
        if toponym.pinned:
            return Prediction.of(document.id, toponym, toponym.pinned, 1.0, "correction")
        confidence = answer.confidence
        if confidence is not None and toponym.probability is not None:
            confidence = round(confidence * toponym.probability, 4)
        mention = toponym.mention or answer.mention
        answer = replace(answer, doc_id=document.id, mention=mention, confidence=confidence)
        if document.within:
            return confine(answer, toponym, document.within, self.gazetteer)
        return answer


@lru_cache(maxsize=1)
def _last_opened(
    model: Path | None, gazetteer: Path | None, ner: str | None, _: object
) -> Pipeline:
    return Pipeline.open(model, gazetteer, ner)
