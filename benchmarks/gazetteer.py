"""Index a GeoNames dump of the size of allCountries, and resolve raw texts with and without it.

    python benchmarks/gazetteer.py SCRATCH_FOLDER --rows 13000000 --texts lgl.xml

The dump is the embedded places, repeated with shifted points and altered names. Each part runs in a
new process, so that its caches are cold and its peak memory is its own. The dump and its index stay
in the folder, and are not made again.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topolocate.models.gazetteer.index import EMBEDDED, SEPARATOR, Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.gazetteer.variants import find_candidates
from topolocate.models.text.tokens import tokenise
from topolocate.schemas.records import Document
from topolocate.tasks.io.atomic import replacing

SYLLABLES = [a + b for a in "bcdfghjklmnprstvz" for b in ("a", "e", "i", "o", "ú", "an", "or")]
TYPES = {
    **{"": "P\tPPL", " Creek": "H\tSTM", " Hill": "T\tHLL"},
    **{" School": "S\tSCH", " Church": "S\tCH", " Lake": "H\tLK"},
}
ENDINGS = ["", "", "", *TYPES]
CLASSES = {"civil": "A", "ppl": "P", "capital": "P", "water": "H", "terrain": "T", "region": "L"}
#: The share of the repeats that keep their name, and so are namesakes of a real place.
NAMESAKES = 0.2


def glued(*parts: object, between: str = "") -> pa.Array:
    texts = (part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts)
    return pc.binary_join_element_wise(*texts, between, null_handling="replace")


def copy_of(places: dict[str, pa.Array], copy: int) -> pa.Array:
    """Lines of a dump. Copy 0 is the places as they are, under any GeoNames ids that they have."""
    count, random = len(places["id"]), np.random.default_rng(copy)
    id = glued(20_000_000 + (copy * count + np.arange(count)) * 7919 % 10**9)
    name, others, type, people = (places[n] for n in ("name", "others", "type", "population"))
    lat, lon, draw = places["lat"].to_numpy(), places["lon"].to_numpy(), random.permutation(count)
    if copy:
        north, east = random.uniform(-0.5, 0.5, (2, count))
        lat, lon = (lat + north).clip(-90, 90), (lon + east + 180) % 360 - 180
        altered = draw >= NAMESAKES * count
        added = pa.array(["", *SYLLABLES]).take((draw % len(SYLLABLES) + 1) * altered)
        ending = draw % len(ENDINGS) * altered
        name = glued(name, added, pa.array(ENDINGS).take(ending))
        others = pc.list_slice(others, 0, 4)
        owners = pc.list_parent_indices(others)
        others = pa.ListArray.from_arrays(
            others.offsets, glued(others.flatten(), added.take(owners))
        )
        type = pa.array([TYPES[own] for own in ENDINGS]).take(ending)
        people = draw % 997 * (draw % 50 == 0)
    else:
        id = pc.if_else(pc.ascii_is_decimal(places["id"]), places["id"], id)
    point = (np.where(abs(axis) < 1e-4, 0, axis.round(5)) for axis in (lat, lon))
    columns = id, name, name, pc.binary_join(others, ","), *point, type, places["country"], ""
    return glued(*columns, draw % 30, "\t\t", people, "\t100\tEtc/UTC\t2026-01-01\n", between="\t")


def generate(path: Path, rows: int) -> str:
    index = Index(EMBEDDED)
    table = index.table()
    places = {name: table[name].combine_chunks() for name in table.column_names}
    places |= {name: places[name].cast(pa.string()) for name in ("id", "name")}
    lines = pc.split_pattern(index.lines.array.cast(pa.string()), SEPARATOR)
    places["others"] = pc.list_slice(lines, 1)
    classes = pa.array([CLASSES.get(kind, "S") for kind, _ in index.types])
    places["type"] = glued(classes.take(index.columns["type"]), places["feature"], between="\t")
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        for copy, first in enumerate(range(0, rows, len(index))):
            file.writelines(copy_of(places, copy)[: rows - first].to_pylist())
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def build(folder: Path, dump: Path) -> str:
    from topolocate.tasks.gazetteers.index import index_gazetteers

    folder.mkdir(exist_ok=True)
    index_gazetteers(folder, files=[dump])
    index, size = Index(folder), sum(file.stat().st_size for file in folder.iterdir())
    return f"{len(index):,} places, {len(index.columns['hash']):,} names, {size / 1e6:,.0f} MB"


def texts_of(source: Path) -> list[Document]:
    from topolocate.tasks.corpora.read import iter_corpus

    return list(iter_corpus(source))


def rate(count: int, start: float) -> str:
    return f"{count / (time.process_time() - start):,.0f}"


def look_up(folder: Path | None, source: Path) -> str:
    documents = texts_of(source)
    texts = [document.text for document in documents]
    names = list({toponym.text for d in documents for toponym in d.toponyms or ()})
    start = time.process_time()
    gazetteer = Gazetteer.open(folder)
    report = f"opened in {time.process_time() - start:.3f} s"
    start = time.process_time()
    for first in range(0, len(texts), 100):
        match_names(gazetteer, tokenise(texts[first : first + 100]))
    report += f"; {rate(sum(len(text.split()) for text in texts), start)} words a second matched"
    start = time.process_time()
    found = sum(
        len(find_candidates(gazetteer, names[first : first + 500]).row)
        for first in range(0, len(names), 500)
    )
    return f"{report}; {rate(len(names), start)} names a second, of {found / len(names):.0f} places"


def resolve(folder: Path | None, source: Path) -> str:
    start = time.process_time()
    from topolocate.tasks.resolve.pipeline import Pipeline

    pipeline = Pipeline.open(None, folder, None)
    list(pipeline.results([Document("", "Floods reached Paris, Texas.")]))
    report = f"first answer in {time.process_time() - start:.2f} s"
    documents = [Document(document.id, document.text) for document in texts_of(source)]
    start = time.process_time()
    list(pipeline.results(documents))
    return f"{report}; {rate(sum(len(d.text.split()) for d in documents), start)} words a second"


def measured(function: Callable[..., str], *arguments: object) -> str:
    start = time.perf_counter()
    report = function(*arguments)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{time.perf_counter() - start:6.1f} s ({usage.ru_utime + usage.ru_stime:.1f} of CPU), "
        f"peak {usage.ru_maxrss / 1000:,.0f} MB. {report}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path, help="a folder with 6 GB free")
    parser.add_argument("--rows", type=int, default=13_000_000)
    parser.add_argument("--texts", type=Path, help="a corpus, whose texts and names are looked up")
    arguments = parser.parse_args()
    dump, folder = arguments.scratch / "allCountries.txt", arguments.scratch / "index"
    parts = {}
    if not dump.exists():
        parts["generate"] = (generate, dump, arguments.rows)
    if not (folder / "counts.json").exists():
        parts["index"] = (build, folder, dump)
    for function in (look_up, resolve) if arguments.texts else ():
        parts[f"{function.__name__}, embedded"] = (function, None, arguments.texts)
        parts[f"{function.__name__}, extended"] = (function, folder, arguments.texts)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for label, part in parts.items():
            print(f"{label:18}", pool.submit(measured, *part).result(), flush=True)


if __name__ == "__main__":
    main()
