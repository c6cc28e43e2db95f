"""Awkward texts for property-based tests."""

from hypothesis import strategies as st

_PIECES = [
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
        "ｶﾞ",
        "㍿",
        "ﬁ",
        "القاهرة",
    ),
    *("#", "@", "in", "'s", "1", " ", " ", ", ", ". ", "-", "\r\n", "\n\n", "\u0301", "\ud83d"),
    *(
        "😀",
        "\0",
        "\xad",
        "[SEP]",
        "www.",
        "<b>",
        "<",
        "&amp;",
        "&uuml;",
        "&#55357;",
        "_",
        "葛\U000e0100",
    ),
]
TEXTS = st.lists(st.sampled_from(_PIECES), max_size=25).map("".join)
