"""The page that sets every corpus and experiment side by side."""

import math
from pathlib import Path
from typing import Any
from urllib.parse import quote

from topolocate.schemas.tables import CELLS
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_json, read_table
from topolocate.tasks.reports.page import write_page
from topolocate.tasks.reports.published import known_corpus, published_learners, published_resolvers


@step("report")
def report_index(
    out: Path, *, metrics: list[Path], cells: dict[str, Path], outdated: list[str]
) -> None:
    """Write index.html.

    `cells` gives each corpus's cells.parquet. `outdated` lists, as "corpus/experiment", the results
    that were made from an earlier version of their corpus.
    """
    results = sorted(map(read_json, metrics), key=lambda r: (r["corpus"], r["experiment"]))
    for result in results:
        folders = result["corpus"], result["experiment"]
        result["outdated"] = "/".join(folders) in outdated
        result["link"] = "/".join(quote(name, safe="") for name in folders) + "/report.html"
    grids = {corpus: _grid(path) for corpus, path in sorted(cells.items())}
    corpora = [
        _corpus(name, [r for r in results if r["corpus"] == name], grids.get(name))
        for name in sorted({r["corpus"] for r in results} | set(grids))
    ]
    with (out / "index.html").open("wb") as target:
        write_page(
            "index.html",
            target,
            corpora=corpora,
            results=results,
            properties=sorted({p["name"] for grid in grids.values() for p in grid["properties"]}),
            data=[{"corpus": name, **grid} for name, grid in grids.items() if grid["properties"]],
        )


def _corpus(
    name: str, results: list[dict[str, Any]], grid: dict[str, Any] | None
) -> dict[str, Any]:
    # The counts of an outdated result describe a corpus that is no longer there.
    current = [result for result in results if not result["outdated"]]
    counts = current[0]["counts"] if current else {}
    return {
        "name": name,
        "results": results,
        "counts": counts,
        "cells": len(grid["lat"]) if grid else None,
        "statistics": known_corpus(name, counts).get("statistics", {}),
        "resolvers": published_resolvers(current),
        "learners": published_learners([r for r in current if "classes" in r]),
    }


def _grid(path: Path) -> dict[str, Any]:
    table = read_table(path)
    columns = table.to_pydict()
    return {
        "lat": [round(lat, 3) for lat in columns["lat"]],
        "lon": [round(lon, 3) for lon in columns["lon"]],
        "properties": [
            {
                "name": field.name,
                "unit": (field.metadata or {}).get(b"unit", b"").decode(),
                "values": [
                    float(f"{value:.5g}") if value is not None and math.isfinite(value) else None
                    for value in columns[field.name]
                ],
            }
            for field in table.schema
            if field.name not in CELLS.names
        ],
    }
