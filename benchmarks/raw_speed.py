"""Time raw text end to end, beside another checkout of topolocate and spaCy's small tagger.

    python benchmarks/raw_speed.py DATA --against ../older-checkout --spacy

DATA is as for scripts/build_recogniser.py. Each runs in a new process with one thread, and is timed
in CPU seconds from when its model is loaded, so its caches are cold. The other checkout runs in its
own .venv if it has one. The two take turns, and the median of the ratios is given.
"""

import argparse
import json
import lzma
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import regex

from topolocate.tasks.corpora.read import iter_corpus

HERE = Path(__file__).parents[1]
_TIMED = """
import json, re, sys, time
{load}
list(run(["Rain fell in Paris."]))
texts = (json.loads(line) for line in open(sys.argv[1]))
start = time.process_time()
for _ in run(texts): pass
seconds, status = time.process_time() - start, open("/proc/self/status").read()
print(seconds, *(re.search(key + r":\\s*(\\d+)", status)[1] for key in ("VmHWM", "RssAnon")))
"""
_OURS = "import topolocate; run = topolocate.load().stream"
_SPACY = "import spacy; run = spacy.load('en_core_web_sm', enable=['ner']).pipe"
#: Two characters of Chinese or Japanese count as a word, and five of Thai.
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\p{Thai}{1,5}"
    r"|[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)


def words_in(text: str) -> int:
    return len(text.split() if text.isascii() else _WORD.findall(text))


def measure(label: str, load: str, texts: list[str], tree: Path = HERE) -> float:
    """Print and return the words a second."""
    python = tree / ".venv/bin/python"
    with tempfile.NamedTemporaryFile("w") as file:
        print(*map(json.dumps, texts), sep="\n", file=file, flush=True)
        done = subprocess.run(
            [
                python if python.exists() else sys.executable,
                "-c",
                _TIMED.format(load=load),
                file.name,
            ],
            cwd=tree,
            env=os.environ | {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise SystemExit(f"{label}: {done.stderr}")
    words, (seconds, peak, own) = sum(map(words_in, texts)), map(float, done.stdout.split())
    print(
        f"{label:30}{words:11,} words {words / seconds:7,.0f} a second  peak {peak / 1024:,.0f} MB"
        f"  at the end, less mapped files {own / 1024:,.0f} MB",
        flush=True,
    )
    return words / seconds


def plain(*paths: Path) -> list[str]:
    lines = (line for path in paths for line in lzma.decompress(path.read_bytes()).splitlines())
    return [json.loads(line)["text"] for line in lines]


def varied(folder: Path, words: int) -> list[str]:
    """That many words of all the plain text, in any language, and no text twice."""
    texts, kept = plain(*sorted(folder.iterdir())), []
    random.Random(0).shuffle(texts)
    while words > 0 and texts:
        kept.append(texts.pop())
        words -= words_in(kept[-1])
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder that holds corpora/ and ner/")
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    parser.add_argument("--every", type=int, default=7, help="take one NTREX text in this many")
    parser.add_argument("--turns", type=int, default=3, help="runs of each checkout")
    parser.add_argument("--spacy", action="store_true", help="needs en_core_web_sm")
    parser.add_argument("--memory", type=int, nargs="+", help="time only so many varied words")
    arguments = parser.parse_args()
    folder = arguments.data / "ner/unlabelled"
    for words in arguments.memory or ():
        measure("varied text", _OURS, varied(folder, words))
    if arguments.memory:
        return
    lgl = [document.text for document in iter_corpus(arguments.data / "corpora/lgl.xml")]
    ntrex = plain(*sorted(folder.glob("ntrex*")))[:: arguments.every]
    for name, texts in (("LGL", lgl), ("NTREX", ntrex)):
        ratios = []
        for _ in range(arguments.turns):
            ours = measure(name, _OURS, texts)
            if other := arguments.against:
                ratios.append(ours / measure("  the other checkout", _OURS, texts, other.resolve()))
        if ratios:
            print(f"  {median(ratios):.1f} times as fast ({min(ratios):.1f} to {max(ratios):.1f})")
    if arguments.spacy:
        measure("LGL, spaCy finding names only", _SPACY, lgl)


if __name__ == "__main__":
    main()
