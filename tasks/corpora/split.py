"""Split a corpus by document. A test part leaves here with no gold label on it."""

from pathlib import Path

from topolocate.models.evaluation.folds import assign_folds, text_digest
from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_documents, read_table, write_documents


def has_own_split(corpus: Path) -> bool:
    splits = set(read_table(corpus / "documents.parquet", ["split"])["split"].to_pylist())
    return "test" in splits and len(splits) > 1


def tested(corpus: Path, fold: int, folds: int, salt: str = "") -> list[bool]:
    """Whether each document is tested. With one fold: the corpus's own test part, or a tenth."""
    if folds == 1 and has_own_split(corpus):
        return [document.split == "test" for document in read_documents(corpus)]
    return [
        f == fold for f in assign_folds(read_documents(corpus), folds if folds > 1 else 10, salt)
    ]


def _usable(corpus: Path, spans: bool) -> int:
    """How many toponyms have coordinates. With `spans`, as for a recogniser, they need none."""
    column = read_table(corpus / "toponyms.parquet", ["lat"])["lat"]
    return len(column) - (0 if spans else column.null_count)


def _check_usable(corpus: Path, name: str, spans: bool) -> None:
    if not _usable(corpus, spans):
        raise InputError(
            f"corpus {name}: no toponym has coordinates, so there is nothing to train a resolver "
            "on or score. Give each its lat and lon, or label the text with `topolocate annotate`. "
            "Spans alone serve for `--experiment recogniser`."
        )


@step("split")
def split_corpus(
    out: Path,
    *,
    corpus: Path,
    name: str,
    fold: int,
    folds: int,
    salt: str = "",
    spans: bool = False,
) -> None:
    """Write the corpus folders train/ and test/. Copies of a test text are not trained on."""
    _check_usable(corpus, name, spans)
    flags = tested(corpus, fold, folds, salt)
    texts: set[bytes] = set()
    gold = 0
    for document, test in zip(read_documents(corpus), flags, strict=True):
        if test:
            texts.add(text_digest(document.text))
            gold += sum(spans or toponym.located for toponym in document.toponyms or ())
    marked = zip(read_documents(corpus), flags, strict=True)
    write_documents(out / "test", (d.unlabelled() for d, test in marked if test))
    write_documents(
        out / "train", (d for d in read_documents(corpus) if text_digest(d.text) not in texts)
    )
    if not _usable(out / "train", spans) or (folds == 1 and not gold):
        side = "test" if _usable(out / "train", spans) else "training"
        raise InputError(
            f"corpus {name}: its {side} part has no toponym {'' if spans else 'with coordinates '}"
            f"({sum(flags)} of its {len(flags)} documents are in the test part). Add documents, "
            "give it train/ and test/ folders, or use --folds or --train-on."
        )


@step("split")
def whole_test(out: Path, *, corpus: Path, name: str, spans: bool = False) -> None:
    """What a model trained elsewhere is tested on: the corpus's own test part, or all of it."""
    _check_usable(corpus, name, spans)
    own = has_own_split(corpus)
    documents = (d for d in read_documents(corpus) if d.split == "test" or not own)
    write_documents(out, (document.unlabelled() for document in documents))


@step("split")
def without_copies(out: Path, *, corpus: Path, name: str, other: Path, spans: bool = False) -> None:
    """Another corpus to train on, less the texts that it shares with the tested one."""
    _check_usable(corpus, name, spans)
    texts = {text_digest(document.text) for document in read_documents(other)}
    write_documents(out, (d for d in read_documents(corpus) if text_digest(d.text) not in texts))
    if not _usable(out, spans):
        raise InputError(
            f"corpus {name}: all its marked texts are also in the tested corpus, so nothing is "
            "left to train on. Choose another for --train-on."
        )
