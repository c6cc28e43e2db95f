"""The Python API. It imports what it needs when it is called, so that start-up stays quick."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.schemas.summary import Summary

if TYPE_CHECKING:
    from topolocate.tasks.resolve.pipeline import Pipeline

STARTER = Path(__file__).parent / "starter"

Text = str | Mapping[str, Any] | Document
OnError = Callable[[InputError], None]
Names = str | Sequence[str]


class Resolver:
    """A loaded model. Get one from `load`."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline

    def resolve(
        self, texts: Text | Iterable[Text], *, on_error: OnError | None = None
    ) -> list[dict[str, Any]]:
        """A row for each toponym, with the columns that `topolocate resolve` writes.

        A text is a string, or a record of the native JSONL format: `text`, and optionally `id`
        and `toponyms`. A bad one raises InputError, or goes to `on_error` and is left out.
        """
        return list(self.stream(texts, on_error=on_error))

    def stream(
        self, texts: Text | Iterable[Text], *, on_error: OnError | None = None
    ) -> Iterator[dict[str, Any]]:
        """The rows of `resolve` as they come, for more texts than fit in memory."""
        from topolocate.tasks.io.store import answer_row

        for _, predictions in self._pipeline.results(_documents(_many(texts), on_error)):
            yield from map(answer_row, predictions)


def _many(texts: Text | Iterable[Text]) -> Iterable[Text]:
    if isinstance(texts, str | Mapping | Document):
        return [texts]
    # Iterating over a data frame gives the names of its columns, which would pass for texts.
    if hasattr(texts, "columns"):
        raise InputError(
            'texts is a table. Give its column of texts, or its rows: frame.to_dict("records").'
        )
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise InputError(
            f"texts is of type {type(texts).__name__}. Give a string, a record, or a list of them."
        )
    return texts


def _documents(texts: Iterable[Text], on_error: OnError | None) -> Iterator[Document]:
    from topolocate.tasks.resolve.texts import from_record

    for position, text in enumerate(texts):
        try:
            if isinstance(text, Document):
                yield text
            else:
                yield from_record({"text": text} if isinstance(text, str) else text, position)
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)


def load(
    model: str | Path | None = None, *, workspace: str | Path | None = None, ner: str | None = None
) -> Resolver:
    """Open a saved model, or the shipped one.

    `workspace` adds its gazetteers/, in place of any that were saved with the model. `ner` is the
    Hugging Face model that finds unmarked toponyms.
    """
    from topolocate.flows.gazetteer import built_index
    from topolocate.tasks.resolve.pipeline import Pipeline

    index = None if workspace is None else built_index(Path(workspace))
    folder = None if model is None else Path(model).expanduser()
    return Resolver(Pipeline.open(folder, index, ner))


def run(
    workspace: str | Path = ".",
    *,
    corpora: Names = (),
    experiments: Names = (),
    settings: Mapping[str, Any] | None = None,
    folds: int | None = None,
    train_on: Names = (),
    force: Names = (),
    only: Names = (),
    until: str | None = None,
    dry_run: bool = False,
    prefect: bool = True,
) -> Summary:
    """Bring a workspace's results up to date. The arguments are the flags of `topolocate run`.

    A branch that fails does not raise: the rest finishes, and the summary's `failures` says why.
    """
    from topolocate.flows.wiring.launch import launch
    from topolocate.schemas.request import Request
    from topolocate.schemas.settings import validate
    from topolocate.tasks.workspace import Workspace

    flags = {"corpora": corpora, "experiments": experiments, "settings": dict(settings or {})}
    steps = {"force": force, "only": only, "until": until}
    request = validate(Request, {**flags, **steps, "folds": folds, "train_on": train_on}, "run")
    return launch(Workspace.open(workspace), request, dry_run=dry_run, prefect=prefect)


def evaluate(
    predictions: str | Path, gold: str | Path, *, split: str | None = None, fold: int | None = None
) -> dict[str, Any]:
    """Score any system's predictions against a corpus. See `topolocate evaluate --help`."""
    from topolocate.tasks.evaluation.compare import compare

    return compare(Path(predictions).expanduser(), Path(gold).expanduser(), split=split, fold=fold)


def init(workspace: str | Path = ".") -> list[Path]:
    """Write the starter workspace, and return the files written. None is overwritten."""
    from topolocate.tasks.io.atomic import replacing
    from topolocate.tasks.workspace import FOLDERS

    root = Path(workspace).expanduser()
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True, exist_ok=True)
    sources = sorted(path for path in STARTER.rglob("*") if path.is_file())
    targets = {root / source.relative_to(STARTER): source for source in sources}
    missing = [target for target in targets if not target.exists()]
    for target in missing:
        with replacing(target) as temporary:
            shutil.copyfile(targets[target], temporary)
    return missing
