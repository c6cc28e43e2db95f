"""Label English text with a tagger that knows people and organisations, and with the gazetteer.

No marked corpus but the English news says where a place is part of an organisation's name.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
import torch
import transformers

from recognition.plain import PASSAGE
from recognition.teacher import batches
from topolocate.models.gazetteer import index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.recognition.examples import Span
from topolocate.models.recognition.training import half_precision
from topolocate.models.text.tokens import tokenise

TAGGER = "dslim/distilbert-NER"
#: The thousands of characters that it labels, by source.
SIZES = {
    "wikinews": 1000, "wikipedia-en": 600, "plos-en": 250, "wikivoyage-en": 200, "usgov-en": 100,
    "event": 200, "locality": 90, "string": 100, "site": 150,
}  # fmt: skip
_LIKELY, _SURE = 0.55, 0.75
#: Ours, for each of `index.SORTS`.
_SORTS = ("country", "state", "county", "town", "region", "water", "terrain", "site")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_BEARING, _DISTANCE = (
    regex.compile("[NSEW]{1,3}"),
    regex.compile(r"(?r)\d ?(?i:km|mi|miles|nm|m)\.? "),
)


class Entity(NamedTuple):
    start: int
    end: int
    label: str  # LOC, ORG, PER or MISC
    probability: float


@torch.inference_mode()
def entities_in(texts: Sequence[str]) -> list[list[Entity]]:
    """A word takes the label of its first piece."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(TAGGER)
    model = transformers.AutoModelForTokenClassification.from_pretrained(TAGGER).eval()
    passages = [
        (n, m.start(), m[0]) for n, text in enumerate(texts) for m in PASSAGE.finditer(text)
    ]
    encoded = tokenizer([passage for *_, passage in passages], truncation=True).encodings
    found: list[list[Entity]] = [[] for _ in texts]
    with half_precision():
        for batch in batches(np.array([len(own.ids) for own in encoded]), 1000):
            inputs = tokenizer.pad(
                {"input_ids": [encoded[i].ids for i in batch]}, return_tensors="pt"
            )
            best = model(**inputs).logits.float().softmax(-1).max(-1)
            for i, chances, labels in zip(batch, *(part.tolist() for part in best), strict=True):
                (number, shift, _), own, last = passages[i], encoded[i], None
                entities, inside = found[number], False
                for word, (a, b), chance, label in zip(
                    own.word_ids, own.offsets, chances, labels, strict=False
                ):
                    position, _, kind = model.config.id2label[label].partition("-")
                    if word is not None and word == last and inside:
                        entities[-1] = entities[-1]._replace(end=b + shift)
                    elif word is not None and word != last:
                        if inside and position == "I" and kind == entities[-1].label:
                            least = min(chance, entities[-1].probability)
                            entities[-1] = entities[-1]._replace(end=b + shift, probability=least)
                        elif inside := bool(kind) or chance < 0.8:
                            entities.append(Entity(a + shift, b + shift, kind, chance))
                    last = word
    return list(map(sorted, found))


class Match(NamedTuple):
    start: int
    end: int
    demonym: bool
    regular: bool  # not as the gazetteer writes it
    people: int
    sorts: tuple[str, ...]


def _matches(gazetteer: Gazetteer, texts: Sequence[str]) -> list[list[Match]]:
    """Those of each text, the longest first."""
    tokens = tokenise(texts)
    own = match_names(gazetteer, tokens, ["en"] * len(texts))
    best = gazetteer.columns(own.row)
    demonym = (own.how == index.HOWS.index("demonym")) | (own.variant == index.DERIVED)
    columns = own.start, own.end, demonym, own.variant != index.WRITTEN, best.population
    columns += gazetteer.sorts[best.type], own.kinds, tokens.text[own.first]
    found: list[list[Match]] = [[] for _ in texts]
    for *fields, sort, kinds, text in zip(*(c.tolist() for c in columns), strict=True):
        known = fields[-1] >= 20_000 or _SORTS[sort] in ("region", "water", "terrain")
        sorts = (s for n, s in enumerate(_SORTS) if n == sort or (kinds >> n & 1 and n in (1, 3)))
        found[text].append(Match(*fields, tuple(sorts) if known else ()))
    return [sorted(some, key=lambda m: (m.start - m.end, m.regular)) for some in found]


def _apart(spans: Sequence[Span]) -> list[Span]:
    """Of those that overlap, the earlier in the list."""
    kept: list[Span] = []
    for span in spans:
        if all(span.end <= other.start or other.end <= span.start for other in kept):
            kept.append(span)
    return kept


def _joined(entities: Sequence[Entity]) -> list[Entity]:
    """The tagger begins anew at each hyphen and full stop inside a name."""
    joined: list[Entity] = []
    for entity in entities:
        if joined and joined[-1].end == entity.start and joined[-1].label == entity.label:
            joined[-1] = joined[-1]._replace(end=entity.end)
        else:
            joined.append(entity)
    return joined


def _entity_spans(text: str, entity: Entity, matches: Sequence[Match]) -> Iterator[Span]:
    start, end, label, probability = entity
    inner = [m for m in matches if start <= m.start and m.end <= end and text[m.start].isupper()]
    whole = next((m for m in inner if m.start == start and m.end >= end - 1), None)
    end += text[end : end + 1] == "." and text[end - 2 : end - 1] == "."  # as in "U.S."
    if _BEARING.fullmatch(text, start, end) and _DISTANCE.match(text, 0, start):
        yield Span(start, end, "o")
    elif whole and whole.demonym and label != "PER":
        yield Span(start, end, "d")
    elif probability < (_SURE if label == "LOC" and not whole else _LIKELY) or not label:
        yield Span(start, end, "?")
    elif label == "LOC" and whole and "site" not in whole.sorts:
        yield Span(start, end, "n", whole.sorts)
    elif label == "LOC" and "-" in text[start:end]:  # it may be a route
        yield Span(start, end, "?")
    elif label == "LOC":  # it may be a facility, or "Leeds Rotary Club"
        yield Span(start, end, "nfg")
    elif label == "PER":
        yield Span(start, end, "o")
    elif whole:  # a team, a newspaper or a brand
        yield Span(start, end, "ne" if whole.people > 100_000 and end - start > 4 else "one")
    else:
        for match in (m for m in inner if not m.regular or m.demonym):
            large = match.people > 50_000 and match.end - match.start > 3 and label == "ORG"
            labels = "odef" if match.demonym else "eg" if large else "oefg"
            yield Span(match.start, match.end, labels, match.sorts if labels == "eg" else ())


def spans_in(
    gazetteer: Gazetteer, texts: Sequence[str], entities: Sequence[Sequence[Entity]]
) -> list[list[Span]]:
    words = Counter(word for text in texts for word in _WORD.findall(text))
    found = []
    for text, own, matches in zip(texts, entities, _matches(gazetteer, texts), strict=True):
        # Towns are called Central, Date and College, but not in "Central College".
        rare = [m for m in matches if words[text[m.start : m.end].lower()] < 2 or m.people > 5e6]
        spans = (span for entity in _joined(own) for span in _entity_spans(text, entity, rare))
        found.append(_apart(list(spans)))
    return found
