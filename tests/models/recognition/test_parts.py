"""The recogniser's words, passages, targets and graph."""

from itertools import islice

import numpy as np
import pytest
import torch
from atlas import marked
from hypothesis import given
from hypothesis import strategies as st
from strategies import TEXTS
from tokenizers import Tokenizer

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.examples import Sampler, Segment, from_documents, targets
from topolocate.models.recognition.features import NameFinder, piece_inputs, word_features
from topolocate.models.recognition.graph import read_graph, write_graph
from topolocate.models.recognition.labels import GRAPH, LABELS, TOKENIZER
from topolocate.models.recognition.network import TaggerNetwork
from topolocate.models.recognition.recogniser import SHIPPED
from topolocate.models.recognition.tagger import PASSAGE, Tagger, passages
from topolocate.models.recognition.training import ExampleEncoder, RateSchedule, train
from topolocate.models.recognition.words import Splitter


@pytest.fixture(scope="module")
def encoder():
    splitter = Splitter(Tokenizer.from_file(str(SHIPPED / TOKENIZER)))
    return ExampleEncoder(splitter, NameFinder(Gazetteer.open()))


@given(TEXTS, st.integers(1, 30))
def test_passages_hold_every_word_once_and_in_order(encoder, text, repeats):
    words = list(encoder.splitter.split(text * repeats))
    cut = list(passages(words))
    assert [word for passage in cut for word in passage] == words
    assert all(sum(len(word.pieces) for word in passage) <= PASSAGE for passage in cut)
    edges = [edge for word in words for edge in (word.start, word.end)]
    assert edges == sorted(edges) and all(edge <= len(text) * repeats for edge in edges)


def test_a_corpus_that_marks_no_demonyms_does_not_teach_against_them(encoder):
    [example] = from_documents([marked("Danish ships left [New York]")], Gazetteer.open())
    rows = targets(example, list(encoder.splitter.split("Danish ships left New York")))
    allowed = [{LABELS[at] for at in row.nonzero()[0]} for row in rows]
    assert {"O", "B-demonym"} <= allowed[0] and "B-name" not in allowed[0]
    assert allowed[3:] == [{"B-name"}, {"I-name"}]


def test_the_graph_agrees_with_the_network_and_reads_back(encoder, tmp_path):
    network = read_graph(SHIPPED / GRAPH)
    words = list(encoder.splitter.split("Kenyan runners trained near Eldoret and in 北京."))
    matches = encoder.finder.matches(words)
    pieces, features, firsts = piece_inputs(words, word_features(words, matches))
    inputs = (torch.from_numpy(part)[None] for part in (pieces, features, np.arange(len(pieces))))
    expected = network(*inputs).softmax(-1)[0, firsts].detach()
    quantised = Tagger(SHIPPED, Gazetteer.open()).probabilities(words, matches)
    np.testing.assert_allclose(quantised, expected, atol=0.08)
    write_graph(network, tmp_path / GRAPH)
    torch.testing.assert_close(read_graph(tmp_path / GRAPH).state_dict(), network.state_dict())


def test_stopped_training_goes_on_to_the_same_weights(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("topolocate.models.recognition.training._SAVE_EVERY", 2)
    towns = ("Oslo", "Lima", "Accra")
    draw = Sampler([(Segment("We left ", "o"), Segment(town, "n")) for town in towns])

    def trained(checkpoint, stop=None):
        torch.manual_seed(0)
        network = TaggerNetwork(80_000, 32, 1)
        steps = train(network, encoder, draw, RateSchedule(5), checkpoint)
        return network, [step for step, _ in islice(steps, stop)]

    whole, _ = trained(None)
    trained(tmp_path / "checkpoint.pt", stop=3)
    resumed, steps = trained(tmp_path / "checkpoint.pt")
    assert steps == [3, 4, 5]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


@given(st.text("東京ハﾊﾞﾟｰー㍿\u309a\ufe00\U000e0100\r\n ก\u0e33\u0e48", max_size=60))
def test_the_pieces_of_unspaced_text_cover_all_but_its_spaces(encoder, text):
    covered = "".join(text[word.start : word.end] for word in encoder.splitter.split(text))
    assert "".join(covered.split()) == "".join(text.split())
