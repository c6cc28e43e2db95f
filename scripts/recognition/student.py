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

from topolocate.models.recognition.dataset import Encoded, ExampleEncoder, TrainingSet
from topolocate.models.recognition.examples import Example, Segment, is_mention, retyped_example
from topolocate.models.recognition.graph import frozen_vectors, write_graph
from topolocate.models.recognition.labels import GRAPH, LANGUAGES, PIECES, VECTORS
from topolocate.models.recognition.network import TaggerNetwork, normalised
from topolocate.models.recognition.tagger import STEP
from topolocate.models.recognition.training import RateSchedule

#: Its vectors for the pieces of different languages are alike where their meanings are.
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SIZE, WIDTH = 96, 192
TOKENS = 3000  # in a step
GENERAL, NEWS = RateSchedule(5600, 3e-3, muon=True), RateSchedule(400, 6e-4, seed=1, muon=True)
#: Shares of the tokens.
SHARES = {"marked": 0.42, "english": 0.15, "earlier": 0.23, "translated": 0.185, "wotr": 0.015}
NEWS_SHARE = 0.4  # in the last stage
#: Copies of each translation. The languages that have no other text get most.
_COPIES = dict.fromkeys(("el", "fa", "he", "sw", "uk", "vi"), 5) | dict.fromkeys(
    ("bn", "en", "hi", "ko", "th", "tr"), 2
)


class Part(NamedTuple):
    group: str
    weight: float  # in its group
    encoded: Encoded


class Projection(nn.Module):
    """Learns short vectors from the encoder's, so that rare pieces keep their likenesses."""

    source: Tensor

    def __init__(self, source: Tensor) -> None:
        super().__init__()
        self.register_buffer("source", (source - source.mean(0)) / source.std(), persistent=False)
        size = source.shape[1]
        self.direct = nn.Linear(size, SIZE)
        self.deep = nn.Sequential(nn.Linear(size, 384), nn.GELU(), nn.Linear(384, SIZE))

    def forward(self, pieces: Tensor) -> Tensor:
        distinct, which = pieces.unique(return_inverse=True)
        own = self.source[distinct]
        vectors = normalised((self.direct(own) + self.deep(own)).float()) * (distinct > 0)[:, None]
        return nn.functional.embedding(which, vectors, padding_idx=0)


def _swapped(
    examples: Sequence[Example], towns: Sequence[str], rng: random.Random
) -> Iterator[Example]:
    """Some names give way to a town's or to one that ends alike, the same all through a text."""
    by_ending = defaultdict(list)
    for name in sorted({s.text for example in examples for s in example if s.labels == "n"}):
        by_ending[name[-1]].append(name)

    def other(old: Segment) -> Segment:
        if rng.random() < 0.4:
            return old
        town = towns and rng.random() < (0.7 if "town" in old.sorts else 0.4)
        return Segment(rng.choice(towns if town else by_ending[old.text[-1]]), "n")

    for example in examples:
        others = {segment: other(segment) for segment in example if segment.labels == "n"}
        yield tuple(others.get(segment, segment) for segment in example)


def parts(
    groups: Mapping[str, Mapping[str, Sequence[Example]]],
    towns: Mapping[str, Sequence[str]],
    encoder: ExampleEncoder,
) -> Iterator[Part]:
    """`groups` has examples by the name of their source, which ends in their language."""
    rng, arrays = random.Random(0), np.random.default_rng(0)
    for group, sources in groups.items():
        for name, examples in sources.items():
            lang = name[-2:] if name[-2:] in LANGUAGES else ""
            copies = {"english": 3, "earlier": 2, "translated": _COPIES.get(lang, 1)}.get(group, 1)
            for copy in range(copies):
                own = _swapped(examples, towns.get(lang, ()), rng) if copy else examples
                if group == "translated":  # most lines have no place, and teach little
                    own = [e for e in own if any(map(is_mention, e)) or rng.random() < 0.4]
                encoded = encoder.encode([retyped_example(e, rng) for e in own], lang, arrays)
                yield Part(group, len(examples if group == "marked" else encoded.back), encoded)


def _report(name: str, losses: Iterable[Tensor]) -> None:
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
        _report(name, self._dataset.fit(network, shares, TOKENS, schedule, checkpoint))

    def general(self, rows: np.ndarray) -> None:
        """`rows` are the encoder's for our pieces. One run serves for each corpus left out."""
        if (self._work / VECTORS).exists():
            return
        embeddings = transformers.AutoModel.from_pretrained(ENCODER).get_input_embeddings()
        torch.manual_seed(0)
        projection = Projection(embeddings.weight.data[rows])
        self._fit("general", TaggerNetwork(projection, SIZE, WIDTH), SHARES, GENERAL)
        with torch.no_grad():
            pieces = torch.arange(len(rows), device=projection.source.device)
            vectors = torch.cat([projection(some) for some in pieces.split(10_000)])
        np.save(self._work / VECTORS, (vectors / STEP).round().to(torch.int8).cpu().numpy())

    def with_news(self, corpora: Sequence[str], folder: Path) -> None:
        """English news, among enough of the rest that it is not forgotten."""
        network = TaggerNetwork(frozen_vectors(self._work), SIZE, WIDTH)
        network.load_state_dict(torch.load(self._work / "general.pt")["network"], strict=False)
        sizes = {name: self._totals[name] ** 0.7 for name in corpora}
        news = {name: NEWS_SHARE * size / sum(sizes.values()) for name, size in sizes.items()}
        rest = {group: share * (1 - NEWS_SHARE) for group, share in SHARES.items()}
        self._fit("-".join(corpora), network, rest | news, NEWS)
        folder.mkdir(parents=True, exist_ok=True)
        write_graph(network, folder / GRAPH)
        for name in (PIECES, VECTORS):
            shutil.copyfile(self._work / name, folder / name)
