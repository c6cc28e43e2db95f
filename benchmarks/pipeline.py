"""Time and peak memory of whole runs: cold, unchanged, and on a corpus many times the size.

python benchmarks/pipeline.py wotr.tar.xz [--times 10] [--layers 1]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from topolocate.schemas.network import EncoderSettings
from topolocate.schemas.records import Document
from topolocate.tasks.corpora.native import write_jsonl
from topolocate.tasks.corpora.read import iter_corpus

#: Each copy spells "the" as another word, so that its windows are new and its spans stay right.
WORDS = ("the", "our", "his", "her", "its", "any", "one", "two", "all", "new", "old", "big")


def copies(corpus: Path, times: int) -> Iterator[Document]:
    for word in WORDS[:times]:
        for document in iter_corpus(corpus):
            letters = list(document.text.replace(" the ", f" {word} "))
            for toponym in document.toponyms or ():
                letters[toponym.start : toponym.end] = toponym.text
            yield replace(document, id=f"{document.id}-{word}", text="".join(letters))


def cut_encoder(folder: Path, layers: int) -> None:
    """The default encoder with fewer layers: as wide, and so as much to store and train on."""
    from transformers import AutoModel, AutoTokenizer

    name = EncoderSettings().encoder
    AutoModel.from_pretrained(name, num_hidden_layers=layers).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds, and the peak in GB of the command and its children together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "topolocate", "-q", *arguments], stdout=sys.stderr
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - started, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--times", type=int, default=10, choices=range(2, len(WORDS) + 1))
    parser.add_argument("--layers", type=int, help="cut the encoder to this many, to save time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--experiment", "fast,lookup,hybrid"]
        if options.layers:
            cut_encoder(Path(folder, "encoder"), options.layers)
            flags += ["--set", f"encoder={folder}/encoder"]
        cold = {}
        for times in (1, options.times):
            workspace = Path(folder, f"x{times}")
            (workspace / "corpora").mkdir(parents=True)
            with (workspace / "corpora" / "corpus.jsonl").open("wb") as stream:
                write_jsonl(copies(options.corpus, times), stream)
            cold[times] = seconds, peak = measure("run", "-w", str(workspace), *flags)
            again, _ = measure("run", "-w", str(workspace), *flags)
            status, _ = measure("status", "-w", str(workspace))
            print(
                f"x{times}: {seconds:.0f} s, {peak:.2f} GB; unchanged {again:.1f} s "
                f"(1/{seconds / again:.0f}); status {status:.1f} s",
                flush=True,
            )
    slower, larger = (b / a for a, b in zip(cold[1], cold[options.times], strict=True))
    print(f"x{options.times} takes {slower:.1f} times the time and {larger:.2f} times the memory")


if __name__ == "__main__":
    main()
