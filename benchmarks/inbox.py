"""An inbox of many short documents through `run`: changes, kills, size and workers.

python benchmarks/inbox.py lgl.xml --size 100000 [--raw] [PART ...]

The documents are the corpus's sentences that hold a toponym, each copy with a number of its own.
CPU time is that of the run and all its children, Prefect's temporary server among them. Memory
is the peak of the largest process. It runs on Linux.
"""

import argparse
import filecmp
import json
import os
import random
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil

from topolocate.tasks.corpora.read import iter_corpus

RESULT = "results/inbox/feed.jsonl"
SENTENCE = r"[A-Z][^\n]{30,200}?[a-z]{3}[.!?](?=\s|$)"
Record = dict[str, Any]


def sentences(corpus: Path, raw: bool, words: int | None) -> Iterator[Record]:
    pattern = rf"\S+(?: +\S+){{{words - 1}}}" if words else SENTENCE
    for document in iter_corpus(corpus):
        for found in re.finditer(pattern, document.text):
            at, end = found.span()
            inside = [t for t in document.toponyms or () if at <= t.start and t.end <= end]
            if spans := [{"start": t.start - at, "end": t.end - at} for t in inside]:
                yield {"text": found[0]} | ({} if raw else {"toponyms": spans})


def numbered(pool: list[Record], size: int) -> Iterator[Record]:
    return (r | {"text": f"{r['text']} {n}"} for n, r in enumerate(islice(cycle(pool), size)))


def write(workspace: Path, records: Iterator[Record], workers: int = 0) -> Path:
    (workspace / "inbox").mkdir(parents=True, exist_ok=True)
    dask = f'dask = "local"\ndask_workers = {workers}' if workers else ""
    (workspace / "topolocate.toml").write_text(f"[run]\nsettle_seconds = 0\n{dask}\n")
    with (workspace / "inbox/feed.jsonl").open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return workspace


def finished(workspace: Path) -> dict[Path, int]:
    """When each shard's answers were written."""
    found = {}
    for path in workspace.glob("cache/resolve/*/answers"):
        with suppress(FileNotFoundError):
            found |= {} if path.parent.suffix else {path: path.stat().st_mtime_ns}
    return found


@dataclass
class Cost:
    wall: float
    cpu: float
    peak: float  # GB, of the largest process
    shards: int

    def __str__(self) -> str:
        return f"{self.shards} shards, {self.wall:.0f} s, {self.cpu:.1f} s CPU, {self.peak:.2f} GB"


def run(workspace: Path, flags: list[str], watch: Callable[[Any], None] | None = None) -> Cost:
    before, started = finished(workspace), time.perf_counter()
    command = [sys.executable, "-m", "topolocate", "-q", "run", "-w", str(workspace), *flags]
    process = psutil.Popen(command)
    while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0]:
        with suppress(psutil.Error):
            if watch:
                watch(process)
        time.sleep(0.2)
    _, status, usage = ended
    assert os.waitstatus_to_exitcode(status) in (0, -9), status
    wall, shards = time.perf_counter() - started, finished(workspace).items() - before.items()
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, len(shards))


def same(first: Path, second: Path) -> str:
    equal = filecmp.cmp(first / RESULT, second / RESULT, shallow=False)
    return "the same bytes as a fresh run" if equal else "DIFFERS from a fresh run"


def change(folder: Path, pool: list[Record], size: int, flags: list[str]) -> None:
    records = list(numbered(pool, size + 10))
    first = run(write(folder / "kept", islice(records, size)), flags)
    print(f"first run: {first}")

    def again(name: str) -> None:
        cost = run(write(folder / "kept", iter(records)), flags)
        shares = (
            f"{cost.shards / first.shards:.1%} of the shards, {cost.cpu / first.cpu:.1%} of CPU"
        )
        print(f"{name}: {cost}: {shares}")

    again("ten appended")
    records[size // 2] = records[size // 2] | {"text": records[size // 2]["text"] + " Edited."}
    again("one edited")
    records.insert(size // 4, pool[0])
    again("one inserted")
    run(write(folder / "fresh", iter(records)), flags)
    print(
        f"{same(folder / 'kept', folder / 'fresh')}; {len(finished(folder / 'kept'))} shards kept"
    )


def kill(folder: Path, pool: list[Record], size: int, flags: list[str], workers: int = 0) -> None:
    fresh = write(folder / "fresh", numbered(pool, size))
    total = run(fresh, ["--no-prefect"]).shards
    workspace = write(folder / "killed", numbered(pool, size), workers)
    moments = sorted(random.Random(0).sample(range(1, total - 2), 10))
    killer = Killer(workspace, moments, bool(workers))
    while not (workspace / RESULT).exists():
        run(workspace, flags, killer)
    redone = len(killer.seen - finished(workspace).items())
    print(
        f"{len(killer.lost)} kills, each of which lost at most {max(killer.lost)} shard: "
        f"{redone} finished shards of {total} redone, {same(workspace, fresh)}"
    )


def kill_worker(folder: Path, pool: list[Record], size: int, flags: list[str]) -> None:
    kill(folder, pool, size, [], workers=2)


class Killer:
    """Kills when so many shards are finished, and a random moment later."""

    def __init__(self, workspace: Path, moments: list[int], worker: bool) -> None:
        self.workspace, self.moments, self.worker = workspace, moments, worker
        self.seen: set[tuple[Path, int]] = set()
        self.lost: list[int] = []

    def __call__(self, process: psutil.Process) -> None:
        self.seen |= (done := finished(self.workspace)).items()
        if not self.moments or len(done) < self.moments[0]:
            return
        time.sleep(random.random() / 2)
        candidates = process.children(recursive=True) if self.worker else [process]
        in_hand = {
            member: sum(file.path.endswith(".partial/answers") for file in member.open_files())
            for member in candidates
        }
        if victims := [member for member, count in in_hand.items() if count or not self.worker]:
            (victim := random.choice(victims)).kill()
            self.lost.append(in_hand[victim])
            self.moments.pop(0)


def scale(folder: Path, pool: list[Record], size: int, flags: list[str]) -> None:
    costs = []
    for count in (size // 10, size):
        costs.append(cost := run(write(folder / str(count), numbered(pool, count)), flags))
        disk = sum(f.stat().st_size for f in (folder / str(count)).glob("cache/resolve/*/*"))
        rate = f"{count / cost.cpu:,.0f} documents a CPU second"
        print(f"{count:,}: {cost}, {rate}, {disk / count:.0f} bytes a document in the cache")
    small, large = costs
    print(f"{large.wall / small.wall:.1f} times the time, {large.cpu / small.cpu:.1f} of CPU")


def workers(folder: Path, pool: list[Record], size: int, flags: list[str]) -> None:
    one, two = (run(write(folder / str(n), numbered(pool, size), n), []) for n in (1, 2))
    print(f"one worker: {one}\ntwo: {two}: {one.wall / two.wall:.2f} times as fast")
    print(same(folder / "1", folder / "2"))


def main() -> None:
    parts = {part.__name__: part for part in (change, kill, kill_worker, scale, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--words", type=int, help="runs of so many words, in place of sentences")
    parser.add_argument("--raw", action="store_true", help="leave the toponyms to be recognised")
    parser.add_argument("--no-prefect", action="store_true", help="where Dask is not needed")
    options = parser.parse_intermixed_args()
    pool = list(sentences(options.corpus, options.raw, options.words))
    print(f"{sum(len(r['text']) for r in pool) / len(pool):.0f} characters a document")
    for name in options.parts or parts:
        folder = Path(tempfile.mkdtemp())
        try:
            parts[name](folder, pool, options.size, ["--no-prefect"] * options.no_prefect)
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
