"""The plain records that pass between readers, models and writers."""

from dataclasses import dataclass, replace
from typing import Literal

Split = Literal["train", "test"]
Labels = Literal["human", "model", "machine"]

#: Garbin and Mani's classes. A place of another sort has another `kind`, such as "water".
CLASSES = ("capital", "ppl", "civil")


def class_of(feature: str | None) -> str | None:
    """The class of a GeoNames feature code, if it has one."""
    if not feature:
        return None
    if feature == "PPLC":
        return "capital"
    if feature.startswith(("PPL", "STLMT")):
        return "ppl"
    if feature.startswith(("ADM", "PCL", "TERR", "LTER", "PRSH", "ZN")):
        return "civil"
    return None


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

    def unlabelled(self) -> "Document":
        """The same text and spans, with every gold label gone."""
        if self.toponyms is None:
            return self
        return replace(self, toponyms=tuple(Toponym(t.start, t.end, t.text) for t in self.toponyms))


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


@dataclass(frozen=True, slots=True)
class Alternative:
    """A candidate that lost."""

    name: str
    lat: float
    lon: float
    probability: float


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one toponym. Coordinates are `None` when there is none."""

    doc_id: str
    start: int
    end: int
    text: str
    lat: float | None = None
    lon: float | None = None
    confidence: float | None = None  # the probability of being within 161 km
    place_id: str | None = None
    place_name: str | None = None
    kind: str | None = None
    country: str | None = None
    admin1: str | None = None
    feature: str | None = None
    # Filled only when an explanation is asked for.
    alternatives: tuple[Alternative, ...] = ()
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Region:
    """One of a network's likeliest cells for a toponym."""

    lat: float
    lon: float
    probability: float
