"""What release 0.1.0 stored, and a program written for it, still work. See record.py."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import program
import pyarrow.parquet as pq
import pytest

import topolocate
from topolocate.models.geo.geodesy import geodesic_km

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded.json").read_text("utf-8"))
TEXTS, ANSWERS = RECORDED["texts"], RECORDED["answers"]
#: These need no gazetteer, so nothing but rounding may change their answers.
SELF_CONTAINED = ("lookup", "pooled", "bilstm")
#: A newer gazetteer may move a town a little, or answer with the town for its district.
SAME_PLACE_KM = 25
#: The release gave the state, where the text means the city. The right point may replace it.
RIGHT = {"São Paulo": (-23.55, -46.63)}


@pytest.fixture
def released(tmp_path, command):  # `command` puts the logger back afterwards
    shutil.unpack_archive(HERE / "workspace.tar.xz", tmp_path, filter="data")
    with chdir(tmp_path / "workspace"):
        yield tmp_path / "workspace"


def broken(then, now, where=""):
    """How `now` departs from `then`. Keys may be added anywhere, and columns at the end."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from broken(value, now.get(key, "(gone)"), f"{where}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(now) >= len(then):
        for number, value in enumerate(then):
            yield from broken(value, now[number], f"{where}/{number}")
    elif then != now:
        yield f"{where}: was {then!r}, is {now!r}"


def point(row):
    return row["lat"], row["lon"]


def moved(then, now):
    """The recorded answers that are now another place. One that was missing may be found."""
    spans = [[(r["doc_id"], r["start"], r["end"], r["text"]) for r in rows] for rows in (then, now)]
    assert spans[0] == spans[1]
    assert list(now[0])[: len(then[0])] == list(then[0])
    return [
        (old["text"], old["place_name"], point(old), new["place_name"], point(new))
        for old, new in zip(then, now, strict=True)
        if old["lat"] is not None
        and not (old["place_id"] and old["place_id"] == new["place_id"])
        and not any(
            new["lat"] is not None and geodesic_km(expected, point(new)) <= SAME_PLACE_KM
            for expected in (point(old), RIGHT.get(old["text"], point(old)))
        )
    ]


def answers(name):
    return topolocate.load(f"results/tour/{name}/model").resolve(TEXTS)


def contents(*patterns):
    files = (file for pattern in patterns for file in Path().glob(pattern) if file.is_file())
    return {file: file.read_bytes() for file in files}


@pytest.mark.parametrize("part", program.PARTS, ids=lambda part: part.__name__)
def test_a_released_program_sees_what_it_saw(released, part):
    assert list(broken(RECORDED["program"][part.__name__], part())) == []


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_gives_the_same_places(released, name, monkeypatch):
    # The answers were recorded in float32, and bfloat16 would round a tiny network's ties apart.
    monkeypatch.setattr("topolocate.models.encoders.transformer.has_bfloat16", lambda _: False)
    stored = contents(f"results/tour/{name}/model/**/*")
    then, now = ANSWERS[name], answers(name)
    # A hybrid's network only estimates where an unknown name is, so by default it has no point.
    unknown = [("Qwxzzyvq", (None, None))] * (name == "joint")
    assert [(text, new) for text, *_, new in moved(then, now)] == unknown
    if name in SELF_CONTAINED:
        for column in ("lat", "lon", "confidence"):
            assert [r[column] for r in now] == pytest.approx([r[column] for r in then], abs=0.02)
    else:
        own = [n for n, row in enumerate(then) if (row["place_id"] or "").startswith("user:")]
        assert [now[n]["place_id"] for n in own] == [then[n]["place_id"] for n in own]
    if name in ("ripper", "svm", "preference"):
        classed = [n for n, row in enumerate(then) if row["kind"]]
        assert [now[n]["kind"] for n in classed] == [then[n]["kind"] for n in classed]
    assert contents(f"results/tour/{name}/model/**/*") == stored


@pytest.mark.parametrize("piece", ["names", "gazetteer", "network"])
def test_no_piece_of_a_saved_hybrid_is_ignored(released, piece):
    name = "joint" if piece == "network" else "hybrid"
    whole, folder = answers(name), released / "results/tour" / name / "model"
    if (folder / piece).is_dir():
        shutil.rmtree(folder / piece)
    else:
        description = json.loads((folder / "model.json").read_text())
        (folder / "model.json").write_text(json.dumps(description | {piece: 0}))
    assert answers(name) != whole


def test_stored_predictions_score_as_they_did(released):
    for name in ANSWERS:
        stored = json.loads(Path(f"results/tour/{name}/metrics.json").read_text())
        file = f"results/tour/{name}/predictions.parquet"
        metrics = topolocate.evaluate(file, "corpora/tour.jsonl", fold=0)
        for figure in ("n", "accuracy_161", "mean_km", "median_km", "auc"):
            assert metrics[figure] == pytest.approx(stored[figure]), (name, figure)


def test_a_released_workspace_runs_and_loses_nothing(released):
    inputs = [f"{name}/*" for name in ("corpora", "gazetteers", "inbox", "rasters", "wikipedia")]
    kept = contents("topolocate.toml", *inputs, "results/tour/*/runs/**/*")
    kept |= contents("results/tour/joint/**/*", "results/tour/bilstm/**/*")  # not run again
    predictions = released / "results/tour/lookup/predictions.parquet"
    before = pq.read_table(predictions)

    program.command("status")
    assert topolocate.run(experiments=list(ANSWERS), dry_run=True).ok
    summary = topolocate.run(prefect=False)
    assert summary.ok, summary.failures
    program.command("clean")

    assert [file for file, content in kept.items() if file.read_bytes() != content] == []
    assert pq.read_table(predictions).select(before.column_names).to_pylist() == before.to_pylist()
    inbox = program.rows_of(Path("results/inbox/texts.jsonl").read_text("utf-8"))
    assert moved(ANSWERS["hybrid"], inbox) == []
    index = Path("results/index.html").read_text("utf-8")
    assert [name for name in ANSWERS if name not in index] == []
