"""Small results, and the pages made from them."""

import numpy as np
import pyarrow as pa

from topolocate.models.classes.scores import score_classes
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM, geodesic_km
from topolocate.schemas.records import Document, Prediction, Toponym
from topolocate.schemas.tables import CELLS, PREDICTIONS, table_schema
from topolocate.tasks.evaluation.scoring import overall, recognition, span_errors
from topolocate.tasks.io.store import read_table, write_json, write_rows
from topolocate.tasks.reports.index import report_index
from topolocate.tasks.reports.result import report_result
from topolocate.tasks.resolve.corrections import Corrections
from topolocate.tasks.resolve.review_page import write_review


def row(text, gold, answer, **more):
    lat, lon = answer or (None, None)
    error = geodesic_km(gold, answer) if answer else MISS_KM
    return {
        **{"doc_id": "d1", "start": 0, "end": len(text), "text": text, "lat": lat, "lon": lon},
        **{"gold_lat": gold[0], "gold_lon": gold[1], "seen": True, "fold": 0},
        **{"error_km": error, "right": error <= NEAR_KM, "is_place": error <= 10},
        **{"before": "News came from ", "after": " today.", **more},
    }


ROWS = [
    row("Lima", (-12.05, -77.04), (-12.05, -77.04), confidence=0.95, after=" by the Pacific."),
    row("Paris", (33.66, -95.56), (48.85, 2.35), confidence=0.6, seen=False, doc_id="d2"),
    row("Fiji", (-17.8, 178.0), (-13.8, -172.1), confidence=0.3),
    row("Nowhere", (10.0, 10.0), None, seen=False),
]
CLASSED = [
    row("Lima", (-12.05, -77.04), None, kind="capital", gold_kind="capital"),
    row("Ohio", (40.3, -82.8), None, kind="ppl", gold_kind="civil"),
]
LEARNER = {
    "classes": score_classes(["capital", "civil"], ["capital", "ppl"]),
    "model": {
        "terms": [{"term": "embassy", "kind": "capital", "mi": 1.5, "t": 2.25, "count": 12}],
        "rules": [{"rule": "left is 'state'", "kind": "civil", "covered": 8, "correct": 6}],
    },
}


def recognised(spurious="Monday"):
    """The scores of a recogniser that finds one of two toponyms whole, and half of the other."""
    text = f"Lima, New York, {spurious}"
    gold = Document("d", text, (Toponym(0, 4, "Lima"), Toponym(6, 14, "New York")))
    found = [Prediction("d", a, b, text[a:b]) for a, b in [(0, 4), (10, 14), (16, len(text))]]
    return {
        "experiment": "recogniser",
        "recognition": recognition([(gold, found)], {"accuracy_area": None}),
        "span_errors": span_errors([(gold, found)]),
    }


def protocol(name, folds=1):
    return {"name": name, "folds": folds, "train_on": []}


def result(folder, rows=ROWS, **changes):
    """Write predictions.parquet and metrics.json, and return the latter."""
    folder.mkdir(exist_ok=True)
    write_rows(folder / "predictions.parquet", PREDICTIONS, rows)
    table = read_table(folder / "predictions.parquet")
    seen = np.array(table["seen"].to_pylist(), bool)
    counts = {"documents": 2, "toponyms": 5, "located": 4, "words": 90, "labels": "human"}
    metrics = {
        **{"corpus": "letters", "experiment": "fast", **overall(table)},
        **{"seen": overall(table.filter(seen)), "unseen": overall(table.filter(~seen))},
        **{"protocol": protocol("fold 0"), "labels": "human", "notes": []},
        **{"settings": {"seed": 0}, "versions": {"python": "3"}, "model": {}},
        "counts": counts | {"dropped": {"impossible longitude": 17}, "repaired": {}},
    }
    write_json(folder / "metrics.json", metrics | changes)
    return folder / "metrics.json"


def report(folder, rows=ROWS, others=(), **changes):
    metrics = result(folder, rows, **changes)
    predictions = folder / "predictions.parquet"
    report_result(folder, predictions=predictions, metrics=metrics, others=list(others))
    return folder / "report.html"


def index(folder, metrics=(), cells=None, outdated=()):
    report_index(folder, metrics=list(metrics), cells=cells or {}, outdated=list(outdated))
    return folder / "index.html"


def cells(path, unit="", **properties):
    fields = (pa.field(name, "float64", metadata={"unit": unit}) for name in properties)
    schema = table_schema("cells", *CELLS, *fields)
    rows = [
        {"cell": i, "lat": 40.0 + i, "lon": -80.0} | {k: v[i] for k, v in properties.items()}
        for i in range(3)
    ]
    write_rows(path, schema, rows)
    return path


def review(folder, results, corrections=()):
    gazetteer = Gazetteer.open()
    with (folder / "review.html").open("wb") as target:
        write_review(iter(results), target, gazetteer, Corrections(corrections, gazetteer))
    return folder / "review.html"
