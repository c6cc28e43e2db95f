"""Label a sample of the plain text with taggers that are trained already."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
import torch
import transformers

from recognition import sources
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.recognition.features import token_features
from topolocate.models.recognition.format2 import Format2Tagger
from topolocate.models.recognition.training import half_precision
from topolocate.models.text.tokens import tokenise

ENGLISH_TAGGER = "dslim/distilbert-NER"
#: The thousands of characters that are labelled, by source for English and else by language.
ENGLISH = {
    "wikinews": 1000, "wikipedia-en": 600, "plos-en": 250, "wikivoyage-en": 200, "usgov-en": 100,
    "event": 200, "locality": 90, "string": 100, "site": 150,
}  # fmt: skip
OTHERS = dict.fromkeys(("de", "es", "fr", "it", "nl", "pl", "ru"), 750) | {
    "pt": 400, "ar": 500, "id": 300, "zh": 220, "ja": 150, "fi": 150, "sv": 100,
}  # fmt: skip
#: A passage ends at a sentence, or else at a space.
_PASSAGE = regex.compile(
    r".{1,600}\Z|.{250,600}(?:\p{L}{4}[.!?]\s|\n|[。।])|.{250,600}\s|.{600}", regex.DOTALL
)


class Entity(NamedTuple):
    start: int
    end: int
    label: str  # LOC, ORG, PER or MISC
    probability: float


def samples(data: Path) -> dict[str, list[str]]:
    """Passages by language, but for those of the translated texts."""
    found, rng = defaultdict(list), random.Random(0)
    for source in sources.plain_sources(data):
        name = Path(source).name
        kind = name if name in ENGLISH else name.partition("-")[0]
        for text, lang in sources.plain_texts(data, source) if name not in sources.PARALLEL else ():
            passages = _PASSAGE.findall(text)
            pairs = ["".join(passages[at : at + 2]) for at in range(0, len(passages), 2)]
            found[kind if lang == "en" else lang] += pairs
    kept = defaultdict(list)
    for key, size in (ENGLISH | OTHERS).items():
        rng.shuffle(found[key])
        count = np.searchsorted(np.cumsum(list(map(len, found[key]))), size * 1000)
        kept["en" if key in ENGLISH else key] += found[key][:count]
    return kept


def _batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Rows of like length, so that little goes on padding."""
    order, batches, at = np.argsort(-lengths, kind="stable"), [], 0
    while at < len(order):
        batches.append(order[at : at + max(size // lengths[order[at]], 1)])
        at += len(batches[-1])
    return batches


@torch.inference_mode()
def english_entities(texts: Sequence[str]) -> list[list[Entity]]:
    """A word takes the label of its first piece."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENGLISH_TAGGER)
    model = transformers.AutoModelForTokenClassification.from_pretrained(ENGLISH_TAGGER).eval()
    passages = [
        (n, m.start(), m[0]) for n, text in enumerate(texts) for m in _PASSAGE.finditer(text)
    ]
    encoded = tokenizer([passage for *_, passage in passages], truncation=True).encodings
    found: list[list[Entity]] = [[] for _ in texts]
    with half_precision():
        for batch in _batches(np.array([len(own.ids) for own in encoded]), 1000):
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


def earlier_probabilities(folder: Path, texts: Sequence[str], lang: str) -> np.ndarray:
    """For each token, by the recogniser of release 0.2."""
    gazetteer, tokens = Gazetteer.open(), tokenise(texts)
    features = token_features(
        gazetteer, tokens, match_names(gazetteer, tokens, [lang] * len(texts))
    )
    return Format2Tagger(folder).probabilities(tokens, features).astype(np.float16)
