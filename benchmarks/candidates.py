"""For how many gold toponyms the gazetteer offers a place there: the most that a ranker can get.

python benchmarks/candidates.py CORPUS... [--misses 30] [--gazetteer INDEX]

A place is there if it is within 10 km of the gold point, or its extent holds the point.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

from topolocate.models.arrays import ranges
from topolocate.models.evaluation.rightness import LEAST_EXTENT_KM
from topolocate.models.gazetteer.index import CODE, EXTENDED, PART, WRITTEN
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.variants import find_candidates
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.tasks.corpora.read import iter_corpus

ROUNDS = {"as written": WRITTEN, "regular": CODE, "generic words": EXTENDED, "any": PART}


def measure(corpus: Path, gazetteer: Gazetteer, shown: int) -> None:
    golds = Counter(
        (toponym.text, document.lang or "en", toponym.lat, toponym.lon)
        for document in iter_corpus(corpus)
        for toponym in document.toponyms or ()
        if toponym.located
    )
    queries = {name: at for at, name in enumerate(dict.fromkeys(gold[:2] for gold in golds))}
    start = time.process_time()
    found = find_candidates(gazetteer, *zip(*queries, strict=True))
    rate = len(queries) / (time.process_time() - start)

    bounds = np.searchsorted(found.query, np.arange(len(queries) + 1))
    own = np.array([queries[gold[:2]] for gold in golds])
    gold, at = ranges(bounds[own], np.diff(bounds)[own])
    lat, lon = np.array([one[2:] for one in golds])[gold].T
    c = gazetteer.columns(found.row[at])
    near = great_circle_km(to_vectors(c.lat, c.lon), to_vectors(lat, lon)) <= LEAST_EXTENT_KM
    there = near | gazetteer.holds(found.row[at], lat, lon)
    closest = np.full(len(golds), PART + 1)
    np.minimum.at(closest, gold[there], found.variant[at][there])
    counts = np.array(list(golds.values()))
    shares = (
        f"{n} {100 * np.average(closest <= v, weights=counts):.1f}" for n, v in ROUNDS.items()
    )
    print(f"{corpus.name}: {', '.join(shares)}; {rate:,.0f} names a second", flush=True)
    if shown:
        misses = Counter(
            {g: n for (g, n), v in zip(golds.items(), closest, strict=True) if v > PART}
        )
        print("; ".join(f"{count} {gold[0]}" for gold, count in misses.most_common(shown)), "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--misses", type=int, default=0, help="list this many of each corpus")
    parser.add_argument("--gazetteer", type=Path, help="an index that extends the embedded one")
    arguments = parser.parse_args()
    gazetteer = Gazetteer.open(arguments.gazetteer)
    for corpus in arguments.corpora:
        measure(corpus, gazetteer, arguments.misses)


if __name__ == "__main__":
    main()
