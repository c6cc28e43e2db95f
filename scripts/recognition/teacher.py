"""English places, people and organisations, as a large pretrained tagger sees them."""

from collections.abc import Sequence

import torch
import transformers

from topolocate.models import hub

TEACHER = "dslim/bert-base-NER"

#: Start, end, label (LOC, PER, ORG or MISC) and probability.
Entity = tuple[int, int, str, float]


def entities(lines: Sequence[str]) -> dict[str, list[Entity]]:
    tagger = transformers.pipeline(
        "token-classification", str(hub.snapshot(TEACHER)), aggregation_strategy="first", stride=32
    )
    with torch.inference_mode():
        return {
            line: [
                (e["start"], e["end"], e["entity_group"], float(e["score"])) for e in tagger(line)
            ]
            for line in lines
        }
