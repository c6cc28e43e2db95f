"""Record what release 0.2.0 stored and answered. Its output is committed, and never made again.

    git worktree add ../release 44d9a53
    PYTHONPATH=../release python tests/released/record_0_2.py

The inputs are those of record.py and some more. All texts and labels here are model-written.
"""

import json
import shutil
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import record

import topolocate
from topolocate.schemas.version import VERSION

HERE = Path(__file__).resolve().parent
RECOGNISER = "results/fields/recogniser/model"
#: With the columns that the review page writes. notes.csv has no ids, so its rows are numbered.
CORRECTIONS = """\
text,place_id,lat,lon,doc_id,start,find,note
Salem,4784112,,,,,,in Virginia unless a row says otherwise
Salem,1257629,,,letter-12,,no,
Quarles Mill,,37.93,-77.57,,,,
Jackson,none,,,letter-3,17,,the general
Top Farm,user:k1,,,,,,
Paris,4717560,,,0,,no,
Athens,4180386,,,2,27,no,
Boston,2655138,,,diary.txt,,no,
Lyon,2996944,45.76,4.83,letter-3,,,the quay
"""
INBOX = {
    "letters.csv": """\
id,text
letter-3,Orders came from Jackson to march to Quarles Mill. We wrote to Lyon.
letter-12,The mission at Salem has a new school.
letter-14,We reached Salem on Monday and wrote to Top Farm.
""",
    "notes.csv": """\
date,text
1901-05-02,We stayed two nights in Paris.
1901-06-11,The train from Paris to Marseille was late.
1901-07-30,She left Athens to sing at Athens.
""",
    "diary.txt": "We walked to Boston in the rain.\n",
}
#: Field names in lower case, which only a recogniser that was tuned on them finds.
FIELDS = ["nether croft", "long acre", "top paddock", "far meadow"]
WORK = ["We mowed {} today.", "The ewes are in {} again.", "Ploughed {} and went home."]
WORK += ["It rained on {} all night.", "The gate of {} is broken.", "A fox was seen by {} at dawn."]
RAW = [{"id": name, "text": WORK[n].format(name)} for n, name in enumerate(FIELDS)]
#: The gazetteer has this town, at another point.
MOVED = {"text": "Naivasha", "lat": -0.78, "lon": 36.37}


def write_inputs(root):
    record.write_inputs(root)
    (root / "corrections.csv").write_text(CORRECTIONS)
    for name, text in INBOX.items():
        (root / "inbox" / name).write_text(text)
    visits = [{"id": f"visit-{n}", "text": f"Visit {n} was to Naivasha."} for n in range(8)]
    with (root / "corpora" / "tour.jsonl").open("a", encoding="utf-8") as corpus:
        corpus.write(record.lines(v | {"labels": "model", "toponyms": [MOVED]} for v in visits))
    days = [(work.format(name), name) for name in FIELDS for work in WORK] * 4
    diary = (
        {"id": f"day-{n}", "text": f"{text} Day {n}.", "labels": "model", "toponyms": [name]}
        for n, (text, name) in enumerate(days)
    )
    (root / "corpora" / "fields.jsonl").write_text(record.lines(diary))


def small_recogniser(folder):
    """The shipped one is 37 MB. This has its format, with 2,000 pieces and two narrow layers."""
    import torch

    from topolocate.models.recognition.graph import write_graph
    from topolocate.models.recognition.labels import GRAPH, TOKENIZER
    from topolocate.models.recognition.network import TaggerNetwork
    from topolocate.models.recognition.recogniser import SHIPPED

    tokenizer = json.loads((SHIPPED / TOKENIZER).read_text("utf-8"))
    pieces = tokenizer["model"]["vocab"]
    pieces[2000:] = [piece for piece in pieces[2000:] if len(piece[0]) == 1 and piece[0].isascii()]
    folder.mkdir()
    (folder / TOKENIZER).write_text(json.dumps(tokenizer, ensure_ascii=False), "utf-8")
    torch.manual_seed(0)
    network = TaggerNetwork(len(pieces), 64, 2)
    network.pieces.random_(-100, 100)
    network.piece_scales.fill_(0.01)
    write_graph(network, folder / GRAPH)
    return folder


def record_workspace():
    from topolocate.tasks.families import recogniser

    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(root := Path(scratch) / "workspace")
        recogniser.SHIPPED = small_recogniser(Path(scratch) / "start")
        tuning = {"corpora": "fields", "settings": {"epochs": 60, "learning_rate": 0.002}}
        for steps in (
            {"experiments": "recogniser", "until": "evaluate", **tuning},
            {"experiments": record.MODELS, "until": "evaluate"},
            {"until": "resolve"},
        ):
            with chdir(root):
                summary = topolocate.run(".", prefect=False, **steps)
            assert summary.ok, summary.failures
        with tarfile.open(HERE / "workspace_0_2.tar.xz", "w:xz", preset=9) as archive:
            archive.add(root, "workspace", filter=record.anonymous)


def record_answers():
    visit = {"id": "t10", "text": "The road to Naivasha is open.", "toponyms": ["Naivasha"]}
    texts = [*record.RECORDS, visit]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.unpack_archive(HERE / "workspace_0_2.tar.xz", scratch, filter="data")
        with chdir(Path(scratch) / "workspace"):
            models = {n: topolocate.load(f"results/tour/{n}/model") for n in record.MODELS}
            answers = {name: model.resolve(texts) for name, model in models.items()}
            found = topolocate.load(ner=RECOGNISER).resolve(RAW)
    assert topolocate.load().resolve(RAW) == []
    recorded = {"texts": texts, "answers": answers, "raw": RAW, "found": found}
    text = json.dumps(recorded, ensure_ascii=False).replace("}, ", "},\n")
    (HERE / "recorded_0_2.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    assert VERSION.startswith("0.2")
    if not (HERE / "workspace_0_2.tar.xz").exists():
        record_workspace()
    record_answers()
