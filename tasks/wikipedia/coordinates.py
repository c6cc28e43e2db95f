"""The first pass over each file of wikipedia/: its coordinates, redirects and prose."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.schemas.wikipedia import ARTICLES, GEO_TAGS, PAGES
from topolocate.tasks.engine.parallel import ordered_map
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.files import read_head
from topolocate.tasks.io.store import Row, write_rows
from topolocate.tasks.io.tabular import read_records
from topolocate.tasks.wikipedia import wikitext
from topolocate.tasks.wikipedia.dump import Run, decompressing, read_pages, read_runs, read_site
from topolocate.tasks.wikipedia.geo_tags import read_geo_tags
from topolocate.tasks.wikipedia.shards import Batch, Shards, worker_count, write_counts

_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<")
_SQL = re.compile(rb"^(?:CREATE TABLE|INSERT INTO|-- (?:MySQL|MariaDB) dump)", re.MULTILINE)
#: zip, 7z, Zstandard and tar.
_PACKED = re.compile(rb"PK\x03\x04|7z\xbc\xaf|\x28\xb5\x2f\xfd|.{256}\0ustar", re.DOTALL)
_STREAM_INDEX = re.compile(rb"\d+:\d+:")
_TITLE = {"title": ("page", "page title", "article", "article title", "name")}


@step("coordinates", resumable=True)
def read_coordinates(out: Path, *, file: Path) -> None:
    """Read a dump, a geo_tags dump or a table of titles, whichever the file turns out to be."""
    if file.is_dir():
        raise InputError(f"{file}: a folder. Put dumps and tables directly in wikipedia/.")
    with decompressing(file):
        head = read_head(file, size=1 << 16)
    if _PACKED.match(head):
        raise InputError(
            f"{file}: an archive or a workbook, which is not read here. Unpack a dump, or pack it "
            'with gzip, bzip2 or xz alone. Save a table as "CSV UTF-8".'
        )
    counts: Counter[str] = Counter()
    if _XML.match(head):
        if b"<mediawiki" not in head:
            raise InputError(
                f"{file}: XML or HTML, but not a MediaWiki export (it has no <mediawiki>). "
                "Use a pages-articles dump, or a file from Special:Export."
            )
        shards = Shards(out, {"pages": PAGES, "articles": ARTICLES})
        runs = read_runs(read_site(file), shards.position)
        with closing(ordered_map(_read_run, runs, worker_count())) as batches:
            shards.write(batches)
        return
    if _SQL.search(head):
        write_rows(out / "geo_tags-00000.parquet", GEO_TAGS, read_geo_tags(file, counts))
    elif _STREAM_INDEX.match(head):
        counts["multistream indexes, not needed"] += 1
    else:
        write_rows(out / "titles-00000.parquet", PAGES, _read_titles(file, counts))
    write_counts(out, counts)


def _read_titles(file: Path, counts: Counter[str]) -> Iterator[Row]:
    for record in read_records(file, _TITLE, ("title", "lat", "lon"), headerless=True):
        title, point = wikitext.normal_title(record.text("title") or ""), record.point()
        if title and point:
            counts["titles"] += 1
            yield {"title": title, "lat": point[0], "lon": point[1]}
        else:
            counts[f"titles dropped: no {'coordinates' if title else 'title'}"] += 1


def _read_run(run: Run) -> Batch:
    from topolocate.tasks.wikipedia.page_coordinates import own_point

    media = wikitext.media_pattern(run.site.media_namespaces)
    counts: Counter[str] = Counter()
    pages: list[Row] = []
    articles: list[Row] = []
    for page in read_pages(run):
        counts["pages"] += 1
        title = wikitext.normal_title(page.title)
        if not page.is_article or not title:
            counts["pages dropped: not an article"] += 1
            continue
        row: dict[str, object] = {"page_id": page.id, "title": title}
        pages.append(row)
        if target := page.redirect or wikitext.redirect_target(page.text):
            counts["redirects"] += 1
            row["redirect"] = wikitext.normal_title(target)
            continue
        counts["articles"] += 1
        text = wikitext.strip_hidden(page.text)
        point = own_point(text)
        if isinstance(point, tuple):
            counts["articles with coordinates"] += 1
            row["lat"], row["lon"] = point
        elif point:
            counts[f"coordinates dropped: {point}"] += 1
        paragraphs = wikitext.linked_paragraphs(text, media)
        targets = "\n".join(wikitext.link_targets(page.text))
        articles.append({"title": title, "paragraphs": paragraphs, "targets": targets})
    return Batch({"pages": pages, "articles": articles}, counts, run.end)
