"""Small model-labelled workspaces, and ways to run the command line on them."""

import json
import os
import random
import subprocess
import sys
import time

import pyarrow.parquet as pq

REGIONS = [
    {"Paris": (48.853, 2.349), "Lyon": (45.748, 4.847), "Marseille": (43.297, 5.381)},
    {"Paris": (33.661, -95.556), "Dallas": (32.783, -96.807), "Houston": (29.763, -95.363)},
    {"Nairobi": (-1.283, 36.817), "Mombasa": (-4.055, 39.664), "Kisumu": (-0.102, 34.762)},
]
COMMAND = [sys.executable, "-m", "topolocate"]


def records(count=40, seed=0, split=True):
    """Documents with two toponyms each. With `split`, every fourth is a test document."""
    rng = random.Random(seed)
    made = []
    for i in range(count):
        first, second = rng.sample(sorted(REGIONS[i % 3].items()), 2)
        text = f"Report {seed}-{i}: the road from {first[0]} to {second[0]} is open."
        toponyms = [
            {"start": text.index(name), "end": text.index(name) + len(name), "lat": y, "lon": x}
            for name, (y, x) in (first, second)
        ]
        part = {"split": "train" if i % 4 else "test"} if split else {}
        made.append({"id": f"d{i}", "text": text, "toponyms": toponyms, **part})
    return made


def write_corpus(workspace, name, documents):
    path = workspace / "corpora" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


def feed(count):
    """Marked texts with no ids."""
    return [
        {"text": r["text"], "toponyms": [r["text"][t["start"] : t["end"]] for t in r["toponyms"]]}
        for r in records(count)
    ]


def write_feed(workspace, documents, name="feed.jsonl"):
    path = workspace / "inbox" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


def shards_done(summary):
    return sum(" shard " in job for job in summary.computed)


def configure(workspace, run='experiments = ["lookup"]', tables=""):
    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / "topolocate.toml").write_text(f"[run]\nsettle_seconds = 0\n{run}\n{tables}\n")


def predictions(workspace, result="roads/lookup"):
    return pq.read_table(workspace / "results" / result / "predictions.parquet").to_pylist()


def stages(summary):
    return {job.split()[0] for job in summary.computed}


def topolocate(*arguments, env=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=900,
        **options,
    )


def wait_for(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found
