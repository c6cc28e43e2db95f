"""The networks through their wiring and the cache, on a tiny encoder."""

import logging
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny import tiny_bert

from topolocate.models.encoders import transformer
from topolocate.models.geo.geodesy import geodesic_km
from topolocate.models.network.architecture import Network
from topolocate.models.network.training import has_stalled, learning_rate
from topolocate.schemas.errors import InputError, ModelError, SettingsError
from topolocate.schemas.network import PRESETS, EncoderSettings, NetworkSettings
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.records import Document, Toponym
from topolocate.schemas.request import Request
from topolocate.tasks.engine import cache, estimate
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.family import Corpus, Part, Raster, Trial
from topolocate.tasks.families.network import fit, predict
from topolocate.tasks.io.store import read_json, read_rows, write_documents
from topolocate.tasks.network import backend, checkpoint
from topolocate.tasks.network.saved import load
from topolocate.tasks.network.train import train_network

PLACES = {"Oslo": (59.9, 10.7), "Lima": (-12.0, -77.0), "Suva": (-18.1, 178.4), "Bern": (46.9, 7.4)}
WEATHER = ("Rain", "Snow", "Wind", "Fog", "Hail", "Heat")


@step("read")
def write_corpus(out, *, rows):
    documents = []
    for weather, name, point in rows:
        text = f"{weather} came to {name} today."
        toponym = Toponym(text.index(name), text.index(name) + len(name), name, *point)
        documents.append(Document(f"{weather}-{name}", text, (toponym,)))
    write_documents(out, documents)


def rows(weathers, places=PLACES):
    return [(weather, name, point) for weather in weathers for name, point in places.items()]


def part(documents, whole=None, rasters=None):
    corpus = Corpus("weather", write_corpus.job("whole", rows=whole or documents), rasters or {})
    return Part(corpus, write_corpus.job("part", rows=documents))


TRAIN = part(rows(WEATHER[:5]), rows(WEATHER))
TEST = part(rows(WEATHER[5:], dict.fromkeys(PLACES, ())), rows(WEATHER))
FAST = NetworkSettings(units=32, epochs=10, batch_size=5, learning_rate=0.02)
PAPER = FAST.model_copy(update={"architecture": "bilstm", "units": 4, "epochs": 2, "levels": 1})


class Bench:
    """Runs jobs on a cache."""

    def __init__(self, cache, encoder):
        self.cache, self.encoder = cache, EncoderSettings(encoder=str(encoder), precision="float32")

    def run(self, job):
        schedule = Schedule(self.cache)
        schedule.complete([job])
        for outcome in schedule.outcomes.values():
            if outcome.error:
                raise outcome.error
        outcomes = schedule.outcomes.values()
        self.computed = [o.key.split("/")[0] for o in outcomes if o.state == "computed"]
        return schedule.path(job)

    def fit(self, settings=FAST, train=TRAIN, wikipedia=None, geo=False, pretrain=False):
        trial = Trial("test", [train], wikipedia=wikipedia)
        return fit(trial, self.encoder, settings, geo=geo, pretrain=pretrain)

    def answers(self, settings=FAST, train=TRAIN, test=TEST):
        job = predict("test", self.fit(settings, train), test, self.encoder, settings)
        return list(read_rows(self.run(job) / "answers.parquet"))

    def summary(self, job):
        return read_json(self.run(job) / "summary.json")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("cache"), tiny_bert(tmp_path_factory.mktemp("bert")))


def test_fast_learns(bench):
    for answer in bench.answers():
        assert geodesic_km((answer["lat"], answer["lon"]), PLACES[answer["text"]]) < 30
        assert 0.5 < answer["confidence"] <= 1
    summary = bench.summary(bench.fit())
    assert (summary["instances"], summary["cells"]) == (20, 4)
    assert all(curve[-1] < curve[0] for curve in summary["history"].values())


@pytest.mark.parametrize("settings", [FAST, PAPER], ids=["fast", "paper"])
def test_a_copied_model_predicts_the_same_from_text(bench, tmp_path, settings):
    expected = bench.answers(settings)
    folder = shutil.copytree(bench.run(bench.fit(settings)), tmp_path / "model")
    assert bench.encoder.encoder not in (folder / "model.json").read_text()
    assert not list(folder.glob("*checkpoint*"))
    texts = [
        Document("same id", f"Heat came to {name} today.", (Toponym(13, 17, name),))
        for name in PLACES
    ]
    model = load(folder)
    found = model.predict([Document("empty", "", ()), *texts])
    assert [(p.doc_id, p.text) for p in found] == [("same id", name) for name in PLACES]
    for p, row in zip(found, expected, strict=True):
        answer = (row["lat"], row["lon"], row["confidence"])
        assert (p.lat, p.lon, p.confidence) == pytest.approx(answer, abs=0.01)
    masses = [region.probability for region in model.regions(texts)[0]]
    assert masses == sorted(masses, reverse=True)
    assert sum(masses) == pytest.approx(1)


def test_test_labels_change_no_prediction_and_no_work(bench):
    expected = bench.answers()
    whole = rows(WEATHER[:5]) + rows(WEATHER[5:], dict.fromkeys(PLACES, (1.0, 2.0)))
    corpus = part(whole).corpus
    found = bench.answers(FAST, replace(TRAIN, corpus=corpus), replace(TEST, corpus=corpus))
    assert found == expected
    assert set(bench.computed) == {"read", "instances"}


def test_a_new_learning_rate_embeds_nothing(bench):
    bench.run(bench.fit())
    bench.run(bench.fit(FAST.model_copy(update={"learning_rate": 0.01, "epochs": 1})))
    assert bench.computed == ["train"]


def test_the_architectures_share_shards(bench):
    bench.run(bench.fit(FAST))
    bench.run(bench.fit(PAPER.model_copy(update={"seed": 5})))
    # In texts this short, a sentence is its paragraph.
    assert "train" in bench.computed and "embed" not in bench.computed


LINKS = part(rows(["Ice", "Sun"], {"Christiania": PLACES["Oslo"], "Kyoto": (35.0, 135.8)}))


@pytest.mark.parametrize("settings", [FAST, PAPER], ids=["fast", "paper"])
def test_a_stopped_training_resumes_to_the_clean_result(bench, tmp_path, monkeypatch, settings):
    settings = settings.model_copy(update={"epochs": 3, "pretrain_epochs": 2})
    job = bench.fit(settings, wikipedia=LINKS, pretrain=True)
    clean, other = Bench(tmp_path / "a", "unused").run(job), Bench(tmp_path / "b", "unused")
    save, epochs = checkpoint.save_checkpoint, []

    def save_and_stop(folder, trainer):
        save(folder, trainer)
        epochs.append(sum(map(len, trainer.history.values())))
        if epochs[-1] == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        other.run(job)
    resumed = other.run(job)
    assert epochs == [1, 2, 3, 4, 5]
    for name in ("weights.npz", "summary.json"):
        assert (resumed / name).read_bytes() == (clean / name).read_bytes()
    summary = read_json(clean / "summary.json")
    assert [len(summary[h]["total"]) for h in ("pretrain_history", "history")] == [2, 3]
    assert (summary["cells"], summary["wikipedia_instances"]) == (4, 2)  # Kyoto is no class


@pytest.mark.parametrize(
    ("schedule", "stopped", "trained"),
    [("cyclic", True, [2, 3]), ("cyclic", False, [3]), ("decay", True, [1, 2, 3])],
)
def test_more_epochs_go_on_where_the_rates_so_far_are_the_same(
    bench, tmp_path, monkeypatch, schedule, stopped, trained
):
    two, three = (FAST.model_copy(update={"epochs": n, "schedule": schedule}) for n in (2, 3))
    clean = Bench(tmp_path / "a", "unused").run(bench.fit(three))
    other, save, epochs = Bench(tmp_path / "b", "unused"), checkpoint.save_checkpoint, []

    def save_and_stop(folder, trainer):
        save(folder, trainer)
        if trainer.settings.epochs == 3:
            epochs.append(len(trainer.history["corpus"]))
        elif stopped:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt) if stopped else nullcontext():
        other.run(bench.fit(two))
    resumed = other.run(bench.fit(three))
    assert epochs == trained
    assert (resumed / "weights.npz").read_bytes() == (clean / "weights.npz").read_bytes()
    epochs.clear()
    other.run(bench.fit(three.model_copy(update={"learning_rate": 0.01})))
    assert epochs == [1, 2, 3]


def test_training_goes_on_from_the_furthest_checkpoint_that_it_would_pass(
    bench, tmp_path, monkeypatch
):
    other, save, epochs = Bench(tmp_path, "unused"), checkpoint.save_checkpoint, []

    def save_and_count(folder, trainer):
        save(folder, trainer)
        epochs.append(len(trainer.history["corpus"]))

    def trained(count):
        epochs.clear()
        other.run(bench.fit(FAST.model_copy(update={"epochs": count, "schedule": "cyclic"})))
        return list(epochs)

    monkeypatch.setattr(checkpoint, "save_checkpoint", save_and_count)
    assert list(map(trained, (1, 3, 2, 4))) == [[1], [2, 3], [2], [4]]
    other_backend = SimpleNamespace(backend=SimpleNamespace(backend=lambda: "jax"))
    monkeypatch.setattr(checkpoint, "keras", other_backend)
    assert trained(5) == [1, 2, 3, 4, 5]


def test_a_bilstm_trains_in_bfloat16_only_where_it_is_native_and_allowed(bench, monkeypatch):
    calls, run = [], cache._run
    monkeypatch.setattr(cache, "_run", lambda call, out: calls.append(call) or run(call, out))
    monkeypatch.setattr("topolocate.tasks.network.train.keras_has_gpu", lambda: False)
    bench.run(bench.fit(PAPER.model_copy(update={"epochs": 1, "max_batches": 1})))
    arguments = calls[-1].arguments

    def losses(precision, native):
        monkeypatch.setattr(transformer, "has_bfloat16", lambda device: native)
        (out := bench.cache / f"{precision}-{native}").mkdir()
        train_network(out, **arguments | {"encoder": EncoderSettings(precision=precision)})
        return read_json(out / "summary.json")["history"]["total"]

    full, reduced = losses("float32", native=True), losses("auto", native=True)
    assert losses("auto", native=False) == full
    assert reduced != full
    assert reduced == pytest.approx(full, rel=0.02)


def test_a_damaged_checkpoint_is_passed_over(tmp_path, caplog):
    (tmp_path / checkpoint.NAME).write_bytes(b"PK\x03\x04 cut short")
    checkpoint.restore_checkpoint(tmp_path, None)
    assert "damaged" in caplog.text


def write_raster(path, values):
    import rasterio

    height, width = values.shape
    transform = rasterio.Affine(360 / width, 0, -180, 0, -180 / height, 90)
    profile = {"height": height, "width": width, "count": 1, "dtype": "float32", "nodata": -1}
    with rasterio.open(path, "w", crs="EPSG:4326", transform=transform, **profile) as raster:
        raster.write(values.astype("float32"), 1)
    return Raster(path, RasterSettings())


def test_geo_and_wiki_scale_by_the_training_toponyms_alone(bench, tmp_path):
    rasters = {
        # Oslo and Bern have 100, Lima 400, Suva no value, and the test's point 9000.
        "height": write_raster(tmp_path / "height.tif", np.array([[9000, 100], [400, -1]])),
        "flat": write_raster(tmp_path / "flat.tif", np.zeros((2, 2))),
        "void": write_raster(tmp_path / "void.tif", np.array([[5, -1], [-1, -1]])),
    }
    whole = rows(WEATHER[:5]) + rows(["Heat"], {"Reno": (39.5, -119.8)})
    links = replace(LINKS, corpus=replace(LINKS.corpus, rasters=rasters))
    own = Bench(tmp_path / "cache", bench.encoder.encoder)
    summary = own.summary(own.fit(FAST, part(rows(WEATHER[:5]), whole, rasters), links, geo=True))
    assert summary["properties"] == ["flat", "height"]
    assert summary["scaling"]["height"] == pytest.approx(
        {"mean": 200, "deviation": 100 * 2**0.5, "known": 15}
    )
    assert summary["history"]["height (sd)"][-1] < 0.5 * summary["history"]["height (sd)"][0]
    assert summary["wikipedia_instances"] == 2


def test_geo_needs_a_raster(bench):
    with pytest.raises(SettingsError, match="needs a raster"):
        bench.fit(geo=True)


def test_paper_elmo_with_no_wikipedia_link(tmp_path, data, caplog, monkeypatch):
    monkeypatch.setattr(estimate, "CORE_FLOPS", 10)
    monkeypatch.setattr("topolocate.tasks.network.train.keras_has_gpu", lambda: False)
    elmo = Bench(tmp_path, data / "elmo")
    with caplog.at_level(logging.WARNING, "topolocate"):
        model = load(elmo.run(elmo.fit(PAPER, wikipedia=part([]), pretrain=True)))
    [found] = model.predict([Document("a", "To Oslo.", (Toponym(3, 7, "Oslo"),))])
    assert -90 <= found.lat <= 90
    assert "No Wikipedia link" in caplog.text
    assert "Training for up to 2 epochs will take roughly" in caplog.text
    assert "KERAS_BACKEND=torch" in caplog.text


@pytest.mark.parametrize("library", ["torch", "tensorflow"])
def test_training_and_prediction_go_on_when_gpu_memory_runs_out(bench, monkeypatch, library):
    error = torch.OutOfMemoryError("CUDA out of memory")
    if library == "tensorflow":
        error = pytest.importorskip(library).errors.ResourceExhaustedError(None, None, "OOM")
    sizes = {"train_on_batch": [], "predict_on_batch": []}

    def ration(name):
        method = getattr(Network, name)

        def rationed(self, inputs, *arguments, **options):
            sizes[name].append(len(inputs["features"]))
            if sizes[name][-1] > 2:
                raise error
            return method(self, inputs, *arguments, **options)

        monkeypatch.setattr(Network, name, rationed)

    for name in sizes:
        ration(name)
    changes = {"epochs": 1, "batch_size": 10, "seed": len(library)}  # each misses the cache
    assert len(bench.answers(FAST.model_copy(update=changes))) == 4
    assert sizes == {"train_on_batch": [10, 5] + [2] * 10, "predict_on_batch": [4, 2, 2]}


def test_only_tensorflows_notices_are_held_back(capfd):
    with backend._without_notices():
        os.write(2, b"I0000 00:00:1 port.cc:153] oneDNN custom operations are on.\nA warning\n")
        os.write(2, b"E0000 00:00:2 failed call to cuInit: UNKNOWN ERROR (303)\n")
        os.write(2, b"=== Source Location Trace: === \nxla/cuda_status.cc:50\n\n")
        os.write(2, b"E0000 cuInit: DRIVER_MISMATCH\n")
    os.write(2, b"Later\n")
    assert capfd.readouterr().err == "A warning\nE0000 cuInit: DRIVER_MISMATCH\nLater\n"


def test_nothing_to_learn(bench):
    with pytest.raises(InputError, match="No training toponym has coordinates"):
        bench.run(bench.fit(train=TEST))


@pytest.mark.parametrize("damage", ["unlink", "truncate"])
def test_a_damaged_model(bench, tmp_path, damage):
    weights = shutil.copytree(bench.run(bench.fit()), tmp_path / "model") / "weights.npz"
    weights.unlink() if damage == "unlink" else weights.write_bytes(weights.read_bytes()[:999])
    with pytest.raises(ModelError, match="not a whole saved network"):
        load(weights.parent)


def test_the_published_schedule_and_stopping():
    values = {k: v for k, v in PRESETS["paper-bert"].items() if k != "encoder"}
    paper = NetworkSettings(**values)
    rates = [learning_rate(paper, epoch, paper.epochs) for epoch in (0, 1, 2, 4, 6)]
    assert rates == pytest.approx([1e-5, 5.5e-5, 1e-4, 1e-5, 1e-4])
    history = [{"loss": loss} for loss in (9, 3, 4, 3, 5, 4, 3.5)]
    assert not has_stalled(history[:-1], paper.patience)
    assert has_stalled(history, paper.patience)


ON_TORCH = """
import os, sys
from pathlib import PosixPath
os.environ["KERAS_BACKEND"] = "torch"
sys.modules.update(tensorflow=None, healpy=None, prefect=None)
from topolocate.schemas.network import *
from topolocate.tasks.network.saved import predict_network
from topolocate.tasks.network.train import train_network
for out, training, testing in {jobs!r}:
    train_network(out, **training)
    predict_network(out, **testing | dict(model=out))
"""


def test_every_network_runs_on_torch_with_no_tensorflow_healpy_or_prefect(
    bench, tmp_path, monkeypatch
):
    calls, run = [], cache._run
    monkeypatch.setattr(cache, "_run", lambda call, out: calls.append(call) or run(call, out))

    rasters = {"height": write_raster(tmp_path / "height.tif", np.array([[9, 100], [400, -1]]))}
    train = part(rows(WEATHER[:5]), rows(WEATHER), rasters)
    links = replace(LINKS, corpus=replace(LINKS.corpus, rasters=rasters))
    jobs, steps = [], ("train", "predict")
    for settings in (FAST, PAPER):
        fitted = bench.fit(settings, train, links, geo=True)
        job = predict("test", fitted, TEST, bench.encoder, settings)
        Schedule(bench.cache, Request(force=steps)).complete([job])
        training, tested = ({c.step.stage: c.arguments for c in calls}[s] for s in steps)
        for pretrain in (False, True):
            (out := tmp_path / f"{settings.architecture}-{pretrain}").mkdir()
            encoder = EncoderSettings(precision="auto" if pretrain else "float32")
            jobs.append((out, training | {"pretrain": pretrain, "encoder": encoder}, tested))
    subprocess.run([sys.executable, "-c", ON_TORCH.format(jobs=jobs)], check=True)

    for out, _, tested in jobs:
        history = read_json(out / "summary.json")["history"]
        assert "height (sd)" in history and history["total"][-1] < history["total"][0]
        # TensorFlow reads the weights, and gives the answers that torch gave.
        again = load(out).answer(tested["documents"], tested["embedding"])
        for (found, _), row in zip(again, read_rows(out / "answers.parquet"), strict=True):
            assert (found.lat, found.lon) == pytest.approx((row["lat"], row["lon"]), abs=0.01)
            assert row["method"] == "network"
