"""The interval of a class learner's accuracy."""

from typing import Any

from topolocate.models.evaluation.metrics import score
from topolocate.models.geo.geodesy import MISS_KM
from topolocate.schemas.records import CLASSES


def class_interval(rows: dict[str, list[Any]]) -> list[float] | None:
    """The interval of the percentage given the right class, by scoring a wrong one as a miss."""
    known = [row for row, kind in enumerate(rows["gold_kind"]) if kind in CLASSES]
    errors = [MISS_KM * (rows["kind"][row] != rows["gold_kind"][row]) for row in known]
    return score(errors, [rows["doc_id"][row] for row in known])["intervals"].get("accuracy_161")
