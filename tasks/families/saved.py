"""Open a saved model of any family, and predict with it."""

from pathlib import Path

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.model import Model
from topolocate.schemas.errors import ModelError
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import batched, read_documents, read_json, write_answers

DATA = Path(__file__).parents[2] / "models" / "data"
SHIPPED = DATA / "hybrid"
EMBEDDED = DATA / "gazetteer"


def model_folder(path: Path) -> Path:
    """The model at `path`, which may also be the result folder that holds it."""
    for folder in (path, path / "model"):
        if (folder / "model.json").is_file():
            return folder
    raise ModelError(
        f"{path}: not a saved model (it has no model.json). "
        "Give a folder such as results/<corpus>/<experiment>/model."
    )


def load_model(folder: Path, gazetteer: Gazetteer) -> Model:
    match family := read_json(folder / "model.json").get("family"):
        case "hybrid" if (folder / "network").is_dir():
            from topolocate.tasks.families import hybrid
            from topolocate.tasks.network import saved as network

            return hybrid.load(folder, gazetteer, network.load(folder / "network"))
        case "hybrid":
            from topolocate.tasks.families import hybrid

            return hybrid.load(folder, gazetteer)
        case "network":
            from topolocate.tasks.network import saved as network

            return network.load(folder)
        case "classifier":
            from topolocate.tasks.families import classifier

            return classifier.load(folder, gazetteer)
        case "population":
            from topolocate.tasks.families import population

            return population.load(folder, gazetteer)
        case "lookup":
            from topolocate.tasks.families import lookup

            return lookup.load(folder)
    raise ModelError(
        f"{folder / 'model.json'}: unknown model family {family!r}. Upgrade topolocate."
    )


@step("predict")
def predict(out: Path, *, model: Path, documents: Path, gazetteer: Path | None = None) -> None:
    loaded = load_model(model, Gazetteer.open(gazetteer))
    batches = batched(read_documents(documents), 256)
    write_answers(out / "answers.parquet", (p for batch in batches for p in loaded.predict(batch)))
