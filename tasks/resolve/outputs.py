"""Write what `resolve` found, as it arrives, to an open file or pipe, which is left open."""

from typing import BinaryIO

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.formats import DOCUMENT_FORMATS
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.writers import WRITERS
from topolocate.tasks.reports.review import write_review
from topolocate.tasks.resolve.annotations import write_tei, write_web_annotations
from topolocate.tasks.resolve.corrections import Corrections
from topolocate.tasks.resolve.rows import Results, Table, table

_DEFAULTS = AnswerSettings()


def write_table(table: Table, format: str, target: BinaryIO) -> None:
    WRITERS[format](table.schema, table.groups, target)
    target.flush()


def write_results(
    results: Results,
    format: str,
    target: BinaryIO,
    settings: AnswerSettings = _DEFAULTS,
    gazetteer: Gazetteer | None = None,
    corrections: Corrections | None = None,
) -> None:
    """Documents with their answers, in any format. The page carries `corrections` on."""
    if format not in DOCUMENT_FORMATS:
        write_table(table(results, settings, gazetteer or Gazetteer.open()), format, target)
        return
    if settings.keep or (settings.top > 1 and format != "html"):
        log.warning("%s has no columns, so `keep` and `top` add nothing to it.", format)
    if format == "html":
        write_review(results, target, corrections)
    else:
        (write_tei if format == "tei" else write_web_annotations)(results, target)
    target.flush()
