"""The second pass: the paragraphs that link to a located page, as clean prose with spans."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from topolocate.schemas.wikipedia import PARAGRAPHS
from topolocate.tasks.engine.parallel import ordered_map
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import Row
from topolocate.tasks.wikipedia.places import Places
from topolocate.tasks.wikipedia.shards import (
    Batch,
    Shards,
    read_counts,
    shard_files,
    worker_count,
    write_counts,
)
from topolocate.tasks.wikipedia.wikitext import link_targets, normal_title


@step("links", resumable=True)
def find_links(out: Path, *, source: Path, places: Path) -> None:
    """`source` is an output of `read_coordinates`. Only that of a dump has articles."""
    groups = [
        (file, group)
        for file in shard_files(source, "articles")
        for group in range(pq.read_metadata(file).num_row_groups)
    ]
    shards = Shards(out, {"paragraphs": PARAGRAPHS})
    start = shards.position[0] if shards.position else 0
    work = list(enumerate(groups))[start:]
    with closing(ordered_map(partial(_read_group, places), work, worker_count())) as batches:
        shards.write(progress("Wikipedia's links", batches, total=len(work), unit="batch"))


@step("links")
def gather_links(out: Path, *, parts: list[Path], counts: Path) -> None:
    """Put the links of every dump file in one folder. `counts` are those of the first pass."""
    files = [file for part in parts for file in shard_files(part, "paragraphs")]
    for number, file in enumerate(files):
        shutil.copyfile(file, out / f"paragraphs-{number:05}.parquet")
    total = sum(map(read_counts, parts), read_counts(counts))
    write_counts(out, total)
    log.info(
        "Wikipedia: %s articles have %s links to located pages, %s of them names in prose.",
        *(f"{total[name]:,}" for name in ("articles", "links resolved", "links kept")),
    )


def _read_group(places: Path, work: tuple[int, tuple[Path, int]]) -> Batch:
    number, (file, group) = work
    with pq.ParquetFile(file) as articles:
        rows = articles.read_row_group(group, use_threads=False).to_pylist()
    counts: Counter[str] = Counter()
    with closing(Places(places)) as index:
        paragraphs = [p for row in rows for p in _paragraphs(row, index, counts)]
    return Batch({"paragraphs": paragraphs}, counts, [number + 1])


def _paragraphs(article: Row, places: Places, counts: Counter[str]) -> Iterator[Row]:
    from topolocate.tasks.wikipedia.prose import clean_paragraph, is_name

    written = Counter(article["targets"].split("\n"))
    titles = {target: normal_title(target) for target in written}
    points = places.find(titles.values())
    located = {target for target, title in titles.items() if title in points}
    outside = sum(written[target] for target in located)
    counts["links resolved"] += outside
    for source in article["paragraphs"] if located else ():
        found = sum(target in located for target in link_targets(source))
        if not found:  # most paragraphs end here, and never reach the parser
            continue
        result = clean_paragraph(source, points)
        if isinstance(result, str):
            counts[f"links dropped: {result}"] += found
            outside -= found
            continue
        text, links = result
        names = [link for link in links if is_name(text[link.start : link.end])]
        counts["links dropped: not a name"] += len(links) - len(names)
        counts["links kept"] += len(names)
        outside -= len(links)
        if names:
            # The same paragraph has the same id in any dump, and in any selection from it.
            digest = hashlib.sha256(repr((article["title"], text, names)).encode()).digest()[:8]
            yield {
                "doc_id": f"wikipedia:{article['title']}#{digest.hex()}",
                "digest": int.from_bytes(digest),
                "text": text,
                "start": [link.start for link in names],
                "end": [link.end for link in names],
                "target": [link.target for link in names],
                "lat": [points[link.target][0] for link in names],
                "lon": [points[link.target][1] for link in names],
            }
    counts["links dropped: outside prose"] += max(outside, 0)
