"""Where each language is spoken."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, to_vectors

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


def homeland_closeness(language: str, vectors: Floats) -> Floats:
    """From 0 to 1, how near each point is to the language's speakers: Finns write of Sweden."""
    if language == "en":  # which is written everywhere
        return np.zeros(len(vectors))
    homes, weights = _homelands(language)
    square = (2 - 2 * np.einsum("ik,jk->ij", vectors, homes)) * EARTH_RADIUS_KM**2
    return np.sqrt((weights / (1 + square / _NEIGHBOURHOOD_KM**2)).sum(axis=1))
