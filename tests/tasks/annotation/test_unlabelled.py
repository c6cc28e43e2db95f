"""From raw text to scored class learners, through the commands."""

import json
import shutil

import pytest
from samples import configure, predictions, write_corpus

SENTENCES = {
    "capital": ("The embassy in {} is shut", ["Nairobi", "Madrid", "Tokyo"]),
    "ppl": ("The mayor of {} is out", ["Houston", "Mombasa", "Marseille"]),
    "civil": ("The exports of {} are up", ["Kenya", "Brazil", "France"]),
}
RUN = ("run", "--no-prefect", "--set", "min_tfidf=1")


def stories(count, first=0):
    for number in range(first, first + count):
        kind = list(SENTENCES)[number % 3]
        sentence, names = SENTENCES[kind]
        name = names[number // 3 % 3]
        text = f"{sentence.format(name)} on day {number}. Then {name} was calm."
        spans = [{"start": at, "end": at + len(name)} for at in (text.find(name), text.rfind(name))]
        yield {"id": str(number), "text": text}, spans, kind


def gold(relabel=lambda kind: kind):
    return [
        story | {"toponyms": [span | {"lat": 1, "lon": 2, "kind": relabel(kind)} for span in spans]}
        for story, spans, kind in stories(9, first=500)
    ]


@pytest.fixture
def news(tmp_path, command):
    """A workspace whose corpus `news` is machine-labelled, and `gold` is not."""
    configure(tmp_path)
    raw = tmp_path / "raw.jsonl"
    raw.write_text("".join(json.dumps(story) + "\n" for story, _, _ in stories(90)))
    done = command("annotate", raw, "-o", tmp_path / "corpora" / "news.jsonl", "-w", tmp_path)
    assert json.loads(done.stdout)["kinds"] == dict.fromkeys(SENTENCES, 60)
    write_corpus(tmp_path, "gold", gold())
    return tmp_path


def test_every_score_against_machine_labels_says_so(news, command):
    done = command(*RUN, "-w", news, "--corpus", "news", "--experiment", "svm")
    result = news / "results" / "news" / "svm"
    scored = command("evaluate", result / "predictions.parquet", "--gold", "news", "-w", news)
    files = (result / "metrics.json", result / "report.html", news / "results" / "index.html")
    for said in (done.stdout, scored.stdout, *(file.read_text() for file in files)):
        assert "Scored against machine labels" in said
    assert "majority" in done.stdout


@pytest.mark.parametrize("learner", ["svm", "ripper"])
def test_a_learner_crosses_to_a_corpus_whose_gold_it_never_reads(news, command, learner):
    arguments = ("-w", news, "--corpus", "gold", "--experiment", learner, "--train-on", "news")
    assert "against machine labels" not in command(*RUN, *arguments).stdout
    before = predictions(news, f"gold/{learner}")
    assert len(before) == 18 and all(row["kind"] == row["gold_kind"] for row in before)

    write_corpus(news, "gold", gold(lambda kind: "ppl"))
    assert command(*RUN, *arguments, "--force", "predict").exit_code == 0
    after = predictions(news, f"gold/{learner}")
    assert {row["gold_kind"] for row in after} == {"ppl"}
    assert [row["kind"] for row in after] == [row["kind"] for row in before]

    # The model is JSON alone, and works where it is copied.
    model = shutil.copytree(news / "results" / "gold" / learner / "model", news / "copy")
    assert all(json.loads(file.read_bytes()) for file in model.iterdir())
    done = command("resolve", news / "corpora" / "gold.jsonl", "--model", model)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(a["kind"], a["lat"]) for a in answers] == [(r["kind"], r["lat"]) for r in before]
