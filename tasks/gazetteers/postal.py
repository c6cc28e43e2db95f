"""GeoNames' postal codes, which name villages that its main table may lack."""

import re
from collections.abc import Iterator
from functools import cache

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.text.keys import normalise
from topolocate.tasks.gazetteers.divisions import state_of
from topolocate.tasks.gazetteers.lines import check_width, read_lines, read_point
from topolocate.tasks.gazetteers.rows import Row, RowCounts
from topolocate.tasks.io.archives import InputFile

FIRST_LINE = re.compile(r"[A-Z]{2}(?:\t[^\t]*){8}(?:\t-?[\d.]*){2}\t\d?")
#: At these accuracies the point is estimated from neighbouring codes, and is often far off.
_ESTIMATED = ("1", "2", "3")


def read_postal(file: InputFile, embedded: Gazetteer, counts: RowCounts) -> Iterator[Row]:
    state = cache(lambda text, country: state_of(text, country, embedded))
    seen: set[int] = set()
    for number, cells in read_lines(file, "\t"):
        check_width(file, number, cells, 12)
        country, code, name, admin1, _, admin2, _, admin3, _, lat, lon, accuracy = cells
        key = normalise(name)
        if not (key and lat) or accuracy in _ESTIMATED:
            counts.dropped["no coordinates" if key else "no name or id"] += 1
        elif (place := hash((country, key, admin1, admin2, admin3))) in seen:
            counts.repaired["another postal code of a place, merged"] += 1
        else:
            seen.add(place)
            known = state(admin1, country)
            yield {
                "id": f"post:{country}{code}-{key}".replace(" ", "-"),
                "name": name,
                **dict(zip(("lat", "lon"), read_point(file, number, lat, lon), strict=True)),
                # A firm with a code of its own has no accuracy.
                "kind": "ppl" if accuracy else "site",
                "feature": "PPLL" if accuracy else "",
                "country": country,
                "admin1": known and known.admin1,
            }
