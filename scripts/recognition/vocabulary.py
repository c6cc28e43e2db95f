"""The network's pieces: those of the multilingual encoder that occur in our texts."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import regex
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

_SOURCE = "FacebookAI/xlm-roberta-base"  # whose pieces the encoder has
_LEAST = 3  # times
#: There is too little text in these scripts to tell which of their pieces are common.
_ALL_KEPT = regex.compile(r"[\p{Bengali}\p{Devanagari}\p{Greek}\p{Hangul}\p{Hebrew}\p{Thai}]")


def pruned(texts: Iterable[str]) -> tuple[bytes, np.ndarray]:
    """A SentencePiece model as `Speller` reads it, and the encoder's row for each of its pieces."""
    model = Path(hf_hub_download(_SOURCE, "sentencepiece.bpe.model"))
    words = Counter(chain.from_iterable(map(str.split, texts)))
    spelt = SentencePieceProcessor(str(model)).encode(list(words))
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.read_bytes())
    times = np.repeat(list(words.values()), list(map(len, spelt)))
    counts = np.bincount(np.fromiter(chain.from_iterable(spelt), int), times, len(proto.pieces))

    def is_kept(number: int, piece: str) -> bool:
        """Any Chinese or Korean character may be in a name."""
        single = len(piece.strip("▁")) <= 1 and (counts[number] or "一" <= piece[-1] <= "힣")
        return number == 0 or counts[number] >= _LEAST or bool(single or _ALL_KEPT.search(piece))

    kept = [(n, p) for n, p in enumerate(proto.pieces) if is_kept(n, p.piece)]
    own = sentencepiece_model_pb2.ModelProto(pieces=[piece for _, piece in kept])
    own.trainer_spec.bos_id = own.trainer_spec.eos_id = -1
    own.normalizer_spec.add_dummy_prefix = own.normalizer_spec.remove_extra_whitespaces = False
    # The encoder has one special piece more, in front.
    return own.SerializeToString(), np.array([number + 1 for number, _ in kept])
