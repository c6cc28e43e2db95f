"""Train the trees that decide which spans of a raw text are toponyms.

topolocate fetch lgl trnews geovirus
python scripts/build_joining.py corpora
"""

import argparse
from pathlib import Path

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.recogniser import Recogniser
from topolocate.models.recognition.span_classifier import SHIPPED_TREES
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.io.files import stem

CORPORA = ("geovirus", "lgl", "trnews")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, help=f"a folder that holds {', '.join(CORPORA)}")
    folder = parser.parse_args().corpora
    sources = {stem(path): path for path in folder.glob("*")}
    if missing := [name for name in CORPORA if name not in sources]:
        parser.error(f"{folder} lacks a corpus: `topolocate fetch {' '.join(missing)}`")
    recogniser = Recogniser(Gazetteer.open())
    recogniser.learn([list(iter_corpus(sources[name])) for name in CORPORA])
    recogniser.trees.save_model(SHIPPED_TREES)


if __name__ == "__main__":
    main()
