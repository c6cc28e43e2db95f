"""Train, save, load and apply the hybrid resolver."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import ModelError
from topolocate.schemas.hybrid import CONVENTIONS, MEMORY, HybridSettings
from topolocate.schemas.records import Document, Region
from topolocate.tasks.engine.step import Job, step
from topolocate.tasks.families.family import Experiment, Family, Part, Pieces, Trial
from topolocate.tasks.io.store import (
    batched,
    read_documents,
    read_json,
    read_rows,
    write_answers,
    write_json,
    write_rows,
)

if TYPE_CHECKING:
    from topolocate.models.hybrid.resolver import Hybrid, RegionModel

Cells = dict[tuple[str, int, int], list[Region]]


def _read_regions(files: Iterable[Path]) -> Cells:
    return {
        (row["doc_id"], row["start"], row["end"]): [Region(**cell) for cell in row["regions"]]
        for file in files
        for row in read_rows(file)
    }


def _regions_of(documents: Iterable[Document], cells: Cells) -> list[list[Region]]:
    return [cells.get((d.id, t.start, t.end), []) for d in documents for t in d.toponyms or ()]


@step("train")
def train_hybrid(
    out: Path,
    *,
    corpora: list[Path],
    gazetteer: Path | None,
    regions: list[list[Path]] | None,
    transfer: bool,
    settings: HybridSettings,
) -> None:
    """`regions` holds, for each corpus, the cells of networks that did not see its documents."""
    from topolocate.models.hybrid.training import Example, train

    examples = []
    for number, corpus in enumerate(corpora):
        cells = None if regions is None else _read_regions(regions[number])
        examples += [
            Example(document, number, None if cells is None else _regions_of([document], cells))
            for document in read_documents(corpus)
        ]
    model, counts = train(examples, Gazetteer.open(gazetteer), settings, transfer=transfer)
    save(out, model, settings, counts)


def save(folder: Path, model: "Hybrid", settings: HybridSettings, counts: dict[str, int]) -> None:
    ranker, memory = model.ranker, model.memory
    weights = {"first": ranker.first, "second": ranker.second, "confidence": model.calibration}
    trees = 0 if ranker.trees is None else len(ranker.trees)
    description = {"family": "hybrid", "settings": settings.model_dump(), "trees": trees}
    write_json(
        folder / "model.json", description | {"names": len(memory.names), "weights": weights}
    )
    if ranker.trees:
        (folder / "trees.txt").write_text(ranker.trees.text, "utf-8", newline="\n")
    if memory.names:
        uses = ({"name": key, **use._asdict()} for key, own in memory.names.items() for use in own)
        write_rows(folder / "memory.parquet", MEMORY, uses)
    points = ({"place_id": key, **point._asdict()} for key, point in memory.conventions.items())
    write_rows(folder / "conventions.parquet", CONVENTIONS, points)
    sizes = {"names": len(memory.names), "conventions": len(memory.conventions), "trees": trees}
    write_json(folder / "summary.json", counts | sizes)


def load(folder: Path, gazetteer: Gazetteer, network: "RegionModel | None" = None) -> "Hybrid":
    from topolocate.models.hybrid.candidates import Candidates
    from topolocate.models.hybrid.forest import Forest
    from topolocate.models.hybrid.memory import Convention, Memory, Use
    from topolocate.models.hybrid.ranker import Ranker
    from topolocate.models.hybrid.resolver import Hybrid

    description = read_json(folder / "model.json")
    try:
        memory = Memory()
        for row in read_rows(folder / "memory.parquet") if description["names"] else ():
            memory.names.setdefault(row.pop("name"), []).append(Use(**row))
        for row in read_rows(folder / "conventions.parquet"):
            key = row.pop("place_id")
            # A user's own point outranks other corpora's, but not that of the corpus in hand.
            if description["names"] or not gazetteer.moves(key):
                memory.conventions[key] = Convention(**row)
        trees = Forest((folder / "trees.txt").read_text("utf-8")) if description["trees"] else None
        weights = description["weights"]
        ranker = Ranker(weights["first"], weights["second"], trees)
        return Hybrid(Candidates(gazetteer), memory, ranker, weights["confidence"], network)
    except (FileNotFoundError, KeyError, ValueError) as error:
        raise ModelError(
            f"{folder}: the model is incomplete or damaged ({error}). "
            "Copy the whole folder, or train it again."
        ) from error


@step("predict")
def predict_hybrid(
    out: Path, *, model: Path, documents: Path, gazetteer: Path | None, regions: Path | None
) -> None:
    loaded = load(model, Gazetteer.open(gazetteer))
    cells = None if regions is None else _read_regions([regions])
    answers = (
        loaded.predict_with(batch, None if cells is None else _regions_of(batch, cells))
        for batch in batched(read_documents(documents), 256)
    )
    write_answers(out / "answers.parquet", (answer for batch in answers for answer in batch))


def fit(trial: Trial, experiment: Experiment) -> Pieces:
    from topolocate.tasks.families import network

    model = train_hybrid.job(
        trial.label,
        corpora=trial.corpora,
        gazetteer=trial.gazetteer,
        regions=network.cross_fitted(trial, experiment) if experiment.network else None,
        transfer=trial.transfer,
        settings=experiment.own,
    )
    pieces = trial.with_gazetteer(model)
    if experiment.network:
        own = replace(trial, label=f"{trial.label} network")
        pieces["model/network"] = network.FAMILY.fit(own, experiment)["model"]
    return pieces


def predict(trial: Trial, experiment: Experiment, pieces: Pieces, test: Part) -> Job:
    from topolocate.tasks.families import network

    own, net = replace(trial, label=f"{trial.label} network"), pieces.get("model/network")
    return predict_hybrid.job(
        trial.label,
        model=pieces["model"],
        documents=test.documents,
        gazetteer=trial.gazetteer,
        regions=network.regions(own, experiment, net, test) if net else None,
    )


def load_with_network(folder: Path, gazetteer: Gazetteer) -> "Hybrid":
    if not (folder / "network").is_dir():
        return load(folder, gazetteer)
    from topolocate.tasks.network.saved import SavedNetwork

    return load(folder, gazetteer, SavedNetwork(folder / "network"))


FAMILY = Family({"hybrid": {}}, fit, load_with_network, predict, HybridSettings)
