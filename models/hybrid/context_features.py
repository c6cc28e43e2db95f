"""What the words around a toponym say about its sort. Case is ignored.

These English patterns also tell two senses of a name apart. A lexicon learns the rest.
"""

import math
import re
import string
from functools import lru_cache

#: Each is a bit of a mention's mask.
CONTEXT_FEATURES = (
    "town",
    "state",
    "county",
    "water",
    "country",
    "area",
    "spot",
    "the",
    "street",
    "dateline",
)

_BEFORE = {
    "town": r"(?:city|town|village|port|suburb|borough|mayor|streets|outskirts|residents?) of"
    r"|downtown|capital|capital city|capital of|suburban",
    "state": r"(?:state|province|commonwealth|governor|territory|prefecture) of",
    "county": r"(?:county|counties|parish) of|county|co",
    "water": r"river|lake|(?:banks?|mouth) of the|(?:crossed|crossing|cross|up|down) the",
    "country": r"(?:republic|country|nation|kingdom|president|government|minister) of",
    "area": r"(?:north|south)(?:ern)?|(?:north|south)? ?(?:east|west)(?:ern)?|central|upstate"
    r"|across|throughout|rural|parts? of",
    "spot": r"at|near|outside|(?:north|south|east|west|northeast|northwest|southeast|southwest) of"
    r"|miles? from",
    "the": r"the",
}
_AFTER = {
    "town": r"city|town|village|mayor|police|high school|airport|suburbs?|metro|township|twp",
    "state": r"state|province|prefecture|territory|region|gov|governor|legislature|senator",
    "county": r"county|counties|co|parish|parishes|sheriffs?",
    "water": r"rivers?|creek|lake|ocean|sea|bay",
    "country": r"president|prime minister|government|embassy|troops|forces|ambassador",
    "street": r"street|st|road|rd|avenue|ave|drive|boulevard|blvd|pike|turnpike|railroad",
}
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+|\d+|\S|\n")


def _pattern(context: dict[str, str]) -> str:
    return "|".join(f"(?P<{name}>{words})" for name, words in context.items())


_ENDS_WITH = re.compile(rf"\b(?:{_pattern(_BEFORE)})$")
_STARTS_WITH = re.compile(rf" (?:{_pattern(_AFTER)})\b", re.IGNORECASE)
_DATELINE = re.compile(r"(?:,[\w. ]{2,16})? ?(?:\(\w+\) ?)?(?:[—–]|-[- ])")
#: A name's own last or first word counts too: "Lamar County", "City of Paris".
_OWN = {
    "town": r".* (?:city|town|village|court house|ch|station|depot)|(?:city|town|village) of .*",
    "state": r".* (?:state|province|prefecture|territory|ter)|(?:state|province) of .*",
    "county": r".* (?:county|counties|co|parish)|(?:county|co) .*",
    "water": r".* (?:river|creek|run|bayou|lake|fork|branch)|(?:lake|river|bayou) .*",
    "area": r"(?:(?:north|south)? ?(?:east|west)(?:ern)?|(?:north|south)(?:ern)?"
    r"|central|middle) .*",
    "street": r".* (?:street|st|road|rd|avenue|ave|drive|boulevard|blvd|pike|turnpike|highway)",
}
_OWN_WORD = re.compile(_pattern(_OWN))

#: Words of a town's own news, of the world's, and of American institutions and spelling.
SCOPES = {
    "local": """county township borough sheriff deputies school schools council councilman board
        selectmen aldermen mayor commissioners trustees superintendent volunteer volunteers
        firefighters downtown neighborhood avenue street road route library church cemetery funeral
        ordinance zoning homeowners taxpayers students teachers""",
    "global": """minister ministry ministers parliament embassy ambassador diplomat diplomats
        diplomatic foreign international nations countries global summit sanctions treaty regime
        rebels militants refugees nuclear exports presidential senate congress administration
        intelligence worldwide""",
    "american": """township sheriff councilman councilwoman selectmen aldermen superintendent
        elementary sophomore freshman graders kindergarten interstate trooper troopers felony
        misdemeanor attorney zoning ordinance courthouse center neighborhood neighbors program
        programs theater honor favorite""",
}
_SCOPES = [frozenset(words.encode().split()) for words in SCOPES.values()]
_SCOPE_WORDS = frozenset[bytes]().union(*_SCOPES)
_REACH = 2000  # characters on each side of a passage's toponyms


_BLANKS = bytes(c if chr(c) in string.ascii_lowercase or c > 127 else 32 for c in range(256))
_BITS = {name: 1 << bit for bit, name in enumerate(CONTEXT_FEATURES)}


def scope_of(text: str, start: int, end: int) -> list[float]:
    """How much the wording around this stretch is of each of SCOPES, from 0 to about 3."""
    stretch = text[max(start - _REACH, 0) : end + _REACH].encode("ascii", "replace")
    words = _SCOPE_WORDS.intersection(stretch.lower().translate(_BLANKS).split())
    return [math.log1p(len(words & scope)) for scope in _SCOPES]


def _bit(match: re.Match[str] | None) -> int:
    return _BITS[match.lastgroup or ""] if match else 0


@lru_cache(maxsize=2**14)
def _of_name(key: str) -> tuple[int, tuple[str, ...]]:
    first, *rest = key.split(" ")
    return (_bit(_OWN_WORD.fullmatch(key)), (f"^{first}", f"${rest[-1]}")) if rest else (0, ())


def context_of(text: str, start: int, end: int, key: str = "") -> tuple[int, list[str]]:
    """The span's mask of CONTEXT_FEATURES, and the words beside and in it, for a lexicon."""
    before = ["\n", "\n", *_TOKEN.findall(text[max(start - 24, 0) : start].lower())]
    following = _TOKEN.search(text, end, end + 24)
    after = following[0].lower() if following else "\n"
    mask, own = _of_name(key)
    if before[-1] != ".":
        mask |= _bit(_ENDS_WITH.search(" ".join([w for w in before[-4:] if w.isalpha()][-3:])))
    mask |= _bit(_STARTS_WITH.match(text, end))
    if (start < 3 or text[start:end].isupper()) and _DATELINE.match(text, end):
        mask |= _BITS["dateline"]
    last, after = ("0" if word.isdigit() else word for word in (before[-1], after))
    return mask, [f"<{last}", f"<{before[-2]} {last}", f">{after}", *own]
