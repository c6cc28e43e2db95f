"""How many toponyms are placed within 500 m, with and without their OpenStreetMap extract.

python benchmarks/extracts.py FOLDER

FOLDER holds wikipedia-texts.jsonl and the extracts that its `source` names. Spans are given, and a
toponym with no answer is a miss. "Offered" is the most that any ranker could get.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import topolocate
from topolocate.flows.gazetteer import built_index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.variants import find_candidates
from topolocate.models.geo.geodesy import great_circle_km, to_vectors

NEAR_KM = 0.5


def score(records: list[dict], workspace: Path) -> list[int]:
    """The toponyms that are answered rightly, and those for which a right place is offered."""
    golds = [toponym for record in records for toponym in record["toponyms"]]
    points = to_vectors(*zip(*((gold["lat"], gold["lon"]) for gold in golds), strict=True))
    texts = [
        {
            "text": r["text"],
            "toponyms": [{k: t[k] for k in ("start", "end")} for t in r["toponyms"]],
        }
        for r in records
    ]
    resolver = topolocate.load(workspace=workspace)
    rows = [row for text in texts for row in resolver.resolve(text)]
    answers = to_vectors(*np.array([(row["lat"], row["lon"]) for row in rows], float).T)
    gazetteer = Gazetteer.open(built_index(workspace))
    found = find_candidates(gazetteer, [row["text"] for row in rows], ["en"] * len(rows))
    places = gazetteer.columns(found.row)
    near = great_circle_km(to_vectors(places.lat, places.lon), points[found.query]) <= NEAR_KM
    return [int(np.sum(great_circle_km(answers, points) <= NEAR_KM)), len(set(found.query[near]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.absolute()
    texts = defaultdict(list)
    for line in (folder / "wikipedia-texts.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        texts[record["source"] + ".osm.pbf"].append(record)
    counts = {}
    for extract, records in texts.items():
        with TemporaryDirectory() as name:
            (workspace := Path(name)).joinpath("gazetteers").mkdir()
            without = score(records, workspace)
            (workspace / "gazetteers" / extract).symlink_to(folder / extract)
            total = sum(len(record["toponyms"]) for record in records)
            counts[extract] = np.array([total, without[0], *score(records, workspace)])
    for name, (total, *shares) in (counts | {"all": sum(counts.values())}).items():
        without, dropped_in, offered = (f"{100 * count / total:.1f}%" for count in shares)
        print(f"{name}: {total} toponyms; {without} without, {dropped_in} with; {offered} offered")


if __name__ == "__main__":
    main()
