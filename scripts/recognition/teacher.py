"""The teacher: a multilingual encoder, fine-tuned to label plain text. It is not shipped."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor

from recognition.distillation import Labelled
from recognition.plain import PASSAGE
from topolocate.models.encoders.quantised import Int8Model
from topolocate.models.recognition.examples import Example, targets, text_of
from topolocate.models.recognition.labels import LABELS, SORTS
from topolocate.models.recognition.training import (
    DEVICE,
    RateSchedule,
    half_precision,
    marked_loss,
    train,
)
from topolocate.tasks.io.store import batched

ENCODER = "FacebookAI/xlm-roberta-base"
#: The layers that are kept, of twelve, and those of them that are not trained. Both save time, and
#: the second keeps the languages that have no marked text in step with the rest.
LAYERS, FROZEN = 9, 3
SCHEDULE, _STEP = RateSchedule(1200, 8e-5), 1100  # pieces in a step
_LABELLING_STEP = 30_000 if DEVICE == "cuda" else 600
_LONGEST = 160  # pieces of an example


def batches(lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Rows of like length, so that little goes on padding."""
    order, found, at = np.argsort(-lengths, kind="stable"), [], 0
    while at < len(order):
        found.append(order[at : at + max(int(size / lengths[order[at]]), 1)])
        at += len(found[-1])
    return found


def _padded(rows: Sequence[np.ndarray], value: int) -> Tensor:
    tensors = [torch.from_numpy(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, True, value).to(DEVICE)


class Teacher(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER).backend_tokenizer
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            ENCODER,
            num_labels=len(LABELS) + len(SORTS),
            num_hidden_layers=LAYERS,
            hidden_dropout_prob=0.0,  # no example is seen twice
            attention_probs_dropout_prob=0.0,
        )
        self.model.base_model.embeddings.requires_grad_(False)
        self.model.base_model.encoder.layer[:FROZEN].requires_grad_(False)
        self.to(DEVICE)

    def forward(self, rows: Sequence[np.ndarray]) -> Tensor:
        ids = _padded(rows, pad := self.model.config.pad_token_id)
        return self.model(ids, attention_mask=ids != pad).logits.float()

    def _encoded(self, texts: Sequence[str], longest: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Each text's pieces, and their offsets. Those of marks and bare spaces are empty."""
        self.tokenizer.enable_truncation(longest)
        space = self.tokenizer.token_to_id("▁")
        for encoding in self.tokenizer.encode_batch(texts):
            ids, (starts, ends) = np.array(encoding.ids), np.array(encoding.offsets, np.int32).T
            yield ids, starts, np.where(ids == space, starts, ends)

    def fit(self, examples: Sequence[Example], checkpoint: Path) -> Iterator[Tensor]:
        """Yields each step's loss. No example is seen twice."""
        rng, rows, allowed = random.Random(0), [], []
        encoded = self._encoded(list(map(text_of, examples)), _LONGEST)
        for example, (ids, starts, ends) in zip(examples, encoded, strict=True):
            own, real = np.zeros((len(ids), len(LABELS) + len(SORTS)), np.float32), ends > starts
            own[real] = targets(example, starts[real], ends[real])
            rows.append(ids)
            allowed.append(own)
        order = batches(np.array([len(row) + rng.random() for row in rows]), _STEP)
        rng.shuffle(order)

        def loss(step: int) -> Tensor:
            with half_precision():
                logits = self([rows[i] for i in order[step]])
            return marked_loss(logits, _padded([allowed[i] for i in order[step]], 0))

        schedule = replace(SCHEDULE, steps=min(SCHEDULE.steps, len(order)))
        return train(self, loss, schedule, checkpoint)

    @cached_property
    def _fast_encoder(self) -> torch.nn.Module:
        """For use after training. On a CPU, 8-bit products are the fastest."""
        encoder = self.model.base_model.eval()
        return Int8Model(encoder) if DEVICE == "cpu" else encoder

    @torch.no_grad()
    def _states(self, rows: Sequence[np.ndarray]) -> Iterator[tuple[int, Tensor]]:
        """Each row's number, and its pieces' last states. Rows of one length go in together."""
        order = sorted(range(len(rows)), key=lambda number: len(rows[number]))
        for length, alike in groupby(order, lambda number: len(rows[number])):
            for batch in batched(alike, max(_LABELLING_STEP // length, 1)):
                ids = torch.from_numpy(np.stack([rows[number] for number in batch])).to(DEVICE)
                yield from zip(batch, self._fast_encoder(ids).last_hidden_state, strict=True)

    @torch.no_grad()
    def label(self, texts: Sequence[str]) -> list[Labelled]:
        passages = [(n, m.start(), m[0]) for n, t in enumerate(texts) for m in PASSAGE.finditer(t)]
        encoded = list(self._encoded([passage for *_, passage in passages], 512))
        found: list[list[tuple]] = [[] for _ in texts]
        for at, states in self._states([ids for ids, _, _ in encoded]):
            (number, shift, _), (_, starts, ends) = passages[at], encoded[at]
            logits = self.model.classifier(states).split([len(LABELS), len(SORTS)], -1)
            rows, real = torch.cat([part.softmax(-1) for part in logits], -1), ends > starts
            own = starts[real] + shift, ends[real] + shift, rows.half().cpu().numpy()[real]
            found[number].append((shift, *own))
        return [
            Labelled.of(text, *map(np.concatenate, list(zip(*sorted(own), strict=True))[1:]))
            for text, own in zip(texts, found, strict=True)
        ]

    def piece_states(self, ids: np.ndarray) -> np.ndarray:
        """What it makes of each of these pieces when that is a whole text."""
        config = self.model.config
        rows = np.stack(np.broadcast_arrays(config.bos_token_id, ids, config.eos_token_id), 1)
        return np.stack([states[1].half().cpu().numpy() for _, states in self._states(list(rows))])
