"""Give a text the capitals that an NER model expects. Every character keeps its offset."""

from collections.abc import Callable

import regex

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.scan import FUNCTION_WORDS, WORD, names_at
from topolocate.schemas.records import Place, Toponym

#: A word's place in the model's vocabulary: its number of pieces, and a rank. Less is commoner.
Rarity = Callable[[str], tuple[int, int]]

#: Links, addresses and handles hold no toponyms.
_NOT_PROSE = regex.compile(r"(?<!\S)\(?(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]*+@\w[\w.-]*")
_UNREADABLE = regex.compile(r"[\p{Cs}\p{Co}\p{So}\p{Cc}--\n]|#(?=\w)", regex.VERSION1)
_CAPITALS = regex.compile(r"\b\p{Lu}[\p{Lu}'’]++\b(?:\P{L}{1,20}+\p{Lu}[\p{Lu}'’]*+\b)*+")
#: A whole sentence or line in which only short words start in lower case.
_HEADLINE = regex.compile(
    r"(?<=^[\s\"“]{0,9}|\n|[.!?:|] {1,9})\p{Lu}[\w'’.-]{0,30}+"
    r"(?:[,;]? {1,3}[\"'‘“$]?(?:[\p{Lu}\d][\w'’.-]{0,30}+|\p{Ll}{1,4}+\b)){3,30}+"
    r"(?=(?<=\w{3}\.)|[\"”]? {0,3}(?:$|[\n!?:|–—]|- | {4}))"
)
_LOCATIVE = regex.compile(r"(?r)\b(?:in|near|from) ", regex.IGNORECASE)
_STATE_CODE = regex.compile(r"(?:, ?| )(?<code>[a-z]{2})(?![\w'’])(?<last>(?=[.,!?)]| {0,9}$))?")
_CONTRACTION = regex.compile(r"['’]\w{1,2}$")
_INNER_TITLE = regex.compile(r"[\w,] \p{Lu}\p{Ll}")

#: A place of this many people is known widely enough to be named in passing.
WELL_KNOWN = 30_000
_MESSAGE_CHARACTERS = 300


def _same_length(old: str, new: str) -> str:
    return new if len(new) == len(old) else old  # "ß" and "İ" change length with case


def _lower(word: str) -> str:
    return _same_length(word, word.lower())


def is_casual(text: str) -> bool:
    """Whether a text is a short message, or has too few capitals to have them on all its names."""
    return len(text) <= _MESSAGE_CHARACTERS or len(_INNER_TITLE.findall(text)) < len(text) / 500


def _title(word: regex.Match[str]) -> str:
    small = word[0][0] in "'’" or word[0] in ("of", "the", "and", "upon", "on")
    return word[0].lower() if small else _same_length(word[0], word[0].title())


class Casing:
    """Knows from a model's vocabulary and a gazetteer how words are usually written."""

    def __init__(self, gazetteer: Gazetteer, rarity: Rarity) -> None:
        self._gazetteer, self._rarity = gazetteer, rarity
        self._cased = rarity("a") != rarity("A")

    def is_common(self, word: str) -> bool:
        """Whether a word is usually written in lower case."""
        lower = word.lower()
        rarity = self._rarity(lower)
        return lower in FUNCTION_WORDS or (rarity[0] == 1 and rarity < self._rarity(lower.title()))

    def pieces_saved(self, word: str) -> int:
        """How many fewer pieces a word takes with a capital. It is above 0 for most names."""
        lower = word.lower()
        return self._rarity(lower)[0] - self._rarity(lower.title())[0]

    def _is_word(self, word: str) -> bool:
        """As `is_common`, and also rarer words that name no place."""
        rare = self.pieces_saved(word) < 0 and not self._gazetteer.exact(word)
        return rare or self.is_common(word)

    def splits(self, letters: str) -> bool:
        """Whether letters that run together are up to three common words: "prayfor"."""
        ends = {0}
        for _ in range(3):
            ends |= {
                end
                for start in ends
                for end in range(start + 2, min(len(letters), start + 14) + 1)
                if (word := letters[start:end].lower()) in FUNCTION_WORDS
                or (len(word) > 3 and self._rarity(word)[0] == 1)
            }
        return len(letters) in ends

    def restore(self, text: str) -> str:
        """The text as a careful writer would capitalise it, with links and symbols blanked."""
        text = _NOT_PROSE.sub(lambda match: " " * len(match[0]), text)
        text = _UNREADABLE.sub(" ", text)
        if not self._cased:
            return text
        if is_casual(text):
            # A phone gives each sentence its first capital, whatever the writer does.
            text = self._capitalise(text, trusted=_INNER_TITLE.search(text) is not None)
        text = _HEADLINE.sub(lambda line: self._as_sentence(line[0]), text)
        return _CAPITALS.sub(lambda run: self._calm(run[0]), text)

    def _as_sentence(self, line: str) -> str:
        """Rewrite a line if it is in title case, where the model takes any word for a name."""
        words = WORD.findall(line)[1:]
        common = {word for word in words if word.istitle() and self._is_word(word)}
        if len(common) < 2 or sum(word.islower() for word in words) > len(common):
            return line
        if len(words) < 4 and FUNCTION_WORDS.isdisjoint(map(str.lower, common)):
            return line  # "The World Health Organization"
        lowered = WORD.sub(lambda w: _lower(w[0]) if w[0] in common else w[0], line)
        return line[0] + self._capitalise(lowered, trusted=False)[1:]

    def _calm(self, run: str) -> str:
        """Rewrite a run of words in capitals. A long run is a headline, a short one a name."""
        words = WORD.findall(run)
        if max(map(len, words)) < 4 and sum(map(str.isalpha, words)) < 4:
            return run
        long = sum(len(word) > 2 and word.isalpha() for word in words) > 3

        def rewrite(word: regex.Match[str]) -> str:
            text = word[0]
            code = len(text) == 2 and run.endswith(", ", 0, word.start())
            if (code and self._is_code(text)) or text == "US" or "." in text:
                return text
            if text.lower() in FUNCTION_WORDS or (long and self.is_common(text)):
                return _lower(text)
            if self._rarity(text) < self._rarity(text.title()):
                return text
            return _lower(text) if long else _title(word)

        calmed = WORD.sub(rewrite, run)
        if long:
            calmed = self._capitalise(calmed, trusted=False)
        return run[0] + calmed[1:]

    def _is_code(self, word: str) -> bool:
        return any(match.how == "abbreviation" for match in self._gazetteer.exact(word))

    def _capitalise(self, text: str, *, trusted: bool) -> str:
        """Capitalise names. Where the writer's case is `trusted`, only those of no other sense."""
        parts, end = [], 0
        for word in WORD.finditer(text):
            if word.start() >= end and (new := self._name(text, word, trusted)):
                parts += [text[end : word.start()], new]
                end = word.start() + len(new)
        return "".join([*parts, text[end:]])

    def _state_after(self, text: str, town: Toponym) -> str | None:
        """The ", al" of "mobile, al", if that state has such a town."""
        code = _STATE_CODE.match(text, town.end)
        if not code:
            return None
        wordlike = code["code"] in FUNCTION_WORDS
        if wordlike and code["last"] is None:
            return None
        if code[0][0] != "," and (wordlike or self.is_common(town.text)):
            return None
        states = (m.place for m in self._gazetteer.exact(code["code"]) if m.how == "abbreviation")
        towns = (m.place for m in self._gazetteer.exact(town.text) if m.how == "name")
        held = {(p.country, p.admin1) for p in states if p.feature == "ADM1"}
        return code[0] if held and any((p.country, p.admin1) in held for p in towns) else None

    def _name(self, text: str, word: regex.Match[str], trusted: bool) -> str | None:
        """The name that starts at this word, as it should be written."""
        # The first test passes over possessives, numbers and scripts that have no capitals.
        if word[0][0].lower() == word[0][0].upper() or word[0].lower() in FUNCTION_WORDS:
            return None
        name = next(names_at(text, word, self._gazetteer, case_sensitive=False), None)
        if name and (code := self._state_after(text, name)):
            return WORD.sub(_title, name.text) + code.upper()
        if name and name.end > word.end() + 1:
            place = self._gazetteer.exact(name.text)[0].place
            if is_well_known(place) or not (
                trusted or all(map(self.is_common, WORD.findall(name.text)))
            ):
                return WORD.sub(lambda w: _title(w) if w[0].islower() else w[0], name.text)
        lower = word[0]
        if not lower.islower() or self.is_common(lower) or _CONTRACTION.search(lower):
            return None
        matches = self._gazetteer.exact(lower)
        known = any(is_well_known(m.place) and m.how != "alternate" for m in matches)
        pieces = self._rarity(lower)[0]
        if pieces == 1:
            # It is a word as well as a name: "island", "bath", "china".
            country = any(m.place.feature.startswith("PCL") for m in matches)
            located = _LOCATIVE.match(text, max(word.start() - 9, 0), word.start())
            if not (known and (located or (country and not trusted))):
                return None
        elif trusted and not known:
            return None
        if len(lower.replace(".", "")) <= 3 and self._is_code(lower):
            return _same_length(lower, lower.upper())
        # People and firms get their capitals too, or "denzel washington" would hold a place.
        named = any(m.how != "alternate" for m in matches)
        return _title(word) if named or self.pieces_saved(lower) > 0 else None


def is_well_known(place: Place) -> bool:
    return place.population >= WELL_KNOWN or place.feature.startswith(("PCL", "ADM1", "CONT"))
