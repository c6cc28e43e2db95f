"""The point that a Wikipedia article gives for its own subject."""

import re
from collections.abc import Iterator, Sequence

import mwparserfromhell
from mwparserfromhell.nodes import Template

from topolocate.tasks.wikipedia.wikitext import templates

Point = tuple[float, float]

#: The longest template that is given to the parser. A country's infobox has about 10,000.
MAX_TEMPLATE_CHARS = 50_000

# {{coor title dms}} and {{coor at d}} are older spellings of display=title and inline,title.
_COORD = re.compile(
    r"\{\{\s*+(?:template:\s*+)?coor(?:ds?|[ _](title[ _]|at[ _])?d(?:ms?)?)\s*+[|}]", re.I
)
_INFOBOX = re.compile(r"\{\{[^|{}]{0,60}?(?:infobox|geobox)[^|{}]*+", re.I)
_FIELD = re.compile(
    r"\|\s*+(?:coord(?:s|inates?)?|lat(?:itude|_?d(?:eg(?:rees)?)?)?)\s*+= *+[^\s|]", re.I
)
_IN_TITLE = re.compile(r"display\s*+=\s*+(?:[^|}]{0,20}title|(?:t|it|ti)\s*+[|}])", re.I)
_GLOBE = re.compile(r"(?<![a-z])globe\s*+[:=] *+([a-z]+)", re.I)
_CELESTIAL = re.compile(r"\b(?:lunar|moon|mars|martian|venus|mercury|celestial|planet)\b", re.I)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)", re.ASCII)
_SEPARATORS = re.compile(r"[\s°º′″'\",;]+|(?<=\d)(?=[NSEW])")

_POINT_FIELDS = ("coordinates", "coords", "coord", "coordinate")
#: Degrees, minutes and seconds, with underscores left out: lat_d is latd.
_ANGLE_FIELDS = (
    ("latd latm lats", "longd longm longs"),
    ("latd latm lats", "lond lonm lons"),
    ("latdeg latmin latsec", "londeg lonmin lonsec"),
    ("latdegrees latminutes latseconds", "longdegrees longminutes longseconds"),
    ("latitude", "longitude"),
    ("lat", "long"),
    ("lat", "lon"),
)
#: Infoboxes join any of these with any of the angles above.
_NORTH_SOUTH = ("latns", "latdir", "latdirection", "lathem")
_EAST_WEST = ("longew", "lonew", "londir", "longdir", "longdirection", "lonhem", "longhem")
#: This infobox takes latitudes with no sign, and supplies the hemisphere itself.
_SOUTHERN = re.compile(r"\{\{\s*+infobox[ _]australian[ _]place\b", re.I)


def own_point(text: str) -> Point | str | None:
    """The page's point; the reason why its coordinates are of no use; or None if it has none.

    The point is that of a {{coord}} shown at the title, or else that of the first infobox. Other
    coordinates are of things that the page mentions. `text` has been through `strip_hidden`.
    """
    first = _COORD.search(text)
    if not first and not _FIELD.search(text):
        return None
    infobox = next((text[a:b] for a, b in templates(text) if _INFOBOX.match(text, a)), "")
    name = _INFOBOX.match(infobox)
    reason = "inline coordinates only" if first else None
    for source in _title_coords(text):
        if _off_earth(source):
            return "another globe"
        if point := _coord_point(source):
            return point
        reason = "unreadable coordinates"
    if name and _FIELD.search(infobox):
        if _CELESTIAL.search(name[0]) or _off_earth(infobox):
            return "another globe"
        return _infobox_point(infobox) or reason or "unreadable coordinates"
    return reason


def _title_coords(text: str) -> Iterator[str]:
    """The source of each {{coord}} that is shown at the title, however deep it lies."""
    starts = list(_COORD.finditer(text))
    for match, following in zip(starts, [*starts[1:], None], strict=False):
        window = text[match.start() : following.start() if following else None][:2000]
        if match[1] or _IN_TITLE.search(window):
            for start, end in templates(window)[:1]:
                if start == 0 and (match[1] or _IN_TITLE.search(window, 0, end)):
                    yield window[:end]


def _off_earth(source: str) -> bool:
    return any(globe.lower() != "earth" for globe in _GLOBE.findall(source))


def _fields(source: str) -> dict[str, str]:
    """A template's parameters. Unnamed ones are "1", "2" and so on."""
    if len(source) > MAX_TEMPLATE_CHARS:
        return {}
    nodes = mwparserfromhell.parse(source, skip_style_tags=True).nodes
    if not nodes or not isinstance(nodes[0], Template):
        return {}
    return {p.name.strip().lower().replace("_", ""): p.value.strip() for p in nodes[0].params}


def _coord_point(source: str) -> Point | None:
    fields = _fields(source)
    values = [fields.get(str(n), "") for n in range(1, 10)]
    # The numbers end where "type:city_region:US" begins.
    values = [v for v in values if ":" not in v]
    return _point(_filled(values)) or _point([v for v in values if v])


def _filled(parts: Sequence[str]) -> list[str]:
    """Drop blanks, but for minutes left blank before seconds, which are 0."""
    return [
        part or "0"
        for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False)
        if part or (_NUMBER.fullmatch(before) and _NUMBER.fullmatch(after))
    ]


def _infobox_point(source: str) -> Point | None:
    fields = _fields(source)
    for name in _POINT_FIELDS:
        value = fields.get(name, "")
        coord = _COORD.search(value)
        if point := _coord_point(value[coord.start() :]) if coord else _point(_words(value)):
            return point
    north_south, east_west = (
        next(filter(None, map(fields.get, names)), "") for names in (_NORTH_SOUTH, _EAST_WEST)
    )
    sides = (north_south or ("S" if _SOUTHERN.match(source) else ""), east_west)
    for names in _ANGLE_FIELDS:
        lat, lon = (
            _sided(_words(" ".join(_filled([fields.get(n, "") for n in axis.split()]))), side)
            for axis, side in zip(names, sides, strict=True)
        )
        if point := _checked(_angle(lat, "N", "S"), _angle(lon, "E", "W")):
            return point
    return None


def _sided(words: list[str], side: str) -> list[str]:
    return [*words, side] if side and words and not words[-1].isalpha() else words


def _words(value: str) -> list[str]:
    """The parts of a written angle: 30°11′N is 30, 11, N."""
    return [word for word in _SEPARATORS.split(value) if word]


def _point(words: Sequence[str]) -> Point | None:
    """Two signed degrees, or two runs of degrees, minutes and seconds that end in a hemisphere."""
    letters = [i for i, word in enumerate(words) if word.upper() in ("N", "S", "E", "W")]
    if len(letters) == 2:
        lat, lon = words[: letters[0] + 1], words[letters[0] + 1 : letters[1] + 1]
        return _checked(_angle(lat, "N", "S"), _angle(lon, "E", "W"))
    if len(words) == 2:
        return _checked(_angle(words[:1], "N", "S"), _angle(words[1:], "E", "W"))
    return None


def _angle(words: Sequence[str], positive: str, negative: str) -> float | None:
    numbers = [word.replace("−", "-").upper() for word in words]
    hemisphere = numbers.pop() if numbers and numbers[-1] in (positive, negative) else None
    if not 1 <= len(numbers) <= 3 or not all(map(_NUMBER.fullmatch, numbers)):
        return None
    signed = numbers[0].startswith("-")
    degrees, *fractions = map(float, numbers)
    # "-33 N" contradicts itself. "-33 S" says south twice.
    if (signed and hemisphere == positive) or not all(0 <= part <= 60 for part in fractions):
        return None
    size = abs(degrees) + sum(part / 60**power for power, part in enumerate(fractions, 1))
    return -size if signed or hemisphere == negative else size


def _checked(lat: float | None, lon: float | None) -> Point | None:
    if lat is None or lon is None or abs(lat) > 90 or abs(lon) > 360:
        return None
    return lat, lon if abs(lon) <= 180 else (lon + 180) % 360 - 180
