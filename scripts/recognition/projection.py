"""Carry the labels of an English line over to its translations, through the gazetteer's names."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from anyascii import anyascii
from rapidfuzz import fuzz, process

from recognition.names import Names, country_name
from recognition.teacher import Entity
from topolocate.models.gazetteer.lookup import Match
from topolocate.models.gazetteer.names import normalise
from topolocate.models.recognition import words as w
from topolocate.models.recognition.examples import Example, Span, sentences
from topolocate.models.recognition.features import longest
from topolocate.models.recognition.training import ExampleEncoder

_CASELESS = ("ar", "zh", "ja")
_LEAST_SIMILARITY = 76


class Phrase(NamedTuple):
    start: int
    end: int
    key: str
    lower: bool


def _stem(key: str) -> str:
    """Enough of a word to count it with its inflections."""
    return regex.sub("^[وبل]?ال|^لل", "", key)[:5]


def _consonants(key: str) -> str:
    """What an Arabic or Japanese spelling keeps of a foreign name."""
    letters = anyascii(key).lower().translate(str.maketrans("pvcqgjlz", "bfkkkkrs"))
    return regex.sub(r"(.)\1", r"\1", regex.sub("[^b-df-gj-np-tx]", "", letters))


class Projector:
    def __init__(self, encoder: ExampleEncoder, names: Names) -> None:
        self._encoder, self._names = encoder, names

    def _matches(self, name: str) -> Sequence[Match]:
        gazetteer = self._names.gazetteer
        return gazetteer.lookup(name) or gazetteer.exact(name.removesuffix("s"))

    def english(self, line: str, entities: Sequence[Entity]) -> list[Span]:
        """The teacher's entities, with demonyms and embedded names told by the gazetteer."""
        words = list(self._encoder.splitter.split(line))
        matches = longest(self._encoder.finder.matches(words))
        spans: list[Span] = []
        for start, end, label, probability in entities:
            name = line[start:end]
            end += name[-2:-1] == "." and line[end : end + 1] == "."
            if label == "LOC":
                spans.append((start, end, "n" if probability > 0.6 else "?"))
            elif label == "MISC" and any(m.how == "demonym" for m in self._matches(name)):
                spans.append((start, end, "d"))
            elif label == "PER":
                spans.append((start, end, "o" if probability > 0.7 else "?"))
            else:
                inner = []
                for first, last, entry in matches:
                    a, b = words[first].start, words[last].end
                    if start <= a and b <= end and line[a].isupper() and entry.size > 6:
                        best = self._matches(line[a:b])[:1]
                        sure = best and entry.size > 9 and b - a < end - start
                        how = best[0].how if sure else ""
                        inner.append((a, b, {"name": "e", "demonym": "de"}.get(how, "oe")))
                spans += inner or [(start, end, "o")]
        return spans

    def _phrases(self, line: str) -> list[Phrase]:
        words = list(self._encoder.splitter.split(line))
        keys = [normalise(word.form) for word in words]
        found = []
        for first, word in enumerate(words):
            key = ""
            for last in range(first, min(first + (7 if word.shape == w.PIECE else 4), len(words))):
                other = words[last]
                if other.shape in (w.SIGN, w.NUMBER) and (
                    last == first or other.form not in "-.'’・"
                ):
                    break
                key += (" " if key and other.shape != w.PIECE and keys[last] else "") + keys[last]
                if other.shape != w.SIGN and (
                    last == first or w.LOWER not in (word.shape, other.shape)
                ):
                    found.append(Phrase(word.start, other.end, key, other.shape == w.LOWER))
        return found

    def _similarity(self, name: str, lang: str, phrases: Sequence[Phrase]) -> np.ndarray:
        """From 0 to 100: how like any name of the same place each phrase is."""
        keys = set()
        matches = self._matches(name)
        for match in matches[:3]:
            if match.place.population * 20 >= matches[0].place.population:
                keys.update(self._names.keys[match.place.id])
                if match.place.is_country and match.place.country:
                    keys.add(normalise(country_name(match.place.country, lang)))
        keys = {key for key in keys if len(key) > 2 + key.isascii() - (lang in ("zh", "ja"))} | {
            normalise(name)
        }
        written = [phrase.key for phrase in phrases]
        scores = process.cdist(written, list(keys), scorer=fuzz.ratio).max(1)
        own = _consonants(name)
        for index, key in enumerate(written):
            if scores[index] == 100 or lang == "zh":
                scores[index] *= scores[index] == 100
            elif len(key) < 4:
                scores[index] = 0
            elif lang in _CASELESS:
                clitic = lang == "ar" and key[0] in "وبل" and {key[1:], "ا" + key[1:]} & keys
                spelt = len(own) > 3 and not regex.search(r"[\p{Han}\p{Hiragana}]", key)
                alike = spelt and _consonants(key) == own
                close = scores[index] * (scores[index] > 86 and lang != "ja")
                scores[index] = 99 if clitic else max(close, 88 * alike)
            elif any(
                key[:-cut] in keys for cut in range(1, 5) if len(key.split(" ")[-1]) - cut > 3
            ):
                scores[index] = max(scores[index], 90)
            elif not key.isascii():
                scores[index] = max(scores[index], fuzz.ratio(anyascii(key), name.lower()))
        return np.asarray(scores)

    def project(
        self, english: Sequence[tuple[str, list[Span]]], lines: Sequence[str], lang: str
    ) -> Iterator[Example]:
        phrases = [self._phrases(line) for line in lines]
        # A demonym's translation is the word that comes and goes with it, line after line.
        stems = [{_stem(p.key) for p in own if " " not in p.key} for own in phrases]
        totals = Counter(stem for own in stems for stem in own)
        together: dict[str, Counter[str]] = defaultdict(Counter)
        counts: Counter[str] = Counter()
        for (source, spans), line_stems in zip(english, stems, strict=True):
            for name in {source[a:b].removesuffix("s") for a, b, labels in spans if "d" in labels}:
                counts[name] += 1
                together[name].update(line_stems)

        for (source, spans), line, own in zip(english, lines, phrases, strict=True):
            scored, missed = [], set()
            for name, labels in {(source[a:b], labels) for a, b, labels in spans if own}:
                scores = self._similarity(name, lang, own)
                key = name.removesuffix("s")
                if "d" in labels and counts[key] > 2 and lang not in ("zh", "ja"):
                    for index, phrase in enumerate(own):
                        stem = _stem(phrase.key)
                        dice = 2 * together[key][stem] / (counts[key] + totals[stem])
                        if dice > 0.55 and " " not in phrase.key:
                            scores[index] = max(scores[index], 80 + 15 * dice)
                scores -= [phrase.lower * (0 if "d" in labels else 8) for phrase in own]
                least = max(_LEAST_SIMILARITY, scores.max() - 8)
                hits = [(scores[i], own[i], labels) for i in np.flatnonzero(scores >= least)]
                scored += hits
                missed.update(labels if not hits else "")
            if "n" in missed and lang in _CASELESS:
                continue
            found = self._with_doubts(
                self._choose(scored, line, lang), line, bool(missed & {"n", "?"})
            )
            yield from sentences(line, found, "o" + "d" * ("d" in missed) + "e" * ("e" in missed))

    def _choose(self, scored: list[tuple[float, Phrase, str]], line: str, lang: str) -> list[Span]:
        found: list[Span] = []
        for _, p, labels in sorted(scored, key=lambda s: (-s[0], -len(s[1].key), s[1].start, s[2])):
            if all(p.end <= start or end <= p.start for start, end, _ in found):
                hows = {m.how for m in self._names.gazetteer.exact(line[p.start : p.end])[:1]}
                if labels in ("n", "d") and (p.lower or hows == {"demonym"}):
                    labels = "d"
                elif labels == "d" and lang in ("zh", "ja"):
                    # "The British army" is "the army of Britain" there.
                    labels = "d" if line[p.end : p.end + 1] in ("人", "語", "语") else "n"
                elif labels == "d" and (hows or lang not in ("ar", "nl", "de")):
                    labels = "nd"
                found.append((p.start, p.end, labels))
        return found

    def _with_doubts(self, found: list[Span], line: str, missed: bool) -> list[Span]:
        """A translator may add a country, and a name that was missed has a capital somewhere."""
        words = list(self._encoder.splitter.split(line))
        doubts = [
            (words[first].start, words[last].end)
            for first, last, entry in longest(self._encoder.finder.matches(words))
            if entry.size > 12
            and (words[last].end - words[first].start > 3 or words[first].shape != w.LOWER)
        ]
        if missed:
            capitals = r"\b(?:\p{Ll}+ (?:\p{Ll}{2,5} )?)?\p{Lu}[\w.'’-]*"
            doubts += [match.span() for match in regex.finditer(capitals, line)]
        doubtful = np.zeros(len(line), bool)
        for start, end in doubts:
            doubtful[start:end] = True
        for start, end, _ in found:
            doubtful[start:end] = False
        edges = np.flatnonzero(np.diff(np.r_[False, doubtful, False])).reshape(-1, 2)
        return found + [(int(start), int(end), "?") for start, end in edges]
