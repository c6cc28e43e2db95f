"""Embed one list of windows into one shard."""

from pathlib import Path

from topolocate.schemas.network import Layer, Precision
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_table
from topolocate.tasks.network.encoders import load_encoder
from topolocate.tasks.network.shards import write_shard


@step("embed", gpu=True)
def embed(
    out: Path, *, windows: Path, encoder: str | Path, layer: Layer, precision: Precision
) -> None:
    texts = read_table(windows)["text"].to_pylist()
    model = load_encoder(encoder, layer, precision)
    bar = progress(f"embed {windows.stem}", model.embed(texts), total=len(texts), unit="window")
    write_shard(out, len(texts), model.width, bar)
