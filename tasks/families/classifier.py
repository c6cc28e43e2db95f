"""Train, store and load the class learners."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topolocate.schemas.classifier import PRESETS, ClassifierSettings
from topolocate.schemas.errors import ModelError
from topolocate.schemas.records import CLASSES
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.family import Experiment, Family, Pieces, Trial
from topolocate.tasks.io.store import read_documents, read_json, write_json

if TYPE_CHECKING:
    from topolocate.models.classes.classifier import Classifier, Learned
    from topolocate.models.gazetteer.lookup import Gazetteer


@step("train")
def train_classifier(
    out: Path, *, corpora: list[Path], gazetteer: Path | None, settings: ClassifierSettings
) -> None:
    from topolocate.models.classes.classifier import learn, majority, read_examples, sample
    from topolocate.models.classes.machine_tags import Annotator
    from topolocate.models.gazetteer.lookup import Gazetteer

    write_json(
        out / "model.json", {"family": "classifier", "settings": settings.model_dump(mode="json")}
    )
    documents = (document for corpus in corpora for document in read_documents(corpus))
    if settings.learner == "preference":
        kinds = Counter(t.kind for d in documents for t in d.toponyms or () if t.kind in CLASSES)
        commonest = kinds.most_common(1)[0][0] if kinds else None
        write_json(out / "summary.json", {"terms": [], "rules": [], "majority": commonest})
        return

    annotator = Annotator(Gazetteer.open(gazetteer))
    documents = progress("features", documents, unit="document")
    examples = sample(list(read_examples(documents, annotator)), settings)
    if not examples:
        raise ModelError(
            f"{settings.learner}: no training toponym has a class ({', '.join(CLASSES)}). Train on "
            'a corpus whose toponyms have a "kind", or make one with `topolocate annotate`.'
        )
    learned = learn(examples, settings)
    terms = [asdict(term) for term in learned.terms]
    write_json(out / "learner.json", {"terms": terms, "learner": asdict(learned.learner)})
    summary = {
        "terms": terms,
        "rules": _readable_rules(learned),
        "majority": majority(examples),
        "documents": len(examples),
        "toponyms": sum(len(example.kinds) for example in examples),
    }
    write_json(out / "summary.json", summary)


def _readable_rules(learned: "Learned") -> list[dict[str, Any]]:
    return [
        {"rule": str(rule), "kind": rule.kind, "covered": rule.covered, "correct": rule.correct}
        for rule in getattr(learned.learner, "rules", ())
    ]


def load(folder: Path, gazetteer: "Gazetteer") -> "Classifier":
    from topolocate.models.classes.classifier import Classifier, Learned
    from topolocate.models.classes.ripper import Rule, RuleList
    from topolocate.models.classes.svm import Svm
    from topolocate.models.classes.terms import Term

    try:
        settings = ClassifierSettings(**read_json(folder / "model.json")["settings"])
        if settings.learner == "preference":
            return Classifier(gazetteer)
        stored = read_json(folder / "learner.json")
        terms = [Term(**term) for term in stored["terms"]]
        learner: RuleList | Svm
        if settings.learner == "ripper":
            learner = RuleList([Rule(**rule) for rule in stored["learner"]["rules"]])
        else:
            learner = Svm(**stored["learner"])
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{folder}: not a whole class learner ({error}). Copy the folder again, or retrain."
        ) from error
    return Classifier(gazetteer, Learned(settings, terms, learner))


def fit(trial: Trial, experiment: Experiment) -> Pieces:
    inputs = {"corpora": trial.corpora, "gazetteer": trial.gazetteer}
    return trial.with_gazetteer(
        train_classifier.job(trial.label, settings=experiment.own, **inputs)
    )


FAMILY = Family(PRESETS, fit, load, settings=ClassifierSettings, classes=True)
