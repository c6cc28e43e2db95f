"""Train, save, load and apply the hybrid resolver."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topolocate.models.evaluation.folds import text_digest
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.text.keys import normalise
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
    from topolocate.models.hybrid.memory import Memory
    from topolocate.models.hybrid.ranker import Ranker
    from topolocate.models.hybrid.resolver import Hybrid, RegionModel

Cells = dict[tuple[str, int, int], list[Region]]

#: The version of the features. Weights for earlier ones give way to the shipped weights.
FEATURES = 3
#: Weights from generated texts alone, which training starts from if not from the shipped ones.
SEED = SHIPPED / "seed"

#: Weights that met no network take each of its cells for a small share of the absent places.
_UNTRAINED = {stage: {"cell": -2.0} for stage in ("local", "first", "second")}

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
    from topolocate.models.hybrid.training import Example, are_few, prepare, train

    examples = []
    for number, corpus in enumerate(corpora):
        cells = None if regions is None else _read_regions(regions[number])
        examples += [
            Example(document, number, None if cells is None else _regions_of([document], cells))
            for document in read_documents(corpus)
        ]
    documents = [example.document for example in examples]
    shipped = starts_from_shipped(documents, settings)
    start = load(SHIPPED if shipped else SEED, Gazetteer.open(gazetteer))
    keep = shipped and are_few(documents)
    batches = prepare(examples, start, settings.seed)
    model, counts = train(batches, start, settings, transfer=transfer, keep_weights=keep)
    save(out, model, settings, counts | {"from_shipped": shipped}, weights=not keep)


def fingerprint(document: Document) -> int:
    return int.from_bytes(text_digest(document.text)[:6])


def seen_by(model: Path, documents: Iterable[Document]) -> int:
    """How many of them a model of scripts/build_model.py learned from."""
    seen = {row["fingerprint"] for row in read_rows(model / "documents.parquet")}
    return sum(fingerprint(document) in seen for document in documents)


def starts_from_shipped(documents: list[Document], settings: HybridSettings) -> bool:
    """Unless told, not on a corpus that the shipped model knows: it has seen the test part too."""
    from topolocate.models.hybrid.training import are_few

    if settings.start != "auto":
        return settings.start == "shipped"
    return are_few(documents) or seen_by(SHIPPED, documents) < len(documents) / 100


def _save_weights(folder: Path, ranker: "Ranker") -> None:
    folder.mkdir(exist_ok=True)
    for number, forest in enumerate(ranker.trees, 1):
        (folder / f"trees-{number}.txt").write_text(forest.text, "utf-8", newline="\n")
    lexicon = ranker.lexicon
    words = {"classes": lexicon.classes, "joins": lexicon.joins, "scanner": ranker.scanner}
    (folder / "words.json").write_text(json.dumps(words, separators=(",", ":")))
    write_json(folder / "linear.json", {"forests": len(ranker.trees), "weights": ranker.weights})


def save(
    folder: Path,
    model: "Hybrid",
    settings: HybridSettings,
    counts: dict[str, Any],
    weights: bool = True,
) -> None:
    """The user's names and points lie beside `weights/`, without which it has the shipped ones."""
    memory = model.memory
    sizes = {"trees": sum(map(len, model.ranker.trees)), "names": len(memory.names)}
    about = {"family": "hybrid", "features": FEATURES, "settings": settings.model_dump(), **sizes}
    write_json(folder / "model.json", about | {"binding": memory.binding, "own_weights": weights})
    if weights:
        _save_weights(folder / "weights", model.ranker)
    if memory.names:
        uses = ({"name": key, **use._asdict()} for key, own in memory.names.items() for use in own)
        write_rows(folder / "memory.parquet", MEMORY, uses)
    points = ({"place_id": key, **point._asdict()} for key, point in memory.conventions.items())
    write_rows(folder / "conventions.parquet", CONVENTIONS, points)
    write_json(folder / "summary.json", counts | sizes | {"conventions": len(memory.conventions)})


def _load_weights(folder: Path) -> "Ranker":
    from topolocate.models.hybrid.forest import Forest
    from topolocate.models.hybrid.lexicon import Lexicon
    from topolocate.models.hybrid.ranker import STAGES, Ranker

    linear, words = (json.loads((folder / f"{n}.json").read_bytes()) for n in ("linear", "words"))
    files = (folder / f"trees-{number + 1}.txt" for number in range(linear["forests"]))
    return Ranker(
        {stage: _UNTRAINED.get(stage, {}) | linear["weights"][stage] for stage in STAGES},
        tuple(Forest(file.read_text("utf-8")) for file in files),
        Lexicon(words["classes"], words["joins"]),
        words["scanner"],
    )


def _load_memory(folder: Path, description: dict[str, Any], gazetteer: Gazetteer) -> "Memory":
    from topolocate.models.hybrid.memory import FEW_TOPONYMS, Convention, Memory, Use

    memory = Memory()
    for row in read_rows(folder / "memory.parquet") if description["names"] else ():
        key = row.pop("name")
        # Earlier versions told apart some letters of Persian and Hindi that are now one.
        key = key if description.get("features") == FEATURES else normalise(key)
        memory.names.setdefault(key, []).append(Use(**row))
    for row in read_rows(folder / "conventions.parquet"):
        key = row.pop("place_id")
        # A user's own point outranks other corpora's, but not that of the corpus in hand.
        if description["names"] or not gazetteer.moves(key):
            memory.conventions[key] = Convention(**row)
    # Models of 0.1 and 0.2 do not say.
    few = sum(use.documents for own in memory.names.values() for use in own) < FEW_TOPONYMS
    memory.binding = description.get("binding", not description.get("generalises", not few))
    return memory


def _load_ranker(folder: Path, description: dict[str, Any]) -> "Ranker":
    if description.get("features") == FEATURES:
        return _load_weights((folder if description["own_weights"] else SHIPPED) / "weights")
    # What an earlier model learned of its own network still holds, and the shipped one has none.
    ranker, old = _load_weights(SHIPPED / "weights"), description["weights"]["second"]
    trust = {name: old[name] for name in ("network", "network_close") if old.get(name)}
    # It chooses among entries and among estimates, but makes absence no likelier.
    trust["cell"] = -sum(trust.values()) + ranker.weights["second"]["cell"]
    weights = {s: {**ranker.weights[s], **trust} for s in ("local", "first", "second")}
    return replace(ranker, weights={**ranker.weights, **weights})


def load(folder: Path, gazetteer: Gazetteer, network: "RegionModel | None" = None) -> "Hybrid":
    from topolocate.models.hybrid.resolver import Hybrid

    description = read_json(folder / "model.json")
    if description.get("features", FEATURES) > FEATURES:
        raise ModelError(f"{folder}: a later topolocate made this model. Upgrade topolocate.")
    try:
        memory = _load_memory(folder, description, gazetteer)
        return Hybrid(gazetteer, _load_ranker(folder, description), memory, network)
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
