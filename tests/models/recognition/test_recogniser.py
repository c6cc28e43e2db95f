"""Recognition. The first half needs no download, and the second uses the default NER model."""

import shutil

import numpy as np
import pytest
from atlas import marked
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_bert

from topolocate.models.gazetteer.index import NamedPlace, write_index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.messages import STYLES, restyled, sentences
from topolocate.models.recognition.recogniser import Recogniser
from topolocate.models.recognition.span_classifier import load_trees
from topolocate.models.recognition.span_features import CLUES
from topolocate.models.recognition.tagger import PASSAGE_CHARACTERS, Tagger, passages
from topolocate.schemas.errors import HubUnreachable, ModelError
from topolocate.schemas.records import Document, Place

PIECES = [
    *(
        "Paris",
        "new york",
        "TEXAS",
        "St.",
        "U.S.",
        "İ",
        "ß",
        "ǅ",
        "北京",
        "#",
        "@",
        "in",
        "'s",
        "1",
    ),
    *(" ", " ", ", ", ". ", "-", "\r\n", "\n\n", "\u0301", "\ud83d", "😀", "\0", "[SEP]", "www."),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def found(recogniser, text):
    [document] = recogniser.recognise([Document("d", text)])
    return [toponym.text for toponym in document.toponyms]


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """The folder of a tiny random model with other labels than the default one's."""
    from transformers import BertForTokenClassification, set_seed

    folder = tiny_bert(tmp_path_factory.mktemp("ner"))
    labels = dict(enumerate(["O", "B-GPE", "I-GPE", "B-PERSON"]))
    set_seed(0)
    BertForTokenClassification.from_pretrained(folder, id2label=labels).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def guessing(untrained):
    return Recogniser(Gazetteer.open(), str(untrained))


@pytest.fixture(scope="module")
def recogniser():
    recogniser = Recogniser(Gazetteer.open())
    try:
        _ = recogniser.tagger
    except HubUnreachable as error:
        pytest.skip(str(error))
    return recogniser


@given(TEXTS, st.integers(1, 60))
def test_passages_cover_a_text_exactly(text, repeats):
    text *= repeats
    cut = list(passages(text))
    assert "".join(piece for _, piece in cut) == text
    assert all(text.startswith(p, start) and len(p) <= PASSAGE_CHARACTERS for start, p in cut)


@given(TEXTS)
def test_spans_are_exact_and_never_overlap(guessing, text):
    [document] = guessing.recognise([Document("d", text)])
    end = 0
    for toponym in document.toponyms:
        assert end <= toponym.start < toponym.end <= len(text)
        assert toponym.text == text[toponym.start : toponym.end]
        end = toponym.end


def test_no_token_is_lost_where_a_passage_is_too_long_for_the_model(guessing):
    [tags] = guessing.tagger.tag(["!" * 2000])
    assert tags.ends.tolist() == list(range(1, 2001))


def test_marked_and_empty_documents_load_no_model():
    documents = [marked("In [Paris]."), Document("empty", " \n"), Document("none", "Paris", ())]
    result = Recogniser(Gazetteer.open(), "no/such-model").recognise(documents)
    assert [len(document.toponyms) for document in result] == [1, 0, 0]


def test_a_folder_that_holds_no_model(tmp_path):
    with pytest.raises(ModelError, match="cannot be downloaded|not a usable model"):
        Tagger(str(tmp_path))


def test_a_model_with_no_label_for_places(untrained, tmp_path):
    folder = shutil.copytree(untrained, tmp_path / "model")
    config = (folder / "config.json").read_text().replace("GPE", "GENE")
    (folder / "config.json").write_text(config)
    with pytest.raises(ModelError, match="no label for places.*GENE"):
        Tagger(str(folder))


def test_the_shipped_trees_read_todays_clues():
    assert load_trees().feature_name() == list(CLUES)


def test_trees_learn_a_corpus_convention(untrained):
    towns = ["Oslo", "Lima", "Accra", "Hanoi", "Quito", "Dakar", "Perth", "Minsk"]
    pairs = [(a, b) for a in towns for b in towns if a != b]
    corpus = [marked(f"We stayed in [{a}] with Mr {b} today.", a + b) for a, b in pairs]
    recogniser = Recogniser(Gazetteer.open(), str(untrained))
    recogniser.learn([corpus])
    assert found(recogniser, "We stayed in Riga with Mr Tunis today.") == ["Riga"]


@pytest.mark.parametrize("style", STYLES)
def test_messages_keep_their_toponyms(style):
    document = marked("Rain fell on [St. Louis] all week. Then it moved on to [Ohio] at last.")
    parts = [restyled(sentence, style) for sentence in sentences(document)]
    names = [part.text[t.start : t.end].lower() for part in parts for t in part.toponyms]
    assert len(parts) == 2 and names == ["st. louis", "ohio"]


@pytest.mark.parametrize(
    "markup",
    [
        "[DULUTH], [Minn.] (AP) — Ice closed the harbor.",
        "FLOODS CUT OFF VILLAGES NEAR [KISUMU] AFTER HEAVY RAIN",
        "Storm Leaves Thousands Without Power Across [Nova Scotia]",
        "we got to [salt lake city] at midnight",
        "moving from [mobile], [al] to [portland], [or]",
        "should we try [portland], or maybe not",
        "Stay strong #[NewOrleans] #prayfor[manila] #blessed",
        "@paris_fan see https://example.org/London or write to rome@example.org",
        "[Peruvian] officials flew to [Bogotá].",
        "Michael Jordan and Jack London never met.",
        "The meeting moved from March to August.",
        "We drove from [Zzyrgleton] to [Nairobi] in a day.",
        "Fires burned in [Glasgow]. [Dundee] was spared.",
    ],
)
def test_kinds_of_text(recogniser, markup):
    expected = marked(markup)
    assert recogniser.recognise([Document("d", expected.text)]) == [expected]


def test_offsets_hold_through_a_long_text(recogniser):
    expected = marked("".join(f"On day {n} 😀 it rained in [Nairobi].\r\n" for n in range(70)))
    assert recogniser.recognise([Document("d", expected.text)]) == [expected]


def test_a_text_is_tagged_alike_in_any_batch(recogniser):
    texts = [
        "The mayor of Springfield met Jordan at the Hilton. " * 3 + "so " * n for n in range(12)
    ]
    for text, together in zip(texts, recogniser.tagger.tag(texts), strict=True):
        [alone] = recogniser.tagger.tag([text])
        np.testing.assert_allclose(alone.probabilities, together.probabilities, atol=1e-5)


def test_a_users_places_are_found_where_the_model_sees_none(recogniser, tmp_path):
    names = ["Pump Station 7", "Baxter"]
    entries = [NamedPlace(Place(f"user:{name}", name, 1, 2, "site", "")) for name in names]
    write_index(tmp_path, entries)
    own = Recogniser(Gazetteer.open(tmp_path))
    own.tagger = recogniser.tagger
    assert found(own, "Pump Station 7 failed, said Anne Baxter.") == ["Pump Station 7"]
