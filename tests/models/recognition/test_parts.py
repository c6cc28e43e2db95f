"""The recogniser's passages, pieces, features, targets, graph and training."""

from functools import cache
from itertools import islice, pairwise

import numpy as np
import pytest
import torch
from atlas import marked
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor
from strategies import TEXTS

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.recognition.dataset import ExampleEncoder, TrainingSet
from topolocate.models.recognition.decoding import toponyms
from topolocate.models.recognition.examples import Segment, targets, text_of
from topolocate.models.recognition.features import COLUMN, FEATURES, token_features
from topolocate.models.recognition.graph import read_network, write_graph
from topolocate.models.recognition.labels import GRAPH, LABELS, PIECES, SORTS, VECTORS
from topolocate.models.recognition.marked import from_documents
from topolocate.models.recognition.network import TaggerNetwork
from topolocate.models.recognition.passages import first_alike, passage_bounds
from topolocate.models.recognition.pieces import Speller
from topolocate.models.recognition.recogniser import SHIPPED
from topolocate.models.recognition.tagger import Tagger
from topolocate.models.recognition.training import RateSchedule, marked_loss
from topolocate.models.text.tokens import tokenise


@pytest.fixture(scope="module")
def gazetteer():
    return Gazetteer.open()


@pytest.fixture(scope="module")
def speller():
    return Speller(SHIPPED / PIECES)


def features_of(gazetteer, tokens):
    return token_features(gazetteer, tokens, match_names(gazetteer, tokens))


def allowed(example):
    tokens = tokenise([text_of(example)])
    rows = targets(example, tokens.start, tokens.end)[:, : len(LABELS)]
    return [{LABELS[at] for at in row.nonzero()[0]} for row in rows]


@given(st.lists(TEXTS, max_size=4), st.integers(4, 30))
def test_passages_hold_every_token_once_and_keep_texts_apart(texts, longest):
    tokens = tokenise([text * 5 for text in texts])
    bounds = passage_bounds(tokens, longest).tolist()
    assert bounds[0] == 0 and bounds[-1] == len(tokens)
    for start, end in pairwise(bounds):
        assert 0 < end - start <= longest and tokens.text[start] == tokens.text[end - 1]


def test_a_passage_ends_at_a_sentence():
    tokens = tokenise(["It rained all through the night. New York woke up wet."])
    assert passage_bounds(tokens, 9).tolist() == [0, 7, 13]


def test_a_word_is_pooled_with_itself_in_its_own_passage_only():
    tokens = tokenise(["Lima and LIMA", "lima"])
    assert first_alike(tokens, passage_bounds(tokens)).tolist() == [0, 0, 2, 0]


@given(st.text("東京北ハﾊﾞﾟｰー㍿𠀀\u309a\ufe00\r\n aก\u0e33\u0e48", max_size=40))
def test_an_unspaced_character_lies_in_the_piece_that_it_is_given(speller, text):
    model, tokens = pieces_model(), tokenise([text])
    spelling = speller.spell(tokens)
    for at in np.flatnonzero(spelling.edges):
        piece = model.id_to_piece(int(spelling.pieces[spelling.row[at], 1]))
        assert piece == "-" or tokens.forms[tokens.word[at]][0] in piece


@cache
def pieces_model():
    return SentencePieceProcessor(str(SHIPPED / PIECES))


@given(st.lists(TEXTS, max_size=3))
def test_features_stay_within_their_values(gazetteer, texts):
    features = features_of(gazetteer, tokenise([*texts, "Kenyan, Moskaus, 北京市, St Paul"]))
    assert (features < list(FEATURES.values())).all()


def test_a_town_is_seen_to_lie_in_the_state_after_it(gazetteer):
    features = features_of(gazetteer, tokenise(["Tucson, Arizona", "Tucson, Bavaria"]))
    assert features[:, COLUMN["nested"]].tolist() == [2, 0, 1, 0, 0, 0]


def test_a_corpus_that_marks_no_demonyms_does_not_teach_against_them(gazetteer):
    [example] = from_documents([marked("Danish ships left [New York]")], gazetteer)
    first, *_, new, york = allowed(example)
    assert {"O", "B-demonym"} <= first and "B-name" not in first
    assert (new, york) == ({"B-name"}, {"I-name"})


def test_a_facility_goes_on_through_the_place_in_its_name():
    example = Segment("Old ", "f"), Segment("San Remo", "g"), Segment(" Hall", "f")
    labels = "B-facility", "I-facility B-embedded", "I-facility I-embedded", "I-facility"
    assert allowed(example) == [{label} for label in labels]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Tucson Depot", ("Tucson", "embedded")), ("Zzyrg Depot", ("Zzyrg Depot", "name"))],
)
def test_a_facility_gives_way_only_to_a_place_that_can_be_located(gazetteer, text, expected):
    tokens = tokenise([text])
    probabilities = np.zeros((2, len(LABELS) + len(SORTS)), np.float32)
    probabilities[(0, 1), (LABELS.index("B-facility B-embedded"), LABELS.index("I-facility"))] = 1
    [found] = toponyms(tokens, match_names(gazetteer, tokens), probabilities, [True])
    assert [(t.text, t.mention) for t in found] == [expected]


def test_the_graph_agrees_with_the_network_and_reads_back(gazetteer, speller, tmp_path):
    network = read_network(SHIPPED).eval()
    tokens = tokenise(["Kenyan runners trained near Eldoret and in 北京.", "Eldoret", "So, so."])
    features, spelling = features_of(gazetteer, tokens), speller.spell(tokens)
    quantised = Tagger(SHIPPED).probabilities(tokens, features)
    features[:, COLUMN["edges"]] = spelling.edges
    alike = np.arange(len(tokens)) - first_alike(tokens, tokens.bounds)
    inputs = spelling.pieces[spelling.row], features.astype(int), tokens.bounds[tokens.text], alike
    expected = network(*map(torch.tensor, inputs))[:, : len(LABELS)].softmax(1).detach()
    np.testing.assert_allclose(quantised[:, : len(LABELS)], expected, atol=0.05)
    write_graph(network, tmp_path / GRAPH)
    (tmp_path / VECTORS).symlink_to(SHIPPED / VECTORS)
    torch.testing.assert_close(read_network(tmp_path).state_dict(), network.state_dict())


def test_a_teachers_doubt_is_learned_as_doubt():
    """The same row, as annotation, would allow either label and favour the first."""
    wanted = torch.zeros(1, len(LABELS) + len(SORTS))
    wanted[0, :2] = torch.tensor([0.7, 0.3])
    doubtful, sure = (wanted + 1e-9).log(), (wanted.round() + 1e-9).log()
    distilled = torch.tensor([True])
    assert marked_loss(doubtful, wanted, distilled) < marked_loss(sure, wanted, distilled)
    assert marked_loss(doubtful, wanted, ~distilled) > marked_loss(sure, wanted, ~distilled)


def test_stopped_training_goes_on_to_the_same_weights(gazetteer, speller, tmp_path):
    examples = [(Segment("We left ", "o"), Segment(town, "n")) for town in ("Oslo", "Lima")]
    dataset = TrainingSet(
        [ExampleEncoder(speller, gazetteer).encode(examples, "", np.random.default_rng(0))]
    )

    def trained(checkpoint, stop=None):
        torch.manual_seed(0)
        vectors = torch.nn.Embedding(pieces_model().vocab_size(), 4).requires_grad_(False)
        network = TaggerNetwork(vectors, 4, 16)
        losses = dataset.fit(network, [1], 40, RateSchedule(5, 0.01, save_every=2), checkpoint)
        return network, len(list(islice(losses, stop)))

    whole, _ = trained(tmp_path / "whole.pt")
    trained(tmp_path / "stopped.pt", stop=3)
    resumed, steps = trained(tmp_path / "stopped.pt")
    assert steps == 3
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
