"""Hugging Face token classifiers as `--ner`."""

import shutil

import pytest
from hypothesis import given
from strategies import TEXTS
from tiny import tiny_bert

from topolocate.models.recognition.hub_tagger import HubTagger
from topolocate.schemas.errors import HubUnreachable, ModelError


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """The folder of a tiny random model."""
    from transformers import BertForTokenClassification, set_seed

    folder = tiny_bert(tmp_path_factory.mktemp("ner"))
    labels = dict(enumerate(["O", "B-GPE", "I-GPE", "B-PERSON"]))
    set_seed(0)
    BertForTokenClassification.from_pretrained(folder, id2label=labels).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def guessing(untrained):
    return HubTagger(str(untrained))


@given(TEXTS)
def test_spans_are_exact_and_never_overlap(guessing, text):
    end = 0
    for toponym in guessing.toponyms(text):
        assert end <= toponym.start < toponym.end <= len(text)
        assert toponym.text == text[toponym.start : toponym.end]
        end = toponym.end


def test_no_token_is_lost_where_a_passage_is_too_long_for_the_model(guessing):
    assert [end for _, end, _ in guessing.tokens("!" * 2000)] == list(range(1, 2001))


def test_a_folder_that_holds_no_model(tmp_path):
    with pytest.raises(ModelError, match="not a usable model"):
        HubTagger(str(tmp_path))


def test_a_model_with_no_label_for_places(untrained, tmp_path):
    folder = shutil.copytree(untrained, tmp_path / "model")
    config = (folder / "config.json").read_text().replace("GPE", "GENE")
    (folder / "config.json").write_text(config)
    with pytest.raises(ModelError, match="no label for places.*GENE"):
        HubTagger(str(folder))


def test_a_real_tagger():
    try:
        tagger = HubTagger("dslim/bert-base-NER")
    except HubUnreachable as error:
        pytest.skip(str(error))
    toponyms = tagger.toponyms("Anne Baxter flew from New Orleans to Ouagadougou.")
    assert [(t.text, t.mention) for t in toponyms] == [
        ("New Orleans", "name"),
        ("Ouagadougou", "name"),
    ]
