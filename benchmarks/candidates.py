"""For how many gold toponyms the gazetteer offers a right place: the most that a ranker can get.

python benchmarks/candidates.py CORPUS... [--misses 30] [--without-lists]
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from topolocate.models.evaluation.rightness import is_right
from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED, Gazetteer, Match, normalise
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.schemas.records import Toponym
from topolocate.tasks.corpora.read import iter_corpus

TRANSLATIONS = Path(__file__).parents[1] / "scripts" / "embedded" / "translations.txt"


class WithoutLists(Index):
    """Less the model-written places and translations, even names that a source has too."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        lines = re.findall(r"^[^#\n]+? \| (.*)", TRANSLATIONS.read_text("utf-8"), re.MULTILINE)
        self.listed = {normalise(name) for line in lines for name in re.split("[,;]", line)}

    def find(self, key: str, most: int | None = None) -> list[Match]:
        return [
            match
            for match in super().find(key, most)
            if not match.place.id.startswith("known:")
            and (match.how == "name" or key not in self.listed)
        ]


def any_right(matches: Sequence[Match], gold: Toponym, gazetteer: Gazetteer) -> bool:
    places = [match.place for match in matches]
    if not places:
        return False
    points = to_vectors([p.lat for p in places], [p.lon for p in places])
    errors = great_circle_km(points, to_vectors(gold.lat, gold.lon))
    return any(is_right(km, p, gold, gazetteer) for km, p in zip(errors, places, strict=True))


def measure(corpus: Path, gazetteer: Gazetteer, shown: int) -> None:
    golds = Counter(
        (Toponym(0, 0, t.text, t.lat, t.lon, t.kind, t.place_id), document.lang or "en")
        for document in iter_corpus(corpus)
        for t in document.toponyms or ()
        if t.located
    )
    names = {(gold.text, lang) for gold, lang in golds if not gazetteer.lookup(gold.text)}
    start = time.process_time()
    for name, lang in names:
        gazetteer.variants(name, lang)
    rate = len(names) / max(time.process_time() - start, 1e-9)
    right, misses = Counter(), Counter()
    for (gold, lang), count in golds.items():
        exact, variants = gazetteer.lookup(gold.text), gazetteer.variants(gold.text, lang)
        rounds = {"as written": exact, "first variant": variants[:1], "any variant": variants}
        found = False
        for label, matches in rounds.items():
            found = found or any_right(matches, gold, gazetteer)
            right[label] += count * found
        if not found:
            offered = "".join(f" > {match.place.name}" for match in [*exact, *variants][:1])
            misses[f"{gold.text} ({gold.lat:.0f},{gold.lon:.0f}){offered}"] += count
    shares = ", ".join(f"{label} {100 * n / golds.total():.1f}" for label, n in right.items())
    print(f"{corpus.name}: {shares}; {rate:,.0f} unknown names a second", flush=True)
    if shown:
        print("; ".join(f"{count} {name}" for name, count in misses.most_common(shown)), "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--misses", type=int, default=0, help="list this many of each corpus")
    parser.add_argument("--index", type=Path, default=EMBEDDED, help="another built gazetteer")
    parser.add_argument("--without-lists", action="store_true", help=WithoutLists.__doc__)
    arguments = parser.parse_args()
    gazetteer = Gazetteer((WithoutLists if arguments.without_lists else Index)(arguments.index))
    for corpus in arguments.corpora:
        measure(corpus, gazetteer, arguments.misses)


if __name__ == "__main__":
    main()
