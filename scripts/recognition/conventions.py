"""Turn each marked corpus into examples, with the labels that its own convention leaves open."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex

from recognition.names import Names
from recognition.sources import CORPORA, training_records
from topolocate.models.recognition.examples import Example, Span, sentences
from topolocate.models.recognition.labels import FACILITIES
from topolocate.models.text.keys import normalise

_CONTRACTIONS = {"de": "d", "em": "n", "por": "pel", "a": "a"}
_SPLIT = regex.compile(r"\b(de|em|por|a) ([oa]s?)\b", regex.IGNORECASE)
#: Some corpora say what sort of place each is.
_SOURCE_TYPES = {
    sort: regex.compile(pattern)
    for sort, pattern in {
        "street": r"Road/|Straße|R\.ST",
        "site": r"Human-made|.*\(K\.|S\.",
        "water": r"See |H\.",
        "terrain": r"Island|Berg |T\.",
        "county": r"County",
        "town": r"City/|Neighbo|P\.PPL",
    }.items()
}
#: One division of an address that a corpus marks whole.
_DIVISION = {
    "zh": regex.compile(r".{2,}?(?:自治区|[省市区县镇乡])(?=..)|.+"),
    "ja": regex.compile(r"北海道(?=..)|.{2,}?[都府県州市区町村郡](?![府市町])(?=\p{Lo}{2})|.+"),
    "ko": regex.compile(r"\S+[시도구군읍면동주](?= \S\S)|\S.*"),
}
#: Words that show a name beside them to be part of an organisation's.
_ORGANISATION = regex.compile(
    r"\b(?:Univers|Üniversite|Universi|Universitas|College|Institut|Bank|Banco|Police|Department"
    r"|Council|Times|Post|News|Journal|Herald|Tribune|Airlines|Airways|Air\b|Association|Society"
    r"|Company|Corp|Commission|Committee|Board|Authority|Exchange|Federation|Orchestra|Festival"
    r"|Ministry|Office|Army|Navy|Senate|Congress|Parliament|Assembly|Court|Embassy|Club|FC\b|Union"
    r"|League|Foundation|Government|Agency|Service|Fire\b|Cup\b|Open\b|Marathon|Treaty|Battle)"
)
_ORGANISATION_AFTER = regex.compile(
    r"大学|銀行|银行|政府|航空|警察|日报|新聞|电视台|公司|協会|协会|議会|代表|電力|鉄道|地方裁|대학교"
    r"|경찰|일보|은행|시청|지검|지법| विश्वविद्यालय| पुलिस| বিশ্ববিদ্যাল"
)
_ORGANISATION_BEFORE = regex.compile(r"(?:جامعة|بنك|شرطة|بلدية|نادي) (\w+)")
_RUN = regex.compile(r"\p{Lu}[\w.]*(?:(?: (?:of|of the|de|do|da|für|&))? \p{Lu}[\w.]*)*")
_WORD = regex.compile(r"(?<![@\w])\p{L}[\p{L}\p{M}]*(?:\.\p{Lu}\.?)*")
_LANGUAGE = regex.compile(r"(?r)\b(?:in|into|speaks?|speaking|from|of) ")
#: These call a country an organisation where it acts, and so leave it unmarked.
_ACTING = ("uner", "wojood", "turku")


def _contracted(match: regex.Match[str]) -> str:
    word = (_CONTRACTIONS[match[1].lower()] + match[2].lower()).replace("aa", "à")
    return word.capitalize() if match[1][0].isupper() else word


def _marked(text: str, toponym: dict[str, Any], lang: str, names: Names) -> Iterator[Span]:
    start, end = toponym["start"], toponym["end"]
    if toponym.get("facility"):
        yield Span(start, end, "nfg" if text[start:end].isalpha() else "fg", FACILITIES)
        return
    if regex.search(r"[,(@]|.#", text[start:end]):  # a whole address, or a handle
        yield Span(start, end, "?")
        return
    given = tuple(s for s, p in _SOURCE_TYPES.items() if p.match(toponym.get("source_type") or ""))
    start += text[start] == "#"
    if lang == "tr":  # less its case ending, as in "Bern'de"
        end = start + len(regex.sub(r"(?<=.)['’]\p{Ll}*$", "", text[start:end]))
    parts = [(start, end)]
    if lang in _DIVISION and not names.places(text[start:end]):
        head = regex.match(r"\S+(?= )", text[start:end])
        cut = start + head.end() if head and names.population(head[0]) > 100_000 else start
        parts = [(start, cut), *(m.span() for m in _DIVISION[lang].finditer(text, cut, end))]
    for start, end in parts:
        sorts = given or names.sorts(text[start:end])
        facility = {sort in FACILITIES for sort in sorts}
        labels = "f" if sorts == ("street",) else "fg" if facility == {True} else "nfg"
        yield Span(start, end, "n" if facility == {False} else labels, sorts)


def _in_runs(text: str, name: str, names: Names) -> Iterator[Span]:
    """Places in runs of capitalised words, the longest first."""
    for run in _RUN.finditer(text):
        words = list(_WORD.finditer(text, *run.span()))
        certain = len(words) > 1 and _ORGANISATION.search(run[0])
        for length in (3, 2, 1):
            for first, last in zip(words, words[length - 1 :], strict=False):
                part = text[first.start() : last.end()]
                people, span = names.population(part), (first.start(), last.end())
                if people < 0 or not part[0].isupper() or _ORGANISATION.match(part):
                    continue
                if length < len(words):
                    sure = certain and people > 100_000 and len(part) > 3
                    yield Span(*span, "eg", names.sorts(part)) if sure else Span(*span, "oefg")
                elif any(corpus in name for corpus in _ACTING) and people > 1_000_000:
                    country = names.sorts(part) == ("country",) and len(part) > 3
                    yield Span(*span, "ne", ("country",)) if country else Span(*span, "?")
                else:
                    yield Span(*span, "one")


def _unmarked(text: str, name: str, names: Names) -> Iterator[Span]:
    """What the gazetteer can add, the surest first. No corpus here marks any of it."""
    lang = name[-2:]
    words = list(_WORD.finditer(text))
    for length in (2, 1):
        for first, last in zip(words, words[length - 1 :], strict=False):
            start, end = first.start(), last.end()
            key = normalise(text[start:end])
            stems = (key, key.removesuffix("s")) if lang == "en" else (key, key[:-1], key[:-2])
            if len(key) > 3 and not names.demonyms[lang].isdisjoint(stems):
                named = regex.match(r" \p{Lu}", text, pos=end) or names.population(key) > 100_000
                tongue = _LANGUAGE.match(text, 0, start) and not regex.match(r" \w", text, pos=end)
                yield Span(start, end, "odef" if named or tongue else "d")
    yield from _in_runs(text, name, names)
    for word in _ORGANISATION_AFTER.finditer(text):
        for start in range(max(word.start() - 9, 0), word.start() - 1):
            if (
                names.population(part := text[start : word.start()]) > 100_000
                and part.strip() == part
            ):
                yield Span(start, word.start(), "eg", names.sorts(part))
    for match in _ORGANISATION_BEFORE.finditer(text):
        if names.population(match[1]) > 100_000:
            yield Span(*match.span(1), "eg", names.sorts(match[1]))
    for word in words if "wojood" in name else ():
        if "country" in names.sorts(word[0]):
            yield Span(*word.span(), "?")


def corpus(data: Path, name: str, names: Names) -> Iterator[Example]:
    for record in training_records(data / name):
        text = record["text"]
        spans = [s for t in record["toponyms"] for s in _marked(text, t, name[-2:], names)]
        taken = {at for span in spans for at in range(span.start, span.end)}
        for span in _unmarked(text, name, names):
            if taken.isdisjoint(range(span.start, span.end)):
                taken.update(range(span.start, span.end))
                spans.append(span)
        for example in sentences(text, spans, CORPORA[name][1]):
            if name.endswith("uner-pt"):  # its "de as" is "das" in real text
                example = tuple(s._replace(text=_SPLIT.sub(_contracted, s.text)) for s in example)
            yield example
