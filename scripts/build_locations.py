"""Fit everything in models/data/locations, on the answers of the shipped model.

python scripts/build_locations.py locations/open lgl.xml trnews.xml geovirus.xml \
    --texts ner/unlabelled --gazetteer INDEX_OF_LARGE_GAZETTEERS

The corpora teach the focus: an article's body should predict the place in its headline.
"""

import argparse
import json
from pathlib import Path

from locations import prose, strings
from locations.extents import write_extents
from locations.sources import World
from locations.vocabulary import write_frequencies

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.linear import DATA, shipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", type=Path, help="the folder of texts with one known spot")
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--texts", type=Path, help="count words again, in this folder")
    parser.add_argument("--gazetteer", type=Path, help="fit geocode with this index as well")
    parser.add_argument("--only", choices=("prose", "strings"))
    arguments = parser.parse_args()
    if arguments.texts:
        write_frequencies(arguments.texts)
    write_extents()
    world, gazetteers = World(), [Gazetteer.open()]
    if arguments.only != "strings":
        prose.fit(prose.gather(arguments.records, arguments.corpora, world), gazetteers[0])
    if arguments.only != "prose":
        if arguments.gazetteer:
            gazetteers.append(Gazetteer.open(arguments.gazetteer))
        world.random.seed(0)
        strings.fit(strings.gather(arguments.records, world), gazetteers)
    text = json.dumps(shipped(), ensure_ascii=False, indent=0, sort_keys=True)
    (DATA / "weights.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
