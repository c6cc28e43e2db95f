"""The hybrid resolver on marked spans: the shipped model, and training."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from atlas import marked, small_gazetteer
from geopy.distance import geodesic

import topolocate
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid import training
from topolocate.models.hybrid.fitting import fit_probability, fit_quantile
from topolocate.models.hybrid.forest import Forest
from topolocate.models.hybrid.memory import Memory, Sighting, Use
from topolocate.models.hybrid.ranker import linear
from topolocate.models.hybrid.reading import PASSAGE, read
from topolocate.models.hybrid.rows import Arrays
from topolocate.models.hybrid.training import Example
from topolocate.models.text.language import language_of
from topolocate.schemas.hybrid import HybridSettings
from topolocate.schemas.records import Document, Place, Region, Toponym
from topolocate.tasks.corpora.read import iter_corpus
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
        ("[NEW YORK], March 4 - Shares rose as the [U.S.] dollar fell.", (40.71, -74.01)),
        ("[LONDON], June 2 - Traders said that [U.S.] wheat was dear.", (51.51, -0.13)),
        ("Flights go to [Athens], [New York], [Lima] and [Seoul].", (37.98, 23.73)),
        ("She teaches in [Athens], [New York].", (42.26, -73.81)),
        ("Fog in [Londrina] (PR).", (-23.31, -51.16)),
        ("Jobs in [Valencia], VE", (10.16, -68.0)),
        ("Mail it to [Springfield] 01103", (42.1, -72.59)),
        ("Mail it to [Perth] PH1 5EJ", (56.4, -3.44)),
        ("We camped at [Lincoln] (43°39′S, 172°29′E).", (-43.65, 172.48)),
        ("[Paris] is a small city in Lamar County, in the north-east of Texas.", PARIS_TX),
        ("[Dover] is a town in Ohio. Its founder was born in [Dover], Delaware.", (40.52, -81.47)),
        ("He lives in [Ennis], Co. Clare.", (52.85, -8.98)),
        ("Coaches go to [Cambridge] and to Ipswich, Norwich and Colchester.", (52.2, 0.12)),
        ("Eilen satoi lunta [Helsingissä] ja koko päivän oli hyvin kylmä.", (60.17, 24.94)),
        ("Вчера в [Казани] прошёл сильный дождь.", (55.79, 49.12)),
        ("[Pittsburg] and [Philadelphia] mills closed.", (40.44, -80.0)),
    ],
)
def test_the_first_toponym(shipped, markup, point):
    answer = shipped.predict([marked(markup)])[0]
    assert near(answer, point) if point else answer.kind == "water", answer


@pytest.mark.parametrize("name", ["Canada", "China", "Brazil", "Russia", "Kenya", "Peru"])
def test_a_plain_country_is_sure(shipped, name):
    (answer,) = shipped.predict([marked(f"Prices rose in [{name}].")])
    assert answer.feature == "PCLI" and answer.confidence > 0.9


def test_the_language_of_a_record_outranks_the_one_detected(shipped):
    document = marked("The bus leaves [Salvador] at seven every morning.")
    assert language_of(document) == "en" and language_of(replace(document, lang="pt-BR")) == "pt"
    found = [shipped.predict([replace(marked("[Vitoria]"), lang=lang)])[0] for lang in ("pt", "es")]
    assert found[0].country == "BR" and found[1].confidence != found[0].confidence


def test_unmarked_names_get_no_answer(shipped):
    answers = shipped.predict([marked("From Dallas, Texas to [Paris] and on to Texarkana.")])
    assert [answer.text for answer in answers] == ["Paris"]


def test_coordinates_place_a_name_that_no_gazetteer_has(shipped):
    (answer,) = shipped.predict([marked("Plot 4: [Qwxlbury], lat -12.5, lon 131.25.")])
    assert (answer.lat, answer.lon, answer.method) == (-12.5, 131.25, "coordinates")


def test_one_name_may_have_two_senses(shipped):
    answers = shipped.predict([marked("From [Paris], [France] to [Paris], [Texas].")])
    assert near(answers[0], PARIS_FR) and near(answers[2], PARIS_TX)


def test_an_unknown_name_gets_an_estimate_and_no_entry(shipped):
    unknown, known = shipped.predict([marked("From [Qwxlbury] to [Mombasa].")])
    assert (unknown.lat, unknown.lon, unknown.place_id) == (known.lat, known.lon, None)
    assert unknown.confidence == 0 and known.confidence > 0.9
    assert (unknown.method, known.method) == ("context", "gazetteer")
    assert unknown.uncertainty_km > 5 * known.uncertainty_km
    assert shipped.predict([marked("From [Qwxlbury].")])[0].lat is None


@pytest.mark.parametrize(
    "markup",
    [
        "A band played on [Frenchmen Street] in [New Orleans].",
        "They climbed the [Hottentots Holland Mountains].",
        "A crash closed [Copenhagen Road] in [Leeds].",
        "She was taken to [Lisbon Memorial Hospital].",
        "The [Peruvian Embassy] in [Oslo] was shut.",
        "A fire broke out in [Tarbes], [Uganda].",
    ],
)
def test_a_part_of_a_name_or_a_far_namesake_is_not_the_place(shipped, markup):
    answer = shipped.predict([marked(markup)])[0]
    assert answer.place_id is None and answer.method in (None, "context"), answer


@pytest.mark.parametrize("markup", ["[Spokane], [WA]", "[Tacoma], WA", "[Dayton, OH]"])
def test_a_town_with_its_state_is_sure(shipped, markup):
    assert shipped.predict([marked(markup)])[0].confidence > 0.9


def test_an_answer_does_not_depend_on_the_other_documents(shipped):
    texts = ["[Paris] and [Dallas]", "[Springfield]", "no names", "[London], [Ont.] and [Qwx]"]
    documents = [marked(text, str(number)) for number, text in enumerate(texts)]
    assert shipped.predict(documents) == [a for d in documents for a in shipped.predict([d])]


def test_any_spans_of_any_text_get_one_answer_each_in_order(shipped):
    random = np.random.default_rng(0)
    pieces = ["Paris", "TX", "New York", "東京都", "01103", "45.5N 9.1E", "🎉", *", . ( \n-"]
    documents = []
    for number in range(150):
        text = "".join(random.choice(pieces, random.integers(1, 9)))
        starts = np.sort(random.integers(len(text), size=random.integers(4))).tolist()
        spans = [(start, int(random.integers(start, len(text))) + 1) for start in starts]
        toponyms = tuple(Toponym(start, end, text[start:end]) for start, end in spans)
        documents.append(Document(str(number), text, toponyms))
    answers = shipped.predict(documents, explain=True)
    expected = [(d.id, t.start, t.end) for d in documents for t in d.toponyms]
    assert [(a.doc_id, a.start, a.end) for a in answers] == expected
    alone = [a for d in documents[:30] for a in shipped.predict([d], explain=True)]
    assert alone == answers[: len(alone)]


def test_a_long_document_is_read_in_passages_and_keeps_its_senses(shipped):
    book = marked("[Paris], [Texas] grew. " + "[Paris] and [Nairobi] grew. " * 400)
    assert np.bincount(read([book], shipped.gazetteer, {}).mentions["passage"]).max() <= PASSAGE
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
    assert {file.suffix for file in SHIPPED.rglob("*.*")} <= {".json", ".txt", ".parquet"}
    code = (
        "import sys, topolocate\n"
        "print(topolocate.load().resolve({'text': 'Oslo', 'toponyms': ['Oslo']})[0]['country'])\n"
        "print({'tensorflow', 'keras', 'torch', 'prefect', 'lightgbm'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["NO", "set()"], done.stderr


def train(examples, start, settings, **options):
    return training.train(training.prepare(examples, start, 0), start, settings, **options)


def ferries():
    """A ferry that no gazetteer has, in twelve letters."""
    points = (35.5, -84.9), (1.0, 1.0)
    return [
        Example(labelled(f"Day {n} at [Qwx Ferry], far from [Gao].", *points, id=str(n)), 0)
        for n in range(12)
    ]


def test_the_memory_knows_a_place_that_the_gazetteer_lacks(tmp_path):
    gazetteer, settings = small_gazetteer(tmp_path / "index"), HybridSettings()
    seed = hybrid.load(hybrid.SEED, gazetteer)
    model, counts = train(ferries(), seed, settings, transfer=False)
    hybrid.save(tmp_path, model, settings, counts)
    (answer,) = hybrid.load(tmp_path, gazetteer).predict([marked("At [QWX ferry].")])
    assert (answer.lat, answer.lon, answer.place_id, answer.method) == (35.5, -84.9, None, "memory")
    (alike,) = model.predict([marked("At [Qwx Ferry Landing].")])
    assert (alike.lat, alike.lon) == (35.5, -84.9) and alike.confidence < answer.confidence
    assert train(ferries(), seed, settings, transfer=True)[0].memory.names == {}


def test_a_document_is_not_in_the_memory_that_its_own_features_come_from(tmp_path, monkeypatch):
    tables, lay_out = [], training.lay_out
    monkeypatch.setattr(training, "lay_out", lambda *a: tables.append(lay_out(*a)) or tables[-1])
    once = Example(labelled("At [Zzv Mill].", (10.0, 10.0), id="once"), 0)
    seed = hybrid.load(hybrid.SEED, small_gazetteer(tmp_path))
    train([*ferries(), once], seed, HybridSettings(), transfer=False)
    seen = {
        table.reading.keys[name]: table.rows["name_uses"][start]
        for table in tables
        for name, start in zip(table.referents["name"], table.rows.starts, strict=True)
    }
    assert seen["zzv mill"] == 0 and 0 < seen["qwx ferry"] < 12


def test_a_convention_moves_a_country_only_when_the_corpora_agree():
    country = Place("1", "Vast", 60.0, 100.0, "civil", "PCLI", area_km2=1e8)

    def point(*corpora, transfer=True):
        sightings = [Sighting("vast", p, country, n) for n, own in enumerate(corpora) for p in own]
        return Memory.fit(sightings, names=False, transfer=transfer).conventions["1"][:2]

    assert point([(55.0, 37.0)] * 50, transfer=False) == (55.0, 37.0)
    assert point([(55.0, 37.0)] * 50) == (60.0, 100.0)
    assert point(*[[(55.0, 37.0)]] * 3) == (55.0, 37.0)
    between = point([(62.0, 100.0)])
    assert all(geodesic(between, other).km < 161 for other in [(60.0, 100.0), (62.0, 100.0)])


def test_confidence_learns_the_true_rate_and_uncertainty_the_true_quantile():
    random, ones = np.random.default_rng(0), np.ones(20_000)
    found = Arrays(constant=ones, mass=random.normal(size=20_000))
    truth = 1 / (1 + np.exp(-1 - 2 * found["mass"]))
    weights = fit_probability(found, 1.0 * (random.random(20_000) < truth), ones, {})
    assert np.abs(1 / (1 + np.exp(-linear(found, weights))) - truth).max() < 0.03
    y = 3 * found["mass"] + random.normal(size=20_000)
    held = y <= linear(found, fit_quantile(found, y, ones, {}, 0.9))
    assert held[found["mass"] > 1].mean() == pytest.approx(0.9, abs=0.02)


def test_a_damaged_model_says_so(tmp_path):
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    trees = tmp_path / "weights" / "trees-1.txt"
    trees.write_bytes(trees.read_bytes()[:5000])
    with pytest.raises(topolocate.ModelError, match="trees is cut short"):
        topolocate.load(tmp_path)


def test_an_unknown_feature_is_named(tmp_path):
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    linear = json.loads((tmp_path / "weights" / "linear.json").read_text())
    linear["weights"]["second"]["altitude"] = 0.5
    (tmp_path / "weights" / "linear.json").write_text(json.dumps(linear))
    with pytest.raises(topolocate.ModelError, match="feature 'altitude'.*Upgrade"):
        topolocate.load(tmp_path).resolve({"text": "Oslo", "toponyms": ["Oslo"]})


def test_a_few_documents_change_only_the_names_that_they_hold(shipped, tmp_path):
    texts = [labelled(f"Day {n} in [Paris].", PARIS_TX, id=str(n)) for n in range(3)]
    settings = HybridSettings()
    assert hybrid.starts_from_shipped(texts, settings)
    examples, gazetteer = [Example(text, 0) for text in texts], shipped.gazetteer
    model, counts = train(examples, shipped, settings, transfer=False, keep_weights=True)
    hybrid.save(tmp_path, model, settings, counts, weights=False)
    assert not (tmp_path / "weights").exists()
    model = hybrid.load(tmp_path, gazetteer)
    others = [marked("[Dublin], [Pariss] and [Qwx]."), marked("[Athens] and [Greenville]", "e")]
    assert model.predict(others) == shipped.predict(others)
    assert near(model.predict([marked("Rain in [Paris].")])[0], PARIS_TX)
    assert near(model.predict([marked("Rain in [Paris], [France].")])[0], PARIS_FR)


def test_a_networks_cells_are_estimates_and_displace_no_known_name(shipped):
    regions = [[Region(40.0, -100.0, 0.6), Region(10.0, 10.0, 0.3)]]
    (known,) = shipped.predict_with([marked("Rain in [Nairobi].")], regions)
    (unknown,) = shipped.predict_with([marked("Rain in [Qwxlbury].")], regions)
    assert known.country == "KE" and known.confidence > 0.9
    assert (unknown.method, unknown.lat) == ("context", 40.0)


def test_an_earlier_models_names_are_read_with_todays_keys(shipped, tmp_path):
    name = "کلاتهیزدک"
    model = replace(shipped, memory=Memory({name: [Use(36.1, 59.2, "", 1)]}))
    hybrid.save(tmp_path, model, HybridSettings(), {}, weights=False)
    old = {"family": "hybrid", "features": 2, "names": 1, "weights": {"second": {}}}
    (tmp_path / "model.json").write_text(json.dumps(old))
    (answer,) = hybrid.load(tmp_path, shipped.gazetteer).predict([marked(f"[{name}]")])
    assert (answer.lat, answer.method) == (36.1, "memory")


def test_a_corpus_that_the_shipped_model_knows_is_learned_from_scratch(data):
    documents = list(iter_corpus(data / "corpora" / "trnews.xml"))
    assert not hybrid.starts_from_shipped(documents, HybridSettings())
    assert hybrid.starts_from_shipped(documents, HybridSettings(start="shipped"))
    unknown = [replace(document, text=document.text + " More.") for document in documents]
    assert hybrid.starts_from_shipped(unknown, HybridSettings())


def test_more_documents_add_to_the_shipped_trees(shipped, data, tmp_path):
    documents = list(iter_corpus(data / "world" / "score-only" / "hipe2020-fr.jsonl.xz"))
    examples, settings = [Example(d, 0) for d in documents[1:]], HybridSettings(trees=5)
    gazetteer = shipped.gazetteer
    model, counts = train(examples, shipped, settings, transfer=False)
    hybrid.save(tmp_path, model, settings, counts)
    loaded, test = hybrid.load(tmp_path, gazetteer), [documents[0].unlabelled()]
    assert sum(map(len, loaded.ranker.trees)) == sum(map(len, shipped.ranker.trees)) + 5
    assert loaded.predict(test) == model.predict(test) != shipped.predict(test)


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
