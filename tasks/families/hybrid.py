"""Train, save, load and apply the hybrid resolver."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topolocate.models.evaluation.folds import text_digest
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import ModelError
from topolocate.schemas.hybrid import CONVENTIONS, MEMORY, HybridSettings
from topolocate.schemas.records import Document, Region
from topolocate.tasks.engine.step import Job, step
from topolocate.tasks.families.family import Experiment, Family, Part, Pieces, Trial
from topolocate.tasks.families.table import SHIPPED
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

#: The version of the features. A model of topolocate 0.1 states none.
FEATURES = 2
_PASSES = ("first", "second", "confidence")

log = logging.getLogger("topolocate")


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
    opened, start = Gazetteer.open(gazetteer), None
    if starts_from_shipped([example.document for example in examples], settings):
        start = load(SHIPPED, opened)
    model, counts = train(examples, opened, settings, transfer=transfer, start=start)
    save(out, model, settings, counts | {"from_shipped": bool(start)})


def fingerprint(document: Document) -> int:
    return int.from_bytes(text_digest(document.text)[:6])


def seen_by(model: Path, documents: Iterable[Document]) -> int:
    """How many of them a model of scripts/build_model.py learned from."""
    seen = {row["fingerprint"] for row in read_rows(model / "documents.parquet")}
    return sum(fingerprint(document) in seen for document in documents)


def starts_from_shipped(documents: list[Document], settings: HybridSettings) -> bool:
    """Unless told, not on a corpus that the shipped model knows: it has seen the test part too."""
    from topolocate.models.hybrid.training import FEW_TOPONYMS

    if settings.start != "auto":
        return settings.start == "shipped"
    few = sum(t.located for d in documents for t in d.toponyms or ()) < FEW_TOPONYMS
    return few or seen_by(SHIPPED, documents) < len(documents) / 100


def _forest_files(folder: Path, name: str, count: int) -> list[Path]:
    return [folder / f"{name}{f'-{number + 1}' * bool(number)}.txt" for number in range(count)]


def save(folder: Path, model: "Hybrid", settings: HybridSettings, counts: dict[str, Any]) -> None:
    ranker, memory, scanner = model.ranker, model.memory, model.scanner
    forests = {"trees": ranker.trees, "confidence": ranker.confidence_trees}
    sizes = {"trees": sum(map(len, ranker.trees)), "names": len(memory.names)}
    description = {
        "family": "hybrid",
        "features": FEATURES,
        "settings": settings.model_dump(),
        **sizes,
        "forests": {name: len(own) for name, own in forests.items()},
        "generalises": memory.generalises,
        "weights": {name: getattr(ranker, name) for name in _PASSES},
    }
    write_json(folder / "model.json", description)
    for name, own in forests.items():
        for file, forest in zip(_forest_files(folder, name, len(own)), own, strict=True):
            file.write_text(forest.text, "utf-8", newline="\n")
    words = {
        "lexicon": model.lexicon.weights,
        "scanner": scanner and {"weights": scanner.weights, "common": sorted(scanner.common)},
    }
    (folder / "words.json").write_text(json.dumps(words, separators=(",", ":")))
    if memory.names:
        uses = ({"name": key, **use._asdict()} for key, own in memory.names.items() for use in own)
        write_rows(folder / "memory.parquet", MEMORY, uses)
    points = ({"place_id": key, **point._asdict()} for key, point in memory.conventions.items())
    write_rows(folder / "conventions.parquet", CONVENTIONS, points)
    write_json(folder / "summary.json", counts | sizes | {"conventions": len(memory.conventions)})


def _load(folder: Path, description: dict[str, Any], gazetteer: Gazetteer) -> "Hybrid":
    from topolocate.models.hybrid import released
    from topolocate.models.hybrid.candidates import Candidates
    from topolocate.models.hybrid.forest import Forest
    from topolocate.models.hybrid.lexicon import Lexicon
    from topolocate.models.hybrid.memory import Convention, Memory, Use
    from topolocate.models.hybrid.ranker import Ranker
    from topolocate.models.hybrid.resolver import Hybrid
    from topolocate.models.hybrid.scan import Scanner

    memory = Memory(generalises=description.get("generalises", bool(description["names"])))
    for row in read_rows(folder / "memory.parquet") if description["names"] else ():
        memory.names.setdefault(row.pop("name"), []).append(Use(**row))
    for row in read_rows(folder / "conventions.parquet"):
        key = row.pop("place_id")
        # A user's own point outranks other corpora's, but not that of the corpus in hand.
        if description["names"] or not gazetteer.moves(key):
            memory.conventions[key] = Convention(**row)
    counts = description.get("forests", {"trees": bool(description["trees"]), "confidence": 0})
    trees, confidence_trees = (
        tuple(Forest(file.read_text("utf-8")) for file in _forest_files(folder, name, counts[name]))
        for name in ("trees", "confidence")
    )
    first, second, confidence = (description["weights"][name] for name in _PASSES)
    ranker = Ranker(first, second, trees, confidence, confidence_trees)
    if "features" not in description:
        return Hybrid(released.ReleasedCandidates(gazetteer), memory, released.ranker(ranker))
    words = json.loads((folder / "words.json").read_bytes())
    scanner = (own := words["scanner"]) and Scanner(own["weights"], frozenset(own["common"]))
    return Hybrid(Candidates(gazetteer), memory, ranker, Lexicon(words["lexicon"]), scanner)


def load(folder: Path, gazetteer: Gazetteer, network: "RegionModel | None" = None) -> "Hybrid":
    description = read_json(folder / "model.json")
    if description.get("features", FEATURES) != FEATURES:
        raise ModelError(f"{folder}: a later topolocate made this model. Upgrade topolocate.")
    try:
        return replace(_load(folder, description, gazetteer), network=network)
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
    inherits = read_json(model / "summary.json").get("from_shipped")
    if inherits and (seen := seen_by(SHIPPED, read_documents(documents))):
        log.warning(
            "hybrid: training started from the shipped model, which learned from %d of the test "
            "documents. For a fair score add --set start=none.",
            seen,
        )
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
