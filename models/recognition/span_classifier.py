"""Decide which proposed spans are toponyms, with small boosted trees over their clues."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import USER
from topolocate.models.recognition.proposals import Proposal
from topolocate.models.recognition.span_features import CATEGORIES, CLUES
from topolocate.schemas.records import Document

Span = tuple[int, int]
Matrix = NDArray[np.float32]

SHIPPED_TREES = Path(__file__).parents[1] / "data" / "span_classifier.txt"

#: Under a half, because the corpora that the trees learn from leave some toponyms unmarked.
THRESHOLD = 0.25
#: The worth of a town beside its state. News seldom has "austin tx", so the trees cannot learn it.
_PAIRED = 8

_RISING = (
    *("listed", "own_population", "other_population", "country", "state", "county", "town"),
    *("physical", "spellings", "in_dictionary", "dateline", "in_next", "holds_previous"),
    *("neighbours", "mean_place", "first_place", "last_place", "usual_place", "best_place"),
)
_FALLING = ("common", "surname", "also_lower", "in_listed", "mean_person", "usual_person")
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 24,
    "min_data_in_leaf": 40,
    "min_sum_hessian_in_leaf": 1.0,
    "lambda_l2": 10.0,
    "feature_fraction": 0.4,
    "max_bin": 31,
    "monotone_constraints": [(clue in _RISING) - (clue in _FALLING) for clue in CLUES],
    # Sums made by several threads differ in their last bits, and then so do the trees.
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}
_TREES = 200


def load_trees() -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=SHIPPED_TREES.read_text("utf-8"))


def examples(
    corpus: Iterable[tuple[Document, Sequence[Proposal], Matrix]],
) -> tuple[Matrix, NDArray[np.bool_], NDArray[np.float64]]:
    """The clues of one corpus's proposals, whether each is a gold toponym, and its weight."""
    rows, right, weights = [], [], []
    for document, proposals, clues in corpus:
        # Corpora differ on whether a last dot is part of the name.
        gold = {(t.start, t.start + len(t.text.rstrip("."))) for t in document.toponyms or ()}
        names = [document.text[p.start : p.end].rstrip(".") for p in proposals]
        right += [
            (p.start, p.start + len(n)) in gold for p, n in zip(proposals, names, strict=True)
        ]
        # A name that a document repeats is not that many examples.
        _, name, count = np.unique(names, return_inverse=True, return_counts=True)
        weights += (count[name] ** -0.5).tolist()
        rows.append(clues)
    x, y = np.vstack(rows), np.array(right)
    demonym = x[:, CLUES.index("demonym")] > 0
    # A corpus that leaves demonyms unmarked says nothing about them.
    keep = ~demonym | (y[demonym].sum() > 0.2 * demonym.sum())
    return x[keep], y[keep], np.array(weights)[keep]


def fit_trees(corpora: Iterable[tuple[Matrix, NDArray[np.bool_], NDArray[np.float64]]]) -> Any:
    import lightgbm

    x, y, weight = map(np.concatenate, zip(*corpora, strict=True))
    data = lightgbm.Dataset(
        x, y, weight=weight, feature_name=list(CLUES), categorical_feature=CATEGORIES
    )
    return lightgbm.train(_PARAMETERS, data, _TREES)


def _is_own(proposal: Proposal, clues: Matrix) -> bool:
    """A place that the user listed, unless it is plainly a word or part of a person's name here."""
    if not any(match.place.id.startswith(USER) for match in proposal.matches):
        return False
    clue = dict(zip(CLUES, clues.tolist(), strict=True))
    person = clue["mean_person"] > 0.5 and max(clue["before_person"], clue["after_person"]) > 0.5
    return not (person or clue["in_listed"] or (clue["common"] and clue["words"] == 1))


def choose(
    proposals: Sequence[Proposal],
    clues: Matrix,
    scores: NDArray[np.floating],
    given: Iterable[Span],
) -> list[Span]:
    """The `given` spans, the user's places, then the likeliest proposals. None overlap."""
    paired = clues[:, [CLUES.index("in_next"), CLUES.index("holds_previous")]].any(1)
    scores = np.where(paired & (clues[:, CLUES.index("in_listed")] == 0), _PAIRED * scores, scores)
    own = [p for p, row in zip(proposals, clues, strict=True) if _is_own(p, row)]
    likely = [proposals[i] for i in np.argsort(-scores, kind="stable") if scores[i] > THRESHOLD]
    taken: set[int] = set()
    spans = []
    for start, end in (*given, *((p.start, p.end) for p in (*own, *likely))):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            spans.append((start, end))
    return sorted(spans)
