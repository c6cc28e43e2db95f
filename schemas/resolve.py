"""The settings of resolving: flags of `resolve`, keywords of the API, keys of `[inbox]`."""

import codecs
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from topolocate.schemas.errors import SettingsError
from topolocate.schemas.formats import DOCUMENT_FORMATS, By
from topolocate.schemas.records import MentionKind
from topolocate.schemas.settings import Settings

MAX_TOP = 100


def _listed(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


def _split(value: Any) -> Any:
    """A string is split at its commas. The values of a list are taken whole."""
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def area_text(value: Any) -> Any:
    """An id may be given as a number, and a point or a box as a list of them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return ",".join(f"{part:f}" if isinstance(part, float) else str(part) for part in value)
    is_id = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
    return f"{value:.0f}" if is_id else value


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name)  # codecs that are not of text, such as "zip", fail too
    except (LookupError, ValueError):
        raise ValueError("is not an encoding. Write one such as cp1252, utf-16 or gbk") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_check_encoding)]
AreaText = Annotated[str | None, BeforeValidator(area_text)]
_Kind = Annotated[MentionKind, BeforeValidator(_lower)]


class AnswerSettings(Settings):
    """Those that name no file, and so may come in a request to the service."""

    text_column: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    id_column: str | None = None
    keep: Annotated[tuple[str, ...], BeforeValidator(_split)] = ()  # ("all",) is every column
    by: Annotated[By, BeforeValidator(_lower)] = "toponym"
    count: Annotated[Literal["toponym", "document"], BeforeValidator(_lower)] = "toponym"
    near: AreaText = None
    within: AreaText = None
    context: str | None = None
    top: int = Field(1, ge=1, le=MAX_TOP)
    min_confidence: float = Field(0.0, ge=0, le=1)
    mention: Annotated[tuple[_Kind, ...], BeforeValidator(_split)] = ()
    estimate: bool = False  # give a name with no entry an estimated point
    encoding: Encoding | None = None  # of files that are not UTF-8

    @property
    def counts(self) -> bool:
        """Whether a row sums up many documents."""
        return self.by not in ("toponym", "location", "document")

    def check_format(self, format: str) -> None:
        if format in DOCUMENT_FORMATS and format != "html" and self.by != "toponym":
            raise SettingsError(
                f"{format} marks each toponym in its text, and has no rows by {self.by}. "
                "Write those as geojson, csv or another table."
            )

    @model_validator(mode="after")
    def _check_counts(self) -> "AnswerSettings":
        if self.count == "document" and not self.counts:
            raise ValueError("`count` needs `by` to be country, admin1, admin2, place or area")
        for name, given in (("keep", self.keep), ("top", self.top > 1)):
            if given and self.counts:
                raise ValueError(
                    f"`{name}` is for rows of toponyms or documents, not for counts by {self.by}"
                )
        return self


class ResolveSettings(AnswerSettings):
    corrections: Path | tuple[dict[str, Any], ...] | None = None  # a file, or its rows
    areas: Path | None = None  # a boundary file

    @model_validator(mode="after")
    def _check_areas(self) -> "ResolveSettings":
        if self.by == "area" and self.areas is None:
            raise ValueError("counts by area need `areas`, a file of boundaries")
        return self

    def __hash__(self) -> int:
        """Rows cannot be hashed, and are left out."""
        return hash(tuple(getattr(self, name) for name in AnswerSettings.model_fields))
