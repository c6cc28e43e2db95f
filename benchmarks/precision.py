"""A saved network's score on a corpus's own test part, with its encoder in another precision.

python benchmarks/precision.py results/wotr/paper-bert/model corpora/wotr.tar.xz int8
"""

import argparse
from pathlib import Path
from typing import get_args

from topolocate.models.evaluation.metrics import score
from topolocate.models.geo.geodesy import geodesic_km
from topolocate.schemas.network import Precision
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.network.saved import load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("precision", choices=get_args(Precision))
    arguments = parser.parse_args()
    documents = [d for d in iter_corpus(arguments.corpus) if d.split == "test"]
    if not documents:
        parser.error(f"{arguments.corpus} has no test part of its own")
    network = load(arguments.model)
    network.encoder = network.encoder.model_copy(update={"precision": arguments.precision})
    answers = {(a.doc_id, a.start, a.end): a for a in network.predict(documents)}

    errors, ids = [], []
    for document in documents:
        for gold in document.toponyms or ():
            if gold.located:
                answer = answers[document.id, gold.start, gold.end]
                errors.append(geodesic_km((gold.lat, gold.lon), (answer.lat, answer.lon)))
                ids.append(document.id)
    found = score(errors, ids)
    print(
        f"{arguments.precision}: {found['n']:,} toponyms, {found['accuracy_161']:.1f}% within "
        f"161 km, mean {found['mean_km']:.0f} km, median {found['median_km']:.1f} km"
    )


if __name__ == "__main__":
    main()
