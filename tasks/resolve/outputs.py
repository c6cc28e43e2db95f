"""Write what `resolve` found, as it arrives, to an open file or pipe, which is left open."""

from collections.abc import Iterable
from typing import Any, BinaryIO, Protocol

import pyarrow as pa

from topolocate.schemas.errors import SettingsError
from topolocate.schemas.formats import FORMATS, ROW_FORMATS
from topolocate.schemas.tables import ANSWERS
from topolocate.tasks.io.store import answer_row
from topolocate.tasks.io.writers import WRITERS, Row, dumps
from topolocate.tasks.reports.review import write_review
from topolocate.tasks.resolve.annotations import Results, write_tei, write_web_annotations

__all__ = ["Results", "dumps", "write_results", "write_table"]


class RowGroups(Protocol):
    @property
    def schema(self) -> pa.Schema: ...
    @property
    def groups(self) -> Iterable[list[Row]]: ...


def _check(format: str, known: tuple[str, ...]) -> None:
    if format not in known:
        raise SettingsError(f"unknown output format {format!r}. Use one of {', '.join(known)}.")


def write_table(table: RowGroups, format: str, target: BinaryIO) -> None:
    _check(format, ROW_FORMATS)
    WRITERS[format](table.schema, table.groups, target)
    target.flush()


def write_results(results: Results, format: str, target: BinaryIO, **page: Any) -> None:
    """Documents with their answers, in any format. `page` is for the HTML page."""
    _check(format, FORMATS)
    if format in WRITERS:
        WRITERS[format](ANSWERS, (list(map(answer_row, found)) for _, found in results), target)
    elif format == "html":
        write_review(results, target, **page)
    else:
        (write_tei if format == "tei" else write_web_annotations)(results, target)
    target.flush()
