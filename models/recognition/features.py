"""What the network sees of each token besides its pieces: its shape, and gazetteer matches."""

import numpy as np

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer import index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import NameMatches, longest
from topolocate.models.text.tokens import GAPS, SHAPES, Bytes, Tokens

#: Each feature, and how many values it has. Those from "position" on come from the gazetteer.
FEATURES = {
    "shape": len(SHAPES),
    "gap": len(GAPS),
    "length": 8,
    "edges": 5,  # of the piece that an unspaced character is in
    "position": 5,  # in the longest match: none, alone, first, inside or last
    "variant": 5,
    "size": 16,  # twice the logarithm of the population, less one
    "sort": 1 + len(index.SORTS),
    "how": 1 + len(index.HOWS),
    "namesakes": 5,
    "nested": 4,  # whether the match holds the one before it, or lies in the one after it
    "own_size": 16,  # of the token by itself
    "begins": 6,  # a third of the size of the largest match of several tokens that begins here
    "ends": 6,
}
COLUMN = {name: column for column, name in enumerate(FEATURES)}
FIRST_VALUES = np.cumsum([0, *FEATURES.values()])[:-1]

_COUNTRY, _ADMIN1, _CIVIL, _REGION = map(
    index.SORTS.index, ("country", "admin1", "civil", "region")
)
_OWN_SIZE, _AREA_PEOPLE = 11, 300_000
_NEAR = 3  # tokens from a name to that of its division


def _sizes(gazetteer: Gazetteer, matches: NameMatches) -> tuple[Bytes, Bytes]:
    columns = gazetteer.columns(matches.row)
    sorts = gazetteer.sorts[columns.type]
    unknown = np.isin(sorts, (_COUNTRY, _ADMIN1, _REGION)) & (columns.population == 0)
    size = (2 * np.log10(np.where(unknown, _AREA_PEOPLE, columns.population) + 1)).astype(int) - 1
    return size.clip(np.where(matches.own, _OWN_SIZE, 1), 15).astype(np.uint8), sorts


def _nested(gazetteer: Gazetteer, tokens: Tokens, kept: NameMatches) -> Bytes:
    """For each match: 1 if it may hold the one before, plus 2 if it may lie in the one after."""
    pairs = np.flatnonzero(
        (kept.first[1:] - kept.last[:-1] <= _NEAR)
        & (tokens.text[kept.first[1:]] == tokens.text[kept.first[:-1]])
        & (kept.kinds[1:] & (1 << _COUNTRY | 1 << _ADMIN1 | 1 << _CIVIL) > 0)
    )
    inner, outer = gazetteer.entries(kept.name[pairs]), gazetteer.entries(kept.name[pairs + 1])
    within, around = gazetteer.columns(inner.row), gazetteer.columns(outer.row)
    sorts, flags = gazetteer.sorts[around.type], np.zeros(len(kept.first), np.uint8)
    for sort, field in enumerate(("country", "admin1", "admin2")):
        codes = getattr(around, field)
        wanted = (outer.which << 32 | codes)[(sorts == sort) & (codes > 0)]
        found = pairs[inner.which[np.isin(inner.which << 32 | getattr(within, field), wanted)]]
        flags[found] |= 2
        flags[found + 1] |= 1
    return flags


def token_features(gazetteer: Gazetteer, tokens: Tokens, matches: NameMatches) -> Bytes:
    """A row for each token, and a column for each of `FEATURES`. That of "edges" is left empty."""
    columns = np.zeros((len(FEATURES), len(tokens)), np.uint8)
    column = dict(zip(FEATURES, columns, strict=True))
    lengths = np.fromiter(map(len, tokens.forms), np.intp, len(tokens.forms))
    columns[:3] = tokens.shape, tokens.gap, lengths.clip(max=7)[tokens.word]

    size, _ = _sizes(gazetteer, matches)
    alone = matches.first == matches.last
    np.maximum.at(column["own_size"], matches.first[alone], size[alone])
    for name, at in (("begins", matches.first), ("ends", matches.last)):
        np.maximum.at(column[name], at[~alone], (size[~alone] + 2) // 3)

    kept = longest(matches)
    counts = kept.last - kept.first + 1
    (_, covered), (size, sorts) = ranges(kept.first, counts), _sizes(gazetteer, kept)
    for name, values in {
        "variant": np.minimum(kept.variant, FEATURES["variant"] - 1),
        "size": size,
        "sort": 1 + sorts,
        "how": 1 + kept.how,
        "namesakes": np.digitize(kept.count, (1, 2, 4, 12)),
        "nested": _nested(gazetteer, tokens, kept),
    }.items():
        column[name][covered] = np.repeat(values, counts)
    column["position"][covered] = 3
    column["position"][kept.last] = 4
    column["position"][kept.first] = 1 + (counts > 1)
    return columns.T
