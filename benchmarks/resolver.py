"""Time the shipped resolver on marked spans: throughput by CPU time, a cold start, and a book.

python benchmarks/resolver.py corpora/lgl.xml
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import topolocate
from topolocate.schemas.records import Document
from topolocate.tasks.corpora.read import iter_corpus

SENTENCE = {"text": "Hail fell on Paris, Texas.", "toponyms": [{"start": 13, "end": 18}]}


def seconds(resolver: topolocate.Resolver, documents: list[Document]) -> tuple[float, int]:
    start = time.process_time()
    rows = resolver.resolve(documents)
    return time.process_time() - start, len(rows)


def book(documents: list[Document]) -> Document:
    """The documents as one."""
    toponyms, at = [], 0
    for document in documents:
        toponyms += [replace(t, start=t.start + at, end=t.end + at) for t in document.toponyms]
        at += len(document.text) + 1
    return Document("book", "\n".join(document.text for document in documents), tuple(toponyms))


def cold_start() -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "topolocate", "resolve", "-"]
    subprocess.run(command, input=json.dumps(SENTENCE).encode(), capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    documents = [document.unlabelled() for document in iter_corpus(parser.parse_args().corpus)]

    print(f"cold start, median of 3: {sorted(cold_start() for _ in range(3))[1]:.2f} s")
    resolver = topolocate.load()
    for names in ("new to it", "met before"):
        taken, count = seconds(resolver, documents)
        print(f"{count:,} toponyms, names {names}: {count / taken:,.0f} a second")
    for copies in (1, 4):
        taken, count = seconds(resolver, [book(documents * copies)])
        print(f"one document of {count:,} toponyms: {taken:.1f} s, {count / taken:,.0f} a second")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
