"""Examples as arrays, and batches of them to train the network on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.recognition.examples import Example, targets, text_of
from topolocate.models.recognition.features import COLUMN, token_features
from topolocate.models.recognition.network import TaggerNetwork
from topolocate.models.recognition.passages import cut_quality, first_alike, passage_bounds
from topolocate.models.recognition.pieces import Speller
from topolocate.models.recognition.training import (
    DEVICE,
    RateSchedule,
    half_precision,
    marked_loss,
    train,
)
from topolocate.models.text.tokens import BLOCK, LINK, NUMBER, SIGN, Tokens, tokenise

#: So that the network does not lean on one gazetteer: the share of names that are hidden from it,
#: and of other words that are shown as the name of a village.
_HIDDEN, _ADDED = 0.1, 0.03
_VILLAGE = {"position": 1, "size": 3, "sort": 4, "how": 1, "namesakes": 1, "own_size": 3}
_UNKNOWN_WORDS = 0.06  # lose their pieces
_IN_SENTENCES = 0.3  # of texts, which are cut up so that short ones are known too


class Encoded(NamedTuple):
    lengths: np.ndarray  # of the passages. The rest have a row for each token
    pieces: np.ndarray
    features: np.ndarray
    back: np.ndarray  # as `first_alike` gives it
    targets: np.ndarray  # as `examples.targets` gives them, in 255ths
    distilled: np.ndarray  # whether those are a teacher's probabilities instead


@dataclass(frozen=True)
class ExampleEncoder:
    speller: Speller
    gazetteer: Gazetteer

    def encode(self, examples: Sequence[Example], lang: str, rng: np.random.Generator) -> Encoded:
        tokens = tokenise(list(map(text_of, examples)))
        cuts = tokens.bounds[1:-1]
        own = zip(examples, np.split(tokens.start, cuts), np.split(tokens.end, cuts), strict=True)
        return self.encode_tokens(tokens, np.vstack([targets(*one) for one in own]), lang, rng)

    def encode_tokens(
        self,
        tokens: Tokens,
        wanted: np.ndarray,
        lang: str,
        rng: np.random.Generator,
        distilled: bool = False,
    ) -> Encoded:
        count = len(tokens.texts)
        # The language of a short text is often not known.
        languages = [lang if known else "" for known in rng.random(count) < 0.7]
        matches = match_names(self.gazetteer, tokens, languages)
        salts = rng.integers(2**32, size=count).astype(np.uint64)[tokens.text[matches.first]]
        shown = (matches.name ^ salts) % np.uint64(1000) >= 1000 * _HIDDEN
        features = token_features(self.gazetteer, tokens, matches.take(shown)).copy()
        cut = (rng.random(count) < _IN_SENTENCES)[tokens.text] & (cut_quality(tokens) == 3)
        bounds = np.union1d(passage_bounds(tokens), np.flatnonzero(cut))
        spelling, back = self.speller.spell(tokens), first_alike(tokens, bounds)
        features[:, COLUMN["edges"]], features[cut, COLUMN["gap"]] = spelling.edges, BLOCK
        added = (rng.random(len(tokens)) < _ADDED)[np.arange(len(tokens)) - back]
        added &= (features[:, COLUMN["position"]] == 0) & (features[:, COLUMN["length"]] > 2)
        added &= ~np.isin(tokens.shape, (NUMBER, SIGN, LINK))
        for name, value in _VILLAGE.items():
            features[added, COLUMN[name]] = value
        return Encoded(
            np.diff(bounds),
            spelling.pieces[spelling.row],
            features,
            back.astype(np.int16),
            (wanted * 255).round().astype(np.uint8),
            np.full(len(tokens), distilled),
        )


class TrainingSet:
    """Passages are drawn so that each part has its share of the tokens."""

    def __init__(self, parts: Sequence[Encoded]) -> None:
        lengths, *columns = map(np.concatenate, zip(*parts, strict=True))
        self._lengths, self._starts = lengths, lengths.cumsum() - lengths
        self._columns = [torch.from_numpy(column).to(DEVICE) for column in columns]
        self._sizes = np.array([(len(part.lengths), len(part.back)) for part in parts])

    def _loss(self, network: TaggerNetwork, passages: np.ndarray) -> Tensor:
        lengths = self._lengths[passages]
        which, tokens = ranges(self._starts[passages], lengths)
        rows = tokens, (lengths.cumsum() - lengths)[which]
        at, passage = torch.from_numpy(np.stack(rows)).to(DEVICE, non_blocking=True)
        pieces, features, back, wanted, distilled = (column[at] for column in self._columns)
        alike, wanted = torch.arange(len(at), device=DEVICE) - back, wanted / 255
        known = (torch.rand(len(at), 1, device=DEVICE) > _UNKNOWN_WORDS)[alike]
        with half_precision():
            logits = network(pieces * known, features.long(), passage, alike)
        return marked_loss(logits, wanted, distilled)

    def fit(
        self,
        network: TaggerNetwork,
        shares: Sequence[float],
        tokens: int,
        schedule: RateSchedule,
        checkpoint: Path,
    ) -> Iterator[Tensor]:
        """Train on about `tokens` a step, and yield each step's loss."""
        counts, sizes = self._sizes.T
        limits = np.repeat(np.divide(shares, sizes), counts).cumsum()

        def loss(step: int) -> Tensor:
            draws = np.random.default_rng([schedule.seed, step]).random(tokens // 8)
            passages = np.searchsorted(limits, draws * limits[-1], "right")
            enough = np.searchsorted(self._lengths[passages].cumsum(), tokens) + 1
            return self._loss(network, passages[:enough])

        return train(network.to(DEVICE), loss, schedule, checkpoint)
