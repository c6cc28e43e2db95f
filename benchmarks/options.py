"""What the options of `resolve` are worth.

python benchmarks/options.py knowledge lgl.xml --model MODEL_TRAINED_WITHOUT_LGL
python benchmarks/options.py corrections topres19th-en.jsonl.xz
python benchmarks/options.py service reuters21578.jsonl.gz
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil
from defusedxml import ElementTree

import topolocate
from topolocate.models.geo.geodesy import NEAR_KM, geodesic_km
from topolocate.schemas.records import Toponym
from topolocate.tasks.corpora.read import iter_corpus

COMMAND = [sys.executable, "-m", "topolocate"]


def stories(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt") as lines:
        return list(map(json.loads, lines))


Key = tuple[str, int]


def _marked(path: Path) -> tuple[list[dict[str, Any]], dict[Key, Toponym]]:
    """Records with the gold spans and no points, and the located gold toponyms."""
    documents = list(iter_corpus(path))
    spans = ([{"start": t.start, "end": t.end} for t in d.toponyms or ()] for d in documents)
    texts = [
        {"id": d.id, "text": d.text, "lang": d.lang, "toponyms": own}
        for d, own in zip(documents, spans, strict=True)
    ]
    return texts, {(d.id, t.start): t for d in documents for t in d.toponyms or () if t.located}


def _hits(rows: list[dict[str, Any]], gold: dict[Key, Toponym]) -> set[Key]:
    return {
        key
        for row in rows
        if (t := gold.get(key := (row["doc_id"], row["start"])))
        and row["lat"] is not None
        and geodesic_km((row["lat"], row["lon"]), (t.lat, t.lon)) <= NEAR_KM
    }


def knowledge(arguments: argparse.Namespace) -> None:
    """A feed's own state is the first division that most of its articles have a gold toponym in."""
    resolver = topolocate.load(arguments.model)
    feeds, states = {}, defaultdict(Counter)
    for article in ElementTree.parse(arguments.file).iter("article"):
        feed = feeds[article.get("docid")] = article.findtext("feedid")
        ids = sorted({admin1.get("geonameid") for admin1 in article.iter("admin1")})
        states[feed].update(filter(resolver.lookup, ids))
    own = {feed: max(ids, key=ids.get, default=None) for feed, ids in states.items()}
    texts, gold = _marked(arguments.file)
    texts = [text | {"feed": feeds[text["id"]]} for text in texts]
    stream = partial(resolver.stream, estimate=True)
    for name, rows in {
        "no option": stream(texts),
        "--context feed": stream(texts, context="feed"),
        "--near its own state": stream(t | {"near": own[t["feed"]]} for t in texts),
        "--near Australia": stream(texts, near="AU"),
    }.items():
        print(f"{name:22}{100 * len(_hits(list(rows), gold)) / len(gold):.1f} of {len(gold)}")


def _trained(texts: list[dict[str, Any]], fixes: dict[Key, Toponym]) -> list[dict[str, Any]]:
    """The rows of a model that is trained on these toponyms alone, in their documents."""
    marks = defaultdict(list)
    for (id, _), t in sorted(fixes.items()):
        marks[id].append({"start": t.start, "end": t.end, "lat": t.lat, "lon": t.lon})
    corpus = [text | {"toponyms": marks[text["id"]]} for text in texts if text["id"] in marks]
    with TemporaryDirectory() as folder:
        Path(folder, "topolocate.toml").write_text("[run]\nsettle_seconds = 0\n")
        Path(folder, "corpora").mkdir()
        Path(folder, "corpora/fixes.jsonl").write_text("\n".join(map(json.dumps, corpus)))
        summary = topolocate.run(folder, experiments="hybrid", folds=2, prefect=False)
        assert summary.ok, summary.failures
        return topolocate.load(Path(folder, "results/fixes/hybrid/model")).resolve(
            texts, estimate=True
        )


def corrections(arguments: argparse.Namespace) -> None:
    """Correct one wrong answer for each of twenty names, and score the other names again."""
    resolver = topolocate.load(arguments.model)
    texts, gold = _marked(arguments.file)
    plain = _hits(resolver.resolve(texts, estimate=True), gold)
    print(f"{len(plain)} of {len(gold)} are right. The change on the other names, in each draw:")
    wrong = {gold[key].text.casefold(): key for key in sorted(gold.keys() - plain)}
    changes = defaultdict(list)
    for seed in range(arguments.draws):
        names = random.Random(seed).sample(sorted(wrong), 20)
        fixes = {wrong[name]: gold[wrong[name]] for name in names}
        rows = [
            {"text": t.text, "lat": t.lat, "lon": t.lon, "doc_id": id}
            for (id, _), t in fixes.items()
        ]
        everywhere = [row | {"doc_id": None} for row in rows]
        others = {key for key, t in gold.items() if t.text.casefold() not in names}
        for way, found in {
            "a file, by document": resolver.resolve(texts, estimate=True, corrections=rows),
            "a file, by name": resolver.resolve(texts, estimate=True, corrections=everywhere),
            "a corpus": _trained(texts, fixes),
        }.items():
            changes[way].append(len(_hits(found, gold) & others) - len(plain & others))
    for way, found in changes.items():
        print(f"{way:22}{found}")


def _seconds(process: psutil.Process) -> tuple[float, float]:
    return time.perf_counter(), sum(process.cpu_times()[:2])


def service(arguments: argparse.Namespace) -> None:
    """One story a request. Start-up is left out on both sides."""
    texts = [{"id": s["id"], "text": s["text"]} for s in stories(arguments.file)[: arguments.limit]]
    with TemporaryDirectory() as folder:
        costs = []
        for part in ([{"text": "From Oslo."}], texts):
            source = Path(folder, "texts.jsonl")
            source.write_text("".join(json.dumps(text) + "\n" for text in part))
            before = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
            done = subprocess.run([*COMMAND, "resolve", source], capture_output=True, check=True)
            after = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
            costs.append([b - a for a, b in zip(before, after, strict=True)])
    expected = list(map(json.loads, done.stdout.splitlines()))
    with subprocess.Popen(
        [*COMMAND, "api", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(line for line in server.stderr or () if "Listening" in line).split()[-1]
            with (
                httpx.Client(base_url=url, timeout=600, trust_env=False) as client,
                ThreadPoolExecutor(16) as clients,
            ):
                client.get("/health")
                before = _seconds(psutil.Process(server.pid))
                replies = list(
                    clients.map(lambda t: client.post("/resolve", json={"texts": [t]}), texts)
                )
                after = _seconds(psutil.Process(server.pid))
        finally:
            server.terminate()
    rows = [row for reply in replies if reply.is_success for row in reply.json()["rows"]]
    errors = sum(not reply.is_success for reply in replies)
    print(f"{len(texts)} requests, {errors} errors, same rows: {rows == expected}")
    for at, clock in enumerate(("wall", "CPU")):
        command, served = costs[1][at] - costs[0][at], after[at] - before[at]
        print(f"{clock}: command {command:.1f} s, service {served:.1f} s, {command / served:.0%}")


def main() -> None:
    parts = {part.__name__: part for part in (knowledge, corrections, service)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--limit", type=int, default=1000, help="stories")
    parser.add_argument("--draws", type=int, default=5, help="of twenty corrections")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
