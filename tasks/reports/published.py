"""Other people's figures, for the corpora that have them."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _figures() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / "published.toml").read_text("utf-8"))


def published_for(corpus: str) -> dict[str, Any]:
    """`results`, `caveat` and perhaps `statistics`; empty for a corpus of another name.

    The whole name must match, case and punctuation apart: "lgl-sample" is not LGL.
    """
    return _figures()["corpora"].get(re.sub(r"[\W_]", "", corpus.lower()), {})


def published_classes() -> dict[str, Any]:
    """`results` and `caveat` of the class learners, which were measured on licensed corpora."""
    return _figures()["classes"]
