"""What every trained model can do."""

from collections.abc import Sequence
from typing import Protocol

from topolocate.schemas.records import Document, Prediction


class Model(Protocol):
    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        """One prediction for each marked toponym, in order. Gold labels are never read.

        With `explain`, a model that can do so adds the runners-up and its reasons.
        """
        ...
