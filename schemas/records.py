"""The plain records that pass between readers, models and writers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Split = Literal["train", "test"]
Labels = Literal["human", "model", "machine"]
#: "embedded" is a place inside the name of an organisation, a product or a disease.
MentionKind = Literal["name", "demonym", "embedded"]
#: How an answer was come by. "context" is an estimate for a name with no entry.
Method = Literal[
    "gazetteer", "variant", "memory", "network", "coordinates", "correction", "context"
]
#: A country's code, then the names of a first and a second division, as far as they go.
Division = tuple[str, ...]

#: Garbin and Mani's classes. A place of another sort has another `kind`, such as "water".
CLASSES = ("capital", "ppl", "civil")
#: How the feature code of a country begins. Dependent territories and past states count.
COUNTRY_FEATURES = ("PCL", "TERR")
_RADII_KM = {
    **{"CONT": 2500.0, "PCLI": 300.0, "PCLH": 300.0, "ADM1": 80.0, "ADM2": 25.0},
    **{"region": 150.0, "civil": 10.0, "water": 10.0, "terrain": 5.0},
}


def class_of(feature: str | None) -> str | None:
    """The class of a GeoNames feature code, if it has one."""
    if not feature:
        return None
    if feature == "PPLC":
        return "capital"
    if feature.startswith(("PPL", "STLMT")):
        return "ppl"
    if feature.startswith((*COUNTRY_FEATURES, "ADM", "LTER", "PRSH", "ZN")):
        return "civil"
    return None


@dataclass(frozen=True, slots=True)
class Place:
    """A gazetteer entry."""

    id: str  # the GeoNames id where there is one, else "<source>:<key>"
    name: str
    lat: float
    lon: float
    kind: str  # one of CLASSES, or "region", "water", "terrain", "site"
    feature: str  # a GeoNames feature code: PCLI, ADM1, ADM2, PPL, STM...
    country: str | None = None  # ISO 3166 alpha-2
    admin1: str | None = None  # the name of the state or province
    admin2: str | None = None  # the name of the county
    population: int = 0
    area_km2: float | None = None
    admin1_code: str | None = None  # ISO 3166-2: "US-TX"
    admin2_code: str | None = None  # GeoNames': "US.TX.277"
    wikidata: str | None = None
    city: str | None = None  # the name of the town that it is, or is a part of

    @property
    def is_country(self) -> bool:
        return self.feature.startswith(COUNTRY_FEATURES)

    @property
    def is_admin1(self) -> bool:
        return self.feature == "ADM1"

    @property
    def radius_km(self) -> float:
        """Of a circle of its area, or else what is typical of its kind."""
        if self.area_km2:
            return round(math.sqrt(self.area_km2 / math.pi), 1)
        if self.kind in ("capital", "ppl"):  # at 1,500 people a square kilometre
            return round(max(1.0, math.sqrt(self.population / 1500 / math.pi)), 1)
        return _RADII_KM.get(self.feature[:4]) or _RADII_KM.get(self.kind, 1.0)

    @property
    def division(self) -> Division:
        """What a country, state or county is. Empty for any other place."""
        if self.kind != "civil" or not self.country:
            return ()
        if self.is_country:
            return (self.country,)
        if self.is_admin1 and self.admin1:
            return (self.country, self.admin1)
        if self.feature == "ADM2" and self.admin1:
            return (self.country, self.admin1, self.admin2 or self.name)
        return ()

    @property
    def divisions(self) -> list[Division]:
        """The country, state and county that it lies in or is, as far as they are known."""
        found: list[Division] = [()]
        for part in (self.country, self.admin1, self.admin2):
            if not part:
                break
            found.append((*found[-1], part))
        return found[1:]

    def holds(self, other: "Place") -> bool:
        """Whether this is a country, state or county that the other lies in: Texas holds Paris."""
        return self.division in other.divisions and self.division != other.division


@dataclass(frozen=True, slots=True)
class Area:
    """Where a user says that a text's places are: a gazetteer entry, a box or a point."""

    place: Place | None = None
    box: tuple[float, float, float, float] | None = None  # west, south, east, north; maybe a point


@dataclass(frozen=True, slots=True)
class Toponym:
    """A span of a document, in characters from 0 with the end exclusive, and its gold labels."""

    start: int
    end: int
    text: str
    lat: float | None = None
    lon: float | None = None
    kind: str | None = None
    place_id: str | None = None
    mention: MentionKind | None = None
    pinned: Place | None = None  # by a user's correction
    # What the recogniser says of a span that it found.
    probability: float | None = None  # that it is a place name at all
    sort: str | None = None  # the kind of place that the words suggest

    @property
    def located(self) -> bool:
        return self.lat is not None and self.lon is not None


@dataclass(frozen=True, slots=True)
class Document:
    """A text and its toponyms in reading order. `None` means that they are yet to be recognised."""

    id: str
    text: str
    toponyms: tuple[Toponym, ...] | None = None
    split: Split | None = None
    labels: Labels = "human"
    lang: str | None = None  # ISO 639-1, where the record gives it
    # What a user knows of a text to resolve. A stored corpus has none of these.
    columns: Mapping[str, Any] = field(default_factory=dict, hash=False)  # of its input record
    near: Area | None = None
    within: Area | None = None
    related: tuple[tuple[Place, float], ...] = ()  # what its group's other texts name, weighted
    numbered: bool = False  # its id is only its position in the input

    def unlabelled(self) -> "Document":
        """The same text and spans, with every gold label gone."""
        if self.toponyms is None:
            return self
        return replace(self, toponyms=tuple(Toponym(t.start, t.end, t.text) for t in self.toponyms))


@dataclass(frozen=True, slots=True)
class Alternative:
    """A candidate that lost."""

    name: str
    lat: float
    lon: float
    probability: float
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one toponym. Coordinates are `None` when there is none."""

    doc_id: str
    start: int
    end: int
    text: str
    lat: float | None = None
    lon: float | None = None
    confidence: float | None = None  # the probability that it is the place
    place_id: str | None = None
    place_name: str | None = None
    kind: str | None = None
    country: str | None = None
    admin1: str | None = None
    feature: str | None = None
    mention: MentionKind | None = None
    method: Method | None = None
    admin1_code: str | None = None
    admin2: str | None = None
    admin2_code: str | None = None
    wikidata: str | None = None
    radius_km: float | None = None
    uncertainty_km: float | None = None  # the radius that holds the true spot nine times in ten
    city: str | None = None
    # Filled only when an explanation is asked for.
    alternatives: tuple[Alternative, ...] = ()
    reasons: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        doc_id: str,
        toponym: Toponym,
        place: Place,
        confidence: float | None = None,
        method: Method = "gazetteer",
        point: tuple[float, float] | None = None,
    ) -> "Prediction":
        """The answer that is a gazetteer entry, at its own point unless another is given."""
        t, p = toponym, place
        lat, lon = point or (p.lat, p.lon)
        fields: tuple[Any, ...] = (
            *(p.id or None, p.name, p.kind, p.country, p.admin1, p.feature or None, t.mention),
            *(method, p.admin1_code, p.admin2, p.admin2_code, p.wikidata, p.radius_km),
            *(p.radius_km, p.city),
        )
        return cls(doc_id, t.start, t.end, t.text, lat, lon, confidence, *fields)


@dataclass(frozen=True, slots=True)
class Region:
    """One of a network's likeliest cells for a toponym."""

    lat: float
    lon: float
    probability: float
