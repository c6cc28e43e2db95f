"""Pages a second against a plain mwparserfromhell loop, and peak memory as the dump grows.

    python benchmarks/wikipedia.py DUMP.xml.bz2 TITLES.tsv

Larger dumps are the given one repeated under new titles. Each measurement is a fresh process.
"""

import argparse
import bz2
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil


def plain_loop(dump: Path, titles: Path) -> None:
    """One pass that parses each article and lists its links. It leaves the prose uncleaned."""
    import mwparserfromhell

    located = {line.split("\t")[0] for line in titles.read_text(encoding="utf-8").splitlines()}
    links = 0
    with bz2.open(dump) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}page"):
                if element.findtext("{*}ns") == "0" and element.find("{*}redirect") is None:
                    code = mwparserfromhell.parse(element.findtext("{*}revision/{*}text"))
                    links += sum(str(link.title) in located for link in code.ifilter_wikilinks())
                element.clear()
    print(links)


def pipeline(dump: Path, titles: Path) -> None:
    """Every step from the files to clean paragraphs."""
    from topolocate.tasks.wikipedia.coordinates import read_coordinates
    from topolocate.tasks.wikipedia.links import find_links, gather_links
    from topolocate.tasks.wikipedia.places import index_places
    from topolocate.tasks.wikipedia.shards import read_counts

    with tempfile.TemporaryDirectory() as work:

        def run(step, **arguments):
            out = Path(tempfile.mkdtemp(dir=work))
            step(out, **arguments)
            return out

        sources = [run(read_coordinates, file=file) for file in (dump, titles)]
        index = run(index_places, sources=sources)
        part = run(find_links, source=sources[0], places=index / "places.sqlite")
        print(read_counts(run(gather_links, parts=[part], counts=index))["links resolved"])


def repeat(dump: Path, times: int, target: Path) -> int:
    """Write a multistream dump of `times` copies, and return its number of pages."""
    xml = bz2.decompress(dump.read_bytes())
    start, end = xml.index(b"<page>"), xml.rindex(b"</mediawiki>")

    def renamed(copy: int) -> bytes:
        return bz2.compress(xml[start:end].replace(b"</title>", b" %d</title>" % copy))

    with target.open("wb") as file, ThreadPoolExecutor() as pool:
        file.write(bz2.compress(xml[:end]))
        file.writelines(pool.map(renamed, range(1, times)))
        file.write(bz2.compress(xml[end:]))
    return times * xml.count(b"<page>")


def measure(way: str, dump: Path, titles: Path, pages: int) -> tuple[float, float]:
    """Print a row, and return pages a second of the clock and of the processor.

    Memory and processor time include the workers'.
    """
    command = [sys.executable, __file__, str(dump), str(titles), "--only", way]
    began, peak, used = time.perf_counter(), 0, {}
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(p.memory_info().rss for p in family))
            used |= {p.pid: sum(p.cpu_times()[:2]) for p in family}
        time.sleep(0.1)
    seconds = time.perf_counter() - began
    if process.returncode:
        sys.exit(f"{way} failed")
    print(
        f"{way:10} {pages:6,} pages {seconds:6.1f} s {sum(used.values()):6.1f} s of processor "
        f"{pages / seconds:5.0f} pages/s {peak / 2**20:5.0f} MB "
        f"{int(process.stdout.read()):7,} links",
        flush=True,
    )
    return pages / seconds, pages / sum(used.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("titles", type=Path)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--only", choices=["plain_loop", "pipeline"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        globals()[arguments.only](arguments.dump, arguments.titles)
        return
    with tempfile.TemporaryDirectory() as work:
        dump, plain = Path(work) / "dump.xml.bz2", None
        for times in arguments.times:
            pages = repeat(arguments.dump, times, dump)
            # The loop's speed does not depend on the size, so it is timed once.
            plain = plain or measure("plain_loop", dump, arguments.titles, pages)
            clock, processor = measure("pipeline", dump, arguments.titles, pages)
            print(
                f"{times} times the size: {clock / plain[0]:.1f} times as fast as the plain loop "
                f"by the clock, and {processor / plain[1]:.1f} times by processor time",
                flush=True,
            )


if __name__ == "__main__":
    main()
