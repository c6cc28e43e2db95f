"""Train and load the `lookup` baseline."""

from pathlib import Path

import pyarrow as pa

from topolocate.models.baselines import Guess, Lookup
from topolocate.schemas.tables import POINT, table_schema
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.family import Experiment, Family, Pieces, Trial
from topolocate.tasks.io.store import read_documents, read_json, read_rows, write_json, write_rows

NAMES = table_schema("names", ("name", pa.string()), *POINT, ("confidence", pa.float64()))


@step("train")
def train_lookup(out: Path, *, corpora: list[Path]) -> None:
    model = Lookup.fit(document for corpus in corpora for document in read_documents(corpus))
    rows = ({"name": name, **location._asdict()} for name, location in model.names.items())
    write_rows(out / "names.parquet", NAMES, rows)
    write_json(out / "model.json", {"family": "lookup", "default": model.default._asdict()})
    write_json(out / "summary.json", {"names": len(model.names)})


def load(folder: Path) -> Lookup:
    names = {row.pop("name"): row for row in read_rows(folder / "names.parquet")}
    default = Guess(**read_json(folder / "model.json")["default"])
    return Lookup({name: Guess(**row) for name, row in names.items()}, default)


def fit(trial: Trial, _: Experiment) -> Pieces:
    return {"model": train_lookup.job(trial.label, corpora=trial.corpora)}


FAMILY = Family({"lookup": {}}, fit, lambda folder, _: load(folder))
