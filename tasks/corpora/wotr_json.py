"""War of the Rebellion in JSON: the original text, with people, organisations and places."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from topolocate.schemas.records import Split
from topolocate.tasks.corpora import native
from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Record
from topolocate.tasks.io.files import stem
from topolocate.tasks.io.json_records import read_json

_DOCUMENT = dict.fromkeys(("text", "named_entities", "vol", "docid"), ())
_ENTITY = dict.fromkeys(("char_start", "char_end", "entity_string", "entity_type", "geo"), ())
_SPLITS: dict[str, Split] = {"wotr-topo-train": "train", "wotr-topo-test": "test"}


def recognises(source: InputFile) -> bool:
    signed = '"named_entities"' in source.head and '"char_start"' in source.head
    return signed and native.recognises(source)


def _centre(shapes: list[dict[str, Any]]) -> tuple[float, float]:
    """The centroid of the polygons' outlines, else the mean of the points, as lon and lat."""
    rings = [shape["coordinates"][0] for shape in shapes if shape["type"] == "Polygon"]
    for shape in shapes:
        if shape["type"] == "MultiPolygon":
            rings += [polygon[0] for polygon in shape["coordinates"]]
    # Plane geometry, as in the XML form of the corpus. No shape nears the antimeridian.
    total, moment = 0.0, np.zeros(2)
    for ring in rings:
        here = np.array(ring, float)
        there = np.roll(here, -1, axis=0)
        cross = here[:, 0] * there[:, 1] - there[:, 0] * here[:, 1]
        total += abs(cross.sum())
        moment += np.sign(cross.sum()) * (cross @ (here + there)) / 3
    if total > 1e-9:
        lon, lat = moment / total
    else:
        points = np.concatenate([np.reshape(shape["coordinates"], (-1, 2)) for shape in shapes])
        lon, lat = points.mean(axis=0)
    return float(lon), float(lat)


def _point(geo: str, ledger: Ledger) -> tuple[float, float] | None:
    """`geo` is GeoJSON in a string. Several geometries are joined by "@@"."""
    if not geo:
        return None
    try:
        lon, lat = _centre([json.loads(part) for part in geo.split("@@")])
    except (ValueError, LookupError, TypeError):
        ledger.dropped["unreadable coordinates"] += 1
        return None
    return ledger.published_point(lat, lon)


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, content in read_json(source, ledger.refuse):
        record = Record.of_object(where, content, _DOCUMENT)
        entities = record.values.get("named_entities") or []
        if not isinstance(entities, list):
            raise record.error("named_entities should be a list.")
        marks = [
            Mark(
                where,
                entity.integer("char_start"),
                entity.integer("char_end"),
                entity.text("entity_string", strip=False),
                _point(entity.text("geo"), ledger),
            )
            for entity in (Record.of_object(where, item, _ENTITY) for item in entities)
            if entity.text("entity_type") == "place"
        ]
        doc_id = "-".join(filter(None, (record.text("vol"), record.text("docid"))))
        text = record.text("text", strip=False)
        yield Draft(where, doc_id, text, marks, _SPLITS.get(stem(source.path)))
