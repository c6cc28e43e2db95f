"""Draw the marked and generated examples, each source as often as its share says."""

import random
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import regex

from recognition.generators import Generator
from recognition.names import LOCALES
from recognition.sources import CORPORA
from topolocate.models.recognition.examples import Example, Segment, is_mention

#: Shares, on the scale of `CORPORA`'s. A template is about half as long as a real sentence.
TEMPLATES = dict.fromkeys(LOCALES, 0.6) | {
    "en": 14.0, "es": 1.2, "it": 1.2, "nl": 1.2, "pl": 1.2, "fr": 1.2, "de": 1.0, "ru": 1.0,
    "zh": 1.0, "ja": 1.0, "sv": 0.3, "fi": 0.3,
}  # fmt: skip
LAYOUTS = 2.5
_SWAPPED, _HASHTAGS, _JOINED = 0.3, 0.02, 0.25
_INNER_CAPITAL = regex.compile(r"\w \p{Lu}|\p{Lo}")


def _weight(example: Example) -> float:
    """Sentences with a place come up most, then those with some other name."""
    if any(map(is_mention, example)):
        return 1
    return 0.35 if any(_INNER_CAPITAL.search(segment.text) for segment in example) else 0.1


def drawn(
    corpora: Mapping[str, Sequence[Example]], generator: Generator, each: int, seed: int
) -> Iterator[tuple[str, Example]]:
    """`each` examples for each unit of a share, with the name of their source."""
    rng = random.Random(seed)
    for name, own in corpora.items():
        # At even steps, so that no example comes twice before those of its weight have come once.
        limits = np.cumsum(list(map(_weight, own)))
        steps = np.arange(rng.random(), count := int(CORPORA[name][0] * each))
        for at in np.searchsorted(limits, steps * limits[-1] / count).tolist():
            example = own[at]
            for after in own[at + 1 : at + 3] if rng.random() < _JOINED else ():
                example += (Segment(" ", "o"),) * (not example[-1].text[-1].isspace()) + after
            if rng.random() < _SWAPPED:
                example = generator.swap(example, name[-2:], rng)
            yield name, generator.hashtags(example, rng) if rng.random() < _HASHTAGS else example
    for lang, share in TEMPLATES.items():
        for _ in range(int(share * each)):
            yield f"templates-{lang}", generator.sentence(lang, rng)
    for _ in range(int(LAYOUTS * each)):
        yield "layouts", generator.layout(rng)
