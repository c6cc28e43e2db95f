"""Train the recogniser that ships in the package. Run it again to go on after a stop.

python scripts/build_recogniser.py DATA WORK
python scripts/build_recogniser.py DATA WORK --without lgl -o no-lgl

docs/recognition.md says what DATA holds. WORK keeps the examples, the labels and the checkpoints.
"""

import argparse
import pickle
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from recognition import conventions, english, mixture, plain, sources, student, vocabulary
from recognition.distillation import Labelled
from recognition.generators import Generator
from recognition.names import LOCALES, Names
from recognition.teacher import Teacher

from topolocate.models.gazetteer.index import EMBEDDED, Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.dataset import ExampleEncoder
from topolocate.models.recognition.examples import (
    Example,
    Span,
    is_mention,
    retyped_example,
    segments,
    sentences,
)
from topolocate.models.recognition.labels import LANGUAGES, PIECES, VECTORS
from topolocate.models.recognition.marked import from_documents
from topolocate.models.recognition.pieces import Speller
from topolocate.models.recognition.recogniser import SHIPPED
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.io.files import stem

#: Examples for each unit of a marked source's share, and the teacher's of the tagged English.
_EACH_FOR_STUDENT, _EACH_FOR_TEACHER, _TAGGED_FOR_TEACHER = 2500, 330, 5000
_COPIES = {"wotr": 1} | dict.fromkeys(sources.NEWS, 5)
_TOWNS = 8000  # of each language, to swap in

T = TypeVar("T")
Groups = dict[str, dict[str, list[Example]]]


class Build:
    """Each stage is made once, and kept in `work`."""

    def __init__(self, data: Path, work: Path) -> None:
        self._data, self._work, self._gazetteer = data, work, Gazetteer.open()

    def _kept(self, name: str, make: Callable[[], T]) -> T:
        path = self._work / f"{name}.pickle"
        if not path.exists():
            path.with_suffix(".part").write_bytes(pickle.dumps(make()))
            path.with_suffix(".part").replace(path)
            print(f"made {name}", flush=True)
        return pickle.loads(path.read_bytes())

    @cached_property
    def _names(self) -> Names:
        return Names(Index(EMBEDDED))

    @cached_property
    def _corpora(self) -> dict[str, list[Example]]:
        def read() -> dict[str, list[Example]]:
            return {
                n: list(conventions.corpus(self._data, n, self._names)) for n in sources.CORPORA
            }

        return self._kept("corpora", read)

    def _generator(self) -> Generator:
        modern = (
            (n[-2:], e) for n, own in self._corpora.items() if "newseye" not in n for e in own
        )
        return Generator(self._names, modern)

    def _tagged(self) -> Iterator[tuple[str, list[Span]]]:
        texts = plain.samples(self._data, english.SIZES)
        entities = self._kept("entities", partial(english.entities_in, texts))
        return zip(texts, english.spans_in(self._gazetteer, texts, entities), strict=True)

    def _teacher_examples(self) -> list[Example]:
        drawn = mixture.drawn(self._corpora, self._generator(), _EACH_FOR_TEACHER, seed=1)
        tagged = (e for text, spans in self._tagged() for e in sentences(text, spans, "of"))
        examples, rng = [example for _, example in drawn], random.Random(0)
        examples += rng.sample([e for e in tagged if any(map(is_mention, e))], _TAGGED_FOR_TEACHER)
        return [retyped_example(example, rng) for example in examples]

    @cached_property
    def teacher(self) -> Teacher:
        teacher, examples = Teacher(), self._kept("teacher-examples", self._teacher_examples)
        student.report("teacher", teacher.fit(examples, self._work / "teacher.pt"))
        return teacher

    def labels(self, lang: str) -> list[Labelled]:
        def label() -> list[Labelled]:
            texts = plain.for_teacher(self._data, lang, list(self.teacher.tokenizer.get_vocab()))
            return self.teacher.label(texts)

        return self._kept(f"labels-{lang}", label)

    def rows(self) -> np.ndarray:
        """Write our pieces, and give the encoders' row for each."""
        pieces, rows = self._kept(
            "pieces", lambda: vocabulary.pruned(sources.all_texts(self._data))
        )
        (self._work / PIECES).write_bytes(pieces)
        return rows

    def piece_states(self) -> np.ndarray:
        return self._kept("piece-states", lambda: self.teacher.piece_states(self.rows()))

    def _encoder(self) -> ExampleEncoder:
        self.rows()
        return ExampleEncoder(Speller(self._work / PIECES), self._gazetteer)

    def _marked(self) -> Groups:
        """The marked corpora, the generated examples and the tagged English."""
        generator, rng = self._generator(), random.Random(0)
        groups: Groups = {"marked": defaultdict(list)}
        for name, example in mixture.drawn(self._corpora, generator, _EACH_FOR_STUDENT, seed=0):
            groups["marked"][name].append(example)
        paths = {stem(path): path for path in (self._data / "corpora").iterdir()}
        for name, copies in _COPIES.items():
            documents = [d for d in iter_corpus(paths[name]) if d.split != "test"]
            own = from_documents(documents, self._gazetteer, unmarked="f")  # they omit most streets
            renamed = [generator.renamed(e, rng) for _ in range(copies - 1) for e in own]
            groups[name] = {"en": own + renamed}
        groups["journeys"] = {"en": [generator.phrase("en", "journey", rng) for _ in range(3000)]}
        tagged = [segments(text, spans, "of") for text, spans in self._tagged()]
        return groups | {"tagged": {"en": tagged + [generator.renamed(e, rng) for e in tagged]}}

    def marked_parts(self) -> list[student.Part]:
        return self._kept("parts", lambda: [*student.marked_parts(self._marked(), self._encoder())])

    def towns(self) -> dict[str, list[str]]:
        def draw(lang: str) -> list[str]:
            rng = random.Random(0)
            return sorted({self._names.name(lang, "town", rng) for _ in range(_TOWNS)})

        return self._kept("towns", lambda: {lang: draw(lang) for lang in LOCALES})

    def distilled_parts(self, lang: str) -> list[student.Part]:
        def encode() -> list[student.Part]:
            towns = self.towns().get(lang, ())
            return list(student.distilled_parts(lang, self.labels(lang), towns, self._encoder()))

        return self._kept(f"parts-{lang}", encode)

    def general(self) -> student.Student:
        """Trained on all but English news."""
        distilled = [part for lang in LANGUAGES for part in self.distilled_parts(lang)]
        trained = student.Student(self.marked_parts() + distilled, self._work)
        if not (self._work / VECTORS).exists():
            trained.general(student.source_vectors(self.rows(), self.piece_states()))
        return trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds corpora/, ner/, world/ and locations/")
    parser.add_argument("work", type=Path, help="a folder for examples and checkpoints")
    parser.add_argument("--without", choices=sources.NEWS, help="a corpus to leave out, to test on")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED, help="the model's folder")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    news = [name for name in sources.NEWS if name != arguments.without]
    Build(arguments.data, arguments.work).general().with_news(news, arguments.output)


if __name__ == "__main__":
    main()
