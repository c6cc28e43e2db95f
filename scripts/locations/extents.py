"""Measure countries and states by their towns: a circle of the same area misses a long one."""

import json
import math

import numpy as np
import pyarrow.compute as pc

from locations.fitting import COVERAGE
from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.models.locations.linear import DATA

_LEAST_TOWNS = 10


def write_extents() -> None:
    """By id, the radius in km around the area's point that holds nine in ten of its towns."""
    table = Index(EMBEDDED).table()
    kind, feature = (table[name].cast("string") for name in ("kind", "feature"))
    towns = table.filter(pc.equal(kind, "ppl"))
    vectors = to_vectors(towns["lat"].to_numpy(), towns["lon"].to_numpy())
    towns = towns.select(["country", "admin1"]).append_column("at", [np.arange(len(towns))])
    extents = {}
    for keys, pattern in ((["country"], "^PCL[^H]"), (["country", "admin1"], "^ADM1$")):
        groups = towns.group_by(keys).aggregate([("at", "list")])
        names = zip(*(groups[key].to_pylist() for key in keys), strict=True)
        inside = dict(zip(names, groups["at_list"].to_numpy(), strict=True))
        for area in table.filter(pc.match_substring_regex(feature, pattern)).to_pylist():
            own = inside.get(tuple(area[key] for key in keys), ())
            if len(own) >= _LEAST_TOWNS and all(area[key] for key in keys):
                km = great_circle_km(vectors[own], to_vectors(area["lat"], area["lon"]))
                extents[area["id"]] = math.ceil(np.quantile(km, COVERAGE))
    (DATA / "extents.json").write_text(json.dumps(extents, sort_keys=True) + "\n")
