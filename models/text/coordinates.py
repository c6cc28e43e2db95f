"""Read coordinates: decimal degrees, minutes and seconds, UTM and MGRS. All are taken as WGS-84."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_KM_PER_DEGREE = 111.2
_SIGNS = str.maketrans("−–－,．", "---..")
_PART = r"\d{1,2}(?:[.,]\d{1,10})?"
_MINUTE, _SECOND = "['′’´]", "(?:[\"″”]|['′’´]{2})"


def _angle(n: int, spaced: bool = False) -> str:
    """With `spaced`, also "40 00 54" and "40:00:54", which a hemisphere must then confirm."""
    marked = (
        rf" ?(?P<mark{n}>[°º˚]|deg\b\.?|d(?=\d))"
        rf"(?: ?(?P<m{n}>{_PART})(?: ?(?:{_MINUTE}|min\b\.?|m(?=\d))"
        rf"(?: ?(?P<s{n}>{_PART})(?: ?(?:{_SECOND}|sec\b\.?)|(?= ?[NSEWOL]\b)))?"
        r"|(?= ?[NSEWOL]\b)))?"
    )
    bare = rf"|[ :-](?P<bm{n}>{_PART})(?:[ :](?P<bs{n}>{_PART}))?{_MINUTE}?(?= ?[NSEWOL]\b)"
    return (
        rf"(?P<sign{n}>[-−–+])?(?P<d{n}>\d{{1,3}}(?:[.,]\d{{1,20}})?)(?!\d)"
        rf"(?:{marked}{bare if spaced else ''})?"
    )


# O is west and L is east in the Romance languages.
_SIDE = "(?-i:[NSEWOL])|north|south|east|west|norte|sur|sul|oeste|leste|este|nord|sud|ouest|est"
_LABEL = r"(?:lat(?:itud[e]?)?|lon(?:g(?:itud[e]?)?)?|lng)\b[\"']?[.:= ]{0,3}"
_PAIR = re.compile(
    rf"(?<![\w.])(?=[-−–+\dNSEWL])(?P<label1>{_LABEL})?(?:(?P<before1>(?-i:[NSEW])) ?)?"
    rf"{_angle(1, True)}(?(before1)|(?: ?(?P<after1>{_SIDE})(?![^\W\d])\.?)?)"
    rf"(?P<label3> lat\w{{0,5}}\.?)?(?P<gap>[\s,;/，]{{0,3}}(?:(?:and|y|e|et|x) )?)"
    rf"(?P<label2>{_LABEL})?(?(before1)(?P<before2>(?-i:[NSEWO])) ?)"
    rf"{_angle(2, True)}(?(before1)|(?: ?(?P<after2>{_SIDE})(?!\w))?)",
    re.IGNORECASE,
)
_ONE = re.compile(
    rf"(?P<before1>[NSEW])?\s*{_angle(1)}\s*(?P<after1>[NSEW])?".replace(" ?", r"\s*")
)
_BAND = "[C-HJ-NP-X]"
_MGRS = re.compile(
    rf"\b(\d{{1,2}}) ?({_BAND}) ?([A-HJ-NP-Z][A-HJ-NP-V]) ?(\d{{2,5}} \d{{2,5}}|\d{{4,10}})\b"
)
_UTM = re.compile(
    rf"\b(?:UTM[:, ]{{1,2}})?(?:[Zz]on[ea]:? ?)?(\d{{1,2}}) ?({_BAND})[,;: ]{{1,2}}"
    r"(?:E:? ?)?0?(\d{6}(?:\.\d{1,3})?)(?: ?m)?(?: ?E)?[,;/ ]{1,3}"
    r"(?:N:? ?)?(\d{6,7}(?:\.\d{1,3})?)(?!\d)(?: ?m\b| ?m?N\b)?"
)
#: Text without this holds no coordinates, and most text is without it.
_HINT = re.compile(r"\d(?:[.,]\d|\d{3}| ?[°º˚NSEW]|d\d| deg|[, ]+[Ll]on)")
_BESIDE = re.compile(r"[\s,(\[:;–—（]{1,4}")
_SIDES = {"ouest": "W", "oeste": "W", "o": "W", "l": "E", "leste": "E"}


class Coordinates(NamedTuple):
    start: int
    end: int
    lat: float
    lon: float
    precision_km: float  # how far the last digit that is written leaves the point in doubt
    labelled: bool  # by "lat", hemispheres or a grid. A bare pair of numbers may be anything


def _value(match: re.Match[str], n: int, side: str) -> tuple[float, float]:
    """Degrees, which are infinite if impossible, and the step of the last digit."""
    found = match.groupdict()
    written = [
        found[f"d{n}"],
        found[f"m{n}"] or found.get(f"bm{n}"),
        found[f"s{n}"] or found.get(f"bs{n}"),
    ]
    parts = [part.translate(_SIGNS) for part in written if part]
    degrees = sum(float(part) / 60**at for at, part in enumerate(parts))
    step = 10.0 ** -len(parts[-1].partition(".")[2]) / 60 ** (len(parts) - 1)
    minus = found[f"sign{n}"] not in (None, "+")
    if any(float(part) >= 60 for part in parts[1:]) or (minus and side in ("N", "E")):
        return math.inf, step
    return -degrees if minus or side in ("S", "W") else degrees, step


def parse_degrees(text: str, hemispheres: str) -> float | None:
    """Read "-95.56", "95,56 W" or "95°33′36″W". `hemispheres` is "NS" or "EW".

    The range is not checked, so that the caller can say what is wrong with it.
    """
    text = text.strip().translate(_SIGNS).upper()
    if re.fullmatch(r"[-+]?\d+(\.\d+)?", text):
        return float(text)
    if not (match := _ONE.fullmatch(text)):
        return None
    side = (match["before1"] or "") + (match["after1"] or "")
    degrees, _ = _value(match, 1, side)
    return degrees if len(side) < 2 and side in hemispheres and degrees < math.inf else None


def _side(match: re.Match[str], n: int) -> str:
    word = (match[f"before{n}"] or match[f"after{n}"] or "").lower()
    return _SIDES.get(word, word[:1].upper())


def _pair(match: re.Match[str], least_decimals: int) -> Coordinates | None:
    sides = _side(match, 1), _side(match, 2)
    label = (match["label1"] or match["label3"] or "").strip().lower()
    if not (match["gap"] or sides[0] or match["label2"]):
        return None
    (lat, lat_step), (lon, lon_step) = _value(match, 1, sides[0]), _value(match, 2, sides[1])
    if all(sides):
        # "3 N, 2 E" is as likely a township, or two distances.
        labelled = bool(match["mark1"] or label or max(lat_step, lon_step) < 1)
        if not labelled or (sides[0] in "NS") == (sides[1] in "NS"):
            return None
    elif not (labelled := bool(label and match["label2"])):
        marked = match["mark1"] and match["mark2"] and max(lat_step, lon_step) < 0.1
        # Two columns of a table are no coordinates, nor are two numbers with thousands.
        decimal = "." in match["d1"] and "." in match["d2"]
        parted = "," in match["gap"] or match["sign2"] or least_decimals < 2
        precise = decimal and parted and max(lat_step, lon_step) < 1.5 * 10.0**-least_decimals
        if not (marked or precise):
            return None
    if sides[0] in ("E", "W") or sides[1] in ("N", "S") or label.startswith(("lon", "lng")):
        lat, lon = lon, lat
    if abs(lat) > 90 or abs(lon) > 180:
        return None
    # A last zero is often dropped from one of the two, so the finer one tells the precision.
    step = min(lat_step, lon_step) * _KM_PER_DEGREE
    precision = math.hypot(step, step * math.cos(math.radians(lat)))
    return Coordinates(*match.span(), round(lat, 7), round(lon, 7), precision, labelled)


def _mgrs(match: re.Match[str]) -> Coordinates | None:
    from pygeodesy import parseMGRS

    digits = match[4].replace(" ", "")
    if len(digits) % 2:
        return None
    try:
        square = parseMGRS(f"{match[1]:0>2}{match[2]}{match[3]}{digits}")
        lat, lon, *_ = square.toLatLon(center=True)
    except ValueError:
        return None
    if not _in_band(lat, match[2]):
        return None
    side_km = 10.0 ** (2 - len(digits) // 2)
    return Coordinates(*match.span(), round(lat, 6), round(lon, 6), side_km / math.sqrt(2), True)


def _in_band(lat: float, band: str) -> bool:
    south = -80 + 8 * "CDEFGHJKLMNPQRSTUVWX".index(band)
    return south - 1 <= lat <= south + (13 if band == "X" else 9)


def _utm(match: re.Match[str]) -> Coordinates | None:
    """The letter is a band of latitude, or else N or S for the hemisphere."""
    from pygeodesy import Utm

    zone, band, easting, northing = int(match[1]), match[2], float(match[3]), float(match[4])
    for hemisphere, is_band in (("N" if band >= "N" else "S", True), (band, False)):
        try:
            lat, lon, *_ = Utm(zone, hemisphere, easting, northing).toLatLon()
        except ValueError:
            continue
        if _in_band(lat, band) if is_band else -80 <= lat <= 84:
            return Coordinates(*match.span(), round(lat, 6), round(lon, 6), 0.002, True)
    return None


def _pairs(text: str, least_decimals: int) -> Iterator[Coordinates]:
    at = 0
    while match := _PAIR.search(text, at):
        if found := _pair(match, least_decimals):
            yield found
        # A number before the coordinates may have been taken for the first of them. But the
        # minutes of an impossible angle must not pass for degrees.
        whole = found or (_side(match, 1) and _side(match, 2))
        at = match.end() if whole else max(match.start("gap"), match.start() + 1)


def coordinates_in(text: str, least_decimals: int = 4) -> list[Coordinates]:
    """In reading order. Impossible ones are left out.

    A bare pair of numbers counts only if both have `least_decimals`.
    """
    if not _HINT.search(text):
        return []
    grids = [*map(_utm, _UTM.finditer(text)), *map(_mgrs, _MGRS.finditer(text))]
    return sorted([*filter(None, grids), *_pairs(text, least_decimals)])


def coordinates_after(text: str, end: int) -> Coordinates | None:
    """Those that stand right after a name which ends at `end`: "Boulder (40.01, -105.27)"."""
    if not (gap := _BESIDE.match(text, end)):
        return None
    for pattern, read in ((_PAIR, lambda match: _pair(match, 2)), (_UTM, _utm), (_MGRS, _mgrs)):
        if (match := pattern.match(text, gap.end())) and (found := read(match)):
            return found
    return None
