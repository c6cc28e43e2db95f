"""The model families, and how a saved model of any of them is opened and applied."""

from importlib import import_module
from pathlib import Path

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.model import Model
from topolocate.schemas.errors import ModelError
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.family import Family
from topolocate.tasks.io.store import batched, read_documents, read_json, write_answers

#: Each is a module of this folder, and the `family` of a saved model.json.
NAMES = ("hybrid", "network", "classifier", "lookup", "population", "recogniser")

DATA = Path(__file__).parents[2] / "models" / "data"
SHIPPED = DATA / "hybrid"
EMBEDDED = DATA / "gazetteer"


def family(name: str) -> Family:
    return import_module(f"{__package__}.{name}").FAMILY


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
    if (name := read_json(folder / "model.json").get("family")) not in NAMES:
        raise ModelError(
            f"{folder / 'model.json'}: unknown model family {name!r}. Upgrade topolocate."
        )
    return family(name).load(folder, gazetteer)


@step("predict")
def predict(out: Path, *, model: Path, documents: Path, gazetteer: Path | None = None) -> None:
    loaded = load_model(model, Gazetteer.open(gazetteer))
    batches = batched(read_documents(documents), 256)
    write_answers(out / "answers.parquet", (p for batch in batches for p in loaded.predict(batch)))
