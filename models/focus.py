"""A document's focus: the place that it is about.

Each mention gets a weight, which is log-linear in its features. The places form a tree of
countries and divisions, and the focus is found from the top down: at each node, the choice is
between its branches, by their summed weights, and the node itself. scripts/build_focus.py fits
the parameters, so that the body of an article predicts the place in its headline.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from topolocate.schemas.records import COUNTRY_FEATURES, Division, Prediction

PARAMETERS = Path(__file__).parent / "data" / "focus.json"

#: A country, its divisions, and last the place itself unless it is one of those.
Branch = tuple[str, ...]
Parameters = Mapping[str, float]

#: What follows the town of a dateline: "LONDON, March 3 (Reuters) -", "Memphis, June 15, 1864."
_DATELINE = re.compile(
    r"(?:(?:[,/]| ?\()[^\n]{0,50}?)?(?:\s[-–]\s|\s?(?:—|--))|,[^\n]{0,40}\d{4}\.?[ \r]*\n"
)
_DATELINE_WITHIN = 500  # characters of the start
#: A dateline says where the writer was, and so decides only if nothing else is named.
_DATELINE_WEIGHT = 1e-3


@dataclass(frozen=True, slots=True)
class Vote:
    answer: Prediction
    branch: Branch
    features: dict[str, float]
    dateline: bool


class Focus(NamedTuple):
    probability: float
    answer: Prediction
    depth: int | None  # if the focus is not the answer, but its country (1) or a division (2, 3)


def division_of(answer: Prediction) -> Division:
    """The country, state and county that it lies in or is, as far as they are known."""
    admin2 = answer.admin2 or (answer.place_name if answer.feature == "ADM2" else None)
    return tuple(takewhile(bool, (answer.country or "", answer.admin1 or "", admin2 or "")))


def branch_of(answer: Prediction) -> Branch:
    parts = division_of(answer)
    feature = answer.feature or ""
    if answer.kind == "civil" and feature != "PCLH" and parts:
        depth = 1 if feature.startswith(COUNTRY_FEATURES) else {"ADM1": 2, "ADM2": 3}.get(feature)
        if depth == len(parts):
            return parts
    return (*parts, f"#{answer.place_id or (answer.lat, answer.lon)}")


def is_stateless(answer: Prediction) -> bool:
    """A continent, a sea or a region of several countries."""
    return not answer.country and answer.feature != "PCLH"


def _dateline(text: str, answers: Sequence[Prediction]) -> tuple[int, int]:
    for answer in answers:
        if answer.start > _DATELINE_WITHIN:
            break
        before = text[: answer.start].rstrip(" \t")
        opens_line = answer.kind in ("capital", "ppl") and before[-1:] in ("", "\n")
        if opens_line and (match := _DATELINE.match(text, answer.end)):
            return answer.start, match.end()
    return 0, 0


def votes_of(text: str, answers: Sequence[Prediction]) -> list[Vote]:
    located = [a for a in answers if a.lat is not None and a.method != "context"]
    start, end = _dateline(text, located)
    votes: list[Vote] = []
    repeats: Counter[Branch] = Counter()
    rank = 0
    for answer in located:
        branch, dateline = branch_of(answer), start <= answer.start < end
        last = votes[-1] if votes else None
        adjacent = last is not None and answer.start - last.answer.end <= 2
        holds_last = last is not None and last.branch[: len(branch)] == branch != last.branch
        features = {
            "first": float(rank == 0),
            "rank": math.log1p(rank),
            "offset": math.log1p(answer.start / 200),
            "repeat": math.log1p(repeats[branch]),
            "demonym": float(answer.mention == "demonym"),
            "embedded": float(answer.mention == "embedded"),
            "qualifier": float(adjacent and holds_last),  # the Texas of "Paris, Texas"
            "listed": float(adjacent and not holds_last),
            "stateless": float(is_stateless(answer)),
            "stateless demonym": float(is_stateless(answer) and answer.mention == "demonym"),
            "size": math.log1p(answer.radius_km or 0) / 5,
            "confidence": math.log(max(answer.confidence or 1, 0.01)),
        }
        votes.append(Vote(answer, branch, features, dateline))
        if not dateline:
            rank += 1
            repeats[branch] += 1
    return votes


Weighted = list[tuple[Vote, float]]


def weigh(votes: Sequence[Vote], parameters: Parameters) -> Weighted:
    def weight(vote: Vote) -> float:
        score = sum(parameters[name] * value for name, value in vote.features.items())
        return math.exp(score) * (_DATELINE_WEIGHT if vote.dateline else 1)

    return [(vote, weight(vote)) for vote in votes]


def choices(
    votes: Weighted, depth: int, parameters: Parameters
) -> dict[str | None, tuple[float, Weighted]]:
    """The probability and the votes of each branch of a node. None is the node itself."""
    groups: dict[str | None, Weighted] = {}
    for vote, weight in votes:
        groups.setdefault(vote.branch[depth] if vote.branch[depth:] else None, []).append(
            (vote, weight)
        )
    masses = {key: sum(weight for _, weight in group) for key, group in groups.items()}
    if depth and len(groups) > 1:
        # A text on many towns of a country may be about the country, and never name it.
        spread = sum(masses.values()) - max(masses.values())
        masses[None] = math.exp(parameters["own"]) * masses.get(None, 0)
        masses[None] += math.exp(parameters["spread"]) * spread
    odds = {key: mass ** parameters["sharpness"] for key, mass in masses.items()}
    total = sum(odds.values())
    return {key: (odds[key] / total, groups.get(key, [])) for key in odds}


def _descend(votes: Weighted, depth: int, share: float, parameters: Parameters) -> Iterator[Focus]:
    """This node's focus, and then one for each branch that was passed by."""
    options = choices(votes, depth, parameters)
    ranked = sorted((key for key in options if key is not None), key=lambda key: -options[key][0])
    if depth and (not ranked or options[ranked[0]][0] <= 0.5):
        own = options[None][1]
        answer = max(own or votes, key=lambda pair: pair[1])[0].answer
        sure = max(1 if v.answer.confidence is None else v.answer.confidence for v, _ in votes)
        yield Focus(share * sure, answer, None if own else depth)
    for key in ranked:
        probability, group = options[key]
        yield from _descend(group, depth + 1, share * probability, parameters)


@cache
def _shipped() -> Parameters:
    return json.loads(PARAMETERS.read_text())["parameters"]


def focus(
    text: str, answers: Sequence[Prediction], parameters: Parameters | None = None
) -> list[Focus]:
    """The focus, and then its alternatives, likeliest first. Empty if nothing is located."""
    parameters = parameters or _shipped()
    found = list(_descend(weigh(votes_of(text, answers), parameters), 0, 1.0, parameters))
    if not found:
        return []
    best, *others = found
    others = [
        other._replace(probability=min(other.probability, best.probability)) for other in others
    ]
    return [best, *sorted(others, key=lambda other: -other.probability)]
