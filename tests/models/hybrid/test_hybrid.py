"""The hybrid resolver on marked spans: the shipped model, and training."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from atlas import marked, small_gazetteer
from geopy.distance import geodesic

import topolocate
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid import referents as reading
from topolocate.models.hybrid.candidates import Candidates, Col
from topolocate.models.hybrid.confidence import confidence, fit_confidence
from topolocate.models.hybrid.forest import Forest
from topolocate.models.hybrid.memory import Memory, Sighting
from topolocate.models.hybrid.training import Example, train
from topolocate.schemas.hybrid import HybridSettings
from topolocate.schemas.records import Place
from topolocate.tasks.families import hybrid
from topolocate.tasks.families.table import SHIPPED

PARIS_TX, PARIS_FR = (33.66, -95.56), (48.85, 2.35)


@pytest.fixture(scope="module")
def shipped():
    return hybrid.load(SHIPPED, Gazetteer.open())


def near(answer, point):
    return answer.lat is not None and geodesic((answer.lat, answer.lon), point).km <= 161


def labelled(markup, *points, id="d"):
    document = marked(markup, id)
    located = zip(document.toponyms, points, strict=True)
    return replace(document, toponyms=tuple(replace(t, lat=y, lon=x) for t, (y, x) in located))


@pytest.mark.parametrize(
    ("markup", "point"),
    [
        ("Hail fell on [Paris].", PARIS_FR),
        ("Hail fell on [Paris], Texas.", PARIS_TX),
        ("Hail fell on [Paris, Texas].", PARIS_TX),
        ("Hail fell on [Paris] and on [Bonham], [Texarkana] and [Sulphur Springs].", PARIS_TX),
        ("[Paris] flooded. The mayor of [Paris], [Tex.], spoke.", PARIS_TX),
        ("[Missouri] and [Illinois] voted.", (38.3, -92.5)),
        ("They crossed the [Missouri] River.", None),
        ("[Washington] state banned it.", (47.5, -120.5)),
        ("[Kan.] farmers met.", (38.5, -98.5)),
        ("[Kenyan] runners won.", (1.0, 38.0)),
        ("Rain in [northern Portugal].", (39.7, -8.1)),
        ("Fires in [Bavaria].", (49.0, 11.5)),
        ("Traffic in [Sao Paulo] is slow.", (-23.55, -46.63)),
        ("Traffic in [Buenos Aires] is slow.", (-34.61, -58.38)),
        ("A ship sank in the [Red Sea].", None),
        ("Flights to [Santiago] resumed.", (-33.46, -70.65)),
        ("She flew from [Newark] to [Paris].", (40.74, -74.17)),
        ("Fog in [Lodnon].", (51.51, -0.13)),
        ("[Pittsburg] and [Philadelphia] mills closed.", (40.44, -80.0)),
    ],
)
def test_the_first_toponym(shipped, markup, point):
    answer = shipped.predict([marked(markup)])[0]
    assert near(answer, point) if point else answer.kind == "water", answer


def test_one_name_may_have_two_senses(shipped):
    answers = shipped.predict([marked("From [Paris], [France] to [Paris], [Texas].")])
    assert near(answers[0], PARIS_FR) and near(answers[2], PARIS_TX)


def test_an_unknown_name_is_put_near_the_others_with_less_confidence(shipped):
    unknown, known = shipped.predict([marked("From [Qwxlbury] to [Mombasa].")])
    assert (unknown.lat, unknown.lon, unknown.place_id) == (known.lat, known.lon, None)
    assert unknown.confidence < known.confidence
    assert shipped.predict([marked("From [Qwxlbury].")])[0].lat is None


def test_an_answer_does_not_depend_on_the_other_documents(shipped):
    texts = ["[Paris] and [Dallas]", "[Springfield]", "no names", "[London], [Ont.] and [Qwx]"]
    documents = [marked(text, str(number)) for number, text in enumerate(texts)]
    assert shipped.predict(documents) == [a for d in documents for a in shipped.predict([d])]


def test_a_long_document_is_read_in_passages_and_keeps_its_senses(shipped):
    book = marked("[Paris], [Texas] grew. " + "[Paris] and [Nairobi] grew. " * 400)
    passages = reading.read(book, shipped.candidates)
    assert max(len(passage.order) for passage in passages) <= reading.PASSAGE
    answers = shipped.predict([book])
    assert [a.start for a in answers] == [t.start for t in book.toponyms]
    assert all(near(a, PARIS_TX) for a in answers if a.text == "Paris")


def test_an_explanation_names_the_cause_and_leaves_rivals_only_the_doubt(shipped):
    texas, *_ = shipped.predict([marked("[Paris], [Texas]")], explain=True)
    assert any('"Texas"' in reason for reason in texas.reasons)
    for name in ("Springfield", "Georgia", "Cambridge", "Santiago"):
        (answer,) = shipped.predict([marked(f"[{name}]")], explain=True)
        far = [a for a in answer.alternatives if not near(answer, (a.lat, a.lon))]
        assert far and answer.confidence + sum(a.probability for a in far) <= 1.001


def test_the_shipped_model_holds_no_names_and_needs_no_heavy_library():
    assert json.loads((SHIPPED / "model.json").read_text())["names"] == 0
    assert {file.suffix for file in SHIPPED.iterdir()} <= {".json", ".txt", ".parquet"}
    code = (
        "import sys, topolocate\n"
        "print(topolocate.load().resolve({'text': 'Oslo', 'toponyms': ['Oslo']})[0]['country'])\n"
        "print({'tensorflow', 'keras', 'torch', 'prefect', 'lightgbm'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["NO", "set()"], done.stderr


def ferries():
    """A ferry that no gazetteer has, in twelve letters."""
    points = (35.5, -84.9), (1.0, 1.0)
    return [
        Example(labelled(f"Day {n} at [Qwx Ferry], far from [Gao].", *points, id=str(n)), 0)
        for n in range(12)
    ]


def test_the_memory_knows_a_place_that_the_gazetteer_lacks(tmp_path):
    gazetteer, settings = small_gazetteer(tmp_path / "index"), HybridSettings()
    model, counts = train(ferries(), gazetteer, settings, transfer=False)
    hybrid.save(tmp_path, model, settings, counts)
    (answer,) = hybrid.load(tmp_path, gazetteer).predict([marked("At [QWX ferry].")])
    assert (answer.lat, answer.lon, answer.place_id) == (35.5, -84.9, None)
    (alike,) = model.predict([marked("At [Qwx Ferry Landing].")])
    assert (alike.lat, alike.lon) == (35.5, -84.9) and alike.confidence < answer.confidence
    assert train(ferries(), gazetteer, settings, transfer=True)[0].memory.names == {}


def test_a_document_is_not_in_the_memory_that_its_own_features_come_from(tmp_path, monkeypatch):
    from topolocate.models.hybrid import training

    sheets, lay_out = [], training.lay_out
    monkeypatch.setattr(training, "lay_out", lambda *a: sheets.append(lay_out(*a)) or sheets[-1])
    once = Example(labelled("At [Zzv Mill].", (10.0, 10.0), id="once"), 0)
    train([*ferries(), once], small_gazetteer(tmp_path), HybridSettings(), transfer=False)
    (sheet,) = sheets
    seen = {r.first.name: sheet[Col.NAME_SEEN][s] for r, s in zip(sheet.referents, sheet.starts)}  # noqa: B905
    assert seen["Zzv Mill"] == 0 and 0 < seen["Qwx Ferry"] < 12


def test_a_convention_moves_a_country_only_when_the_corpora_agree():
    country = Place("1", "Vast", 60.0, 100.0, "civil", "PCLI")

    def point(*corpora, transfer=True):
        sightings = [Sighting("vast", p, country, n) for n, own in enumerate(corpora) for p in own]
        return Memory.fit(sightings, names=False, transfer=transfer).conventions["1"][:2]

    assert point([(55.0, 37.0)] * 50, transfer=False) == (55.0, 37.0)
    assert point([(55.0, 37.0)] * 50) == (60.0, 100.0)
    assert point([(55.0, 37.0)], [(55.0, 37.0)]) == (55.0, 37.0)


def test_confidence_learns_the_true_rate():
    random = np.random.default_rng(0)
    found = {"constant": np.ones(20_000), "mass": random.normal(size=20_000)}
    truth = 1 / (1 + np.exp(-1 - 2 * found["mass"]))
    weights = fit_confidence(found, 1.0 * (random.random(20_000) < truth), np.ones(20_000))
    assert np.abs(confidence(found, weights) - truth).max() < 0.03


def test_a_damaged_model_says_so(tmp_path):
    for file in SHIPPED.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "trees.txt").write_bytes((SHIPPED / "trees.txt").read_bytes()[:5000])
    with pytest.raises(topolocate.ModelError, match="trees.txt is cut short"):
        topolocate.load(tmp_path)


def test_a_known_name_is_not_trimmed(tmp_path):
    candidates = Candidates(small_gazetteer(tmp_path))
    assert [place.id for place in candidates.of("Texas County").places] == ["texas-ok"]
    trimmed = candidates.of("Greater Houston area")
    assert [place.id for place in trimmed.places] == ["houston"] and trimmed.rows[0, Col.TRIMMED]


@pytest.mark.parametrize("least_rows", [5, 10_000], ids=["trees", "one leaf"])
def test_the_forest_agrees_with_lightgbm(least_rows):
    import lightgbm

    random = np.random.default_rng(0)
    x = random.normal(size=(600, 5)).round(1).astype("float32")
    data = lightgbm.Dataset(x, x[:, 0] * x[:, 1] + (x[:, 2] == 0))
    parameters = {"min_data_in_leaf": least_rows, "feature_pre_filter": False, "verbosity": -1}
    booster = lightgbm.train(parameters, data, 30)
    assert Forest(booster.model_to_string()).predict(x) == pytest.approx(booster.predict(x))


@pytest.mark.parametrize("name", ["Kremlin", "Hyde Park", "Mount Olympus", "Death Valley"])
def test_an_uninhabited_place_is_not_said_to_have_more_people(shipped, name):
    (answer,) = shipped.predict([marked(f"[{name}]")], explain=True)
    assert answer.alternatives and not any("people (0)" in reason for reason in answer.reasons)
