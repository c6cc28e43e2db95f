"""Time and size of a corpus's embeddings, beside the paper's way and the encoder's bare pass.

    python benchmarks/embedding.py corpora/wotr.tar.xz

The paper's way is three float32 passes for each mention. Each way is timed on a sample, and scaled
to the whole corpus. With no GPU, the times are processor seconds on one thread.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from stopwatch import Stopwatch

from topolocate.models.encoders.transformer import Transformer
from topolocate.models.encoders.windows import cut_windows
from topolocate.schemas.network import KINDS, WINDOWS, EncoderSettings, Precision, WindowSettings
from topolocate.tasks.corpora.read import read_corpus
from topolocate.tasks.io.store import read_documents, read_table, write_table
from topolocate.tasks.network.embed import embed
from topolocate.tasks.network.encoders import load_encoder
from topolocate.tasks.network.instances import cut_instances

clock = time.perf_counter if torch.cuda.is_available() else time.process_time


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
    start = clock()
    with torch.inference_mode():
        for text in (text for mention in mentions for text in mention):
            inputs = encoder.tokeniser.tokenizer(text, truncation=True, return_tensors="pt")
            encoder.model(**inputs.to(encoder.device)).last_hidden_state.cpu()
    return clock() - start


def padded_bytes(encoder: Transformer, mentions: list[list[str]]) -> int:
    """Float32 arrays with a row for each mention, each kind as long as its longest window."""
    tokenizer, longest = encoder.tokeniser.tokenizer, 0
    for texts in zip(*mentions, strict=True):
        longest += max(map(len, tokenizer(list(set(texts)), truncation=True)["input_ids"]))
    return len(mentions) * longest * encoder.width * 4


def cosines(plain: Transformer, tuned: Transformer, texts: list[str]) -> torch.Tensor:
    """How near each token's two vectors are."""
    a, b = (np.concatenate([w.vectors for _, w in sorted(e.embed(texts))]) for e in (plain, tuned))
    return torch.cosine_similarity(torch.from_numpy(a).float(), torch.from_numpy(b).float())


def embed_sample(file: Path, settings: EncoderSettings, bare: Stopwatch, every: int) -> np.ndarray:
    """The `embed` step on every nth window of a list, scaled to the whole list by its characters.

    Gives its seconds, its bytes, and the seconds and tokens of its forward passes.
    """
    texts = sorted(read_table(file)["text"].to_pylist(), key=len)
    sample = texts[min(every, len(texts)) // 2 :: every]
    write_table(file, WINDOWS, {"text": sample})
    (shard := file.with_suffix("")).mkdir()
    bare.seconds, bare.tokens, start = 0.0, 0, clock()
    embed(
        shard, windows=file, encoder=settings.encoder, layer="default", precision=settings.precision
    )
    seconds, size = clock() - start, sum(part.stat().st_size for part in shard.iterdir())
    scale = sum(map(len, texts)) / sum(map(len, sample))
    return scale * np.array([seconds, size, bare.seconds, bare.tokens])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--encoder", default=EncoderSettings().encoder)
    parser.add_argument("--precision", choices=get_args(Precision), default="auto")
    parser.add_argument("--sample", type=int, default=120, help="mentions timed the paper's way")
    parser.add_argument("--every", type=int, default=10, help="embed every nth distinct window")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    settings = EncoderSettings(encoder=arguments.encoder, precision=arguments.precision)
    plain = Transformer(settings.encoder, "default", "float32")
    tuned: Any = load_encoder(settings.encoder, "default", settings.precision)
    bare, every = Stopwatch(tuned.model, clock), arguments.every

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        read_corpus(out, source=arguments.corpus)
        mentions = centred_windows(out, plain)
        # Evenly spaced in length, which gives the mean cost more surely than a random draw.
        by_length = sorted(mentions, key=lambda texts: sum(map(len, texts)))
        middles = (np.arange(arguments.sample) + 0.5) * len(mentions) / arguments.sample
        sample = [by_length[int(index)] for index in middles]
        the_papers_way(plain, sample[:2])  # to warm up
        # Half goes before and half after, so that a change in the machine's load counts for both.
        paper = the_papers_way(plain, sample[::2])
        start = clock()
        cut_instances(
            out, corpus=out, encoder=settings.encoder, kinds=[*KINDS], settings=settings.windows
        )
        cutting = clock() - start
        shards = [
            embed_sample(file, settings, bare, every) for file in sorted(out.glob("*-*.parquet"))
        ]
        paper = (paper + the_papers_way(plain, sample[1::2])) * len(mentions) / len(sample)
    embedding, stored, forward, tokens = np.sum(shards, axis=0)
    ours = cutting + embedding
    padded = padded_bytes(plain, mentions)

    cosine = cosines(plain, tuned, [text for mention in sample[::5] for text in mention[:2]])

    kind = "int8" if settings.precision == "int8" else tuned.model.dtype
    print(f"{settings.encoder}, {kind} on {tuned.device}")
    print(f"cosine with float32: mean {cosine.mean():.4f}, lowest {cosine.min():.3f}")
    print(f"{len(mentions):,} mentions, {tokens:,.0f} tokens in distinct windows")
    print(f"topolocate       {ours:7.1f} s   {tokens / ours:,.0f} tokens a second")
    print(f"the paper's way  {paper:7.1f} s   {paper / ours:.1f} times as long")
    print(f"forward passes   {forward:7.1f} s   {forward / ours:.1%} of the time")
    print(f"shards           {stored / 1e9:7.2f} GB")
    print(f"padded float32   {padded / 1e9:7.2f} GB  {padded / stored:.1f} times as large")


if __name__ == "__main__":
    main()
