"""Read distances and bearings: "3 mi NW of", "a 15 km al sur de", "3 mi N, 2 mi E"."""

import math
import re
import unicodedata
from typing import NamedTuple

_MILE = 1.609344
_UNITS_KM = {
    r"nautical miles?|n\.? ?mi(?:les?)?|nms?|millas n[aá]uticas|milhas n[aá]uticas"
    r"|milles (?:marins|nautiques)|seemeilen": 1.852,
    r"k\.?ms?|(?:k|qu|ch)il[oóô]m[eè]t(?:er[sn]?|res?|ros?|ri)|kil": 1.0,
    r"miles?|mis?|millas?|milhas?|milles?|meilen|miglia": _MILE,
    r"leagues?|l[eé]guas?|lieues?": 4.8,
    r"m[eè]t(?:er[sn]?|res?|ros?|ri)|mts?|m": 0.001,
    r"yards?|yds?": 0.0009144,
    r"feet|ft": 0.0003048,
}
_UNITS = [(re.compile(unit, re.IGNORECASE), km) for unit, km in _UNITS_KM.items()]
_COUNTS = (
    "one two three four five six seven eight nine ten eleven twelve",
    "un dos tres cuatro cinco seis siete ocho nueve diez once doce",
    "um dois três quatro cinco seis sete oito nove dez onze doze",
    "une deux trois quatre cinq six sept huit neuf dix onze douze",
    "ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
)
_WORDS = {
    word: value
    for value, words in {
        0.25: "a quarter|one quarter|quarter|¼",
        0.5: "half|one half|a half|one-half|medio|media|meio|meia|un demi|½",
        0.75: "three quarters|¾",
        1: "a|una|uma",
        3: "a few|few|several|unos pocos|pocos|poucos|alguns|quelques",
        15: "fifteen|quince|quinze",
        20: "twenty|veinte|vinte|vingt",
        25: "twenty-five",
        30: "thirty|treinta|trinta|trente",
        40: "forty|cuarenta|quarenta|quarante",
        50: "fifty|cincuenta|cinquenta|cinquante",
        60: "sixty",
        100: "a hundred|one hundred|cien|cem|cent",
    }.items()
    for word in words.split("|")
} | {word: at for line in _COUNTS for at, word in enumerate(line.split(), 1)}

_POINTS = {
    "N": "nordlich|north|norte|nord|nor",
    "S": "sudlich|south|sued|sud|sur|sul|su",
    "E": "ostlich|east|leste|este|est|ost|les",
    "W": "westlich|west|oeste|ouest|ovest|oes",
}
_POINT = re.compile("|".join(f"(?P<{k}>{words})" for k, words in _POINTS.items()) + "|(?P<b>by)")
_COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split()  # noqa: SIM905
_LAST = r"n[oö]rdlich|s[uü]dlich|[oö]stlich|westlich|north|south|east|west|norte|nord|su[dlr]"
_LAST += r"|l?este|est|oeste|ouest|ovest"
_FIRST = r"north|south|east|west|nor[dt]?e?|s[uü][dlr]?|l?este?|oeste|ouest|ost|l?[eé]s|o[eé]s"
_BEARING = (
    rf"(?:(?:(?:{_FIRST})(?: by |[-/ ]{{0,2}})){{0,2}}(?:{_LAST})(?:wards?)?\b"
    r"|(?-i:[NSEWOL](?:[.-]?[NSEWO]){0,2}(?![\w'’])(?:\.(?= \S|,))?"
    r"|(?:[nsw]|[nsew]?[ns][ew]|e(?= of| de))\b(?<!se)(?<!ne)\.?|[ns]e(?= of| de)))"
)
_DIGITS = r"(?:\d{1,2} )?\d/\d{1,2}|\d{1,3}(?:,\d{3})+|\d{1,4}(?:[.,]\d{1,3}|[¼½¾])?|\.\d{1,2}"
_NUMBER = rf"{_DIGITS}|(?:{'|'.join(sorted(_WORDS, key=len, reverse=True))})(?=[ -])"
_WAY = (
    r"(?:by |via |por |par la |de )?(?:air(?:line)?|a[eé]reos?|l[ií]nea recta|linha reta"
    r"|(?P<road>road|rd|hwy|highway|trail|river|carretera|camino|estrada|route))\b\.?"
)
_ASIDE = r"(?: ?[(\[][^()\[\]]{1,30}[)\]])?"
_TOWARDS = r"(?:to the|towards? the|due|off|al|hacia el|ao?|para o|au|vers le|[aà] l['’]) ?"
_OF = r"(?:of|from|off|del?|desde|d[aoue]s?|von|di)\b|d['’]"
_UNIT = "|".join(_UNITS_KM)
_DISTANCE = re.compile(
    rf"(?<![\w.,/])(?P<number>{_NUMBER})(?: ?(?:-|–|to|a|à|or) ?(?P<to>{_DIGITS}))?"
    rf"(?P<half> and (?:a|one) half)?(?: (?:of )?an?)?[ -]?"
    rf"(?:(?:air(?:line)?|(?P<driven>road|rd|river))\.? )?(?P<unit>{_UNIT})"
    rf"(?:\b|(?=(?-i:[NSEW]{{1,3}})\b))\.?{_ASIDE}(?:,? {_WAY})?"
    rf"(?:,? ?(?:{_TOWARDS})?(?P<bearing>{_BEARING}){_ASIDE}"
    rf"(?: {_WAY.replace('road>', 'later>')})?)?(?: (?:away )?(?P<of>{_OF}))?",
    re.IGNORECASE,
)
_HEADING = re.compile(rf"(?<![\w-])(?P<bearing>{_BEARING}) (?:{_OF})", re.IGNORECASE)
_ANY_UNIT = re.compile(rf"[\d ¼½¾-](?=[kmnqclyfs])(?:{_UNIT})(?![a-df-mo-rt-vx-z])", re.IGNORECASE)
_AND = re.compile(r"[ ,;]{0,3}(?:(?:and|y|e|et|&|\+) )?", re.IGNORECASE)
_REACH = 32  # characters of a number, before its unit
#: A road is about a quarter longer than the straight line.
_STRAIGHT = 0.8


class Offset(NamedTuple):
    start: int
    end: int
    km: float
    bearing: float | None  # degrees from north, clockwise
    precision_km: float  # of the distance
    spread: float  # degrees on each side of the bearing: 45 for "N", 11.25 for "NNE"
    leads: bool  # it ends in "of", so the place is named after it


def parse_bearing(text: str) -> tuple[float, float] | None:
    """The degrees and the spread of "NNW", "north-east" or "suroeste"."""
    letters = re.sub(r"[.-]", "", text).upper().replace("O", "W").replace("L", "E")
    if letters not in _COMPASS:
        plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
        letters = "".join(m.lastgroup or "" for m in _POINT.finditer(plain)).replace("b", "")
    if letters not in _COMPASS:
        return None
    return _COMPASS.index(letters) * 22.5, 90 / 2 ** len(letters)


def _number(text: str) -> tuple[float, float]:
    """The value, and half the step that it seems to be rounded to."""
    if (word := text.casefold()) in _WORDS:
        value = float(_WORDS[word])
        vague = word.endswith(("few", "several", "os", "alguns", "quelques")) and word != "dos"
        return value, value if vague else value / 4 if value > 12 else min(value, 1) / 2
    if text[-1] in "¼½¾":
        return int(text[:-1]) + _WORDS[text[-1]], 0.25
    if "/" in text:
        *whole, above, below = map(int, re.split("[ /]", text))
        return sum(whole) + above / (below or 1), 0.5 / (below or 1)
    text = text.replace(",", "" if re.fullmatch(r"[1-9]\d*(,\d{3})+", text) else ".")
    if decimals := text.partition(".")[2]:
        return float(text), 0.25 if decimals == "5" else 0.5 * 10.0 ** -len(decimals)
    zeros = len(text) - len(text.rstrip("0"))
    return float(text), min(0.5 * 10.0**zeros, max(float(text) / 10, 0.5))


def _offset(match: re.Match[str]) -> Offset | None:
    unit = next(km for pattern, km in _UNITS if pattern.fullmatch(match["unit"]))
    heading = parse_bearing(match["bearing"]) if match["bearing"] else None
    # Without a bearing, metres are an elevation or a depth, and kilometres may be a length.
    if not heading and not (match["of"] and (unit >= 1 or match["of"].lower() in ("from", "de"))):
        return None
    try:
        value, precision = _number(match["number"])
    except ValueError:  # a letter that only folds to a number's, such as the Turkish İ
        return None
    value += 0.5 * bool(match["half"])
    if match["to"]:
        other, _ = _number(match["to"])
        # In "M 4.6 - 18 km W of", the first number is no distance.
        if value < other <= 3 * value + 1 and " - " not in match[0]:
            value, precision = (value + other) / 2, precision + (other - value) / 2
        else:
            later = _DISTANCE.match(match.string, match.start("to"))
            return _offset(later) if later else None
    km, precision = value * unit, precision * unit
    if match["unit"].lower() == "m" and value < 30 and heading:
        precision = value * _MILE  # old labels write "m" for miles
    if match["driven"] or match["road"] or match["later"]:
        km, precision = km * _STRAIGHT, precision + km * (1 - _STRAIGHT)
    bearing, spread = heading or (None, 180.0)
    return Offset(*match.span(), km, bearing, precision, spread, bool(match["of"]))


def _joined(first: Offset, second: Offset, text: str) -> Offset | None:
    """The two legs of "3 mi N, 2 mi E" as one. They were measured on a map, so have no spread."""
    if first.bearing is None or second.bearing is None or first.leads:
        return None
    if (first.bearing - second.bearing) % 180 != 90:
        return None
    if not _AND.fullmatch(text, first.end, second.start):
        return None
    legs = [(leg.km, math.radians(leg.bearing or 0)) for leg in (first, second)]
    east, north = (sum(km * part(angle) for km, angle in legs) for part in (math.sin, math.cos))
    bearing = math.degrees(math.atan2(east, north)) % 360
    precision = math.hypot(first.precision_km, second.precision_km)
    return Offset(
        first.start, second.end, math.hypot(east, north), bearing, precision, 0.0, second.leads
    )


def offsets_in(text: str) -> list[Offset]:
    """Each distance that has a bearing or a "from", in reading order."""
    found: list[Offset] = []
    done = 0
    for unit in _ANY_UNIT.finditer(text):
        if unit.start() < done:
            continue
        match = _DISTANCE.search(text, max(done, unit.start() - _REACH), unit.end() + 120)
        if not match or match.start() > unit.start() or not (offset := _offset(match)):
            continue
        done = offset.end
        if found and (both := _joined(found[-1], offset, text)):
            found[-1] = both
        else:
            found.append(offset)
    return found


def heading_before(text: str, start: int) -> int | None:
    """Where the "north of" begins that leads to the name at `start`, if there is one."""
    for match in _HEADING.finditer(text, max(start - 28, 0), start):
        if start - match.end() <= 1 and parse_bearing(match["bearing"]):
            return match.start()
    return None
