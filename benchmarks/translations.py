"""Whether the countries found in an article are those found in its English version.

    python benchmarks/translations.py ner/unlabelled/ntrex.jsonl.xz es zh ar

That measures agreement, not accuracy. A country counts if it or a place in it is answered with a
confidence of 0.5, as a name, a demonym or inside another name.
"""

import argparse
import json
import lzma
from pathlib import Path

import topolocate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("articles", type=Path, help="in the same order in each language")
    parser.add_argument("languages", nargs="+")
    arguments = parser.parse_args()
    with lzma.open(arguments.articles) as lines:
        records = list(map(json.loads, lines))
    resolver = topolocate.load()

    def countries(language: str) -> set[tuple[str, str]]:
        own = (record["text"] for record in records if record["lang"] == language)
        rows = resolver.resolve([{"id": str(n), "text": text} for n, text in enumerate(own)])
        return {
            (r["doc_id"], r["country"]) for r in rows if r["country"] and r["confidence"] >= 0.5
        }

    english = countries("en")
    for language in arguments.languages:
        found = countries(language)
        f1 = 200 * len(found & english) / (len(found) + len(english))
        print(f"{language}  F1 {f1:.1f}", flush=True)


if __name__ == "__main__":
    main()
