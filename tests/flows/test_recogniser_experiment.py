"""`run --experiment recogniser`, on model-labelled corpora."""

import pytest
from samples import records, write_corpus

import topolocate
from topolocate.schemas.errors import ModelError

WORDS = ["amber", "birch", "cedar", "ember", "fern", "iris", "kelp", "larch", "moss", "nettle"]


def run(workspace, **flags):
    return topolocate.run(workspace, prefect=False, **{"experiments": "recogniser"} | flags)


def plots():
    """Spans alone, of a kind that the shipped recogniser takes for no place."""
    texts = [(f"The crew mowed {word} on day {n}.", word) for n in range(6) for word in WORDS]
    return [
        {
            "id": str(n),
            "text": text,
            "toponyms": [{"start": 15, "end": 15 + len(word)}],
            "split": "test" if word in WORDS[:3] else "train",
        }
        for n, (text, word) in enumerate(texts)
    ]


def test_it_learns_from_spans_alone_and_saves_a_folder_for_ner(workspace):
    write_corpus(workspace, "roads", plots())
    summary = run(workspace, settings={"epochs": 6, "learning_rate": 3e-4})
    assert summary.ok, summary.failures
    assert summary.results[0]["recognition"]["exact"]["f1"] > 90
    model = workspace / "results" / "roads" / "recogniser" / "model"
    text = "The crew mowed thistle on day 9."
    assert [row["text"] for row in topolocate.load(ner=str(model)).resolve(text)] == ["thistle"]
    assert topolocate.load().resolve(text) == []
    with pytest.raises(ModelError, match="Give it to --ner"):
        topolocate.load(model)


def test_with_coordinates_it_scores_the_share_found_and_right(workspace):
    write_corpus(workspace, "roads", records(12))
    [metrics] = run(workspace, settings={"epochs": 0}, until="evaluate").results
    assert metrics["n"] == 6 and metrics["recognition"]["found_and_right"] > 80


def test_a_resolver_still_needs_coordinates(workspace):
    write_corpus(workspace, "roads", plots())
    [failure] = run(workspace, experiments="lookup", until="evaluate").failures
    assert "no toponym has coordinates" in failure
