"""A saved network: its answers for embedded documents, and for new texts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from topolocate.models.geo.geodesy import Floats, to_degrees
from topolocate.models.network.batches import Rows
from topolocate.models.network.cells import Cells
from topolocate.schemas.errors import ModelError
from topolocate.schemas.network import EncoderSettings, NetworkSettings
from topolocate.schemas.records import Document, Prediction, Region
from topolocate.schemas.tables import ANSWERS, REGIONS
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import (
    answer_row,
    batched,
    read_json,
    read_table,
    write_documents,
)
from topolocate.tasks.network.backend import keras_session, start_keras
from topolocate.tasks.network.embed import embed
from topolocate.tasks.network.features import Embedding, find_rows, open_features
from topolocate.tasks.network.instances import cut_instances
from topolocate.tasks.network.pool import pool
from topolocate.tasks.network.train import OWN_ENCODER

#: How many of each toponym's likeliest cells are kept.
REGION_COUNT = 16

Answer = tuple[Prediction, list[Region]]


class SavedNetwork:
    def __init__(self, folder: Path) -> None:
        start_keras()
        from topolocate.models.network.architecture import Network

        try:
            saved = read_json(folder / "model.json")
            self.encoder = EncoderSettings(**saved["encoder"])
            self.settings = NetworkSettings(**saved["settings"])
            name = self.encoder.encoder
            self.source = folder / OWN_ENCODER if name == OWN_ENCODER else name
            self.width = saved["width"]
            table = read_table(folder / "cells.parquet")
            self.cells = Cells(*(table[name].to_numpy() for name in ("cell", "lat", "lon")))
            self.network = Network(self.width, self.cells, self.settings)
            with (folder / "weights.npz").open("rb") as file, np.load(file) as weights:
                variables = self.network.trainable_variables
                for variable, value in zip(variables, weights.values(), strict=True):
                    variable.assign(value)
        except (FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError) as error:
            cause = " ".join(str(error).split())[:200]
            raise ModelError(
                f"{folder}: not a whole saved network ({cause}). "
                "Copy the entire model folder, or train it again."
            ) from error
        self.batch_size = 512 if self.settings.architecture == "pooled" else 64

    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        return [prediction for prediction, _ in self._answer_texts(documents)]

    def regions(self, documents: Sequence[Document]) -> list[list[Region]]:
        """The likeliest cells of each toponym, best first."""
        return [regions for _, regions in self._answer_texts(documents)]

    def answer(self, corpus: Path, embedding: Embedding) -> Iterator[Answer]:
        """An answer for each toponym of a corpus folder, from its rows of `embedding`."""
        from topolocate.models.network.training import smaller_batch

        table = read_table(corpus / "toponyms.parquet", ["doc_id", "start", "end", "text"])
        toponyms = list(zip(*table.to_pydict().values(), strict=True))
        if not toponyms:
            return
        rows: Rows = find_rows(embedding["instances"], (toponym[:3] for toponym in toponyms))
        features = open_features([embedding])
        if features.width != self.width:
            raise ModelError(
                f'The encoder "{self.source}" is not the one that this network was trained with. '
                "Train it again."
            )
        done = 0
        while done < len(rows):
            batch = rows[done : done + self.batch_size]
            try:
                probabilities = self.network.probabilities(features.inputs(batch))
            except Exception as error:
                self.batch_size = smaller_batch(error, len(batch))
                continue
            yield from self._decode(toponyms[done : done + len(batch)], probabilities)
            done += len(batch)

    def _decode(self, toponyms: list[tuple], probabilities: Floats) -> Iterator[Answer]:
        cells = self.cells
        points, confidence = cells.decode(probabilities, self.settings.decode)
        answers = np.column_stack([*to_degrees(points), confidence]).tolist()
        likeliest = cells.likeliest(probabilities, REGION_COUNT)
        for toponym, answer, best, row in zip(
            toponyms, answers, likeliest, probabilities, strict=True
        ):
            regions = np.column_stack([cells.lat[best], cells.lon[best], row[best]]).tolist()
            yield (
                replace(Prediction(*toponym, *answer), method="network"),
                [Region(*region) for region in regions],
            )

    def _answer_texts(self, documents: Sequence[Document]) -> list[Answer]:
        """Run the pipeline's own steps in a scratch folder, so that the answers are the same."""
        if not any(document.toponyms for document in documents):
            return []
        with TemporaryDirectory(prefix="topolocate-") as scratch:
            corpus = Path(scratch)
            # A user's ids may repeat.
            numbered = (replace(d.unlabelled(), id=str(n)) for n, d in enumerate(documents))
            write_documents(corpus, numbered)
            return [
                (replace(prediction, doc_id=documents[int(prediction.doc_id)].id), regions)
                for prediction, regions in self.answer(corpus, self._embed(corpus))
            ]

    def _embed(self, corpus: Path) -> Embedding:
        return embed_corpus(corpus, corpus, self.source, self.encoder, self.settings)


def embed_corpus(
    out: Path, corpus: Path, source: str | Path, encoder: EncoderSettings, settings: NetworkSettings
) -> Embedding:
    """Embed a corpus folder into `out` for this architecture, with no cache."""
    kinds = list(settings.kinds)
    cut_instances(out, corpus=corpus, encoder=source, kinds=kinds, settings=encoder.windows)
    shards: dict[str, dict[str, Path]] = {kind: {} for kind in kinds}
    for kind in kinds:
        for windows in sorted(out.glob(f"{kind}-*.parquet")):
            folder = shards[kind][windows.stem] = out / windows.stem
            folder.mkdir()
            layer, precision = encoder.encoder_layer, encoder.precision
            embed(folder, windows=windows, encoder=source, layer=layer, precision=precision)
    instances = out / "instances.parquet"
    if settings.architecture == "bilstm":
        return {"instances": instances, "shards": shards}
    pool(out, instances=instances, mention=shards["mention"], paragraph=shards["paragraph"])
    return {"instances": instances, "pooled": out}


def load(folder: Path) -> SavedNetwork:
    return SavedNetwork(folder)


@step("predict", gpu=True)
def predict_network(out: Path, *, model: Path, documents: Path, embedding: Embedding) -> None:
    """Write answers.parquet and regions.parquet."""
    with (
        keras_session(),
        pq.ParquetWriter(out / "answers.parquet", ANSWERS, compression="zstd") as answers,
        pq.ParquetWriter(out / "regions.parquet", REGIONS, compression="zstd") as regions,
    ):
        total = len(read_table(documents / "toponyms.parquet", ["start"]))
        found = progress("predict", load(model).answer(documents, embedding), total=total)
        for batch in batched(found, 1024):
            rows = [answer_row(p) | {"regions": list(map(asdict, cells))} for p, cells in batch]
            answers.write_table(pa.Table.from_pylist(rows, ANSWERS))
            regions.write_table(pa.Table.from_pylist(rows, REGIONS))
