"""How often each source of examples is drawn."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from recognition.generators import Generator
from recognition.names import Names
from recognition.sources import CORPORA, TRANSLATIONS
from topolocate.models.recognition.examples import Example, Sampler

Draw = Callable[[random.Random], Example]

#: Shares, on the scale of `CORPORA`'s. A template is about half as long as a real sentence.
TEMPLATES = {
    "en": 12.0, "es": 1.5, "it": 1.8, "nl": 1.6, "pl": 1.6, "fr": 1.2, "de": 1.0, "ru": 1.2,
    "ar": 1.5, "pt": 0.6, "zh": 0.7, "ja": 0.6, "id": 0.7, "sv": 0.3, "fi": 0.2,
}  # fmt: skip
LAYOUTS, WOTR = 3.0, 2.0
#: The languages that gain least from the others, and get more in the second stage.
HARDER = {
    "ner/open/uner-zh": 3, "ner/open/stockmark-ja": 3, "ner/open/turku-fi": 2,
    "world/open/idrisi-ar": 2,
}  # fmt: skip
_SWAPPED, _HASHTAGS = 0.3, 0.02


def mixed(draws: Sequence[tuple[float, Draw]]) -> Draw:
    shares, choices = zip(*draws, strict=True)
    return lambda rng: rng.choices(choices, shares)[0](rng)


class Mixture:
    """`examples` has those of `CORPORA`, `TRANSLATIONS` and the English corpora, by name."""

    def __init__(self, examples: Mapping[str, Sequence[Example]], names: Names) -> None:
        self._examples = examples
        inflected = [n for n in examples if n[-2:] in ("fi", "pl", "ru") and "newseye" not in n]
        self._generator = Generator(names, ((n[-2:], e) for n in inflected for e in examples[n]))

    def _varied(self, name: str, lang: str) -> Draw:
        sampler = Sampler(self._examples[name])

        def draw(rng: random.Random) -> Example:
            example = sampler(rng)
            if rng.random() < _SWAPPED:
                example = self._generator.swap(example, lang, rng)
            return self._generator.hashtags(example, rng) if rng.random() < _HASHTAGS else example

        return draw

    def general(self) -> Draw:
        """All but English news."""
        shares = {name: share for name, (share, _) in CORPORA.items()} | TRANSLATIONS
        return mixed(
            [(share, self._varied(name, name[-2:])) for name, share in shares.items()]
            + [
                (share, partial(self._generator.sentence, lang))
                for lang, share in TEMPLATES.items()
            ]
            + [(LAYOUTS, self._generator.layout), (WOTR, self._varied("wotr", "en"))]
        )

    def with_news(self, corpora: Sequence[str]) -> Draw:
        """English news, among enough of the rest that it is not forgotten."""
        sizes = {name: len(self._examples[name]) ** 0.7 for name in corpora}
        news = mixed([(size, self._varied(name, "en")) for name, size in sizes.items()])
        harder = mixed([(share, self._varied(name, name[-2:])) for name, share in HARDER.items()])
        return mixed([(4, news), (3.8, self.general()), (2.2, harder)])
