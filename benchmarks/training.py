"""Time of a full-size `paper-bert` epoch, beside stock Keras on padded inputs for each mention.

    TF_ENABLE_ONEDNN_OPTS=1 python benchmarks/training.py corpora/wotr.tar.xz

Both are timed on a sample of an epoch's batches. The windows have the corpus's real lengths and
hold random vectors, so nothing is embedded. With no GPU, the times are processor seconds on one
thread. The variable turns oneDNN on, as `run` does.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import torch
from keras import layers

from topolocate.models.encoders.transformer import TransformerTokeniser
from topolocate.models.network import losses
from topolocate.models.network.architecture import Network
from topolocate.models.network.batches import Inputs, Rows, shuffled
from topolocate.models.network.bilstm import COMPILED, penalised_tanh
from topolocate.models.network.cells import Cells
from topolocate.schemas.network import KINDS, SHARD, EncoderSettings, NetworkSettings
from topolocate.tasks.corpora.read import read_corpus
from topolocate.tasks.families.experiments import build_experiment
from topolocate.tasks.io.store import read_table, write_json, write_table
from topolocate.tasks.network.backend import keras_has_gpu
from topolocate.tasks.network.features import Embedding, WindowFeatures
from topolocate.tasks.network.instances import cut_instances
from topolocate.tasks.network.targets import Labelled, find_targets, read_targets, training_cells
from topolocate.tasks.network.train import product_type


class RandomFeatures(WindowFeatures):
    def read(self, window: int) -> np.ndarray:
        shape = (self.lengths[window], self.width)
        return np.random.default_rng(window).normal(0, 0.5, shape).astype("float16")

    def padded(self, rows: Rows) -> Inputs:
        """A row for each mention, as long as the batch's longest."""
        return {
            kind: keras.utils.pad_sequences(
                [self.read(window) for window in self.windows[kind][rows]],
                dtype="float32",
                padding="post",
            )
            for kind in KINDS
        }


def index_shards(out: Path, encoder: EncoderSettings) -> Embedding:
    """Cut the corpus in `out`, and write each shard's index with no vectors."""
    cut_instances(
        out, corpus=out, encoder=encoder.encoder, kinds=[*KINDS], settings=encoder.windows
    )
    tokeniser = TransformerTokeniser(encoder.encoder)
    shards: dict[str, dict[str, Path]] = {kind: {} for kind in KINDS}
    for file in out.glob("*-*.parquet"):
        folder = shards[file.stem.split("-")[0]][file.stem] = out / file.stem
        folder.mkdir()
        ids = tokeniser.tokenizer(read_table(file)["text"].to_pylist())["input_ids"]
        tokens = np.array([len(row) for row in ids])
        write_table(
            folder / "index.parquet", SHARD, {"first": tokens.cumsum() - tokens, "tokens": tokens}
        )
        write_json(folder / "shard.json", {"width": tokeniser.config.hidden_size})
    return {"instances": out / "instances.parquet", "shards": shards}


def stock_network(width: int, cells: Cells, settings: NetworkSettings) -> keras.Model:
    inputs = {kind: keras.Input((None, width), name=kind) for kind in KINDS}
    summaries = []
    for padded in inputs.values():
        lstm = layers.LSTM(settings.units, penalised_tanh, penalised_tanh, return_sequences=True)
        states = layers.Bidirectional(lstm)(layers.Masking()(padded))
        summaries.append(layers.GlobalMaxPooling1D()(states))
    logits = layers.Dense(len(cells.ids))(layers.Concatenate()(summaries))
    point = losses.interpolate(logits, cells.vectors.astype("float32"))
    model = keras.Model(inputs, {"cell": logits, "point": point})
    model.compile(
        keras.optimizers.Adam(settings.learning_rate),
        {"cell": losses.cross_entropy, "point": losses.great_circle_km},
        {"cell": settings.cell_weight, "point": settings.distance_weight},
        jit_compile=COMPILED,
    )
    return model


def seconds_a_batch(
    model: keras.Model, inputs: Callable[[Rows], Inputs], targets: Inputs, batches: list[Rows]
) -> float:
    """The mean time of the batches during which the model was not traced or compiled again."""
    clock = time.perf_counter if keras_has_gpu() else time.process_time
    times, traces = [], []
    train_step = model.train_step

    def counted(*arguments: Any) -> Any:
        traces.append(1)
        return train_step(*arguments)

    if keras.backend.backend() == "tensorflow":
        model.train_step = counted
    for batch in batches:
        data = inputs(batch), {name: column[batch] for name, column in targets.items()}
        if COMPILED:
            model.train_on_batch(*data)
        for _ in range(2):
            before, start = len(traces), clock()
            model.train_on_batch(*data)
            if len(traces) == before:
                break
        times.append(clock() - start)
    return float(np.mean(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--batches", type=int, default=20, help="timed for topolocate")
    parser.add_argument("--stock-batches", type=int, default=2, help="these hardly vary")
    arguments = parser.parse_args()
    if keras.backend.backend() == "tensorflow":
        os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    else:
        torch.set_num_threads(1)
    paper = build_experiment("paper-bert", {}, {}).network
    assert paper
    settings, rng = paper.training, np.random.default_rng(0)

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        read_corpus(out, source=arguments.corpus)
        find_targets(out, documents=out, nside=settings.nside)
        embedding = index_shards(out, paper.encoder)
        part = Labelled(embedding=embedding, targets=out / "targets.parquet", properties={})
        cells = training_cells([part])
        rows, targets = read_targets(part, cells, [])
        features = RandomFeatures([embedding])

    epoch = features.batches(rows, settings.batch_size, rng)
    print(f"{len(rows):,} instances in {len(epoch)} batches, on {keras.backend.backend()}")
    for products in dict.fromkeys(["float32", product_type(paper.encoder, settings)]):
        ours = seconds_a_batch(
            Network(features.width, cells, settings, products=products),
            lambda batch: features.inputs(rows[batch]),
            targets,
            epoch[: arguments.batches],
        )
        print(
            f"{products:12} {ours:6.2f} s a batch  {ours * len(epoch) / 60:6.1f} minutes an epoch"
        )
    stock = seconds_a_batch(
        stock_network(features.width, cells, settings),
        lambda batch: features.padded(rows[batch]),
        targets,
        shuffled(len(rows), settings.batch_size, rng)[: arguments.stock_batches],
    )
    print(f"stock Keras  {stock:6.2f} s a batch  {stock * len(epoch) / 60:6.1f} minutes an epoch")
    print(f"{stock / ours:.1f} times as fast, in {products}")


if __name__ == "__main__":
    main()
