import json
import math
import random
from dataclasses import replace

import pytest
from atlas import marked, small_gazetteer
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from topolocate.models.classes.classifier import Classifier, learn, read_examples, sample
from topolocate.models.classes.examples import tabulate
from topolocate.models.classes.features import features, read
from topolocate.models.classes.machine_tags import Annotator
from topolocate.models.classes.passage import PLACE, read_passage
from topolocate.models.classes.scores import score_classes
from topolocate.models.classes.terms import average_tfidf, discover_terms
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.classifier import ClassifierSettings
from topolocate.schemas.errors import ModelError
from topolocate.schemas.records import CLASSES, Toponym
from topolocate.tasks.families.classifier import load, train_classifier
from topolocate.tasks.io.store import write_documents

CUES = {"capital": "embassy", "ppl": "downtown", "civil": "governor"}


@pytest.fixture(scope="module")
def gazetteer(tmp_path_factory):
    return small_gazetteer(tmp_path_factory.mktemp("gazetteer"))


@pytest.fixture(autouse=True)
def _embedded(gazetteer, monkeypatch):
    monkeypatch.setattr(Gazetteer, "open", lambda extension=None: gazetteer)


def corpus(kinds=CLASSES, size=150):
    """Only a cue word gives the class."""
    rng = random.Random(0)
    documents = []
    for number in range(size):
        kind = rng.choice([*kinds, kinds[-1]])
        filler = rng.choice(["old", "new", "big"])
        documents.append(marked(f"The {filler} {CUES[kind]} of [Zed|{kind}] is shut.", str(number)))
    return documents


def train(folder, documents, **settings):
    write_documents(folder / "corpus", documents)
    (folder / "model").mkdir()
    settings = ClassifierSettings(**{"min_tfidf": 0.5, **settings})
    train_classifier(
        folder / "model", corpora=[folder / "corpus"], gazetteer=None, settings=settings
    )
    return folder / "model"


def rows(gazetteer, markup, terms=(), **settings):
    document, settings = marked(markup), ClassifierSettings(**settings)
    reading = read(document.text, document.toponyms, Annotator(gazetteer))
    return [
        set(features(reading, index, frozenset(terms), settings.window, settings.features))
        for index in range(len(document.toponyms))
    ]


def test_the_seven_features(gazetteer):
    markup = "[PARIS] - An embassy in the [U.S.] shut, and so did one more in [Paris]"
    first, second, third = rows(gazetteer, markup, ["embassy"], window=3)
    assert {"AllCaps", "CorefClass = none", "RightPos3 = embassy"} < first
    assert second == {
        "Abbrev",
        "AllCaps",
        "CorefClass = none",
        "TagDiscourse has capital",  # and not civil, which is its own tag
        "TagDiscourse = {capital}",
        "WkContext has embassy",
        "LeftPos1 = the",
        "LeftPos2 = in",
        "LeftPos3 = embassy",
        "RightPos1 = shut",
        "RightPos2 = ,",
        "RightPos3 = and",
    }
    # No term is in its window, so it has no positions.
    assert third == {
        "CorefClass = capital",
        "TagDiscourse has capital",
        "TagDiscourse has civil",
        "TagDiscourse = {capital, civil}",
    }
    assert "WkContext has embassy" in rows(gazetteer, markup, ["embassy"], window=20)[2]


@pytest.mark.parametrize("name", sorted(ClassifierSettings().features))
def test_each_feature_can_be_switched_off(gazetteer, name):
    markup = "[Paris] embassy in the [U.S.] shut"
    everything = rows(gazetteer, markup, ["embassy"])[1]
    gone = everything - rows(gazetteer, markup, ["embassy"], without=name)[1]
    assert gone and gone == {feature for feature in everything if feature.startswith(name)}


def test_the_own_tag_joins_the_discourse_only_when_asked(gazetteer):
    def discourse(**settings):
        row = rows(gazetteer, "[Paris] and [Dallas]", **settings)[0]
        return [feature for feature in row if feature.startswith("TagDiscourse =")]

    assert discourse() == ["TagDiscourse = {ppl}"]
    assert discourse(extra="OwnTag") == ["TagDiscourse = {capital, ppl}"]
    assert discourse(extra="OwnTag", without="TagDiscourse") == []


def test_a_repeat_is_also_shown_as_a_first_mention_and_common_names_weigh_less(gazetteer):
    documents = [marked("[Dallas|ppl] " * 4 + "[China|civil]")]
    examples = list(read_examples(documents, Annotator(gazetteer)))
    table = tabulate(examples, frozenset(), ClassifierSettings())
    assert table.original.tolist() == [True, True, False, True, False, True, False, True]
    repeats = table.matrix.toarray()[:, table.names.index("CorefClass = ppl")]
    assert repeats.tolist() == [0, 1, 0, 1, 0, 1, 0, 0]
    assert table.weights / table.weights[-1] == pytest.approx([0.5] * 7 + [1])


def test_an_unknown_feature_is_refused():
    with pytest.raises(ValidationError, match="TagDiscourse"):
        ClassifierSettings(without=["Discourse"])


def test_the_papers_features_hold_neither_the_name_nor_its_tag(gazetteer):
    paris, china = (
        rows(gazetteer, f"An embassy in [{name}] and [Dallas]", ["embassy"])[0]
        for name in ("Paris", "China")
    )
    assert paris == china


@pytest.mark.parametrize("learner", ["svm", "ripper"])
def test_no_gold_class_reaches_a_test_documents_features(gazetteer, learner, monkeypatch):
    settings = ClassifierSettings(learner=learner, extra="all", window=20, min_tfidf=0.5)
    learned = learn(list(read_examples(corpus(), Annotator(gazetteer))), settings)
    given_rows = []
    real = type(learned.learner).probabilities
    monkeypatch.setattr(
        type(learned.learner),
        "probabilities",
        lambda self, rows: given_rows.append(rows) or real(self, rows),
    )
    bare = marked("The embassy in [Paris] called [Zed], [Paris], [Texas] and [Zed] again.")
    documents = [bare] + [
        replace(
            bare,
            toponyms=tuple(
                replace(t, kind=kind, lat=1.0, lon=2.0, place_id="dallas") for t in bare.toponyms
            ),
        )
        for kind in CLASSES
    ]
    answers = [Classifier(gazetteer, learned).predict([document]) for document in documents]
    assert len(given_rows) == 4 and all(rows == given_rows[0] for rows in given_rows)
    assert all(answer == answers[0] for answer in answers)
    # The discourse features are there, and hold machine tags.
    assert {"CorefClass = capital", "TagDiscourse has civil"} < set(given_rows[0][2])
    assert "CorefClass = none" in given_rows[0][4]
    # Cross-validation reads test documents as it reads training ones: that way is closed too.
    readings = [e.reading for e in read_examples(documents, Annotator(gazetteer))]
    assert len(readings) == 3 and all(reading == readings[0] for reading in readings)


def test_tfidf_mutual_information_and_t():
    tfidf = average_tfidf([["oil", "oil", "the"], ["the"], ["the", "7"], ["the", "oil"]])
    assert tfidf == {"oil": 1.5, "the": 0}
    windows = [(["oil", "the"], "civil")] * 9 + [(["the"], "civil")] + [(["oil"], "ppl")] * 3
    windows += [(["the"], "ppl")] * 27
    (term,) = discover_terms(windows, {"oil", "the"}, 10)
    assert (term.term, term.kind, term.count) == ("oil", "civil", 9)
    assert term.mi == pytest.approx(math.log2(3), abs=1e-3)  # (9/40) / (12/40 × 10/40)
    assert term.t == pytest.approx(0.8 / math.sqrt(0.09 + 1 / 300), abs=1e-3)
    assert discover_terms(windows, {"the"}, 10) == []


@pytest.mark.parametrize("learner", ["svm", "ripper"])
def test_a_learner_learns_is_stored_as_json_and_repeats_itself(gazetteer, tmp_path, learner):
    first, second = (train(tmp_path / name, corpus(), learner=learner) for name in "ab")
    for path in first.iterdir():
        assert (
            json.loads(path.read_bytes()) and path.read_bytes() == (second / path.name).read_bytes()
        )
    model = load(first, gazetteer)
    answers = model.predict([marked(f"The old {cue} of [Paris] is shut.") for cue in CUES.values()])
    assert [answer.kind for answer in answers] == list(CUES)
    # Each gets the best entry of its class, and Paris has no civil one.
    assert [answer.place_id for answer in answers] == ["paris", "paris-tx", None]
    assert answers[1].lat == gazetteer.place("paris-tx").lat
    assert model.probabilities(marked("An embassy of [Zed]")).sum() == pytest.approx(1)
    assert model.predict([marked("No toponym")]) == []


def test_rules_are_readable_and_cover_the_training_set_once(tmp_path):
    summary = json.loads(
        (train(tmp_path, corpus(), learner="ripper") / "summary.json").read_bytes()
    )
    rules = {rule["kind"]: rule for rule in summary["rules"]}
    assert "embassy" in rules["capital"]["rule"] and rules["civil"]["rule"] == "otherwise"
    assert sum(rule["covered"] for rule in summary["rules"]) == 150
    assert sum(rule["correct"] for rule in summary["rules"]) == 150
    assert {(term["kind"], term["term"]) for term in summary["terms"]} >= set(CUES.items())
    assert summary["majority"] == "civil"


@pytest.mark.parametrize("learner", ["svm", "ripper"])
@pytest.mark.parametrize("kinds", [("ppl",), ("capital", "ppl")])
def test_fewer_than_three_classes(gazetteer, tmp_path, learner, kinds):
    model = load(train(tmp_path, corpus(kinds), learner=learner), gazetteer)
    answers = model.predict([marked(f"The old {CUES[kind]} of [Zed] is shut.") for kind in kinds])
    assert tuple(answer.kind for answer in answers) == kinds


@pytest.mark.parametrize("learner", ["svm", "ripper"])
def test_two_toponyms_are_enough_to_train(gazetteer, tmp_path, learner):
    model = load(train(tmp_path, [marked("[A|ppl] and [B|civil]")], learner=learner), gazetteer)
    assert model.predict([marked("[Zed]")])[0].kind in ("ppl", "civil")


def test_the_preference_needs_no_labels_and_a_learner_says_that_it_does(gazetteer, tmp_path):
    documents = [marked("[Washington] and [Zed]")]
    model = load(train(tmp_path / "a", documents, learner="preference"), gazetteer)
    assert [(p.kind, p.place_id) for p in model.predict(documents)] == [
        ("capital", "dc"),
        (None, None),
    ]
    with pytest.raises(ModelError, match="no training toponym has a class"):
        train(tmp_path / "b", documents)


def test_a_model_with_a_file_missing(gazetteer, tmp_path):
    folder = train(tmp_path, corpus())
    (folder / "learner.json").unlink()
    with pytest.raises(ModelError, match="not a whole class learner"):
        load(folder, gazetteer)


def test_a_smaller_sample_is_part_of_a_larger():
    small, large, whole = (
        sample(range(50), ClassifierSettings(train_size=n)) for n in (5, 20, None)
    )
    assert set(small) < set(large) < set(whole) and (len(small), len(whole)) == (5, 50)


def test_scores():
    scores = score_classes(["ppl", "ppl", "ppl", "civil"], ["ppl", "civil", None, "civil"])
    assert (scores["accuracy"], scores["majority_class"], scores["majority_accuracy"]) == (
        50,
        "ppl",
        75,
    )
    assert scores["per_class"]["ppl"] == pytest.approx(
        {"precision": 100, "recall": 100 / 3, "f1": 50, "n": 3}
    )
    assert scores["confusion"]["ppl"] == {"capital": 0, "ppl": 1, "civil": 1, "none": 1}
    assert score_classes([], [])["accuracy"] is None


@given(st.text(max_size=60), st.lists(st.tuples(st.integers(0, 60), st.integers(1, 9)), max_size=6))
def test_every_toponym_is_one_token_even_where_spans_overlap(text, spans):
    toponyms = [Toponym(a, a + n, text[a : a + n]) for a, n in sorted(spans) if a + n <= len(text)]
    passage = read_passage(text, toponyms)
    assert passage.positions == [i for i, token in enumerate(passage.tokens) if token == PLACE]
    assert len(passage.positions) == len(toponyms)
