"""The resolver in other programs: pandas, processes and spaCy."""

import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pandas
import pytest
import spacy

import topolocate
from topolocate import spacy_component, text_commands
from topolocate.api import Options
from topolocate.schemas.config import InboxSettings
from topolocate.schemas.resolve import By, ResolveSettings
from topolocate.service import ResolveRequest

HAIL = {"text": "Hail in Paris, Texas.", "toponyms": ["Paris", "Texas"]}
OSLO = {"text": "Snow in Oslo.", "toponyms": ["Oslo"]}


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


def test_each_way_in_has_every_option():
    names = set(ResolveSettings.model_fields)
    flags = {option.name: option for option in text_commands.resolve.params}
    assert names == set(Options.__annotations__)
    assert (
        names
        <= flags.keys() & InboxSettings.model_fields.keys() & ResolveRequest.model_fields.keys()
    )
    assert tuple(flags["by"].type.choices) == get_args(By)


def test_a_misspelt_option_is_named(resolver):
    with pytest.raises(topolocate.SettingsError, match="Did you mean 'within'"):
        resolver.resolve(HAIL, witin="US")


def test_a_series_keeps_its_index_and_may_have_gaps(resolver):
    texts = pandas.Series([HAIL, None, float("nan"), pandas.NA, OSLO], index=list("vwxyv"))
    assert list(resolver.frame(texts).index) == ["v", "v", "v"]
    documents = resolver.frame(texts, by="document")
    assert documents.index.equals(texts.index) and list(documents.toponyms) == [2, 0, 0, 0, 1]


def test_a_text_with_no_id_is_known_by_its_label(resolver):
    frame = pandas.DataFrame({"Body": [None, float("nan"), ""]}, index=["a", "b", 7])
    assert list(resolver.frame(frame, by="document").doc_id) == ["a", "b", "7"]
    assert list(resolver.frame(frame.assign(id=[0, 5, 6]), by="document").doc_id) == ["0", "5", "6"]


def test_a_column_of_ids_with_gaps_is_one_of_floats(resolver):
    frame = pandas.DataFrame([HAIL | {"within": 192950}, OSLO])
    assert list(resolver.frame(frame).lat.notna()) == [False, False, True]


def test_a_frame_joins_back_though_rows_are_refused(resolver):
    bad = {"text": "Hi", "toponyms": ["Oslo"]}
    frame = pandas.DataFrame([bad, HAIL, OSLO | {"near": "Georgia"}, OSLO], index=[7, 5, 3, 1])
    frame, errors = frame.rename(columns={"text": "body"}).assign(year=1987), []
    rows = resolver.frame(frame, text_column="body", keep="year", on_error=errors.append)
    assert list(rows.index) == [5, 5, 1] and len(errors) == 2
    assert list(rows.year) == [1987] * 3 and list(rows.text) == ["Paris", "Texas", "Oslo"]


def test_no_toponyms_still_gives_the_columns(resolver):
    empty, full = resolver.frame(pandas.Series([], dtype=object)), resolver.frame([HAIL])
    assert list(empty.columns) == list(full.columns) and empty.lat.dtype == full.lat.dtype == float
    assert list(resolver.frame([HAIL, OSLO], by="country").mentions) == [2, 1]


def test_a_resolver_pickles_small_and_runs_in_another_process(tmp_path):
    (tmp_path / "gazetteers").mkdir()
    (tmp_path / "gazetteers/farms.csv").write_text("name,lat,lon\nQuillfeather,12.5,34.5\n")
    (tmp_path / "corrections.csv").write_text("text,place_id\nOslo,none\n")
    resolver = topolocate.load(workspace=tmp_path)
    texts = [HAIL, OSLO, {"text": "Quillfeather", "toponyms": ["Quillfeather"]}]
    expected = [resolver.resolve(text) for text in texts]
    assert (
        len(pickle.dumps(resolver)) < 2000 and expected[1] == [] and expected[2][0]["lat"] == 12.5
    )
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(resolver.resolve, texts) == expected


def test_threads_may_share_a_resolver(resolver):
    def resolve(number):
        text = f"Snow in Oslo, and at Quillfeather {number} times."
        return resolver.resolve(
            text, corrections=[{"text": "Quillfeather", "lat": number, "lon": 5}]
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(resolve, range(40))) == list(map(resolve, range(40)))


def test_processes_change_no_answer(resolver):
    texts = [text | {"feed": n % 3} for n, text in enumerate([HAIL, OSLO] * 300)]
    assert resolver.resolve(texts, context="feed", jobs=2) == resolver.resolve(
        texts, context="feed"
    )


def test_a_warning_that_repeats_is_counted(resolver, caplog):
    resolver.resolve([{"text": "Parisians", "toponyms": [{"start": 0, "end": 5}]}] * 30)
    assert len(caplog.messages) == 2 and caplog.messages[1].startswith("29 more warnings")


def test_rows_and_frames_are_scored(resolver, tmp_path):
    record = OSLO | {"id": "a", "toponyms": [{"text": "Oslo", "lat": 59.9, "lon": 10.7}]}
    gold = tmp_path / "gold.jsonl"
    gold.write_text(json.dumps(record))
    for predictions in (resolver.resolve(record), resolver.frame(record)):
        assert topolocate.evaluate(predictions, gold)["accuracy_161"] == 100


def test_spacy_resolves_its_own_entities_and_saves_the_answers(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "Paris"}])
    nlp.add_pipe("topolocate", config={"labels": ["GPE"], "options": {"within": "US-TX"}})
    nlp.to_disk(tmp_path)
    hail, nothing = spacy.load(tmp_path).pipe(["Hail in Paris.", "Nothing."])
    hail = spacy.tokens.Doc(nlp.vocab).from_bytes(hail.to_bytes())
    assert hail.ents[0]._.place["admin1"] == hail._.focus["admin1"] == "Texas"
    assert [span.kb_id_ for span in hail.spans["toponyms"]] == ["4717560"]
    assert nothing._.focus is None and not nothing.spans["toponyms"]
    with pytest.raises(topolocate.SettingsError):
        spacy_component.make(nlp, "other", None, None, None, [], {"by": "country"})
