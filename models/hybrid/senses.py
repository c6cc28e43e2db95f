"""One sense for each name in a document, unless the text says two."""

import numpy as np

from topolocate.models.hybrid.candidates import ENTRY
from topolocate.models.hybrid.lexicon import CITY, CLASS_OF_SORT, CLASSES, TOWN
from topolocate.models.hybrid.links import Links
from topolocate.models.hybrid.mentions import CONTEXT
from topolocate.models.hybrid.reading import BatchReading
from topolocate.models.hybrid.rows import Array, Ints, Runs, highest

_UNSTATED, _UNHELD = -1, -2
#: The log-odds at which the words beside a name state its class: "Washington state".
_STATING = 2.0


def _stated(reading: BatchReading, rows: Runs, links: Links, wording: Array) -> tuple[Ints, Ints]:
    """For each mention, the candidate that a link or a pin points to, and the class stated."""
    name, classes = reading.mentions["name"], CLASS_OF_SORT[rows["sort"]]
    found = links.candidates
    found = found.take(found["inside"] + found["holds"] > 0.4)
    found = found.take(np.argsort(rows["prior"][found["candidate"]], kind="stable"))
    candidate = np.where(links.mentions["unheld"], _UNHELD, _UNSTATED)
    candidate[found["mention"]] = found["candidate"]  # the last is the likeliest
    fixed = np.isin(name, list(reading.fixed))
    candidate[fixed] = rows.starts[name[fixed]]
    size = len(rows.starts) * len(CLASSES)
    has = highest(rows.owner * len(CLASSES) + classes, rows["role"] == ENTRY, size)
    scores = wording[:, :2].sum(axis=1)
    scores[:, TOWN] = scores[:, [TOWN, CITY]].max(axis=1)
    scores *= has.reshape(-1, len(CLASSES))[name]
    worded = np.where(scores.max(axis=1) > _STATING, scores.argmax(axis=1), _UNSTATED)
    return candidate, np.where(candidate >= 0, classes[candidate.clip(0)], worded)


def senses(reading: BatchReading, rows: Runs, links: Links, wording: Array, key: Ints) -> Ints:
    """For each mention, the one that sets its sense: itself, the last that did, or the first."""
    mentions = reading.mentions
    candidate, worded = _stated(reading, rows, links, wording)
    stating = (candidate != _UNSTATED) | (worded != _UNSTATED)
    group = mentions["document"] * (key.max() + 1) + key
    # A correction holds for its own mention only.
    alone = [name for name, method in reading.fixed.items() if method in ("correction", "context")]
    group = np.where(np.isin(mentions["name"], alone), -1 - np.arange(len(key)), group)
    order = np.lexsort((mentions["toponym"] == CONTEXT, ~stating))[::-1]
    current = dict(zip(group[order].tolist(), order.tolist(), strict=True))
    stated = [list(pair) for pair in zip(candidate.tolist(), worded.tolist(), strict=True)]
    found, earlier = [], dict[tuple[int, ...], int]()
    for at, (own, states) in enumerate(zip(group.tolist(), stating.tolist(), strict=True)):
        sense = current[own]
        if states:
            both = list(zip(stated[at], stated[sense], strict=True))
            if any(a != b and _UNSTATED not in (a, b) for a, b in both):
                sense = current[own] = earlier.get((own, *stated[at]), at)
            else:
                stated[sense] = [a if b == _UNSTATED else b for a, b in both]
            earlier.setdefault((own, *stated[sense]), sense)
        found.append(sense)
    return np.array(found)
