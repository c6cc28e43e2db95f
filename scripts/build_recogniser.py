"""Train the recogniser that ships in the package. Run it again to go on after a stop.

python scripts/build_recogniser.py DATA WORK EARLIER
python scripts/build_recogniser.py DATA WORK EARLIER --without lgl -o no-lgl

docs/recognition.md says what DATA and EARLIER hold. WORK keeps the examples and the checkpoints.
"""

import argparse
import pickle
import random
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from recognition import conventions, mixture, projection, sources, student, taggers, vocabulary
from recognition.generators import Generator
from recognition.names import LOCALES, Names

from topolocate.models.gazetteer.index import EMBEDDED, Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.dataset import ExampleEncoder
from topolocate.models.recognition.examples import Example, segments
from topolocate.models.recognition.labels import LANGUAGES, PIECES
from topolocate.models.recognition.marked import from_documents
from topolocate.models.recognition.pieces import Speller
from topolocate.models.recognition.recogniser import SHIPPED
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.io.files import stem

_EACH = 2000  # examples for each unit of a marked source's share
_COPIES = {"wotr": 1} | dict.fromkeys(sources.NEWS, 5)
_TOWNS = 8000  # of each language, to swap in

T = TypeVar("T")
Groups = dict[str, dict[str, list[Example]]]


def kept(work: Path, name: str, make: Callable[[], T]) -> T:
    """What `make` gives, made once."""
    path = work / f"{name}.pickle"
    if not path.exists():
        path.with_suffix(".part").write_bytes(pickle.dumps(make()))
        path.with_suffix(".part").replace(path)
    return pickle.loads(path.read_bytes())


def marked(data: Path) -> tuple[Groups, dict[str, list[str]]]:
    """The marked corpora and the generated examples, and towns' names in each language."""
    names, rng = Names(Index(EMBEDDED)), random.Random(0)
    corpora = {name: list(conventions.corpus(data, name, names)) for name in sources.CORPORA}
    modern = ((n[-2:], e) for n, own in corpora.items() if "newseye" not in n for e in own)
    generator, groups = Generator(names, modern), {"marked": defaultdict(list)}
    for name, example in mixture.drawn(corpora, generator, _EACH, seed=0):
        groups["marked"][name].append(example)
    paths = {stem(path): path for path in (data / "corpora").iterdir()}
    for name, copies in _COPIES.items():
        documents = [d for d in iter_corpus(paths[name]) if d.split != "test"]
        own = from_documents(documents, Gazetteer.open(), unmarked="f")  # they omit most streets
        renamed = [generator.renamed(example, rng) for _ in range(copies - 1) for example in own]
        groups[name] = {"en": own + renamed}
    towns = {g: sorted({names.name(g, "town", rng) for _ in range(_TOWNS)}) for g in LOCALES}
    return groups, towns


def model_labelled(data: Path, work: Path, earlier: Path) -> Groups:
    gazetteer, samples = Gazetteer.open(), kept(work, "samples", partial(taggers.samples, data))
    lines = sources.parallel_lines(data)

    def english(name: str, texts: list[str]) -> tuple[list[Example], list]:
        entities = kept(work, name, partial(taggers.english_entities, texts))
        spans = projection.english_spans(gazetteer, texts, entities)
        return [segments(*pair, "of") for pair in zip(texts, spans, strict=True) if pair[0]], spans

    groups: Groups = {"english": {"en": english("entities", samples["en"])[0]}, "earlier": {}}
    for lang in taggers.OTHERS:
        own = kept(work, lang, partial(taggers.earlier_probabilities, earlier, samples[lang], lang))
        groups["earlier"][lang] = [
            *projection.earlier_examples(gazetteer, samples[lang], lang, own)
        ]
    examples, spans = english("entities-lines", list(lines["en"].values()))
    projector = projection.Projector(gazetteer, list(lines["en"].values()), spans)
    groups["translated"] = {"en": examples}
    for lang in (lang for lang in lines if lang in LANGUAGES and lang != "en"):
        pair = [lines["en"][key] for key in lines[lang]], list(lines[lang].values())
        groups["translated"][lang] = list(filter(None, projector.project(*pair, lang)))
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds corpora/, ner/, world/ and locations/")
    parser.add_argument("work", type=Path, help="a folder for examples and checkpoints")
    parser.add_argument("earlier", type=Path, help="the folder of the recogniser of release 0.2")
    parser.add_argument("--without", choices=sources.NEWS, help="a corpus to leave out, to test on")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED, help="the model's folder")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    work.mkdir(parents=True, exist_ok=True)

    pieces, rows = kept(work, "pieces", lambda: vocabulary.pruned(sources.all_texts(data)))
    (work / PIECES).write_bytes(pieces)

    def parts() -> list[student.Part]:
        groups, towns = kept(work, "marked", partial(marked, data))
        groups |= model_labelled(data, work, arguments.earlier)
        return list(
            student.parts(groups, towns, ExampleEncoder(Speller(work / PIECES), Gazetteer.open()))
        )

    network = student.Student(kept(work, "parts", parts), work)
    network.general(rows)
    network.with_news([n for n in sources.NEWS if n != arguments.without], arguments.output)


if __name__ == "__main__":
    main()
