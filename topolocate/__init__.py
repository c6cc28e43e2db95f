"""Tell where on Earth each place name in a text is.

The API is what this module exports. Everything else is internal.
"""

from topolocate.api import Resolver, evaluate, init, load, run
from topolocate.schemas.errors import InputError, ModelError, SettingsError, TopolocateError
from topolocate.schemas.summary import Summary

__all__ = [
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
