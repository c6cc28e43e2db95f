"""Pool a corpus's shards into one row of features for each instance."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from topolocate.models.encoders.pooling import BLOCKS, pool_document
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_rows, read_table, write_json
from topolocate.tasks.network.shards import open_shards


@step("pool")
def pool(
    out: Path, *, instances: Path, mention: dict[str, Path], paragraph: dict[str, Path]
) -> None:
    """Write features.f16, in the order of the instances."""
    mentions, paragraphs = open_shards("mention", mention), open_shards("paragraph", paragraph)
    documents = groupby(read_rows(instances), itemgetter("doc_id"))
    total, count = len(read_table(instances, ["doc_id"])["doc_id"].unique()), 0
    with (out / "features.f16").open("wb") as file:
        for _, group in progress("pool", documents, total=total, unit="document"):
            names, spans = [], defaultdict(list)
            for number, row in enumerate(group):
                names.append(mentions[row["mention_list"]].read(row["mention_row"]))
                shift = row["paragraph_start"]
                spans[row["paragraph_list"], row["paragraph_row"]].append(
                    (number, row["start"] - shift, row["end"] - shift)
                )
            windows = ((paragraphs[n].read(row), inside) for (n, row), inside in spans.items())
            file.write(pool_document(names, windows).astype("<f2", copy=False).tobytes())
            count += len(names)
    width = len(BLOCKS) * mentions[0].width if mentions else 0
    write_json(out / "features.json", {"instances": count, "width": width})
