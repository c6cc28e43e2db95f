"""Time raw text against the NER model alone, and a book against its parts.

    python benchmarks/raw_speed.py corpora/lgl.xml

The model alone is the time inside its forward passes, in the same run. The gazetteer's caches start
empty.
"""

import argparse
import resource
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from stopwatch import Stopwatch

from topolocate.models.recognition.messages import messages
from topolocate.models.recognition.recogniser import DEFAULT_NER
from topolocate.schemas.records import Document
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.resolve.pipeline import Pipeline


def seconds(function: Callable[[Sequence[str]], int], texts: Sequence[str]) -> tuple[float, int]:
    start = time.perf_counter()
    count = function(texts)
    return time.perf_counter() - start, count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--ner", default=DEFAULT_NER)
    parser.add_argument("--index", type=Path, help="the index of a user's gazetteers")
    parser.add_argument("--documents", type=int, default=200)
    parser.add_argument("--book", action="store_true", help="time the corpus as one text instead")
    arguments = parser.parse_args()
    pipeline = Pipeline.open(None, arguments.index, arguments.ner)
    bare = Stopwatch(pipeline.recogniser.tagger.model, time.perf_counter)

    def whole(texts: Sequence[str]) -> int:
        documents = (Document(str(number), text) for number, text in enumerate(texts))
        return sum(len(answers) for _, answers in pipeline.results(documents))

    corpus = list(iter_corpus(arguments.corpus))
    articles = [document.text for document in corpus]
    if arguments.book:
        whole(articles[-20:])
        for count in (len(articles) // 16, len(articles) // 4, len(articles)):
            book = "\n\n".join(articles[:count])
            took, toponyms = seconds(whole, [book])
            print(
                f"{len(book):9,} characters, {toponyms:5,} toponyms: {took:5.1f} s, "
                f"{1e6 * took / len(book):.0f} µs a character"
            )
    else:
        count = arguments.documents
        short = [message.text for _, message in messages(corpus[count:])][: 8 * count]
        for label, texts in {"articles": articles[:count], "messages": short}.items():
            whole([texts.pop()])
            bare.seconds, bare.tokens = 0.0, 0
            together, toponyms = seconds(whole, texts)
            alone, tokens = bare.seconds, bare.tokens
            print(
                f"{label}: {tokens:,} tokens, {toponyms:,} toponyms. The model alone "
                f"{tokens / alone:,.0f} tokens a second; resolved {tokens / together:,.0f}, "
                f"which is {100 * alone / together:.0f}%"
            )
    print(f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f} MB")


if __name__ == "__main__":
    main()
