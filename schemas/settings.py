"""What every group of settings has in common."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from topolocate.schemas.errors import SettingsError


class Settings(BaseModel):
    """A frozen group of settings. A step takes only the groups that it reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _check_nside(nside: int) -> int:
    if not 1 <= nside <= 2**16 or nside & (nside - 1):
        raise ValueError("must be a power of two from 1 to 65536")
    return nside


Nside = Annotated[int, AfterValidator(_check_nside)]


S = TypeVar("S", bound=BaseModel)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not among `known`, and suggest the nearest."""
    choices = sorted(known)
    if near := get_close_matches(name.lower(), choices, 1, 0.7):
        return f"unknown {what} {name!r}. Did you mean {near[0]!r}?"
    return f"unknown {what} {name!r}. Choose from: {', '.join(choices) or '(there are none)'}."


def validate(group: type[S], values: Any, where: str) -> S:
    """Build a group of settings, or say in one message what is wrong at `where`."""
    if isinstance(values, dict):
        for key in values.keys() - group.model_fields.keys():
            raise SettingsError(f"{where}: {unknown('setting', key, group.model_fields)}")
    try:
        return group.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        value = f"{key} = {first['input']!r}: " if key else ""
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
        raise SettingsError(f"{where}: {value}{reason}.") from None
