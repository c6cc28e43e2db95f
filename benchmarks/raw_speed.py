"""Time raw text end to end, beside another checkout of topolocate and spaCy's small tagger.

    python benchmarks/raw_speed.py corpora/lgl.xml --against ../older-checkout

Each runs in a new process, held to one core unless it says otherwise, and is timed from when its
model is loaded. The other checkout is given a sample, and this one the same sample too.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from topolocate.tasks.corpora.read import iter_corpus

HERE = Path(__file__).parents[1]
_TIMED = """
import json, sys, time
{load}
list(run(["Rain fell in Paris."]))
texts = (json.loads(line) for line in open(sys.argv[1]))
start = time.perf_counter()
for _ in run(texts): pass
print(time.perf_counter() - start)
"""
_OURS = "import topolocate; own = topolocate.load(); run = lambda texts: own.stream(texts{})"
_INDEXED = """
from pathlib import Path
from topolocate import Resolver
from topolocate.tasks.resolve.pipeline import Pipeline
run = Resolver(Pipeline.open(None, Path({!r}), None)).stream
"""
_SPACY = "import spacy; run = spacy.load('en_core_web_sm', enable=['ner']).pipe"


def measure(label: str, load: str, texts: list[str], tree: Path = HERE, cores: int = 1) -> float:
    """Print and return the words a second. The peak is that of the largest process."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(*map(json.dumps, texts), sep="\n", file=file, flush=True)
        child = subprocess.Popen(
            [sys.executable, "-c", _TIMED.format(load=load), file.name],
            cwd=tree,
            env=os.environ | {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{label}: failed")
    words = sum(len(text.split()) for text in texts)
    rate = words / float(child.stdout.read())
    print(
        f"{label:34}{words:10,} words {rate:8,.0f} a second  peak {usage.ru_maxrss / 1000:,.0f} MB",
        flush=True,
    )
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    parser.add_argument("--every", type=int, default=8, help="it is given one text in this many")
    parser.add_argument("--spacy", action="store_true", help="needs en_core_web_sm")
    parser.add_argument("--times", type=int, default=10, help="copies, for memory and two cores")
    parser.add_argument("--index", type=Path, help="the index of a user's gazetteers")
    arguments = parser.parse_args()
    texts = [document.text for document in iter_corpus(arguments.corpus)]
    ours = _OURS.format("")
    whole = measure("topolocate", ours, texts)
    if arguments.against:
        sample = texts[:: arguments.every]
        theirs = measure("the other checkout, a sample", ours, sample, arguments.against.resolve())
        same = measure("topolocate, that sample", ours, sample)
        print(f"{same / theirs:.1f} times as fast on the sample, {whole / theirs:.1f} on the whole")
    if arguments.index:
        measure(
            "topolocate, with the index", _INDEXED.format(str(arguments.index.resolve())), texts
        )
    if arguments.spacy:
        measure("spaCy, finding names only", _SPACY, texts)
    if arguments.times:
        copies = texts * arguments.times
        one = measure(f"topolocate, {arguments.times} copies", ours, copies)
        two = measure("  on two cores", _OURS.format(", jobs=2"), copies, cores=2)
        print(f"two cores give {two / one:.2f} times one")


if __name__ == "__main__":
    main()
