"""Fit models/data/focus.json, so that an article's body predicts the place in its headline.

python scripts/build_focus.py lgl.xml trnews.xml geovirus.xml

The headlines are their editors'. The places in them and in the bodies are the shipped model's.
"""

import argparse
import json
import math
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from defusedxml import ElementTree
from scipy.optimize import minimize

from topolocate.models.focus import (
    PARAMETERS,
    Branch,
    Vote,
    branch_of,
    choices,
    is_stateless,
    votes_of,
    weigh,
)
from topolocate.schemas.records import Document
from topolocate.tasks.resolve.entries import located
from topolocate.tasks.resolve.pipeline import Pipeline

PENALTY = 1.0  # on the squared distance from counting every mention alike


def articles(path: Path) -> Iterator[tuple[str, str]]:
    """A headline and a body. Wikinews has its headline in its address."""
    for article in ElementTree.parse(path).iter("article"):
        address = unquote(article.findtext("source", "")).partition("/wiki/")[2].replace("_", " ")
        title = article.findtext("title", address).strip()
        yield title, article.findtext("text").strip().removeprefix(title).lstrip(". ")


def examples(paths: list[Path]) -> Iterator[tuple[list[Vote], Branch]]:
    """The body's votes, and the smallest place of a headline whose places are nested."""
    pipeline = Pipeline.open(None, None, None)
    pairs = [pair for path in paths for pair in articles(path)]
    headlines = pipeline.recogniser.recognise([Document("", title) for title, _ in pairs])
    pairs = [pair for pair, headline in zip(pairs, headlines, strict=True) if headline.toponyms]
    documents = (Document(str(len(title)), f"{title}\n\n{body}") for title, body in pairs)
    for document, answers in pipeline.results(documents):
        cut = int(document.id)
        answers = [located(answer, pipeline.gazetteer) for answer in answers]
        sure = [a for a in answers if a.start < cut and (a.confidence or 0) > 0.5]
        # "Bird flu reaches Europe, in Romania" is about Romania.
        named = list(map(branch_of, [a for a in sure if not is_stateless(a)] or sure))
        target = max(named, key=len, default=())
        if target and all(target[: len(branch)] == branch for branch in named):
            yield votes_of(document.text, [a for a in answers if a.start > cut]), target


def loss(votes: list[Vote], target: Branch, parameters: dict[str, float]) -> float:
    """Of each choice on the way down to the target, as far as the body offers it."""
    total, group = 0.0, weigh(votes, parameters)
    for depth, step in enumerate([*target, None]):
        options = choices(group, depth, parameters)
        if step not in options:
            break
        probability, group = options[step]
        total -= math.log(probability)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, nargs="+")
    found = [(votes, target) for votes, target in examples(parser.parse_args().corpora) if votes]
    # The weight of a dateline is not learned: a local paper's is its subject, and a wire's is not.
    found = [([v for v in votes if not v.dateline], target) for votes, target in found]
    names = [*next(votes for votes, _ in found if votes)[0].features, "own", "spread", "sharpness"]
    start = np.array([name == "sharpness" for name in names], float)

    def objective(values: np.ndarray) -> float:
        parameters = dict(zip(names, values.tolist(), strict=True))
        penalty = PENALTY * float(((values - start) ** 2).sum())
        return sum(loss(votes, target, parameters) for votes, target in found) + penalty

    fit = minimize(objective, start, method="L-BFGS-B", options={"ftol": 1e-5})
    parameters = dict(zip(names, fit.x.round(3).tolist(), strict=True))
    PARAMETERS.write_text(
        json.dumps({"articles": len(found), "parameters": parameters}, indent=1) + "\n"
    )
    print(f"{len(found)} articles, loss {objective(start):.0f} to {fit.fun:.0f}: {parameters}")


if __name__ == "__main__":
    main()
