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


def score(records: list[dict], workspace: Path) -> np.ndarray:
    """For each toponym: whether it is answered rightly, and whether a right place is offered."""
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
    offered = np.isin(np.arange(len(rows)), found.query[near])
    return np.c_[great_circle_km(answers, points) <= NEAR_KM, offered]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.absolute()
    texts = defaultdict(list)
    for line in (folder / "wikipedia-texts.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        texts[record["source"] + ".osm.pbf"].append(record)
    scores, inner = {}, []
    for extract, records in texts.items():
        with TemporaryDirectory() as name:
            (workspace := Path(name)).joinpath("gazetteers").mkdir()
            without = score(records, workspace)
            (workspace / "gazetteers" / extract).symlink_to(folder / extract)
            scores[extract] = np.c_[without[:, 0], score(records, workspace)]
        names = [r["text"][t["start"] : t["end"]] for r in records for t in r["toponyms"]]
        inner.append(scores[extract][np.char.lower(names) != records[0]["source"]])
    scores["all"] = np.concatenate(list(scores.values()))
    scores["all, less the extracts' own names"] = np.concatenate(inner)
    for name, rows in scores.items():
        without, dropped_in, offered = (f"{share:.1%}" for share in rows.mean(axis=0))
        print(f"{name}, {len(rows)}: {without} without, {dropped_in} with, {offered} offered")


if __name__ == "__main__":
    main()
