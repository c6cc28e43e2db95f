import json

import pytest

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.evaluation.prediction_files import read_predictions
from topolocate.tasks.resolve.outputs import write_results

PREDICTIONS = [
    Prediction("-7", 0, 4, "Oslo", 59.9, -10.75, 0.5, kind="capital"),
    Prediction("007", 3, 5, "Oz"),
]


@pytest.mark.parametrize("format", ["jsonl", "csv", "geojson", "parquet"])
def test_what_resolve_writes_comes_back(tmp_path, format):
    with (tmp_path / "out").open("wb") as file:
        write_results([(Document("a", ""), PREDICTIONS)], format, file)
    assert list(read_predictions(tmp_path / "out")) == PREDICTIONS


FEATURE = {
    "type": "Feature",
    "geometry": {"type": "Point", "coordinates": [10.5, 60, 0]},
    "properties": {"doc_id": 1, "start": 0, "end": 4},
}


@pytest.mark.parametrize(
    "content",
    [
        "Doc ID;Start;End;Latitude;lng\n1;0;4;60;10,5\n",
        '[{"doc_id": 1, "start": 0, "end": 4, "lat": 60, "lon": 10.5}]',
        "doc_id,start,end,lat,lon,pred_lat,pred_lon\n1,0,4,1,2,60,10.5\n",
        "doc_id,start,end,latitude,longitude,lat_predicted,lng_predicted\n1,0,4,1,2,60,10.5\n",
        '{"doc_id": 1, "start": 0, "end": 4, "lat": 1, "lon": 2, "predLat": 60, "predLon": 10.5}',
        json.dumps(FEATURE),
        json.dumps({"type": "FeatureCollection", "features": [FEATURE]}, indent=2),
    ],
)
def test_other_systems(tmp_path, content):
    (tmp_path / "theirs").write_text(content)
    assert list(read_predictions(tmp_path / "theirs")) == [Prediction("1", 0, 4, "", 60, 10.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("doc_id,lat,lon\n", "no column named start or end"),
        ("doc_id,start,end,lat,lon\na,4,0,1,1\n", "row 2: 4..0 is not a span"),
        ("doc_id,start,end,lat,lon\na,0,4,120,1\n", "swapped"),
        ("doc_id,start,end,lat,lon,confidence\na,0,4,1,1,87\n", "probability from 0 to 1"),
        ('{"doc_id": 1, "start": 0, "end": 4, "point": [1, 2]}', "no row has lat and lon"),
        ('{"text": "Oslo"}', "line 1: a prediction needs a doc_id"),
        (json.dumps(FEATURE | {"geometry": {"type": "Polygon"}}), "should be a Point"),
        ("PAR1 and no more", "damaged"),
    ],
)
def test_messages(tmp_path, content, message):
    (tmp_path / "theirs").write_text(content)
    with pytest.raises(InputError, match=f"theirs.*{message}"):
        list(read_predictions(tmp_path / "theirs"))


def test_a_row_with_no_prediction_does_not_take_the_gold_point(tmp_path):
    span = {"doc_id": 1, "start": 0, "end": 4, "lat": 1, "lon": 2}
    rows = [span, span | {"pred_lat": 60, "pred_lon": 10.5}]
    (tmp_path / "theirs").write_text("\n".join(map(json.dumps, rows)))
    for source in (tmp_path / "theirs", rows):
        assert [(p.lat, p.lon) for p in read_predictions(source)] == [(None, None), (60, 10.5)]
    with pytest.raises(InputError, match="row 0"):
        list(read_predictions([span | {"pred_lon": 10.5}]))
