"""The named values of one table row or JSON object, read as people write them."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from topolocate.models.text import coordinates
from topolocate.models.text.language import language_codes
from topolocate.schemas.errors import InputError
from topolocate.tasks.io.files import MAX_DEPTH

#: Each column's name, and the other spellings of its header, best first. The name itself is the
#: best, unless it is listed among them.
Columns = Mapping[str, tuple[str, ...]]

_POINT: Columns = {
    "lat": ("latitude", "lat_dd", "lat_deg", "decimal_latitude", "y"),
    "lon": ("longitude", "lng", "long", "lon_dd", "lon_deg", "decimal_longitude", "x"),
}
BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"}
#: JSON can hold half of an emoji, as in a cut tweet. UTF-8, and so Parquet, cannot.
_SURROGATE = re.compile("[\ud800-\udfff]")
_SIGNS = str.maketrans("−–－,．", "---..")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.'’ \xa0\u202f])\d{3})(?:\1\d{3})*")


class Unsaved:
    """The cell of a formula that has no saved value. It is a fault only where it is used."""

    def __init__(self, cell: str) -> None:
        self.cell = cell

    def error(self, where: str) -> InputError:
        return InputError(
            f"{where}: the formula in {self.cell} has no saved value. "
            "Open the workbook in a spreadsheet program, and save it again."
        )


@lru_cache(maxsize=1024)
def spelling(header: str) -> str:
    """What is compared of a header: "Latitude (°N)" gives "latitude"."""
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[][^()\[\]]*[)\]]", "", header[:200].casefold()))


def match_headers(headers: list[str], columns: Columns) -> dict[str, list[int]]:
    """Where each column stands among the headers, by the best spelling that is there."""
    places: dict[str, list[int]] = {}
    for index, header in enumerate(headers):
        places.setdefault(spelling(header), []).append(index)
    found = {}
    for name, others in columns.items():
        listed = others if name in others else (name, *others)
        for candidate in (*listed, *_POINT.get(name, ())):
            if indexes := places.pop(spelling(candidate), None):
                found[name] = indexes
                break
    return found


def quote(value: object) -> str:
    """A value as messages show it."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(headers: Collection[object]) -> str:
    """A table's columns, as messages show them."""
    shown = [quote(header) for header in headers if header != ""]
    return ", ".join(shown[:60]) + (", ..." if len(shown) > 60 else "") or "none"


def plain(value: Any, where: str = "a record", depth: int = 0) -> Any:
    """A value in the types that every format can be given: those of JSON, and dates."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, int | date):
        return value
    if isinstance(value, Unsaved):
        raise value.error(where)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if depth == MAX_DEPTH:
        raise InputError(f"{where}: a value is nested over {MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, where, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, where, depth + 1) for item in value]
    return plain(value.tolist(), where, depth) if hasattr(value, "tolist") else str(value)


def language_code(tag: object) -> str | None:
    """The "pt" of "PT", "pt-BR" or "Portuguese". All else, such as Twitter's "und", is unknown."""
    name = str(tag).strip().lower()
    code = re.fullmatch(r"([a-z]{2})([-_].*)?", language_codes().get(name, name))
    return code[1] if code else None


def parse_degrees(text: str, hemispheres: str) -> float | None:
    """Read "-95.56", "95,56 W" or "95°33′36″W". `hemispheres` is "NS" or "EW"."""
    return coordinates.parse_degrees(_plain_number(text), hemispheres)


def _plain_number(text: str) -> str:
    # A leading apostrophe is how spreadsheets keep "-95.56" from being taken for a formula.
    return text.strip().removeprefix("'").translate(_SIGNS)


@dataclass(frozen=True, slots=True)
class Record:
    """A row, with its values under the caller's names. Every failure names the file and the row."""

    where: str  # "corpora/letters.csv, row 41"
    values: Mapping[str, Any]  # holds the columns that the file has, blank or not
    row: int = 0  # as a spreadsheet numbers it
    cells: Mapping[Any, Any] = field(default_factory=dict)  # all its values, by their own headers

    @classmethod
    def of_object(cls, where: str, content: object, columns: Columns) -> "Record":
        """From a JSON object, whose keys are matched as headers are. Other keys are ignored."""
        if not isinstance(content, Mapping):
            raise InputError(
                f"{where}: expected an object with keys such as {', '.join(list(columns)[:3])}, "
                f"and found {quote(content)}."
            )
        keys = list(content)
        found = match_headers([str(key) for key in keys], columns)
        values = {
            name: content[name if name in [keys[i] for i in at] else keys[at[0]]]
            for name, at in found.items()
        }
        return cls(where, values, cells=content)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def has(self, name: str) -> bool:
        """Whether the file has this column at all."""
        return name in self.values

    def text(self, name: str, *, strip: bool = True) -> str:
        """The value as text. It is empty if it is blank or has no column."""
        value = self.values.get(name)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if isinstance(value, Unsaved):
            raise value.error(self.where)
        if isinstance(value, list | dict | bool):
            raise self.error(f"{name} should be text, and is {quote(value)}.")
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)  # pandas makes floats of whole numbers if one is missing
        return str(value).strip() if strip else str(value)

    def _figure(self, name: str) -> str | None:
        value = self.values.get(name)
        if isinstance(value, list | dict | bool):
            raise self.error(f"{name} should be a number, and is {quote(value)}.")
        text = self.text(name)
        return None if text.casefold() in BLANKS else text

    def number(self, name: str) -> float | None:
        """A finite number, with a decimal point or a decimal comma. None if blank."""
        text = self._figure(name)
        if text is None:
            return None
        try:
            value = float(_plain_number(text))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{name} is {quote(text)}, which is not a number. Write it as 12.5.")
        return value

    def integer(self, name: str) -> int | None:
        """A whole number, which may be written 12.0 or 1,234,567. None if blank."""
        text = self._figure(name)
        if text is None:
            return None
        if re.fullmatch(r"[1-9]\d{0,2}\.000", text):
            raise self.error(
                f"{name} is {text}, which could be {text[:-4]} or {text[:-4]}000. "
                "Write it in digits alone."
            )
        if len(text) < 30 and _GROUPED.fullmatch(text):
            return int(re.sub(r"\D", "", text))
        value = self.number(name)
        if value is None or not value.is_integer():
            raise self.error(f"{name} is {quote(text)}, and should be a whole number.")
        return int(value)

    def _degrees(self, name: str, hemispheres: str) -> float | None:
        text = self._figure(name)
        if text is not None and (value := parse_degrees(text, hemispheres)) is not None:
            return value
        if text is not None and parse_degrees(text, "EW" if name == "lat" else "NS") is not None:
            raise self.error(f"{name} is {quote(text)}: are the two columns swapped?")
        return self.number(name)

    def point(self) -> tuple[float, float] | None:
        """Latitude and longitude, checked. None if both are blank."""
        lat, lon = self._degrees("lat", "NS"), self._degrees("lon", "EW")
        if lat is None and lon is None:
            return None
        if lat is None or lon is None:
            given, missing = ("lon", "lat") if lat is None else ("lat", "lon")
            raise self.error(f"there is a {given} and no {missing}. Give both, or neither.")
        if abs(lat) > 90:
            hint = (
                f"Longitude there is {lon:g}: are the two columns swapped?"
                if abs(lon) <= 90 and abs(lat) <= 180
                else "Give decimal degrees."
            )
            raise self.error(f"latitude {lat:g} is outside -90..90. {hint}")
        if abs(lon) > 180:
            raise self.error(
                f"longitude {lon:g} is outside -180..180. Give decimal degrees, west negative."
            )
        return lat, lon
