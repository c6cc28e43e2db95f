"""Which candidates of a name lie in the name that follows it, as in "Paris, Texas"."""

from typing import NamedTuple

import numpy as np

from topolocate.models.hybrid.candidates import ENTRY
from topolocate.models.hybrid.places import COUNTRY, SITE, STATE, TOWN, inside
from topolocate.models.hybrid.postcodes import fits_postcode
from topolocate.models.hybrid.reading import BatchReading
from topolocate.models.hybrid.rows import (
    Array,
    Arrays,
    Ints,
    Runs,
    highest,
    matching,
    spans,
    stack,
)

#: A gap joins two names tightly if the first lies in the second at least this often.
TIGHT = 0.27
_WEAK = 0.03
_SHORT = ("0 words", "1 words", "2 words")
_HOLDERS = 30  # how many senses of "Clark County" are tried in "Springfield, Clark County"
#: Of a candidate. A doubtful link may as well be two items of a list.
LINK_FEATURES = (
    *("inside", "inside_doubtful", "inside_minor", "inside_loosely"),
    *("holds", "holds_doubtful", "holds_minor", "holds_loosely"),
)


class Links(NamedTuple):
    #: LINK_FEATURES, with the `mention` and the `candidate`, for those that have any.
    candidates: Arrays
    #: `join`, the strength of its gap; `listed`; `unheld`: the state or country after it holds none
    #: of its candidates; and `among_cities`: it follows a city that is not in it, in a list.
    mentions: Arrays


def _containments(rows: Runs, inner: Ints, outer: Ints) -> Arrays:
    """For pairs of names: the `pair`, and every two candidates `i` and `j` where j holds i."""
    can_hold = (rows["role"] == ENTRY) & (rows["sort"] < SITE)
    rank = rows.ranks(np.where(can_hold, rows["prior"], -np.inf))
    holders = np.flatnonzero(can_hold & (rank < _HOLDERS))
    pair, j = matching(outer, rows.owner[holders])
    which, i = rows.of(inner[pair])
    pair, j = pair[which], holders[j[which]]
    major = (rows["sort"][j] == COUNTRY) | (rows["sort"][j] == STATE)
    plausible = (major | (inner != outer)[pair]) & ~rows["demonym"][j]
    found = Arrays(pair=pair, i=i, j=j, major=major)
    return found.take(plausible & inside(rows.columns, i, rows.columns, j))


def _postcodes(reading: BatchReading, rows: Runs, found: Arrays) -> Arrays:
    """A postcode is a link to the divisions that have codes of its form."""
    mentions: list[int] = []
    held: list[int] = []
    linked = set(found["mention"][found["inside"] > 0].tolist())
    for mention, code in reading.postcodes.items():
        # That of "Salem, MA 01970" is Salem's, and so is the state.
        if linked.isdisjoint((mention - 1, mention)):
            candidates = rows.of(reading.mentions["name"][[mention]])[1]
            candidates = candidates[rows["role"][candidates] == ENTRY]
            places = reading.places(rows["row"][candidates])
            fitting = [c for c in candidates if fits_postcode(places[rows["row"][c]], code)]
            mentions += [mention] * len(fitting)
            held += fitting
    at = np.array([mentions, held], np.intp)
    return Arrays(mention=at[0], candidate=at[1], inside=np.ones(len(held), np.float32))


def link(reading: BatchReading, rows: Runs, strength: Array) -> Links:
    """`rows` are the reading's candidates, with their `prior`."""
    name, count = reading.mentions["name"], len(strength)
    short = np.array([len(gap) > 2 and gap[0] in _SHORT for gap in reading.gaps])
    at = np.flatnonzero((strength > _WEAK) | short)
    pairs, pair_of = np.unique(name[at] * len(rows.starts) + name[at + 1], return_inverse=True)
    found = _containments(rows, *np.divmod(pairs, len(rows.starts)))
    first = np.searchsorted(found["pair"], np.arange(len(pairs) + 1))
    which, own = spans(first[pair_of], np.diff(first)[pair_of])
    mention, i, j, major = at[which], found["i"][own], found["j"][own], found["major"][own]

    entry = rows["role"] == ENTRY
    best = rows.best(np.where(entry, rows["prior"], -1e9))
    # From 1 for a name's likeliest entry down to 0, in steps of the logarithm.
    likely = (1 + (rows["prior"] - rows["prior"][best][rows.owner]).clip(-12, 0) / 12) * entry
    likely = np.where(rows["code"] | rows["abbreviation"], np.maximum(likely, 0.8), likely)
    held = highest(mention, likely[j] * entry[i], count) > 0.4
    broken = short & ~held
    listed = (np.roll(broken, -1) & np.array(list(map(bool, reading.gaps)))) | np.roll(broken, 1)
    inner, outer = best[name], best[np.roll(name, -1)]
    inner_sort, outer_sort, tight = rows["sort"][inner], rows["sort"][outer], strength > TIGHT
    coded = rows["abbreviation"][outer] | rows["code"][outer]
    # "Texas, Oklahoma" is rather two states, and "Lima, Athens, New York" three cities.
    peers = (inner_sort <= STATE) & (listed | (inner_sort >= outer_sort)) & ~coded
    peers &= name != np.roll(name, -1)
    doubtful = peers[mention] | (
        listed[mention] & (rows["city_namesake"][j] > 0.5) & ~coded[mention]
    )
    doubtful &= highest(mention, major & (i == inner[mention]), count)[mention] == 0
    kinds = tight[mention] & major & ~doubtful, tight[mention] & major & doubtful
    weights = np.array(
        [*kinds, tight[mention] & ~major, strength[mention] / TIGHT * ~tight[mention]]
    )
    weights = weights.astype(np.float32)
    zeros = np.zeros_like(weights)
    values = np.block([[weights * likely[j], zeros], [zeros, weights * (0.5 + likely[i] / 2)]])
    columns = Arrays(zip(LINK_FEATURES, values, strict=True))
    columns.update(mention=np.append(mention, mention + 1), candidate=np.append(i, j))
    columns = columns.take(np.append(np.ones(len(i), bool), entry[i]))
    if reading.postcodes:
        columns = stack(columns, _postcodes(reading, rows, columns))
    holder = (outer_sort >= COUNTRY) & (outer_sort <= STATE) & entry[outer] & ~rows["code"][outer]
    holder &= ~rows["demonym"][outer] & (np.roll(reading.mentions["weight"], -1) > 0.8)
    unheld = tight & holder & ~held & ~listed & ~peers
    city = (inner_sort == TOWN) & (rows["population"][inner] > 3)
    city &= highest(mention, major & (i == inner[mention]), count) == 0
    beside = np.roll(city, -2) & np.roll(broken, -1) | np.roll(city, 1) & np.roll(broken, 1)
    among = np.roll(city & short & beside, 1)
    return Links(columns, Arrays(join=strength, listed=listed, unheld=unheld, among_cities=among))
