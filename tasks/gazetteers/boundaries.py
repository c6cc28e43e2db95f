"""The features of a GIS file as places: districts, postal areas, or a user's own sites."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from hashlib import sha256

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.tasks.gazetteers.divisions import state_of
from topolocate.tasks.gazetteers.layers import GisLayer, areas_km2, central_points
from topolocate.tasks.gazetteers.rows import Row, RowCounts
from topolocate.tasks.gazetteers.table import MAX_NAME
from topolocate.tasks.io.fields import listed, spelling

#: Parts of one name that are this many degrees apart are still one place.
_GAP = 0.05


def _headed(layer: GisLayer, pattern: str) -> list[str]:
    return [name for name in layer.columns.column_names if re.fullmatch(pattern, spelling(name))]


def level_of(layer: GisLayer) -> int | None:
    """That of an official file's divisions, as OCHA, GADM or geoBoundaries mark it."""
    for column in _headed(layer, "shapetype"):
        if level := re.fullmatch(r"ADM(\d)", str(layer.columns[column][:1].to_pylist())[2:-2]):
            return int(level[1])
    return layer.name_column()[1]


def _joined(layer: GisLayer, names: list[tuple[str, ...]]) -> Iterator[list[int]]:
    """Features of one name that touch, as the mainland and the islands of a district do."""
    import shapely

    named = defaultdict(list)
    for at, name in enumerate(names):
        if name[0] and layer.shapes[at] is not None and not layer.shapes[at].is_empty:
            named[name].append(at)
    for members in named.values():
        shapes = layer.shapes[members]
        if len(members) == 1:
            yield members
            continue
        tree, left = shapely.STRtree(shapes), set(range(len(members)))
        while left:
            left.remove(first := min(left))
            group = [first]
            for at in group if shapes[first].area else ():
                group += (touching := sorted(left & {*tree.query(shapes[at], "dwithin", _GAP)}))
                left -= {*touching}
            yield [members[at] for at in group]


def read_features(
    layer: GisLayer, source: str, embedded: Gazetteer, counts: RowCounts
) -> Iterator[Row]:
    import shapely

    def texts(column: str | None) -> list[str]:
        values = layer.columns[column].to_pylist() if column else [None] * len(layer.shapes)
        return [" ".join(str("" if v is None else v).split())[:MAX_NAME] for v in values]

    (column, _), level = layer.name_column(), level_of(layer)
    if column is None:
        raise InputError(
            f"{layer.name}: no column holds the places' names; there are "
            f"{listed(layer.columns.column_names)}. Call one of them `name`."
        )
    own = rf"adm(in)?{level}(ref|al|name|[a-z]{{2}}$).*|varname{level}"
    others = _headed(layer, f"{own}|{re.escape(spelling(column))}[a-z]{{2}}|alt(ernate)?names?")
    code = _headed(layer, f"adm(in)?{level}pcode?|gid{level}|shapeid") + _headed(layer, "id|pcode")
    parent = _headed(layer, "adm(in)?1(en|name|fr|es|pt)|name1") if level != 1 else []
    names, parents, codes = (
        texts(column),
        texts(next(iter(parent), None)),
        texts(next(iter(code), None)),
    )
    alternates = list(map(texts, others))
    groups = list(_joined(layer, list(zip(names, parents, strict=True))))
    counts.dropped.update({"no name or shape": len(names) - sum(map(len, groups))})
    shapes = np.array([shapely.union_all(layer.shapes[group]) for group in groups], object)
    state = cache(lambda text: state_of(text, None, embedded))
    for group, lat, lon, area in zip(
        groups, *central_points(shapes), areas_km2(shapes), strict=True
    ):
        name, at = names[group[0]], group[0]
        written = [name, *(other[at] for other in alternates)]
        digest = sha256(f"{name} {lat:.3f} {lon:.3f}".encode()).hexdigest()[:12]
        feature = "ADMD" if level is None else f"ADM{level}" if level else "PCLI"
        known = state(parents[at])
        yield {
            "id": f"{source}:{codes[at] or digest}",
            "name": name,
            # "Kaivopuisto - Ullanlinna" is an area of two neighbourhoods.
            "alternates": [p for n in written for p in (n, *re.split(r" - |\|", n)) if p],
            **{"lat": lat, "lon": lon, "area_km2": area or None},
            **({"kind": "civil", "feature": feature} if area else {"kind": "site", "feature": ""}),
            "admin1": name if level == 1 else known and known.admin1,
            "admin2": name if level == 2 else None,
        }
