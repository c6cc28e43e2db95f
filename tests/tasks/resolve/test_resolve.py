"""`resolve`, the Python API and the inbox."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pandas
import pyarrow.parquet as pq
import pytest
from samples import COMMAND, predictions, records

import topolocate

MARKED = {"id": "a1", "text": "Hail in Paris, Texas.", "toponyms": ["Paris", "Texas"]}


def lines(*documents):
    return "".join(d if isinstance(d, str) else json.dumps(d) + "\n" for d in documents)


def test_standard_input_to_jsonl(command):
    result = command("resolve", "-", input=lines(MARKED))
    paris, _ = map(json.loads, result.stdout.splitlines())
    assert (paris["doc_id"], paris["start"], paris["end"], paris["text"]) == ("a1", 8, 13, "Paris")
    assert (paris["country"], paris["admin1"], paris["kind"]) == ("US", "Texas", "ppl")
    assert (paris["lat"], paris["lon"]) == pytest.approx((33.66, -95.56), abs=0.1)


def test_the_format_follows_the_output_file(command, tmp_path):
    for name in ("out.csv", "out.parquet"):
        command("resolve", "-", "-o", tmp_path / name, input=lines(MARKED))
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["text"] for row in rows] == ["Paris", "Texas"]
    assert pq.read_table(tmp_path / "out.parquet")["text"].to_pylist() == ["Paris", "Texas"]


def test_one_bad_document_does_not_lose_the_others(command, tmp_path):
    output = tmp_path / "out.jsonl"
    result = command("resolve", "-", "-o", output, input=lines(MARKED, "{oops\n", MARKED))
    assert result.exit_code == 1 and "line 2" in result.stderr
    assert len(output.read_text().splitlines()) == 4


def test_the_input_is_never_overwritten(command, tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text(lines(MARKED))
    for source in (path, tmp_path):
        assert command("resolve", source, "-o", path).exit_code == 2
    with path.open() as stdin:
        piped = subprocess.run([*COMMAND, "resolve", "-", "-o", path], stdin=stdin)
    with path.open("a") as stdout:
        appended = subprocess.run([*COMMAND, "resolve", tmp_path], stdout=stdout)
    assert piped.returncode == appended.returncode == 2
    assert path.read_text() == lines(MARKED)
    assert command("resolve", tmp_path, "-o", tmp_path / "new.csv").exit_code == 0


def test_unreadable_input_leaves_the_last_output(command, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text("earlier answers")
    result = command("resolve", "-", "-o", output, input="%PDF-1.7")
    assert result.exit_code == 1 and output.read_text() == "earlier answers"


def test_an_ending_is_not_given_to_another_format(command, tmp_path):
    for name in ("out.shp", "out.csv.gz"):
        result = command("resolve", "-", "-o", tmp_path / name, input=lines(MARKED))
        assert result.exit_code == 2 and "--format" in result.stderr
    assert not list(tmp_path.iterdir())
    assert command("annotate", "-", "-o", "-", input="In Oslo.").exit_code == 2


def test_a_folder_that_is_no_model(command, tmp_path):
    result = command("resolve", "-", "--model", tmp_path, input=lines(MARKED))
    assert result.exit_code == 1 and "not a saved model" in result.stderr


@pytest.mark.parametrize(
    "content, message",
    [
        ('{"format": 99, "family": "lookup"}', "Upgrade"),
        ('{"format": "layers-model"}', "not written by topolocate"),
        ("[]", "not written by topolocate"),
    ],
)
def test_a_later_or_foreign_model_says_so(tmp_path, content, message):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(topolocate.InputError, match=message):
        topolocate.load(tmp_path)


def test_the_api_raises_for_a_bad_text_unless_told_otherwise():
    resolver, errors = topolocate.load(), []
    texts = [{"text": "Hi", "toponyms": [{"start": 0, "end": 9}]}, MARKED]
    with pytest.raises(topolocate.InputError):
        resolver.resolve(texts)
    assert len(resolver.resolve(texts, on_error=errors.append)) == 2 and len(errors) == 1


def test_the_api_refuses_what_is_no_texts():
    resolver, frame = topolocate.load(), pandas.DataFrame([MARKED])
    for wrong in (frame, None, Path("in.txt"), b"Paris"):
        with pytest.raises(topolocate.InputError, match="^texts is"):
            resolver.resolve(wrong)
    assert [row["text"] for row in resolver.resolve(frame.to_dict("records"))] == ["Paris", "Texas"]


@pytest.mark.parametrize("experiment", ["lookup", "population", "hybrid", "preference"])
def test_a_copied_model_agrees_with_its_predictions(workspace, tmp_path, experiment):
    summary = topolocate.run(workspace, experiments=experiment, prefect=False, until="evaluate")
    assert summary.ok, summary.failures
    expected = predictions(workspace, f"roads/{experiment}")
    model = shutil.copytree(workspace / f"results/roads/{experiment}/model", tmp_path / "copy")
    shutil.rmtree(workspace)
    texts = records()[::4]
    for toponym in (toponym for text in texts for toponym in text["toponyms"]):
        del toponym["lat"], toponym["lon"]
    rows = topolocate.load(model).resolve(texts)
    assert rows == [{key: row[key] for key in rows[0]} for row in expected]


def test_a_users_gazetteer_serves_resolve_the_inbox_and_saved_models(workspace, command):
    for folder in ("gazetteers", "inbox"):
        (workspace / folder).mkdir()
    (workspace / "gazetteers/farms.csv").write_text("name,lat,lon\nQuillfeather Farm,12.5,34.5\n")
    text = {"text": "At Quillfeather Farm.", "toponyms": ["Quillfeather Farm"]}
    (workspace / "inbox/new.jsonl").write_text(lines(text, "{oops\n"))
    summary = topolocate.run(workspace, experiments="hybrid", prefect=False)
    assert len(summary.failures) == 1 and "new.jsonl, line 2" in summary.failures[0]
    answers = [
        json.loads((workspace / "results/inbox/new.jsonl").read_text()),
        json.loads(command("resolve", "-", "-w", workspace, input=lines(text)).stdout),
        *topolocate.load(workspace / "results/roads/hybrid/model").resolve(text),
    ]
    assert [(row["lat"], row["lon"]) for row in answers] == [(12.5, 34.5)] * 3


def test_init_keeps_what_is_there(tmp_path):
    (tmp_path / "topolocate.toml").write_text("# mine\n")
    assert tmp_path / "corpora/tour.jsonl" in topolocate.init(tmp_path)
    assert (tmp_path / "topolocate.toml").read_text() == "# mine\n"
    assert topolocate.init(tmp_path) == []


def test_a_users_table_moves_a_state_too(tmp_path):
    (tmp_path / "gazetteers").mkdir()
    (tmp_path / "gazetteers/moved.csv").write_text("id,name,lat,lon\n4736286,Texas,30.27,-97.74\n")
    (row,) = topolocate.load(workspace=tmp_path).resolve({"text": "Texas", "toponyms": ["Texas"]})
    assert (row["lat"], row["lon"]) == (30.27, -97.74)


def test_coordinates_in_a_text_to_resolve_are_not_read():
    text = {"text": "🌧 Oslo", "toponyms": [{"text": "Oslo", "lat": "unknown"}]}
    assert [(row["start"], row["country"]) for row in topolocate.load().resolve(text)] == [
        (2, "NO")
    ]
