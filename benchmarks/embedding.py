"""Time and size of a corpus's embeddings, beside the paper's way and the encoder's bare pass.

    python benchmarks/embedding.py corpora/wotr.tar.xz

The paper's way is three float32 passes for each mention, and is timed on a sample of them.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from topolocate.models.transformer import Transformer
from topolocate.models.windows import cut_windows
from topolocate.schemas.network import KINDS, EncoderSettings, NetworkSettings, WindowSettings
from topolocate.tasks.corpora.read import read_corpus
from topolocate.tasks.encoders import load_encoder
from topolocate.tasks.network import embed_corpus
from topolocate.tasks.store import read_documents


def centred_windows(corpus: Path, encoder: Transformer) -> list[list[str]]:
    """The three texts of each mention, with nothing shared."""
    tokeniser, settings = encoder.tokeniser, WindowSettings(paragraphs="centred")
    size = min(settings.paragraph_tokens, tokeniser.max_tokens) - tokeniser.special_tokens
    mentions = []
    for document in read_documents(corpus):
        text, toponyms = document.text, document.toponyms or ()
        tokens = tokeniser.offsets(text)
        kinds = [cut_windows(kind, text, toponyms, tokens, size, settings) for kind in KINDS]
        mentions += [[text[start:end] for start, end in row] for row in zip(*kinds, strict=True)]
    return mentions


def the_papers_way(encoder: Transformer, mentions: list[list[str]]) -> float:
    start = time.perf_counter()
    with torch.inference_mode():
        for text in (text for mention in mentions for text in mention):
            inputs = encoder.tokeniser.tokenizer(text, truncation=True, return_tensors="pt")
            encoder.model(**inputs.to(encoder.device)).last_hidden_state.cpu()
    return time.perf_counter() - start


def padded_bytes(encoder: Transformer, mentions: list[list[str]]) -> int:
    """Float32 arrays with a row for each mention, each kind as long as its longest window."""
    tokenizer, longest = encoder.tokeniser.tokenizer, 0
    for texts in zip(*mentions, strict=True):
        longest += max(map(len, tokenizer(list(set(texts)), truncation=True)["input_ids"]))
    return len(mentions) * longest * encoder.width * 4


class Stopwatch:
    """Adds up the time spent inside a model's forward passes."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.seconds, self.tokens = 0.0, 0
        model.register_forward_pre_hook(self.start, with_kwargs=True)
        model.register_forward_hook(self.stop)

    def start(self, _model: Any, _arguments: Any, inputs: dict[str, torch.Tensor]) -> None:
        self.tokens += int(inputs["attention_mask"].sum())
        self.seconds -= time.perf_counter()

    def stop(self, *_: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.seconds += time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--encoder", default=EncoderSettings().encoder)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    parser.add_argument("--sample", type=int, default=200, help="mentions timed the paper's way")
    arguments = parser.parse_args()
    settings = EncoderSettings(encoder=arguments.encoder, precision=arguments.precision)
    plain = Transformer(settings.encoder, "default", "float32")
    tuned: Any = load_encoder(settings.encoder, settings.encoder_layer, settings.precision)
    bare = Stopwatch(tuned.model)

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        read_corpus(out, source=arguments.corpus)
        mentions = centred_windows(out, plain)
        chosen = np.random.default_rng(0).permutation(len(mentions))[: arguments.sample]
        sample = [mentions[index] for index in chosen]
        the_papers_way(plain, sample[:2])  # to warm up
        # Half goes before and half after, so that a change in the machine's load counts for both.
        paper = the_papers_way(plain, sample[::2])
        start = time.perf_counter()
        embedding = embed_corpus(
            out, out, settings.encoder, settings, NetworkSettings(architecture="bilstm")
        )
        ours = time.perf_counter() - start
        paper = (paper + the_papers_way(plain, sample[1::2])) * len(mentions) / len(sample)
        shards = [shard for kind in embedding["shards"].values() for shard in kind.values()]
        stored = sum(file.stat().st_size for shard in shards for file in shard.iterdir())
    padded = padded_bytes(plain, mentions)

    print(f"{settings.encoder}, {tuned.model.dtype} on {tuned.device}")
    print(f"{len(mentions):,} mentions, {bare.tokens:,} tokens in distinct windows")
    print(f"topolocate       {ours:7.1f} s   {bare.tokens / ours:,.0f} tokens a second")
    print(f"the paper's way  {paper:7.1f} s   {paper / ours:.1f} times as long")
    print(f"forward passes   {bare.seconds:7.1f} s   {bare.seconds / ours:.1%} of the time")
    print(f"shards           {stored / 1e9:7.2f} GB")
    print(f"padded float32   {padded / 1e9:7.2f} GB  {padded / stored:.1f} times as large")


if __name__ == "__main__":
    main()
