"""Record what release 0.1.0 stored and answered. Its output is committed, and never made again.

    git worktree add ../release ac089b1
    PYTHONPATH=../release python tests/released/record.py

A later release gets a folder of its own. All texts and labels here are model-written.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import program
import rasterio

import topolocate

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

CONFIG = """\
[run]
corpora = ["tour"]
experiments = ["hybrid", "lookup", "population", "preference"]
nside = 32
settle_seconds = 0

[inbox]
model = "results/tour/hybrid/model"
format = "jsonl"

[rasters.highland]
file = "height.tif"
classes = [2, 3]

[experiments.hybrid]
trees = 20

[experiments.ripper]
min_tfidf = 1

[experiments.svm]
min_tfidf = 1
extra = "all"

[experiments.pooled]
base = "fast+wiki+geo"
encoder = "encoder"
units = 24
epochs = 60
learning_rate = 0.02

[experiments.bilstm]
base = "paper-bert"
encoder = "encoder"
units = 8
epochs = 12
learning_rate = 0.02

[experiments.small]
base = "fast"
encoder = "encoder"
units = 24
epochs = 30
learning_rate = 0.02

[experiments.joint]
base = "hybrid"
network = "small"
"""
MODELS = ["hybrid", "joint", "pooled", "bilstm", "ripper", "svm", "preference"]
MODELS += ["lookup", "population"]
FARMS = """\
id,name,lat,lon,country,kind,alternates
k1,Kilima Estate,-0.42,36.95,KE,village,Kilima;Kilima Farm
o7,Orrow Mill,54.61,-2.93,GB,site,
"""
#: No gazetteer has it, so only a model's memory can place it.
CAMP = {"text": "Camp Zarnow", "lat": 37.21, "lon": -79.33, "kind": "ppl"}
TEXTS = [
    ("Freight from Mombasa to Nairobi rose, Kenya said.", "Mombasa", "Nairobi", "Kenya"),
    ("Hail fell in Paris, Texas, and in Dallas.", "Paris", "Texas", "Dallas"),
    ("Trains from Paris to Lyon and Marseille are late.", "Paris", "Lyon", "Marseille"),
    ("She left Portland, Maine, for Boston.", "Portland", "Maine", "Boston"),
    ("Clinics in Tripoli are short of vaccine, Lebanon said.", "Tripoli", "Lebanon"),
    ("Rain reached Kilima, north of Nairobi.", "Kilima", "Nairobi"),
    ("The wheel at Orrow Mill turns again.", "Orrow Mill"),
    ("We marched to Camp Zarnow.", "Camp Zarnow"),
    ("Talks moved from Tokyo to São Paulo, Brazil.", "Tokyo", "São Paulo", "Brazil"),
    ("Nobody has heard of Qwxzzyvq.", "Qwxzzyvq"),
]
RECORDS = [{"id": f"t{n}", "text": t, "toponyms": names} for n, (t, *names) in enumerate(TEXTS)]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def write_inputs(root):
    from tiny import tiny_bert
    from transformers import BertForTokenClassification, set_seed

    topolocate.init(root)
    for file in [*root.glob("rasters/*"), *root.glob("inbox/*")]:
        file.unlink()
    (root / "topolocate.toml").write_text(CONFIG)
    (root / "gazetteers" / "farms.csv").write_text(FARMS)
    (root / "inbox" / "texts.jsonl").write_text(lines(RECORDS), "utf-8")
    orders = [
        {"id": f"order-{n}", "text": f"Order {n}: hold Camp Zarnow.", "labels": "model"}
        for n in range(8)
    ]
    with (root / "corpora" / "tour.jsonl").open("a", encoding="utf-8") as corpus:
        corpus.write(lines(order | {"toponyms": [CAMP]} for order in orders))
    grid = {"width": 36, "height": 18, "transform": rasterio.Affine(10, 0, -180, 0, -10, 90)}
    with rasterio.open(
        root / "rasters" / "height.tif", "w", count=1, dtype="uint8", crs="EPSG:4326", **grid
    ) as raster:
        raster.write(np.random.default_rng(0).integers(0, 4, (1, 18, 36), np.uint8))
    encoder = tiny_bert(root / "encoder")
    set_seed(0)
    labels = dict(enumerate(["O", "B-LOC", "I-LOC"]))
    shutil.copytree(encoder, root / "ner")
    tagger = BertForTokenClassification.from_pretrained(encoder, id2label=labels)
    tagger.save_pretrained(root / "ner")


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def record_workspace():
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(root := Path(scratch) / "workspace")
        # The reports are left out: they hold megabytes of plotly, and any run writes them again.
        for steps in ({"experiments": MODELS, "until": "evaluate"}, {"until": "resolve"}):
            with chdir(root):
                summary = topolocate.run(".", prefect=False, **steps)
            assert summary.ok, summary.failures
        with tarfile.open(HERE / "workspace.tar.xz", "w:xz", preset=9) as archive:
            archive.add(root, "workspace", filter=anonymous)


def record_answers():
    with tempfile.TemporaryDirectory() as scratch:
        shutil.unpack_archive(HERE / "workspace.tar.xz", scratch, filter="data")
        with chdir(Path(scratch) / "workspace"):
            observed = {part.__name__: part() for part in program.PARTS}
            models = {name: topolocate.load(f"results/tour/{name}/model") for name in MODELS}
            answers = {name: model.resolve(RECORDS) for name, model in models.items()}
    recorded = {"texts": RECORDS, "answers": answers, "program": observed}
    text = json.dumps(recorded, ensure_ascii=False).replace("}, ", "},\n")
    (HERE / "recorded.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    if not (HERE / "workspace.tar.xz").exists():
        record_workspace()
    record_answers()
