"""Settings and tables of the Wikipedia steps."""

import pyarrow as pa
from pydantic import Field

from topolocate.schemas.settings import Settings
from topolocate.schemas.tables import POINT, table_schema


class WikipediaSettings(Settings):
    wiki_instances: int = Field(
        15000, ge=1, le=1_000_000, description="Most Wikipedia links to train on"
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice")


#: Every article and redirect of a dump, or every row of a table of titles (which has no ids).
PAGES = table_schema(
    "wikipedia_pages",
    ("page_id", pa.int64()),
    ("title", pa.string()),
    ("redirect", pa.string()),
    *POINT,
)

#: The primary coordinates on Earth in a geo_tags dump.
GEO_TAGS = table_schema("wikipedia_geo_tags", ("page_id", pa.int64()), *POINT)

#: What is kept of each article, so that a dump is decompressed only once.
ARTICLES = table_schema(
    "wikipedia_articles",
    ("title", pa.string()),
    ("paragraphs", pa.list_(pa.string())),  # wikitext
    ("targets", pa.string()),  # of all its links, in prose or not, one to a line
)

#: Clean paragraphs. The lists have an item for each link to a located page, in reading order.
PARAGRAPHS = table_schema(
    "wikipedia_paragraphs",
    ("doc_id", pa.string()),
    ("digest", pa.uint64()),  # of the title, text and spans: what the sample is drawn by
    ("text", pa.string()),
    ("start", pa.list_(pa.int32())),
    ("end", pa.list_(pa.int32())),
    ("target", pa.list_(pa.string())),
    ("lat", pa.list_(pa.float64())),
    ("lon", pa.list_(pa.float64())),
)
