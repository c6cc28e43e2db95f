"""Fine-tune the shipped recogniser on a corpus, and answer a test part from its raw text."""

import math
import random
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.labels import GRAPH, KINDS, PIECES, VECTORS
from topolocate.models.recognition.recogniser import SHIPPED, Recogniser
from topolocate.schemas.errors import ModelError
from topolocate.schemas.recogniser import RecogniserSettings
from topolocate.schemas.records import Prediction
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import Job, step
from topolocate.tasks.families import table
from topolocate.tasks.families.family import Experiment, Family, Part, Pieces, Trial
from topolocate.tasks.io.store import batched, read_documents, read_json, write_answers, write_json

#: In a step. A small corpus has small steps, so that it has about `_STEPS` in an epoch.
_TOKENS, _STEPS = (32, 800), 30
_COPIES = 4


@step("train", resumable=True, gpu=True)
def train_recogniser(
    out: Path,
    *,
    start: Path,
    corpora: list[Path],
    gazetteer: Path | None,
    settings: RecogniserSettings,
) -> None:
    import numpy as np

    from topolocate.models.recognition.dataset import ExampleEncoder, TrainingSet
    from topolocate.models.recognition.examples import retyped_example
    from topolocate.models.recognition.graph import read_network, write_graph
    from topolocate.models.recognition.marked import from_documents
    from topolocate.models.recognition.pieces import Speller
    from topolocate.models.recognition.training import RateSchedule

    names, rng = Gazetteer.open(gazetteer), random.Random(settings.seed)
    examples = [e for c in corpora for e in from_documents(list(read_documents(c)), names)]
    encoder, arrays = (
        ExampleEncoder(Speller(start / PIECES), names),
        np.random.default_rng(settings.seed),
    )
    # Each copy is retyped in its own way, and has other names hidden.
    copies = min(settings.epochs, _COPIES)
    parts = [
        encoder.encode([retyped_example(example, rng) for example in batch], "", arrays)
        for batch in batched(examples * copies, 512)
    ]
    sizes = [len(part.targets) for part in parts]
    epoch = sum(sizes) / max(copies, 1)
    tokens = int(np.clip(epoch / _STEPS, *_TOKENS))
    steps = settings.epochs * math.ceil(epoch / tokens)
    network, checkpoint = read_network(start), out / "checkpoint.pt"
    if steps:
        schedule = RateSchedule(steps, settings.learning_rate, settings.seed)
        losses = TrainingSet(parts).fit(network, sizes, tokens, schedule, checkpoint)
        for _ in progress("train recogniser", losses, total=steps, unit="step"):
            pass
    write_graph(network, out / GRAPH)
    for name in (PIECES, VECTORS):
        shutil.copyfile(start / name, out / name)
    write_json(
        out / "model.json", {"family": "recogniser", "settings": settings.model_dump(mode="json")}
    )
    marks_all = any(segment.labels == "o" for example in examples for segment in example)
    mentions = KINDS if marks_all else ["name"]
    write_json(
        out / "summary.json", {"documents": len(examples), "steps": steps, "mentions": mentions}
    )
    checkpoint.unlink(missing_ok=True)


@step("predict")
def answer_raw_text(
    out: Path, *, model: Path, resolver: Path, documents: Path, gazetteer: Path | None
) -> None:
    """Only the kinds of mention that the corpus marks are answered: the others are not errors."""
    names, mentions = Gazetteer.open(gazetteer), read_json(model / "summary.json")["mentions"]
    recogniser, placer = Recogniser(names, model), table.load_model(resolver, names)

    def answers() -> Iterator[Prediction]:
        for batch in batched(read_documents(documents), 256):
            marked = recogniser.recognise([replace(d, toponyms=None) for d in batch])
            toponyms = (toponym for d in marked for toponym in d.toponyms or ())
            for toponym, answer in zip(toponyms, placer.predict(marked), strict=True):
                if toponym.mention in mentions:
                    yield replace(answer, mention=toponym.mention)

    write_answers(out / "answers.parquet", answers())


def fit(trial: Trial, experiment: Experiment) -> Pieces:
    inputs = {"start": SHIPPED, "corpora": trial.corpora, "gazetteer": trial.gazetteer}
    return {"model": train_recogniser.job(trial.label, settings=experiment.own, **inputs)}


def predict(trial: Trial, _: Experiment, pieces: Pieces, test: Part) -> Job:
    models = {"model": pieces["model"], "resolver": table.SHIPPED, "gazetteer": trial.gazetteer}
    return answer_raw_text.job(trial.label, documents=test.documents, **models)


def load(folder: Path, _: Gazetteer) -> NoReturn:
    raise ModelError(
        f"{folder}: a recogniser finds names and does not locate them. Give it to --ner."
    )


FAMILY = Family({"recogniser": {}}, fit, load, predict, RecogniserSettings, recognises=True)
