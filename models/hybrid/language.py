"""Where each language is spoken."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, to_vectors
from topolocate.models.hybrid.rows import Arrays, Ints

COUNTRIES = Path(__file__).parents[1] / "data" / "countries.json"
_NEIGHBOURHOOD_KM = 1000


@cache
def countries() -> dict[str, Any]:
    """By country: its `point`, its `languages` as [share, official, speakers], its `postcodes`."""
    return dict(json.loads(COUNTRIES.read_text("utf-8")))


@cache
def spoken(language: str) -> dict[str | None, tuple[float, float]]:
    """By country, the share of people who speak the language, and 1 if it is official there."""
    return {
        code: tuple(country["languages"][language][:2])
        for code, country in countries().items()
        if language in country["languages"]
    }


@cache
def _homelands(language: str) -> tuple[Floats, Floats]:
    homes = [
        countries()[code or ""] for code, (_, official) in spoken(language).items() if official
    ]
    weights = np.sqrt([home["languages"][language][2] for home in homes])
    where = np.array([home["point"] for home in homes]).reshape(-1, 2)
    return to_vectors(*where.T), weights / max(weights.sum(), 1)


def _homeland_closeness(language: str, vectors: Floats) -> Floats:
    """From 0 to 1, how near each point is to the language's speakers: Finns write of Sweden."""
    homes, weights = _homelands(language)
    square = (2 - 2 * np.einsum("ik,jk->ij", vectors, homes)) * EARTH_RADIUS_KM**2
    return np.sqrt((weights / (1 + square / _NEIGHBOURHOOD_KM**2)).sum(axis=1))


def language_features(places: Arrays, languages: Sequence[str], which: Ints) -> Arrays:
    """How each place goes with the language of the text, which is `languages[which]`."""
    found = np.zeros((3, len(which)), np.float32)
    distinct, number = np.unique(np.array(languages, str), return_inverse=True)
    for at, language in enumerate(distinct.tolist()):
        rows, shares = np.flatnonzero(number[which] == at), spoken(language)
        codes, country = np.unique(places["country_id"][rows], return_inverse=True)
        own = [shares.get(chr(code >> 8) + chr(code & 255), (0, 0)) for code in codes.tolist()]
        found[:2, rows] = np.array(own).reshape(-1, 2)[country].T
        if language != "en":  # which is written everywhere
            vectors = np.stack([places[axis][rows] for axis in "xyz"], axis=1).astype(float)
            found[2, rows] = _homeland_closeness(language, vectors)
    return Arrays(zip(("spoken", "official", "homeland"), found, strict=True))
