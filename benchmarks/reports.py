"""Time large reports and review pages, beside those a tenth and a hundredth their size.

    python benchmarks/reports.py RESULT CORPUS [--toponyms 50000]

RESULT is a folder such as results/lgl/lookup, and CORPUS a file with marked toponyms, which is
resolved for the review page. Both are repeated, each copy moved a little so that no two answers
share a point. Needs playwright, and chromium on PATH.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import Browser, sync_playwright

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.reports.result import report_result
from topolocate.tasks.resolve.pipeline import Pipeline
from topolocate.tasks.resolve.review_page import write_review

Result = tuple[Document, list[Prediction]]

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def enlarged(table: pa.Table, size: int) -> pa.Table:
    table = table.take(np.arange(size) % len(table))
    north, east = np.random.default_rng(0).uniform(-0.5, 0.5, (2, size))
    for name, shift in {"lat": north, "gold_lat": north, "lon": east, "gold_lon": east}.items():
        moved = pa.array(table[name].to_numpy() + shift, from_pandas=True)
        table = table.set_column(table.column_names.index(name), name, moved)
    return table


def repeated(results: list[Result], size: int) -> Iterator[Result]:
    random = np.random.default_rng(0)
    for number, (document, found) in enumerate(cycle(results)):
        moved = [
            p if p.lat is None else replace(p, lat=p.lat + random.uniform(-0.5, 0.5))
            for p in found[:size]
        ]
        yield replace(document, id=str(number)), moved
        if not (size := size - len(moved)):
            return


def browse(browser: Browser, file: Path) -> list[float]:
    """The page's processor seconds to open, pick a row, correct it, zoom the map and search."""
    page = browser.new_page(viewport={"width": 1360, "height": 900})
    page.set_default_timeout(120_000)
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def search() -> None:
        page.fill("#search", "river")
        page.wait_for_selector("#count:has-text(' of ')")

    actions: list[Callable[[], object]] = [
        lambda: page.goto(file.as_uri()),
        lambda: page.evaluate("document.querySelector('.row').click()"),
        lambda: page.evaluate("document.querySelector('#choice-X')?.click()"),
        lambda: page.evaluate("document.querySelector('[title^=Show]').click()"),
        search,
    ]
    used = [0.0]
    for action in actions:
        action()
        page.evaluate(PAINTED)
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        used.append(metrics["TaskDuration"])
    page.close()
    return np.diff(used).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("result", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--toponyms", type=int, default=50_000)
    arguments = parser.parse_args()
    source, metrics = arguments.result / "predictions.parquet", arguments.result / "metrics.json"
    documents = (document.unlabelled() for document in iter_corpus(arguments.corpus))
    results = list(Pipeline.open(None, None, None).results(documents, explain=True))
    line = ("{:>9}" * 9).format
    print("Processor seconds")
    print(line("page", "toponyms", "MB", "make", "open", "pick", "correct", "zoom", "search"))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        out = Path(folder)
        predictions = out / "predictions.parquet"
        report_result(out, predictions=source, metrics=metrics, others=[])  # pays for the imports
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for size in (arguments.toponyms // 100, arguments.toponyms // 10, arguments.toponyms):
            pq.write_table(enlarged(pq.read_table(source), size), predictions)
            with (out / "review.html").open("wb", buffering=0) as target:
                makers = {
                    "review": partial(
                        write_review, list(repeated(results, size)), target, Gazetteer.open()
                    ),
                    "report": partial(
                        report_result, out, predictions=predictions, metrics=metrics, others=[]
                    ),
                }
                for name, make in makers.items():
                    start, file = time.process_time(), out / f"{name}.html"
                    make()
                    figures = [time.process_time() - start, *browse(browser, file)]
                    figures.insert(0, file.stat().st_size / 1e6)
                    print(line(name, f"{size:,}", *(f"{figure:.2f}" for figure in figures)))


if __name__ == "__main__":
    main()
