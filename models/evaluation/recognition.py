"""Scores of the spans that a recogniser found, in percent."""

from collections import Counter
from collections.abc import Iterable

Span = tuple[int, int]


def _overlapping(gold: set[Span], found: set[Span]) -> int:
    """The most pairs of a gold and a found span that overlap, with no span in two pairs."""
    pairs = 0
    waiting: tuple[list[int], list[int]] = [], []  # the ends of unpaired spans, of each side
    for start, end, side in sorted((*s, i) for i, own in enumerate((gold, found)) for s in own):
        others = waiting[1 - side]
        others[:] = sorted((other for other in others if other > start), reverse=True)
        if others:
            others.pop()
            pairs += 1
        else:
            waiting[side].append(end)
    return pairs


def _scores(right: int, found: int, gold: int) -> dict[str, float]:
    return {
        "precision": 100 * right / max(found, 1),
        "recall": 100 * right / max(gold, 1),
        "f1": 200 * right / max(found + gold, 1),
    }


def score_spans(
    documents: Iterable[tuple[Iterable[Span], Iterable[Span]]],
) -> dict[str, dict[str, float]]:
    """`exact` and `overlap`, from each document's gold spans and found spans."""
    n: Counter[str] = Counter()
    for gold, found in ((set(gold), set(found)) for gold, found in documents):
        n.update(gold=len(gold), found=len(found), exact=len(gold & found))
        n.update(overlap=_overlapping(gold, found))
    return {how: _scores(n[how], n["found"], n["gold"]) for how in ("exact", "overlap")}
