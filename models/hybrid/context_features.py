"""What the English words around a toponym say about its sort. Case is ignored."""

import math
import re

#: Each cue is a bit of a mention's mask.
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
_WORD = re.compile(r"[^\W\d_]+")


def _pattern(context: dict[str, str]) -> str:
    return "|".join(f"(?P<{cue}>{words})" for cue, words in context.items())


_ENDS_WITH = re.compile(rf"\b(?:{_pattern(_BEFORE)})$")
_STARTS_WITH = re.compile(rf" (?:{_pattern(_AFTER)})\b", re.IGNORECASE)
_DATELINE = re.compile(r"(?:,[\w. ]{2,16})? ?(?:\(\w+\) ?)?(?:[—–]|-[- ])")
#: A name's own last or first word is a cue too: "Lamar County", "City of Paris".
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
_SCOPES = [frozenset(words.split()) for words in SCOPES.values()]
_REACH = 2000  # characters on each side of a passage's toponyms


def scope_of(text: str, start: int, end: int) -> tuple[float, ...]:
    """How much the wording around this stretch is of each of SCOPES, from 0 to about 3."""
    words = set(_WORD.findall(text[max(start - _REACH, 0) : end + _REACH].lower()))
    return tuple(math.log1p(len(words & scope)) for scope in _SCOPES)


def context_of(text: str, start: int, end: int, key: str) -> int:
    """The mask of context for the span, whose normalised name is `key`."""
    before = text[max(start - 24, 0) : start]
    # A cue does not reach over a full stop.
    words = "" if before.rstrip().endswith(".") else " ".join(_WORD.findall(before.lower())[-3:])
    matches = _ENDS_WITH.search(words), _STARTS_WITH.match(text, end), _OWN_WORD.fullmatch(key)
    found = {match.lastgroup for match in matches if match}
    if (start < 3 or text[start:end].isupper()) and _DATELINE.match(text, end):
        found.add("dateline")
    return sum(1 << CONTEXT_FEATURES.index(cue) for cue in found if cue)
