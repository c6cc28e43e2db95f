"""Fine-tune the shipped recogniser on a corpus, and answer a test part from its raw text."""

import math
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.labels import GRAPH, KINDS, TOKENIZER
from topolocate.models.recognition.recogniser import SHIPPED
from topolocate.schemas.errors import ModelError
from topolocate.schemas.recogniser import RecogniserSettings
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import Job, step
from topolocate.tasks.families import table
from topolocate.tasks.families.family import Experiment, Family, Part, Pieces, Trial
from topolocate.tasks.io.store import read_documents, read_json, write_answers, write_json


@step("train", resumable=True, gpu=True)
def train_recogniser(
    out: Path,
    *,
    start: Path,
    corpora: list[Path],
    gazetteer: Path | None,
    settings: RecogniserSettings,
) -> None:
    from tokenizers import Tokenizer

    from topolocate.models.recognition import training
    from topolocate.models.recognition.examples import Sampler, from_documents
    from topolocate.models.recognition.features import NameFinder
    from topolocate.models.recognition.graph import read_graph, write_graph
    from topolocate.models.recognition.words import Splitter

    names = Gazetteer.open(gazetteer)
    examples = [e for c in corpora for e in from_documents(list(read_documents(c)), names)]
    splitter = Splitter(Tokenizer.from_file(str(start / TOKENIZER)))
    words = (word for example in examples for s in example for word in splitter.split(s.text))
    pieces = sum(len(word.pieces) for word in words)
    steps = settings.epochs * math.ceil(pieces / (training.ROW * training.ROWS))
    schedule = training.RateSchedule(steps, settings.learning_rate, seed=settings.seed)
    network, checkpoint = read_graph(start / GRAPH), out / "checkpoint.pt"
    encoder = training.ExampleEncoder(splitter, NameFinder(names))
    losses = training.train(network, encoder, Sampler(examples), schedule, checkpoint)
    for _ in progress("train recogniser", losses, total=steps, unit="step"):
        pass
    write_graph(network, out / GRAPH)
    shutil.copyfile(start / TOKENIZER, out / TOKENIZER)
    write_json(
        out / "model.json", {"family": "recogniser", "settings": settings.model_dump(mode="json")}
    )
    marks_all = any(segment.labels == "o" for example in examples for segment in example)
    mentions = KINDS if marks_all else ["name"]
    write_json(
        out / "summary.json", {"sentences": len(examples), "steps": steps, "mentions": mentions}
    )
    checkpoint.unlink(missing_ok=True)


@step("predict")
def answer_raw_text(
    out: Path, *, model: Path, resolver: Path, documents: Path, gazetteer: Path | None
) -> None:
    """Only the kinds of mention that the corpus marks are answered: the others are not errors."""
    from topolocate.schemas.resolve import ResolveSettings
    from topolocate.tasks.resolve.pipeline import Pipeline

    settings = ResolveSettings(mention=read_json(model / "summary.json")["mentions"])
    texts = (replace(document, toponyms=None) for document in read_documents(documents))
    results = Pipeline.open(resolver, gazetteer, str(model)).results(texts, settings=settings)
    write_answers(out / "answers.parquet", (answer for _, own in results for answer in own))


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
