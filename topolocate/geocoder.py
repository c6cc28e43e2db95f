"""A geopy geocoder that works offline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from geopy.geocoders import base
from geopy.location import Location

from topolocate.api import Options, Row, load


def _location(row: Row) -> Location:
    names = (row[name] for name in ("place_name", "admin2", "admin1", "country"))
    return Location(", ".join(dict.fromkeys(filter(None, names))), (row["lat"], row["lon"]), row)


class Geocoder(base.Geocoder):
    """`model` and `workspace` are those of `load`, and the rest are the options of `geocode`.

    It makes no requests, so `timeout` and `user_agent` are taken and not used.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        workspace: str | Path | None = None,
        timeout: object = None,
        user_agent: object = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        self._resolver, self._options = load(model, workspace=workspace), options

    def geocode(
        self, query: str | Mapping[str, Any], *, exactly_one: bool = True, timeout: object = None
    ) -> Location | list[Location] | None:
        """None if the string names no place. A location's `raw` is its row."""
        options = self._options if exactly_one else Options(**{"top": 10, **self._options})
        (row,) = self._resolver.geocode([query], **options)
        if row["lat"] is None:
            return None
        if exactly_one:
            return _location(row)
        return list(map(_location, [row, *row.get("alternatives", ())]))
