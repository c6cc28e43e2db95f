"""How the service treats others while it resolves one long text. Times are by the clock."""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

SENTENCE = {"texts": ["Floods closed the port of Mombasa."]}


@contextmanager
def serving() -> Iterator[tuple[psutil.Popen, httpx.Client]]:
    line = [sys.executable, "-m", "topolocate", "api", "--port", "0"]
    with psutil.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "Listening" in line).split()[-1]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield server, client
        finally:
            with suppress(psutil.NoSuchProcess):
                server.kill()


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in [server, *server.children()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="stories, as gzipped JSONL with `text`")
    parser.add_argument("--characters", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with gzip.open(arguments.file, "rt") as lines:
        text = "\n\n".join(json.loads(line)["text"] for line in lines)[: arguments.characters]
    long = {"texts": [text]}
    with serving() as (server, client), ThreadPoolExecutor(1) as other:
        begun, waits = time.perf_counter(), []
        reply = other.submit(client.post, "/resolve", json=long)
        while not reply.done():
            time.sleep(0.25)
            waits.append(client.post("/resolve", json=SENTENCE).elapsed.total_seconds())
        rows, seconds = len(reply.result().json()["rows"]), time.perf_counter() - begun
        print(f"the long text: {rows:,} rows in {seconds:.1f} s")
        median, longest = statistics.median(waits), max(waits)
        print(f"{len(waits)} sentences meanwhile: median {median:.3f} s, longest {longest:.3f} s")

        with suppress(httpx.TimeoutException):
            client.post("/resolve", json=long, timeout=0.5)
        time.sleep(1)
        before = cpu_seconds(server)
        time.sleep(3)
        print(f"CPU in 3 s after its client has gone: {cpu_seconds(server) - before:.2f} s")

        other.submit(client.post, "/resolve", json=long)
        time.sleep(0.5)
        begun = time.perf_counter()
        server.terminate()
        server.wait()
        print(f"from SIGTERM to the end: {time.perf_counter() - begun:.1f} s")


if __name__ == "__main__":
    main()
