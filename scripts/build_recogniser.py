"""Train the recogniser that ships in the package. Run it again to go on after a stop.

python scripts/build_recogniser.py DATA WORK
python scripts/build_recogniser.py DATA WORK --without lgl -o no-lgl

docs/recognition.md says what DATA holds. WORK keeps the examples and the checkpoints.
"""

import argparse
import pickle
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from recognition import pretrained, sources, teacher
from recognition.mixture import Draw, Mixture
from recognition.names import Names
from recognition.projection import Projector

from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED, Gazetteer
from topolocate.models.recognition.examples import Example, from_documents
from topolocate.models.recognition.features import NameFinder
from topolocate.models.recognition.graph import write_graph
from topolocate.models.recognition.labels import GRAPH, TOKENIZER
from topolocate.models.recognition.recogniser import SHIPPED
from topolocate.models.recognition.training import ExampleEncoder, RateSchedule, train
from topolocate.models.recognition.words import Splitter
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.io.files import stem

NEWS = ("geovirus", "lgl", "trnews")
#: The first stage sees no English news, so one run of it serves for each corpus left out.
GENERAL = RateSchedule(3000, rate=1.7e-4, final=0.35)
NEWS_STEPS = 400  # of the second stage, for each corpus in it


T = TypeVar("T")


def kept(path: Path, make: Callable[[], T]) -> T:
    """What `make` gives, made once."""
    if not path.exists():
        path.with_suffix(".part").write_bytes(pickle.dumps(make()))
        path.with_suffix(".part").replace(path)
    return pickle.loads(path.read_bytes())


def all_examples(data: Path, work: Path, names: Names) -> dict[str, list[Example]]:
    lines = [line for line in sources.parallel_lines(data)["en"].values() if line.strip()]
    examples = {name: list(sources.corpus(data, name, names.gazetteer)) for name in sources.CORPORA}
    corpora = {stem(path): path for path in (data / "corpora").iterdir()}
    for name in ("wotr", *NEWS):
        documents = [d for d in iter_corpus(corpora[name]) if d.split != "test"]
        examples[name] = from_documents(documents, names.gazetteer)
    entities = kept(work / "entities.pickle", lambda: teacher.entities(lines))
    splitter = Splitter(pretrained.tokenizer_of(pretrained.full_vocabulary()))
    projector = Projector(ExampleEncoder(splitter, NameFinder(names.gazetteer)), names)
    return examples | dict(sources.translations(data, entities, projector))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder that holds corpora/, ner/ and world/")
    parser.add_argument("work", type=Path, help="a folder for examples and checkpoints")
    parser.add_argument("--without", choices=NEWS, help="a corpus to leave out, to test on")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED, help="the model's folder")
    arguments = parser.parse_args()
    work: Path = arguments.work
    work.mkdir(parents=True, exist_ok=True)

    gazetteer, index = Gazetteer.open(), Index(EMBEDDED)
    names = Names(gazetteer, index)
    examples = kept(work / "examples.pickle", lambda: all_examples(arguments.data, work, names))
    general = chain.from_iterable(own for name, own in examples.items() if name not in NEWS)
    pieces = kept(work / "pieces.pickle", lambda: pretrained.prune(general, gazetteer))
    vocabulary = pretrained.full_vocabulary()
    tokenizer = pretrained.tokenizer_of([vocabulary[id] for id in pieces])
    network, mixture = pretrained.pretrained(pieces), Mixture(examples, names)
    encoder = ExampleEncoder(Splitter(tokenizer), NameFinder(gazetteer))
    arguments.output.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(arguments.output / TOKENIZER), pretty=False)

    def stage(name: str, draw: Draw, schedule: RateSchedule) -> None:
        losses = []
        for step, loss in train(network, encoder, draw, schedule, work / f"{name}.pt"):
            losses.append(loss)
            if step % 100 == 0:
                print(
                    f"{name}: step {step} of {schedule.steps}, loss {fmean(losses[-100:]):.4f}",
                    flush=True,
                )

    stage("general", mixture.general(), GENERAL)
    news = [name for name in NEWS if name != arguments.without]
    steps = NEWS_STEPS * len(news)
    stage("-".join(news), mixture.with_news(news), RateSchedule(steps, 1e-4, seed=1))
    write_graph(network, arguments.output / GRAPH)


if __name__ == "__main__":
    main()
