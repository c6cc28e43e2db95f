"""A row's spot in the georeference terms of Darwin Core (https://dwc.tdwg.org/terms/)."""

import math
from collections.abc import Mapping
from typing import Any

from topolocate.schemas.version import VERSION

TERMS = (
    *("decimalLatitude", "decimalLongitude", "geodeticDatum", "coordinateUncertaintyInMeters"),
    *("georeferencedBy", "georeferenceProtocol", "georeferenceSources"),
    *("georeferenceVerificationStatus", "georeferenceRemarks"),
)
_PROTOCOL = (
    "Point-radius method (Wieczorek et al. 2004), with the radius scaled to hold the locality "
    "nine times in ten"
)
_RELATIONS = {
    "at": "At",
    "in": "No finer place was found. Somewhere in",
    "near": "Near",
    "offset": "By distance and bearing from",
    "between": "Midway between another place and",
    "coordinates": "By the coordinates in the text, taken as WGS 84, in",
}


def _source(place_id: str | None) -> str:
    if not place_id:
        return "The record itself"
    return f"https://sws.geonames.org/{place_id}/" if place_id.isdigit() else place_id


def georeference(row: Mapping[str, Any]) -> dict[str, Any]:
    if row["lat"] is None:
        return dict.fromkeys(TERMS) | {"georeferenceVerificationStatus": "requires georeference"}
    names = (row[name] for name in ("place_name", "admin1", "country"))
    place = ", ".join(dict.fromkeys(filter(None, names))) or "no known place"
    remarks = f"{_RELATIONS[row.get('relation') or 'at']} {place}."
    if row.get("method") == "context":
        remarks = "An estimate: the name is in no gazetteer."
    if row["confidence"] is not None:
        remarks += f" Confidence {row['confidence']:.2f}."
    km = row["uncertainty_km"]
    values = (
        *(row["lat"], row["lon"], "EPSG:4326"),
        None if km is None else max(1, math.ceil(round(km * 1000, 3))),  # the term forbids zero
        *(f"topolocate {VERSION}", _PROTOCOL, _source(row["place_id"])),
        *("requires verification", remarks),
    )
    return dict(zip(TERMS, values, strict=True))
