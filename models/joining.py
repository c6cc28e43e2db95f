"""Decide which spans are toponyms, from an NER model's entities and the gazetteer's names.

The model knows from context what is a person, a firm or a place; the gazetteer knows where a
name ends, and what names a demonym or a firm holds. The word lists are English, and in another
language the rules that use them do not fire.
"""

from collections.abc import Iterable, Iterator, Sequence

import regex

from topolocate.models.casing import Casing, is_well_known
from topolocate.models.entities import Entity, Reading
from topolocate.models.gazetteer import USER, Gazetteer, Match, normalise
from topolocate.models.scan import FUNCTION_WORDS, WORD, is_shortened, scan
from topolocate.schemas.records import Toponym

Span = tuple[int, int]

_STREET = (
    r"(?:Street|St|Avenue|Ave|Road|Rd|Drive|Boulevard|Blvd|Lane|Way|Parkway|Highway|Turnpike|Trail"
    r"|Place|Square|Circle|Terrace|Pike)\b"
)
_FEATURE = r"(?:River|Creek|Lake|Valley|Bay|Mountains?|Island|Beach|County|Township|Parish)\b"
#: A name before these words is part of a longer one, which may be far from it.
_LONGER_NAME = regex.compile(rf"\s+(?:{_STREET}|{_FEATURE})")
#: Bodies that are named after the place where they are.
_LOCAL_BODY = regex.compile(
    r"\s+(?:\p{Lu}\w+\s+)?(?:Police|Fire|Sheriff|City|Town|Village|Borough|Council|Mayor|Schools?"
    r"|High|Public|Municipal|Regional|Area|Community|Chamber|Library|Airport|Hospital|District)\b"
)
_DIRECTION = regex.compile(
    r"(?:(?:North|South)?-?(?:[Ee]ast|[Ww]est)?(?:ern)?|Central|Greater|Downtown|Upper|Lower)\s+"
)
_DATELINE_END = regex.compile(
    r"(?:,[^\n,()]{2,30}?){0,2}\s*(?:\([\w /]{2,20}\)\s*)?(?:[—–:]|--?\s)"
)
_DATELINE_START = regex.compile(r"(?r)(?:^|[\n.!?:\"”])\s*")
_COMMA = regex.compile(r",\s{0,20}|\s\(|\s")
_LOCATIVE = regex.compile(r"(?r)\b(?:[Ii]n|[Nn]ear|[Ff]rom)\s+")
_ARTICLE = regex.compile(r"[Tt]he\s+")


def _is_named(matches: Sequence[Match]) -> bool:
    """Whether the name is some place's own, or another name of a well-known one."""
    return any(m.how != "alternate" or is_well_known(m.place) for m in matches)


class Joiner:
    """Finds the toponyms of one text. `text` has its case restored, and `original` has not."""

    def __init__(
        self, original: str, text: str, reading: Reading, gazetteer: Gazetteer, casing: Casing
    ) -> None:
        self._original, self._text, self._reading = original, text, reading
        self._gazetteer, self._casing = gazetteer, casing
        self._taken = bytearray(len(text))
        self._found: list[Span] = []
        #: The last word of each person's name that has several.
        self._surnames = {
            words[-1]
            for entity in reading.entities
            if entity.kind == "person"
            and len(words := normalise(text[entity.start : entity.end]).split()) > 1
        }

    def spans(self, given: Iterable[Span] = ()) -> list[Span]:
        """The rules in order of trust. None takes a character that an earlier one took."""
        names = scan(self._text, self._gazetteer)
        self._take(given)
        self._take((n.start, n.end) for n in names if self._is_own(n) or self._is_dateline(n))
        self._take(self._towns_with_states(names))
        self._take((n.start, n.end) for n in names if self._is_tagged(n))
        self._take(self._unlisted(names))
        self._take((n.start, n.end) for n in names if self._is_demonym(n) or self._is_known(n))
        self._take(self._repeats())
        self._take(self._states_after_towns())
        return sorted(self._found)

    def _take(self, spans: Iterable[Span]) -> None:
        for start, end in spans:
            if start < end and not any(self._taken[start:end]):
                self._taken[start:end] = b"\x01" * (end - start)
                self._found.append((start, end))

    def _matches(self, name: Toponym) -> Sequence[Match]:
        return self._gazetteer.exact(name.text)

    def _is_inside(self, name: Toponym, *kinds: str) -> bool:
        """Whether the name is only a part of an entity of one of these kinds."""
        entity = self._reading.entity_at(name.start, name.end)
        if entity is None or entity.kind not in kinds:
            return False
        return entity.start < name.start or entity.end > name.end

    def _is_common(self, name: Toponym) -> bool:
        return self._casing.is_common(name.text.rstrip("."))

    def _is_own(self, name: Toponym) -> bool:
        """A place that the user listed, unless it is plainly a person or a word here."""
        if not any(m.place.id.startswith(USER) for m in self._matches(name)):
            return False
        return not self._is_inside(name, "person") and not self._is_common(name)

    def _is_dateline(self, name: Toponym) -> bool:
        return (
            len(name.text) > 3
            and self._original[name.start : name.end].isupper()
            and _DATELINE_START.match(self._text, max(name.start - 40, 0), name.start) is not None
            and _DATELINE_END.match(self._text, name.end) is not None
            and _is_named(self._matches(name))
            and (not self._is_common(name) or self._text[name.end : name.end + 2].strip() != ":")
        )

    def _towns_with_states(self, names: list[Toponym]) -> Iterator[Span]:
        """ "Mobile, AL": two names of which the second holds the first need no model."""
        for town, state in zip(names, names[1:], strict=False):
            gap = _COMMA.fullmatch(self._text, town.end, state.start)
            if not gap or self._is_inside(town, "person") or self._is_inside(state, "person"):
                continue
            if gap[0].isspace() and (len(state.text) != 2 or self._is_inside(town, "organisation")):
                continue
            holders = {
                (m.place.country, m.place.admin1 if m.place.feature == "ADM1" else None)
                for m in self._matches(state)
                if m.how != "demonym" and m.place.feature.startswith(("ADM1", "PCL"))
            }
            places = (m.place for m in self._matches(town) if m.how == "name")
            if holders and any(
                {(p.country, p.admin1), (p.country, None)} & holders for p in places
            ):
                if not self._is_inside(town, "place"):
                    yield town.start, town.end
                if not self._is_inside(state, "organisation", "place"):
                    yield state.start, state.end

    def _is_tagged(self, name: Toponym) -> bool:
        """A name that the model reads as a place, whole."""
        if self._is_inside(name, "place", "person") or self._is_part(name):
            return False
        place = self._reading.probability("place", name.start, name.end)
        if normalise(name.text) in self._surnames:
            return place > 0.9 and self._is_located(name)
        if self._original[name.start].islower() and self._is_common(name):
            return False
        return place > (0.5 if self._is_common(name) else 0.2)

    def _is_part(self, name: Toponym) -> bool:
        return _LONGER_NAME.match(self._text, name.end) is not None

    def _is_located(self, name: Toponym) -> bool:
        return _LOCATIVE.match(self._text, max(name.start - 20, 0), name.start) is not None

    def _unlisted(self, names: list[Toponym]) -> Iterator[Span]:
        """Places that the gazetteer lacks, or the listed places that they are named after."""
        by_start = {name.start: name for name in names}
        for entity in self._reading.entities:
            if entity.kind == "place" and (span := self._span_of(entity, by_start)):
                yield span

    def _span_of(self, entity: Entity, names: dict[int, Toponym]) -> Span | None:
        text, start, end = self._text, entity.start, entity.end
        if any(self._taken[start:end]):
            return None
        if article := _ARTICLE.match(text, start, end):
            start = article.end()
        if matches := self._gazetteer.exact(text[start:end]):
            if text[start].islower() or normalise(text[start:end]) in self._surnames:
                return None
            if not self._casing.is_common(text[start:end]):
                return start, end + is_shortened(text, start, end, matches)
        direction = _DIRECTION.match(text, start, end)
        if direction and (name := names.get(direction.end())) and name.end >= end:
            return name.start, name.end
        if (name := names.get(start)) and _LOCAL_BODY.match(text, name.end):
            return None if self._is_common(name) else (name.start, name.end)
        words = WORD.findall(text[start:end])
        if entity.score < 0.7 or self._original[start].islower() or not text[start].isalpha():
            return None
        if len(words) == 1 and (
            end - start < 3 and text[start].isascii() or self._casing.is_common(words[0])
        ):
            return None
        return start, end

    def _is_demonym(self, name: Toponym) -> bool:
        if not any(m.how == "demonym" for m in self._matches(name)):
            return False
        if self._is_inside(name, "person", "place") or normalise(name.text) in self._surnames:
            return False
        return self._reading.probability("other", name.start, name.end) > 0.3

    def _is_known(self, name: Toponym) -> bool:
        """A listed name that the model takes for an organisation, or for part of one."""
        entity = self._reading.entity_at(name.start, name.end)
        matches = self._matches(name)
        if self._is_part(name) or self._is_common(name) or not _is_named(matches):
            return False
        if normalise(name.text) in self._surnames or self._is_inside(name, "person"):
            return False
        major = [
            m
            for m in matches
            if m.how in ("name", "abbreviation")
            and (m.place.feature.startswith(("PCL", "CONT")) or m.place.population > 500_000)
        ]
        if len(name.text) < 4 and "." not in name.text:
            return any(m.place.feature.startswith("PCL") for m in major) and name.text == "US"
        if entity is None or entity.kind == "person":
            return self._is_located(name) and not self._text.startswith(("'s", "’s"), name.end)
        if entity.kind == "other":
            return bool(major) and not self._is_inside(name, "other")
        if major or any(m.place.feature == "ADM2" and " " in name.text for m in matches):
            return True
        if entity.start >= name.start and _LOCAL_BODY.match(self._text, name.end):
            return True
        return not self._is_inside(name, "organisation", "place") and self._is_located(name)

    def _repeats(self) -> Iterator[Span]:
        """Other mentions of a name that was found, where it is no part of a person's."""
        text = self._text
        by_word: dict[str, set[str]] = {}
        for start, end in self._found:
            if (word := WORD.match(text, start)) and not text[start].islower():
                by_word.setdefault(word[0], set()).add(text[start:end])
        lengths = {
            word: sorted({len(n) for n in names}, reverse=True) for word, names in by_word.items()
        }
        for word in WORD.finditer(text):
            start = word.start()
            for length in lengths.get(word[0], ()):
                name = Toponym(start, start + length, text[start : start + length])
                if name.text not in by_word[word[0]] or text[name.end : name.end + 1].isalnum():
                    continue
                if self._is_inside(name, "person") or self._is_part(name):
                    continue
                if word[0].lower() in FUNCTION_WORDS and " " not in name.text:
                    continue
                if normalise(name.text) in self._surnames:
                    continue
                if self._reading.entity_at(start, name.end) or not self._is_common(name):
                    yield start, name.end

    def _states_after_towns(self) -> Iterator[Span]:
        """A state's abbreviation after a toponym and a comma."""
        for _, end in list(self._found):
            if self._text.startswith(", ", end) and (word := WORD.match(self._text, end + 2)):
                matches = self._gazetteer.exact(word[0])
                if any(m.how == "abbreviation" and m.place.feature == "ADM1" for m in matches):
                    dotted = is_shortened(self._text, *word.span(), matches)
                    if word[0].isupper() or (dotted and word[0].istitle()):
                        yield word.start(), word.end() + dotted
