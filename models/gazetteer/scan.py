"""Find the gazetteer's names in a text: the longest match at each word, left to right."""

from collections.abc import Iterator, Sequence

import regex

from topolocate.models.gazetteer.lookup import Gazetteer, Match
from topolocate.schemas.records import Toponym

#: In scripts that are written without spaces, a name may start or end at any character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = rf"(?:{_LETTER}++\p{{M}}*+)++"

#: Initials ("U.S", less the last dot), a word ("O'Fallon"), a possessive, or one character.
WORD = regex.compile(
    rf"\p{{L}}(?:\.\p{{L}}(?!{_LETTER})){{1,5}}"
    rf"|{_RUN}(?:['’](?![sS](?!{_LETTER})){_RUN})*+"
    rf"|(?<={_LETTER}\.?)['’][sS](?!{_LETTER})"
    rf"|[{_UNSPACED}ー]\p{{M}}*",
    regex.VERSION1,
)

#: What may stand between two words of a name. A blank line may not.
GAP = regex.compile(r"(?:[-‐‑–]| & |\.?[^\S\n]{0,8}+\n?[^\S\n]{0,40})")
#: After any other word, a dot ends the sentence: "St", "Ste", "U.S".
_BEFORE_DOT = regex.compile(r"\w{1,2}|st[aeo]|.*\..", regex.IGNORECASE)
_MAX_WORDS = 12

#: English words that are never a place alone, though some place or code is spelled like them.
FUNCTION_WORDS = frozenset(
    regex.findall(
        r"\w+",
        """a about after all also am an and any are as at be been before but by can could did do
        does down each even for from get go had has have he her here hi him his how i if in into is
        it its just like me more most much must my no nor not now of off oh ok on once one only or
        other our out over per same says said see she since so some such than that the their them
        then there these they this those to too two under until up upon us very via was we were
        what when where which while who why will with would yes yet you your""",
    )
)


def joins(word: str, gap: str) -> bool:
    """Whether a name may go on after this word and gap."""
    if gap == " ":
        return True
    return bool(GAP.fullmatch(gap) and (gap[:1] != "." or _BEFORE_DOT.fullmatch(word)))


def is_shortened(text: str, start: int, end: int, matches: Sequence[Match]) -> bool:
    """Whether a dot after this name belongs to it, as in "U.S." and "Calif." but not "USA."."""
    name = text[start:end]
    if not text.startswith(".", end):
        return False
    if name[-2:-1] == "." or (name[-2:-1] == " " and "." in name):
        return True
    return not name.isupper() and any(m.how == "abbreviation" for m in matches)


def _fits(name: str, matches: Sequence[Match], dotted: bool, case_sensitive: bool) -> bool:
    """Whether a single word is written as the name or code that it matches would be."""
    if name.isdigit() or (len(name) == 1 and name.isascii()):
        return False
    if name.lower() in FUNCTION_WORDS:
        return name == "US"
    if not case_sensitive or len(name) > 3 or name == name.upper():
        return True
    return any(m.how != "abbreviation" or dotted for m in matches)


def _ends(text: str, word: regex.Match[str], gazetteer: Gazetteer) -> Iterator[regex.Match[str]]:
    """The words at which a name that starts with `word` could end."""
    start = word.start()
    for _ in range(_MAX_WORDS):
        yield word
        gap = GAP.match(text, word.end())
        after = gap and WORD.match(text, gap.end())
        if not gap or not after or not joins(word[0], gap[0]):
            return
        initial = len(word[0]) == 1 and word[0].lower() != word[0].upper()
        if not initial and not gazetteer.begins(text[start : after.start()]):
            return
        word = after


def names_at(
    text: str, word: regex.Match[str], gazetteer: Gazetteer, *, case_sensitive: bool = True
) -> Iterator[Toponym]:
    """The names that start with this word, longest first."""
    start = word.start()
    for last in reversed(list(_ends(text, word, gazetteer))):
        end = last.end()
        if case_sensitive and last[0][0].islower():
            continue
        name = text[start:end]
        if not (matches := gazetteer.exact(name)):
            continue
        if last[0][0] in "'’":
            # "St. John's" is a name. "Queen's" is not Queens.
            if not any(m.place.name.endswith(("'s", "’s")) for m in matches):
                continue
        elif last is word and not _fits(name, matches, text.startswith(".", end), case_sensitive):
            continue
        end += is_shortened(text, start, end, matches)
        yield Toponym(start, end, text[start:end])


def scan(text: str, gazetteer: Gazetteer, *, case_sensitive: bool = True) -> list[Toponym]:
    """The names in a text, whole words only and never overlapping.

    With `case_sensitive`, a name's first and last words do not start in lower case. The scan
    cannot tell a place from a person or a common word of the same spelling: see `Recogniser`.
    """
    found: list[Toponym] = []
    end = 0
    for word in WORD.finditer(text):
        first = word[0][0]
        if (case_sensitive and first.islower()) or word.start() < end or first in "'’":
            continue
        toponym = next(names_at(text, word, gazetteer, case_sensitive=case_sensitive), None)
        if not toponym and found and word[0].isupper() and text[end : word.start()] == ", ":
            # After a town, "OR" and "IN" are states.
            codes = [m for m in gazetteer.exact(word[0]) if m.how == "abbreviation"]
            if codes and not found[-1].text.isupper():
                toponym = Toponym(word.start(), word.end(), word[0])
        if toponym:
            found.append(toponym)
            end = toponym.end
    return found
