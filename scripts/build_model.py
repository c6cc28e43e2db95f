"""Train the resolver that ships in the package.

topolocate fetch wotr lgl trnews geovirus
python scripts/build_model.py corpora
"""

import argparse
from pathlib import Path

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid.training import Example, train
from topolocate.schemas.hybrid import HybridSettings
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.families.hybrid import save
from topolocate.tasks.io.files import stem

SHIPPED = Path(__file__).parents[1] / "models" / "data" / "hybrid"
CORPORA = ("geovirus", "lgl", "trnews", "wotr")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, help=f"a folder that holds {', '.join(CORPORA)}")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED, help="the model's folder")
    arguments = parser.parse_args()
    sources = {stem(path): path for path in arguments.corpora.glob("*")}
    if missing := [name for name in CORPORA if name not in sources]:
        parser.error(f"{arguments.corpora} lacks a corpus: `topolocate fetch {' '.join(missing)}`")

    examples = [
        Example(document, number)
        for number, name in enumerate(CORPORA)
        for document in iter_corpus(sources[name])
    ]
    settings = HybridSettings(memory=False)
    model, counts = train(examples, Gazetteer.open(), settings, transfer=True)
    arguments.output.mkdir(parents=True, exist_ok=True)
    save(arguments.output, model, settings, counts)
    print(f"{arguments.output}: {counts}")


if __name__ == "__main__":
    main()
