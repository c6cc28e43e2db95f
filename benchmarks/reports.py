"""Time the making and opening of a large report, beside one a tenth and a hundredth its size.

    python benchmarks/reports.py RESULT [--toponyms 100000]

RESULT is a folder such as results/wotr/lookup. Its predictions are repeated, each copy moved a
little so that no two share a point. Needs playwright, and chromium on PATH.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import Browser, sync_playwright

from topolocate.tasks.reports.result import report_result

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


def browse(browser: Browser, report: Path) -> list[str]:
    """Seconds to open, to pick a row and to search, each with its processor time in the page."""
    page = browser.new_page(viewport={"width": 1360, "height": 900})
    page.set_default_timeout(120_000)
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def search() -> None:
        page.fill("#search", "river")
        page.wait_for_selector("#count:has-text(' of ')")

    timings, used = [], 0.0
    for action in (lambda: page.goto(report.as_uri()), lambda: page.click("[data-row]"), search):
        start = time.perf_counter()
        action()
        page.evaluate(PAINTED)
        seconds = time.perf_counter() - start
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        timings.append(f"{seconds:.2f} ({metrics['TaskDuration'] - used:.2f})")
        used = metrics["TaskDuration"]
    page.close()
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("result", type=Path)
    parser.add_argument("--toponyms", type=int, default=100_000)
    arguments = parser.parse_args()
    source, metrics = arguments.result / "predictions.parquet", arguments.result / "metrics.json"
    line = "{:>9} {:>6} {:>14} {:>14} {:>14} {:>14}".format
    print("Seconds, with processor seconds in brackets")
    print(line("toponyms", "MB", "make", "open", "pick a row", "search"))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        out = Path(folder)
        report, predictions = out / "report.html", out / "predictions.parquet"
        report_result(out, predictions=source, metrics=metrics, others=[])  # pays for the imports
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for size in (arguments.toponyms // 100, arguments.toponyms // 10, arguments.toponyms):
            pq.write_table(enlarged(pq.read_table(source), size), predictions)
            start, used = time.perf_counter(), time.process_time()
            report_result(out, predictions=predictions, metrics=metrics, others=[])
            make = f"{time.perf_counter() - start:.2f} ({time.process_time() - used:.2f})"
            megabytes = f"{report.stat().st_size / 1e6:.1f}"
            print(line(f"{size:,}", megabytes, make, *browse(browser, report)))


if __name__ == "__main__":
    main()
