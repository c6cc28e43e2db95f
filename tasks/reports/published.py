"""Other people's figures, given only beside results that they can be compared with."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

Metrics = dict[str, Any]


@cache
def _figures() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / "published.toml").read_text("utf-8"))


def known_corpus(name: str, counts: dict[str, Any]) -> dict[str, Any]:
    """What is published of this corpus. Empty for a sample, a relabelled copy or a namesake."""
    known = _figures()["corpora"].get(re.sub(r"[\W_]", "", name.lower()))
    whole = known and counts.get("documents") == known["documents"] and counts["labels"] == "human"
    return known if whole else {}


def is_resolver(result: Metrics) -> bool:
    """Whether it placed the gold spans, as the published resolvers did."""
    return "classes" not in result and "recognition" not in result


def published_resolvers(results: list[Metrics]) -> dict[str, Any]:
    """The `rows` that compare with any of these results of one corpus, and a `caveat`."""
    results = list(filter(is_resolver, results))
    known = known_corpus(results[0]["corpus"], results[0]["counts"]) if results else {}
    if not known:
        return {"rows": [], "caveat": ""}
    if known.get("own_split"):
        results = [r for r in results if r["counts"]["has_split"] and r["protocol"]["folds"] == 1]
        if not results:
            caveat = "Published figures are for this corpus’s own split, so none is shown here."
            return {"rows": [], "caveat": caveat}
    rows = known["systems"]
    if any(map(_trained_within, results)):
        rows = known.get("networks", []) + rows
    return {"rows": rows, "caveat": known["caveat"]}


def published_learners(results: list[Metrics]) -> dict[str, Any]:
    """The same for the class learners: Garbin and Mani trained on machine labels alone."""
    tested = {r["labels"] for r in results if "Trained on machine labels." in r["notes"]}
    classes = _figures()["classes"]
    rows = [row for row in classes["learners"] if row["labels"] in tested]
    return {"rows": rows, "caveat": classes["caveat"] if rows else ""}


def _trained_within(result: Metrics) -> bool:
    train_on = result["protocol"]["train_on"]
    return not train_on or result["corpus"] in train_on
