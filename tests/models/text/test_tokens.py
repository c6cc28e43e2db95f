import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topolocate.models.text.tokens import GAPS, SHAPES, tokenise


def described(tokens, text=0):
    """Each token of one text: its offsets, form, key, shape and gap."""
    return [
        (
            *(int(tokens.start[at]), int(tokens.end[at])),
            *(tokens.forms[tokens.word[at]], tokens.keys[tokens.word[at]]),
            *(SHAPES[tokens.shape[at]], GAPS[tokens.gap[at]]),
        )
        for at in range(tokens.bounds[text], tokens.bounds[text + 1])
    ]


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("The U.S. isn't A1.", "The U . S . isn ' t A 1 ."),
        ("see https://x.org/Paris?a=1&b=2 or www.rome.it", "see @ or @"),
        ("ask @london_eye, or paris.tx@example.org", "ask @ , or @"),
        (
            "#NewYork #pray_for_NYC2024 #prayforparis",
            "# New York # pray for NYC 2024 # prayforparis",
        ),
        ('<p class="Rome">Oslo</p>&nbsp;a < b', "Oslo a < b"),
        ("Z&uuml;rich &amp;&amp; S&#227;o", "Zürich & & São"),
        ("Phila-\n  delphia Stoke-\nOn Bos\xadton Wi¬en", "Philadelphia Stoke - On Boston Wien"),
        ("Zu\u0308rich \u200eRome\u200e 🇫🇷❤️Nice", "Zürich Rome Nice"),
        ("去北京ｶﾞ ที่นี่", "去 北 京 ガ ที่ นี่"),
        ("दिल्ली में 서울에서 بغـدَاد", "दिल्ली में 서울에서 بغداد"),
    ],
)
def test_forms(text, forms):
    assert [token[2] for token in described(tokenise([text]))] == forms.split()


def test_offsets_keys_shapes_and_gaps():
    assert described(tokenise(["", "São\nPAULO,\n\n#McCoy 12"]), 1) == [
        (0, 3, "São", "sao", "title", "block"),
        (4, 9, "PAULO", "paulo", "upper", "line"),
        (9, 10, ",", "", "sign", "nothing"),
        (12, 13, "#", "", "sign", "block"),
        (13, 15, "Mc", "mc", "title", "hashtag"),
        (15, 18, "Coy", "coy", "title", "hashtag"),
        (19, 21, "12", "12", "number", "space"),
    ]


def test_a_long_unspaced_line_may_end_inside_a_name():
    tokens = tokenise(["我" * 15 + "北\n京", "北\n京"])
    assert [described(tokens, text)[-1][-1] for text in (0, 1)] == ["nothing", "line"]


def test_covering():
    first, last = tokenise(["a b", "in New York."]).covering([1, 1, 0], [3, 4, 1], [11, 5, 2])
    assert (first.tolist(), last.tolist()) == ([3, 3, 1], [4, 3, 0])


PIECES = [*"aZ1 \n-.<>#@&;_北\u0301\u200b\xad¬\ud800\0", "www.", "<b>", "&eacute;", "&amp;", "❤"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=4))
def test_a_text_is_cut_the_same_in_any_batch(texts):
    tokens = tokenise(texts)
    for number, text in enumerate(texts):
        own = described(tokens, number)
        assert own == described(tokenise([text]))
        edges = [0, *(edge for token in own for edge in token[:2]), len(text)]
        assert (np.diff(edges) >= 0).all()
        assert all(start < end for start, end, *_ in own)
