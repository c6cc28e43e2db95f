"""Save and load the `population` baseline, which learns nothing."""

from pathlib import Path

from topolocate.models.baselines import Population
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.family import Experiment, Family, Pieces, Trial
from topolocate.tasks.io.store import write_json


@step("train")
def train_population(out: Path) -> None:
    write_json(out / "model.json", {"family": "population"})
    write_json(out / "summary.json", {})


def load(folder: Path, gazetteer: Gazetteer) -> Population:
    return Population(gazetteer)


def fit(trial: Trial, experiment: Experiment) -> Pieces:
    return trial.with_gazetteer(train_population.job(experiment.name))


FAMILY = Family({"population": {}}, fit, load)
