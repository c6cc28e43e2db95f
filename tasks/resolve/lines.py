"""Read every row of a table, and every line of a plain file, as `geocode` needs them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.corpora import native
from topolocate.tasks.corpora.columns import check, named, selected
from topolocate.tasks.corpora.draft import Ledger
from topolocate.tasks.corpora.markup import root_tag
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.documents import check_plain, reader_of
from topolocate.tasks.io.fields import Columns, Record, listed
from topolocate.tasks.io.files import MAX_DOCUMENT, check_length, suffix
from topolocate.tasks.io.json_records import Records, read_json
from topolocate.tasks.io.tabular import OnError, check_header, find_header, is_typed, open_table
from topolocate.tasks.resolve.corrections import holds_corrections
from topolocate.tasks.resolve.sources import files_of


def _is_table(file: InputFile, columns: Columns, settings: AnswerSettings) -> bool:
    if is_typed(file) or suffix(file.path) in (".csv", ".tsv") or named(settings):
        return True
    header = find_header(file.head, columns, ["text"])
    # "Place, Texas" is a string, and no header.
    heads = header.row == 1 and ", " not in file.head.partition("\n")[0]
    return "text" in header.columns and (heads or len(header.columns) > 1)


def _table(file: InputFile, columns: Columns, ledger: Ledger) -> Iterator[Record]:
    settings, hints = ledger.settings, dict.fromkeys(named(ledger.settings), ())
    texts = list(settings.text_column) or ["text"]
    header, records = open_table(file, columns, texts, ledger.refuse, hints=hints, every_row=True)
    check(file.name, header.names, settings)
    if not settings.text_column and "text" not in header.columns:
        raise InputError(
            f"{file.name}: no column named {' or '.join(('text', *columns['text'][:1]))}. The "
            f"columns are {listed(header.names)}. Give --text-column NAME, or save a list with "
            "no header as .txt."
        )
    chosen = {"text": settings.text_column, "id": settings.id_column}
    check_header(file.name, header, (name for name in header.columns if not chosen.get(name)))
    return records


def _objects(records: Records, columns: Columns, faults: list[InputError]) -> Iterator[Record]:
    """A line that is no JSON has gone to `faults` by the time that the next one comes."""
    for where, content in records:
        yield from (Record(where, {"text": ""}) for _ in faults)
        faults.clear()
        is_text = not isinstance(content, dict)
        yield Record.of_object(where, {"text": content} if is_text else content, columns)
    yield from (Record("", {"text": ""}) for _ in faults)
    faults.clear()


def _lines(file: InputFile) -> Iterator[Record]:
    check_plain(file)
    with file.open_text() as text:
        for number, line in enumerate(iter(partial(text.readline, MAX_DOCUMENT + 1), ""), 1):
            check_length(where := f"{file.name}, line {number}", len(line))
            values = {"text": line.rstrip("\r\n")}
            yield Record(where, values, number, values)


def _records(
    file: InputFile | Records, columns: Columns, ledger: Ledger, faults: list[InputError]
) -> Iterator[Record]:
    if not isinstance(file, InputFile):
        yield from _objects(file, columns, faults)
    elif not file.start or holds_corrections(file):
        return
    elif reader_of(file) or (suffix(file.path) != ".txt" and root_tag(file)):
        raise InputError(f"{file.name}: not a list or a table. Save it as plain text or CSV.")
    elif native.recognises(file):
        yield from _objects(read_json(file, ledger.refuse), columns, faults)
    elif _is_table(file, columns, ledger.settings):
        yield from _table(file, columns, ledger)
    else:
        yield from _lines(file)


def read_rows(
    sources: Sequence[Path | None], on_error: OnError, settings: AnswerSettings, columns: Columns
) -> Iterator[Record]:
    """A record for each row, with the `columns` that it has. The line of a plain file is "text".

    A row that cannot be read goes to `on_error`, and a blank record keeps its place. Only the
    blank rows that end a table are left out.
    """
    faults: list[InputError] = []

    def report(error: InputError) -> None:
        faults.append(error)
        on_error(error)

    ledger = Ledger(report, corpus=False, settings=settings)
    for source in sources:
        for _, file in files_of(source, False, ledger):
            faults.clear()
            try:
                for record in _records(file, columns, ledger, faults):
                    ledger.refusals = 0
                    yield _checked(record, ledger, on_error)
            except InputError as error:
                on_error(error)


def _checked(record: Record, ledger: Ledger, on_error: OnError) -> Record:
    try:
        record = selected(record, ledger.settings)
        if record.cells and not record.has("text"):
            raise record.error(
                f"there is no text. The keys are {listed(record.cells)}. Give --text-column NAME."
            )
        check_length(record.where, len(record.text("text")))
    except InputError as error:
        on_error(error.about(record.cells))
        return replace(
            record, values={k: v for k, v in record.values.items() if k == "id"} | {"text": ""}
        )
    return record
