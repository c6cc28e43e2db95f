"""How the teacher's probabilities for pieces become the student's targets for tokens."""

import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from recognition.distillation import Labelled, NameSwapper, token_targets

from topolocate.models.recognition.labels import LABELS, SORTS


def labelled(*pieces):
    """Each piece is its text, with any space before it, and its label."""
    ends = np.cumsum([len(text) for text, _ in pieces])
    starts = ends - [len(text.lstrip()) for text, _ in pieces]
    rows = np.eye(len(LABELS) + len(SORTS))[[LABELS.index(label) for _, label in pieces]]
    return Labelled.of("".join(text for text, _ in pieces), starts, ends, rows)


def token_labels(*texts):
    tokens, wanted = token_targets(texts)
    best = wanted[:, : len(LABELS)].argmax(1)
    return [(tokens.forms[w], LABELS[at]) for w, at in zip(tokens.word, best, strict=True)]


SAN_REMO = labelled(("To", "O"), (" San", "B-name"), (" Re", "I-name"), ("mo", "I-name"))


def test_only_the_first_token_of_a_name_begins_it():
    chinese = labelled(("在", "O"), ("南京", "B-name"))
    assert token_labels(SAN_REMO, chinese) == [
        *(("To", "O"), ("San", "B-name"), ("Remo", "I-name")),
        *(("在", "O"), ("南", "B-name"), ("京", "I-name")),
    ]


def test_a_word_is_a_name_if_one_follows_its_prefix():
    assert token_labels(labelled(("ב", "O"), ("חיפה", "B-name"))) == [("בחיפה", "B-name")]


def test_a_swapped_name_keeps_its_labels():
    swapper = NameSwapper([SAN_REMO], ["La Paz Alta"])
    copies = [swapper.varied(SAN_REMO, 1, random.Random(seed)) for seed in range(20)]
    swapped = [copy for copy in copies if "".join(copy.parts) == "To La Paz Alta"]
    assert [label for _, label in token_labels(swapped[0])] == ["O", "B-name", "I-name", "I-name"]


PIECES = st.tuples(
    st.sampled_from(["a", " b", "C", " De", "京", ".", " 7"]), st.sampled_from(LABELS)
)


@given(st.lists(PIECES, min_size=1, max_size=8))
def test_no_text_is_lost_and_each_token_has_probabilities(pieces):
    text = labelled(*pieces)
    assert "".join(text.parts) == "".join(piece for piece, _ in pieces)
    np.testing.assert_allclose(token_targets([text])[1][:, : len(LABELS)].sum(1), 1)
