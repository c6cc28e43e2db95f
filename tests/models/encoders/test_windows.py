import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.models.encoders.encoder import Embedded
from topolocate.models.encoders.pooling import pool_document
from topolocate.models.encoders.windows import cut_windows, find_offsets, overlap
from topolocate.models.network.batches import by_paragraph, shuffled
from topolocate.schemas.network import WindowSettings
from topolocate.schemas.records import Toponym

PIECE = re.compile(r"\S{1,2}")


def spell(count):
    text = " ".join(f"w{number}" for number in range(count))
    return text, [Toponym(*match.span(), match[0]) for match in re.finditer(r"\S+", text)]


def cut(kind, text, toponyms, size=64, **settings):
    tokens = find_offsets(PIECE, text)
    return cut_windows(kind, text, toponyms, tokens, size, WindowSettings(**settings))


def test_a_sentence_is_25_words_on_each_side():
    text, toponyms = spell(100)
    found = [text[a:b].split() for a, b in cut("sentence", text, [toponyms[40], toponyms[2]])]
    assert found == [text.split()[15:66], text.split()[:28]]


def test_a_sentence_is_short_where_there_are_no_spaces():
    [(start, end)] = cut("sentence", "北" * 100_000, [Toponym(50_000, 50_002, "北北")])
    assert start <= 50_000 < end < start + 2100


def test_a_short_document_is_one_paragraph():
    text, toponyms = spell(20)
    assert set(cut("paragraph", text, toponyms)) == {(0, len(text))}


def test_mentions_share_paragraphs_unless_centred():
    text, toponyms = spell(400)  # 790 tokens
    assert len(set(cut("paragraph", text, toponyms))) == 24
    [(start, end)] = cut("paragraph", text, [toponyms[200]], paragraphs="centred")
    words = text[start:end].split()
    assert words[len(words) // 2] == "w200"
    assert set(words) <= set(text.split())  # no word is cut in two


@given(
    st.text("ab \n", min_size=1, max_size=400).map(lambda text: text + "x"),
    st.integers(14, 60),
    st.sampled_from(["shared", "centred"]),
)
def test_a_paragraph_fits_the_encoder_and_holds_its_mention(text, size, paragraphs):
    tokens = find_offsets(PIECE, text)
    toponyms = [Toponym(start, end, text[start:end]) for start, end in tokens.tolist()]
    found = cut("paragraph", text, toponyms, size, paragraphs=paragraphs)
    for toponym, (start, end) in zip(toponyms, found, strict=True):
        first, last = overlap(tokens, start, end)
        assert start <= toponym.start < toponym.end <= end
        assert last - first <= size


@given(st.lists(st.integers(0, 30), min_size=1, max_size=200), st.integers(1, 40))
def test_an_epoch_covers_every_instance_and_seldom_splits_a_paragraph(paragraphs, size):
    paragraphs, rng = np.array(paragraphs), np.random.default_rng(0)
    batches = by_paragraph(paragraphs, paragraphs % 7, size, rng)
    assert sorted(np.concatenate(batches)) == list(range(len(paragraphs)))
    assert max(map(len, batches)) <= size
    reads = sum(len(set(paragraphs[batch])) for batch in batches)
    assert reads < len(set(paragraphs)) + len(batches)
    assert set(np.concatenate(shuffled(len(paragraphs), size, rng))) == set(range(len(paragraphs)))


def test_pooled_features():
    def window(vectors, offsets=((0, 0),)):
        return Embedded(np.array(vectors, "float16"), np.array(offsets, "int32"))

    names = [window([[3, 0]]), window([[0, 5]])]
    paragraph = window([[-1, 0], [1, 1], [0, 2], [0, -4]], [(0, 0), (0, 2), (2, 4), (5, 7)])
    first, second = pool_document(names, [(paragraph, [(0, 0, 2), (1, 3, 7)])]).reshape(2, 6, 2)
    x, y, down, both = np.array([(2**0.5, 0), (0, 2**0.5), (0, -(2**0.5)), (1, 1)])
    assert first == pytest.approx(np.array([2 * x, both, down, both, 0 * x, y / 2]), abs=1e-3)
    assert second == pytest.approx(np.array([2 * y, down, down, both, x / 2, 0 * x]), abs=1e-3)
