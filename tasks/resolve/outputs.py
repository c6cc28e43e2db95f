"""Write what `resolve` found, as it arrives, to an open file or pipe, which is left open."""

from itertools import chain
from typing import BinaryIO

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.formats import DOCUMENT_FORMATS
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.writers import WRITERS
from topolocate.tasks.reports.readers import write_counts, write_points
from topolocate.tasks.resolve.annotations import write_tei, write_web_annotations
from topolocate.tasks.resolve.corrections import Corrections
from topolocate.tasks.resolve.review_page import write_review
from topolocate.tasks.resolve.rows import Results, Table, table

_DEFAULTS = AnswerSettings()


def _write_map(table: Table, target: BinaryIO, gazetteer: Gazetteer, by: str) -> None:
    rows = chain.from_iterable(table.groups)
    if by in ("document", "location"):
        write_points(rows, table.kept, target)
    elif by == "area" and (polygons := table.polygons):
        outlines = polygons.outlines()
        order = dict.fromkeys([*table.counted, *range(len(polygons))])
        shapes = [(polygons.names[at], outlines[at]) for at in order]
        write_counts(rows, by, target, gazetteer, shapes)
    else:
        write_counts(rows, by, target, gazetteer)


def write_table(
    table: Table,
    format: str,
    target: BinaryIO,
    gazetteer: Gazetteer | None = None,
    by: str = "location",
) -> None:
    """As html, it is a map for readers, of the kind that suits `by`."""
    if format == "html":
        _write_map(table, target, gazetteer or Gazetteer.open(), by)
    else:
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
    """Documents with their answers, in any format. The review page carries `corrections` on."""
    gazetteer = gazetteer or Gazetteer.open()
    if format not in DOCUMENT_FORMATS or settings.by != "toponym":
        write_table(table(results, settings, gazetteer), format, target, gazetteer, settings.by)
        return
    if settings.keep or (settings.top > 1 and format != "html"):
        log.warning("%s has no columns, so `keep` and `top` add nothing to it.", format)
    if format == "html":
        write_review(results, target, gazetteer, corrections)
    else:
        (write_tei if format == "tei" else write_web_annotations)(results, target)
    target.flush()
