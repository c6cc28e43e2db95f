"""A small gazetteer and documents for the tests of annotation and the class learners."""

import re

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Place, Toponym


def _entry(id, name, feature, country, admin1, population, admin2=None, **names):
    kind = {"PPLC": "capital", "PPL": "ppl"}.get(feature, "civil")
    lat = float(sum(id.encode()) % 80)
    return NamedPlace(
        Place(id, name, lat, 1.0, kind, feature, country, admin1, admin2, population), **names
    )


ENTRIES = [
    _entry("us", "United States", "PCLI", "US", None, 330_000_000, abbreviations=["U.S."]),
    _entry("fr", "France", "PCLI", "FR", None, 67_000_000, demonyms=["French"]),
    _entry("cn", "China", "PCLI", "CN", None, 1_400_000_000),
    _entry("tx", "Texas", "ADM1", "US", "Texas", 29_000_000, abbreviations=["TX"]),
    _entry("ok", "Oklahoma", "ADM1", "US", "Oklahoma", 4_000_000),
    _entry("mt", "Montana", "ADM1", "US", "Montana", 1_000_000, abbreviations=["MT"]),
    _entry("wa", "Washington", "ADM1", "US", "Washington", 7_700_000),
    _entry("dc", "Washington", "PPLC", "US", "District of Columbia", 700_000),
    _entry(
        "texas-ok",
        "Texas County",
        "ADM2",
        "US",
        "Oklahoma",
        20_000,
        "Texas County",
        alternates=["Texas"],
    ),
    _entry("paris", "Paris", "PPLC", "FR", "Île-de-France", 2_100_000),
    _entry("paris-tx", "Paris", "PPL", "US", "Texas", 25_000),
    _entry("china-tx", "China", "PPL", "US", "Texas", 1_200),
    _entry("jm", "Jamaica", "PCLI", "JM", None, 2_900_000),
    _entry("jamaica-ny", "Jamaica", "PPL", "US", "New York", 217_000),
    _entry("mc", "Monaco", "PCLI", "MC", None, 39_000),
    _entry("cm", "Monaco", "PPLC", "MC", None, 33_000),  # the same letters give the same point
    _entry("gao", "Gao", "PPL", "ML", "Gao", 540_000),
    _entry("casa", "Casablanca", "PPL", "MA", None, 3_700_000, alternates=["White House"]),
    _entry("houston", "Houston", "PPL", "US", "Texas", 2_300_000),
    _entry("dallas", "Dallas", "PPL", "US", "Texas", 1_300_000),
    _entry("acton-ma", "Acton", "PPL", "US", "Massachusetts", 24_000),
    _entry("acton-mt", "Acton", "PPL", "US", "Montana", 600),
    _entry("baker", "Baker", "PPL", "US", "Montana", 1_800),
    _entry("march", "March", "PPL", "GB", "England", 22_000),
    _entry("reading", "Reading", "PPL", "GB", "England", 600_000),
]


def small_gazetteer(folder):
    write_index(folder, iter(ENTRIES))
    return Gazetteer(Index(folder))


def marked(markup, id="d"):
    """A document from "[Paris|ppl] and [Texas]"."""
    text, toponyms = "", []
    for number, piece in enumerate(re.split(r"[\[\]]", markup)):
        if number % 2:
            piece, _, kind = piece.partition("|")
            toponyms.append(Toponym(len(text), len(text) + len(piece), piece, kind=kind or None))
        text += piece
    return Document(id, text, tuple(toponyms))
