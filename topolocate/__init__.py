"""Tell where on Earth each place name in a text is.

The API is what this module exports. Everything else is internal.
"""

from typing import TYPE_CHECKING, Any

from topolocate.api import Resolver, evaluate, init, load, run
from topolocate.schemas.errors import InputError, ModelError, SettingsError, TopolocateError
from topolocate.schemas.summary import Summary

if TYPE_CHECKING:
    from topolocate.geocoder import Geocoder

__all__ = [
    "Geocoder",
    "InputError",
    "ModelError",
    "Resolver",
    "SettingsError",
    "Summary",
    "TopolocateError",
    "evaluate",
    "init",
    "load",
    "run",
]


def __getattr__(name: str) -> Any:
    """geopy is slow to import, and most calls do not need it."""
    if name != "Geocoder":
        raise AttributeError(f"module 'topolocate' has no attribute {name!r}")
    from topolocate.geocoder import Geocoder

    return Geocoder
