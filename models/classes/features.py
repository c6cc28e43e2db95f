"""The features of Garbin and Mani's FeatureTable 5, and a few beyond it.

A feature is a readable string, such as "LeftPos1 = in", that a toponym has or has not. All come
from the text, the spans and the machine tags: gold classes are not among the arguments.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from topolocate.models.classes.machine_tags import Annotator, MachineTags
from topolocate.models.classes.passage import Passage
from topolocate.models.classes.senses import size
from topolocate.schemas.records import CLASSES, Toponym

#: A feature, after the name under which settings switch it.
Fact = tuple[str, str]

_FIRST_MENTION = "CorefClass = none"
_FROM_OWN_ENTRIES = ("Gazetteer", "Discriminator")


@dataclass(frozen=True, slots=True)
class DocumentFeatures:
    """All that the learners may know of a document, whatever the settings."""

    passage: Passage
    names: list[str]  # normalised; they weigh the training rows, and are no feature
    facts: list[list[Fact]]  # for each toponym, the features that need no window


def read(text: str, toponyms: Sequence[Toponym], annotator: Annotator) -> DocumentFeatures:
    tags = annotator.tag(text, toponyms)
    kinds = [place.kind if place else None for place in tags.preferred]
    tally = Counter(kinds)
    earlier: dict[str, str | None] = {}
    facts = []
    for index, (toponym, name, kind) in enumerate(zip(toponyms, tags.names, kinds, strict=True)):
        own = [("CorefClass", f"CorefClass = {earlier.get(name) or 'none'}")]
        earlier[name] = kind
        # Its own tag is left out: on machine labels that is the answer.
        own += _discourse("TagDiscourse", [c for c in CLASSES if tally[c] > (c == kind)])
        own += _discourse("OwnTag", [c for c in CLASSES if tally[c]])
        if toponym.text.endswith(".") or _is_abbreviation(tags, index):
            own.append(("Abbrev", "Abbrev"))
        if toponym.text.isupper():
            own.append(("AllCaps", "AllCaps"))
        own += [("Gazetteer", feature) for feature in _gazetteer(tags, index)]
        if settled := tags.settled[index]:
            own.append(("Discriminator", f"Discriminator = {settled.kind}"))
        if " " in name:
            own.append(("NameEnding", f"NameEnding = {name.rsplit(' ', 1)[1]}"))
        facts.append(own)
    return DocumentFeatures(tags.passage, tags.names, facts)


def _discourse(group: str, kinds: list[str]) -> list[Fact]:
    """A set of classes, both by its members, as Ripper tests it, and whole, for the linear SVM."""
    whole = f"TagDiscourse = {{{', '.join(kinds)}}}"
    return [(group, feature) for feature in (whole, *(f"TagDiscourse has {c}" for c in kinds))]


def _is_abbreviation(tags: MachineTags, index: int) -> bool:
    matches = tags.senses[index].matches
    return bool(matches) and matches[0].how == "abbreviation"


def _gazetteer(tags: MachineTags, index: int) -> Iterator[str]:
    matches, preferred = tags.senses[index].matches, tags.preferred[index]
    if not preferred:
        return
    yield f"Preferred = {preferred.kind}"
    yield f"Largest = {matches[0].place.kind}"
    yield f"LargestSize = 1e{int(math.log10(size(matches[0]) + 1))}"
    yield f"MatchedAs = {matches[0].how}"
    for kind in sorted({match.place.kind for match in matches}):
        yield f"Entries has {kind}"


def features(
    reading: DocumentFeatures,
    index: int,
    terms: frozenset[str],
    window: int,
    on: frozenset[str],
) -> list[str]:
    """One toponym's features, of the groups in `on`."""
    if "OwnTag" in on:  # it stands in for TagDiscourse, and is off with it
        on = on - {"TagDiscourse" if "TagDiscourse" in on else "OwnTag"}
    row = [feature for group, feature in reading.facts[index] if group in on]
    left = reading.passage.left(index, window)
    right = reading.passage.right(index, window)
    near = sorted(terms.intersection(left + right))
    if "WkContext" in on:
        row += [f"WkContext has {term}" for term in near]
    # As in the paper, positions count only in a window that holds a term.
    if near or "EveryWindow" in on:
        for side, tokens in (("LeftPos", left), ("RightPos", right)):
            if side in on:
                row += [f"{side}{distance} = {token}" for distance, token in enumerate(tokens, 1)]
    return row


def without_tags(row: list[str], reading: DocumentFeatures, index: int) -> list[str]:
    """The same features, were this the first mention of a name that the gazetteer lacks."""
    hidden = {feature for group, feature in reading.facts[index] if group in _FROM_OWN_ENTRIES}
    return [_FIRST_MENTION if f.startswith("CorefClass") else f for f in row if f not in hidden]
