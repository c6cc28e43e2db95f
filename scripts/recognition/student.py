"""Train the network: on everything but English news, and then briefly with it."""

import random
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from recognition.distillation import Labelled, NameSwapper, token_targets
from topolocate.models.recognition.dataset import Encoded, ExampleEncoder, TrainingSet
from topolocate.models.recognition.examples import Example, retyped_example
from topolocate.models.recognition.graph import frozen_vectors, write_graph
from topolocate.models.recognition.labels import GRAPH, LANGUAGES, PIECES, VECTORS
from topolocate.models.recognition.network import TaggerNetwork, normalised
from topolocate.models.recognition.tagger import STEP
from topolocate.models.recognition.training import RateSchedule

#: Its vectors for the pieces of different languages are alike where their meanings are.
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SIZE, WIDTH = 96, 192
_FROM_TEACHER = 256  # the directions of the teacher's states that are kept
TOKENS = 4000  # in a step
GENERAL, NEWS = RateSchedule(11_500, 3e-3, muon=True), RateSchedule(400, 6e-4, seed=1, muon=True)
#: Shares of the tokens. "english" and "others" are the plain text that the teacher labelled.
SHARES = {"marked": 0.3, "tagged": 0.05, "english": 0.15, "others": 0.49, "wotr": 0.01}
NEWS_SHARE = 0.4  # in the last stage
#: Of the rest of that stage. The teacher leaves out a town that may stand for its university or its
#: club, as in "she taught at Leeds". The tagged English and the journeys mark it.
_LAST_SHARES = SHARES | {"english": 0.04, "tagged": 0.14, "journeys": 0.02}
#: A language's text is varied until there are about this many tokens of it, within these limits.
_ENOUGH, _COPIES = 700_000, (2, 6)
_SWAPPED = 0.5  # of the names in each copy but the first


class Part(NamedTuple):
    group: str
    weight: float  # in its group
    encoded: Encoded


class Projection(nn.Module):
    """Learns short vectors from longer ones, so that rare pieces keep their likenesses."""

    source: Tensor

    def __init__(self, source: Tensor) -> None:
        super().__init__()
        self.register_buffer("source", source, persistent=False)
        size = source.shape[1]
        self.direct = nn.Linear(size, SIZE)
        self.deep = nn.Sequential(nn.Linear(size, 384), nn.GELU(), nn.Linear(384, SIZE))

    def forward(self, pieces: Tensor) -> Tensor:
        distinct, which = pieces.unique(return_inverse=True)
        own = self.source[distinct]
        vectors = normalised((self.direct(own) + self.deep(own)).float()) * (distinct > 0)[:, None]
        return nn.functional.embedding(which, vectors, padding_idx=0)


def source_vectors(rows: np.ndarray, states: np.ndarray) -> Tensor:
    """For the pieces that have these rows in the encoder, and these states in the teacher."""
    words = transformers.AutoModel.from_pretrained(ENCODER).get_input_embeddings().weight.data[rows]
    own = torch.from_numpy(states).float()
    own -= own.mean(0)
    variances, axes = (part[..., -_FROM_TEACHER:] for part in torch.linalg.eigh(own.T.cov()))
    own = own @ (axes / variances**0.25)  # a few directions hold nearly all of the variance
    return torch.cat([(part - part.mean(0)) / part.std() for part in (words, own)], 1)


def marked_parts(
    groups: Mapping[str, Mapping[str, Sequence[Example]]], encoder: ExampleEncoder
) -> Iterator[Part]:
    """`groups` has examples by the name of their source, which ends in their language."""
    rng, arrays = random.Random(0), np.random.default_rng(0)
    for group, sources in groups.items():
        for name, examples in sources.items():
            lang = name[-2:] if name[-2:] in LANGUAGES else ""
            encoded = encoder.encode([retyped_example(e, rng) for e in examples], lang, arrays)
            yield Part(group, len(examples if group == "marked" else encoded.back), encoded)


def distilled_parts(
    lang: str, texts: Sequence[Labelled], towns: Sequence[str], encoder: ExampleEncoder
) -> Iterator[Part]:
    """Each language weighs as the root of its amount of text."""
    rng, arrays, swapper = random.Random(0), np.random.default_rng(0), NameSwapper(texts, towns)

    def copy(swapped: float) -> Encoded:
        tokens, wanted = token_targets([swapper.varied(text, swapped, rng) for text in texts])
        return encoder.encode_tokens(tokens, wanted, lang, arrays, distilled=True)

    size = len((first := copy(0)).back)
    count = int(np.clip(_ENOUGH // size, *_COPIES))
    group = "english" if lang == "en" else "others"
    yield Part(group, size**0.5 / 3, first)
    for _ in range(count - 1):
        yield Part(group, size**0.5 * 2 / 3 / (count - 1), copy(_SWAPPED))


def report(name: str, losses: Iterable[Tensor]) -> None:
    recent = []
    for step, loss in enumerate(losses, 1):
        recent.append(loss)
        if step % 250 == 0:
            print(f"{name}: {step} steps, loss {torch.stack(recent).mean():.4f}", flush=True)
            recent.clear()


class Student:
    def __init__(self, parts: Sequence[Part], work: Path) -> None:
        self._dataset, self._work = TrainingSet([part.encoded for part in parts]), work
        self._weights = [(part.group, part.weight) for part in parts]
        self._totals: dict[str, float] = defaultdict(float)
        for group, weight in self._weights:
            self._totals[group] += weight

    def _fit(
        self, name: str, network: TaggerNetwork, groups: Mapping[str, float], schedule: RateSchedule
    ) -> None:
        shares = [groups.get(group, 0) * w / self._totals[group] for group, w in self._weights]
        checkpoint = self._work / f"{name}.pt"
        report(name, self._dataset.fit(network, shares, TOKENS, schedule, checkpoint))

    def general(self, source: Tensor) -> None:
        """`source` has a row for each piece. One run serves for each corpus left out."""
        torch.manual_seed(0)
        projection = Projection(source)
        self._fit("general", TaggerNetwork(projection, SIZE, WIDTH), SHARES, GENERAL)
        with torch.no_grad():
            pieces = torch.arange(len(source), device=projection.source.device)
            vectors = torch.cat([projection(some) for some in pieces.split(10_000)])
        np.save(self._work / VECTORS, (vectors / STEP).round().to(torch.int8).cpu().numpy())

    def with_news(self, corpora: Sequence[str], folder: Path) -> None:
        """English news, among enough of the rest that it is not forgotten."""
        network = TaggerNetwork(frozen_vectors(self._work), SIZE, WIDTH)
        network.load_state_dict(torch.load(self._work / "general.pt")["network"], strict=False)
        sizes = {name: self._totals[name] ** 0.7 for name in corpora}
        news = {name: NEWS_SHARE * size / sum(sizes.values()) for name, size in sizes.items()}
        rest = {group: share * (1 - NEWS_SHARE) for group, share in _LAST_SHARES.items()}
        self._fit("-".join(corpora), network, rest | news, NEWS)
        folder.mkdir(parents=True, exist_ok=True)
        write_graph(network, folder / GRAPH)
        for name in (PIECES, VECTORS):
            shutil.copyfile(self._work / name, folder / name)
