"""Index and use a generated GeoNames dump of the size of allCountries, and scan with it.

    python benchmarks/gazetteer.py SCRATCH_FOLDER --rows 13000000 --texts news.jsonl.gz

Each part runs in a new process, so that its peak memory is its own. The dump and its index stay in
the folder, and are not made again.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from topolocate.models.classes.scan import scan
from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED, Gazetteer
from topolocate.tasks.gazetteers.index import index_gazetteers
from topolocate.tasks.io.atomic import replacing
from topolocate.tasks.resolve.texts import read_texts

SYLLABLES = [a + b for a in "bcdfghjklmnprstvz" for b in ("a", "e", "i", "o", "ú", "an", "or")]
HALVES = [a + b for a in SYLLABLES for b in SYLLABLES]
ENDINGS = ["", "", "", " Creek", " Hill", " School", " Church", " Lake"]
TYPES = ["P\tPPL", "P\tPPL", "P\tPPL", "H\tSTM", "T\tMT", "S\tSCH", "S\tCH", "H\tLK"]
CYRILLIC = str.maketrans("abcdefghijklmnoprstúvz", "абцдефгхийклмнопрстувз")


@cache
def real_names() -> list[str]:
    """The most repeated names are real ones, so that real texts meet their namesakes."""
    names = sorted({place.name for place in Index(EMBEDDED).places() if place.name})
    return [names[index] for index in np.random.default_rng(0).permutation(len(names))]


def name_of(number: int) -> str:
    if number < len(real_names()):
        return real_names()[number]
    rest, ending = divmod(number, len(ENDINGS))
    first, second = divmod(rest * 7919 % len(HALVES) ** 2, len(HALVES))
    return HALVES[first].title() + HALVES[second] + ENDINGS[ending]


def draw_names(random: np.random.Generator, count: int) -> list[int]:
    """Two in five are unique. The rest follow Zipf, and the commonest has one row in 1,700."""
    repeated = (100 * 20_000 ** random.random(count)).astype(int) - 100
    unique = random.integers(2_000_000, 10**9, count)
    return np.where(random.random(count) < 0.6, repeated, unique).tolist()


def generate(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        for first in range(0, rows, 100_000):
            count = min(100_000, rows - first)
            # A dump is in order of country, so its ids come in runs that are not in order.
            ids = 20_000_000 + first * 7919 % 10**9 * 3 + np.arange(count)
            points = random.uniform((-60, -180), (75, 180), (count, 2)).tolist()
            country = chr(65 + first // 100_000 % 26) + chr(65 + first // 2_600_000 % 26)
            for id, number, (lat, lon) in zip(
                ids.tolist(), draw_names(random, count), points, strict=True
            ):
                name = name_of(number)
                others = [f"Old {name}", name + "ski"][: id % 4]
                if id % 4 == 3:
                    others.append(name.translate(CYRILLIC))
                file.write(
                    f"{id}\t{name}\t{name.replace('ú', 'u')}\t{','.join(others)}\t{lat:.5f}\t"
                    f"{lon:.5f}\t{TYPES[number % 8]}\t{country}\t\t{id % 30:02}\t{id % 400}\t\t\t"
                    f"{id % 9973 if id % 20 == 0 else 0}\t\t100\tEtc/UTC\t2026-01-01\n"
                )


def index(folder: Path, dump: Path) -> str:
    index_gazetteers(folder, files=[dump])
    return f"{(folder / 'index.sqlite').stat().st_size / 1e6:,.0f} MB on disk"


def look_up(folder: Path | None) -> str:
    start = time.perf_counter()
    gazetteer = Gazetteer.open(folder)
    gazetteer.lookup("Paris")
    report = f"opened in {time.perf_counter() - start:.2f} s"
    if folder is None:
        return report
    name, start = name_of(0), time.perf_counter()
    commonest = len(gazetteer.lookup(name))
    report += f"; {commonest:,} namesakes in {1000 * (time.perf_counter() - start):.0f} ms"
    # Every name is new, so the cache never helps.
    names = [name_of(number) for number in range(1, 2_000_000, 200)]
    start = time.perf_counter()
    places = sum(len(gazetteer.lookup(name)) for name in names)
    rate = len(names) / (time.perf_counter() - start)
    return f"{report}; {rate:,.0f} new names a second, of {places / len(names):.1f} places each"


def scan_texts(folder: Path | None, source: Path) -> str:
    def fail(error: Exception) -> None:
        raise error

    gazetteer = Gazetteer.open(folder)
    texts = [document.text for document in read_texts(source, fail)]
    start = time.perf_counter()
    found = sum(len(scan(text, gazetteer)) for text in texts)
    seconds = time.perf_counter() - start
    return f"{found:,} names in {sum(len(t.split()) for t in texts):,} words in {seconds:.1f} s"


def measured(function: Callable[..., str | None], *arguments: object) -> str:
    start = time.perf_counter()
    report = function(*arguments) or ""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{time.perf_counter() - start:6.1f} s ({usage.ru_utime + usage.ru_stime:.1f} of CPU), "
        f"peak {usage.ru_maxrss / 1000:,.0f} MB. {report}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path, help="a folder with 6 GB free")
    parser.add_argument("--rows", type=int, default=13_000_000)
    parser.add_argument("--texts", type=Path, help="texts to scan")
    arguments = parser.parse_args()
    dump, folder = arguments.scratch / "allCountries.txt", arguments.scratch / "index"
    parts = {"embedded": (look_up, None)}
    if not dump.exists():
        parts["generate"] = (generate, dump, arguments.rows)
    if not (folder / "counts.json").exists():
        parts["index"] = (index, folder, dump)
    parts["look up"] = (look_up, folder)
    if arguments.texts:
        parts["scan, embedded"] = (scan_texts, None, arguments.texts)
        parts["scan, extended"] = (scan_texts, folder, arguments.texts)
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for label, part in parts.items():
            print(f"{label:15}", pool.submit(measured, *part).result(), flush=True)


if __name__ == "__main__":
    main()
