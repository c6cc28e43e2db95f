"""The Python API. It imports what it needs when it is called, so that start-up stays quick."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from topolocate.schemas.errors import InputError, SettingsError, needs, needs_full_install
from topolocate.schemas.records import Document
from topolocate.schemas.summary import Summary

if TYPE_CHECKING:
    import pandas

    from topolocate.schemas.resolve import ResolveSettings
    from topolocate.tasks.resolve.pipeline import Pipeline
    from topolocate.tasks.resolve.rows import Table

STARTER = Path(__file__).parent / "starter"

Text = str | Mapping[str, Any] | Document
Row = dict[str, Any]
OnError = Callable[[InputError], None]
Names = str | Sequence[str]
Where = str | int | Sequence[float]


class Options(TypedDict, total=False):
    """The flags of `topolocate resolve`."""

    text_column: Names
    id_column: str
    keep: Names
    by: str
    count: str
    near: Where | None
    within: Where | None
    context: str
    top: int
    min_confidence: float
    mention: Names
    estimate: bool
    encoding: str
    areas: str | Path | None
    corrections: str | Path | Sequence[Mapping[str, Any]] | None


class Resolver:
    """A loaded model. Get one from `load`. It pickles as its paths."""

    def __init__(self, pipeline: "Pipeline", workspace: Path | None = None) -> None:
        self._pipeline, self._workspace = pipeline, workspace

    def resolve(
        self,
        texts: Text | Iterable[Text],
        *,
        on_error: OnError | None = None,
        jobs: int = 1,
        **options: Unpack[Options],
    ) -> list[Row]:
        """The rows that `topolocate resolve` writes: by default, one for each toponym.

        A text is a string, or a record of the native JSONL format: `text`, and optionally `id`
        and `toponyms`. A bad one raises InputError, or goes to `on_error` and is left out.
        """
        return list(self.stream(texts, on_error=on_error, jobs=jobs, **options))

    def stream(
        self,
        texts: Text | Iterable[Text],
        *,
        on_error: OnError | None = None,
        jobs: int = 1,
        **options: Unpack[Options],
    ) -> Iterator[Row]:
        """The rows of `resolve` as they come, for more texts than fit in memory."""
        from topolocate.tasks.resolve.objects import many
        from topolocate.tasks.resolve.repeats import counted_warnings

        with counted_warnings():
            for rows in self._table(many(texts), self._settings(options), on_error, jobs).groups:
                yield from rows

    def frame(
        self,
        texts: "pandas.DataFrame | pandas.Series | Text | Iterable[Text]",
        *,
        on_error: OnError | None = None,
        jobs: int = 1,
        **options: Unpack[Options],
    ) -> "pandas.DataFrame":
        """The rows of `resolve` as a data frame. Each has the index label of its text."""
        with needs("Resolver.frame", "pandas"):
            import pandas
        from topolocate.tasks.resolve.objects import many
        from topolocate.tasks.resolve.repeats import counted_warnings

        settings = self._settings(options)
        if isinstance(texts, pandas.DataFrame):
            index, texts = texts.index, texts.to_dict("records")
        else:
            index = texts.index if isinstance(texts, pandas.Series) else None
            texts = list(many(texts))
        index = pandas.RangeIndex(len(texts)) if index is None else index
        rows: list[Row] = []
        owners: list[int] = []
        read: deque[int] = deque()
        with counted_warnings():
            table = self._table(texts, settings, on_error, jobs, read, list(index))
            for group in table.groups:
                rows += group
                owners += [] if settings.counts else [read.popleft()] * len(group)
        labels = None if settings.counts else index.take(owners)
        numbers = {f.name: str(f.type) for f in table.schema if str(f.type) in ("double", "int64")}
        names = dict.fromkeys([*table.schema.names, *(name for row in rows for name in row)])
        return pandas.DataFrame(rows, labels, list(names)).astype(numbers)

    def geocode(
        self,
        texts: "pandas.DataFrame | Text | Iterable[Text]",
        *,
        on_error: OnError | None = None,
        jobs: int = 1,
        **options: Unpack[Options],
    ) -> list[Row]:
        """The rows that `topolocate geocode` writes: one for each text, which is one location.

        A bad one raises InputError, or goes to `on_error` and gets a row with no point.
        """
        from topolocate.tasks.resolve.strings import geocode_rows

        return geocode_rows(self._pipeline, texts, self._settings(options), on_error, jobs)

    def lookup(
        self, name: str, *, within: Where | None = None, top: int | None = None
    ) -> list[Row]:
        """The gazetteer's entries for a name, a place_id or an ISO code, likeliest first."""
        from topolocate.tasks.resolve.areas import entries_within
        from topolocate.tasks.resolve.rows import entry_table

        if top is not None and top < 1:
            raise SettingsError(f"top = {top}: should be at least 1.")
        places = entries_within(str(name), within, self._pipeline.gazetteer)
        return next(entry_table(places[:top]).groups)

    def _settings(self, options: Mapping[str, Any]) -> "ResolveSettings":
        from topolocate.tasks.resolve.corrections import settings_in

        return settings_in(self._workspace, options)

    def _table(
        self,
        texts: Iterable[Text],
        settings: "ResolveSettings",
        on_error: OnError | None,
        jobs: int,
        read: deque[int] | None = None,
        labels: Sequence[object] = (),
    ) -> "Table":
        """`read` gains the position of each text that is not left out."""
        from topolocate.tasks.resolve.objects import document_of
        from topolocate.tasks.resolve.rows import table

        positions = deque[int](maxlen=1) if read is None else read

        def refuse(error: InputError) -> None:
            if on_error is None:
                raise error
            positions.pop()
            on_error(error)

        def documents() -> Iterator[Document]:
            for position, text in enumerate(texts):
                positions.append(position)
                try:
                    label = labels[position] if labels else None
                    yield document_of(text, position, settings, label)
                except InputError as error:
                    refuse(error)

        pipeline = self._pipeline
        results = pipeline.results(documents(), settings=settings, on_error=refuse, jobs=jobs)
        return table(results, settings, pipeline.gazetteer)


def load(
    model: str | Path | None = None, *, workspace: str | Path | None = None, ner: str | None = None
) -> Resolver:
    """Open a saved model, or the shipped one.

    `workspace` adds its corrections.csv, and its gazetteers/ in place of any that were saved with
    the model. `ner` is the model that finds unmarked toponyms.
    """
    from topolocate.flows.gazetteer import built_index
    from topolocate.tasks.resolve.pipeline import Pipeline

    root = None if workspace is None else Path(workspace).expanduser().resolve()
    folder = None if model is None else Path(model).expanduser()
    return Resolver(Pipeline.open(folder, root and built_index(root, folder), ner), root)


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
    needs_full_install("topolocate.run")
    from topolocate.flows.wiring.launch import launch
    from topolocate.schemas.request import Request
    from topolocate.schemas.settings import validate
    from topolocate.tasks.workspace import Workspace

    flags = {"corpora": corpora, "experiments": experiments, "settings": dict(settings or {})}
    steps = {"force": force, "only": only, "until": until}
    request = validate(Request, {**flags, **steps, "folds": folds, "train_on": train_on}, "run")
    return launch(Workspace.open(workspace), request, dry_run=dry_run, prefect=prefect)


def evaluate(
    predictions: Any, gold: str | Path, *, split: str | None = None, fold: int | None = None
) -> dict[str, Any]:
    """Score any system's predictions against a corpus. See `topolocate evaluate --help`.

    `predictions` is a path, rows or a data frame.
    """
    from topolocate.tasks.evaluation.compare import compare

    if isinstance(predictions, str | os.PathLike):
        predictions = Path(predictions).expanduser()
    return compare(predictions, Path(gold).expanduser(), split=split, fold=fold)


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
