"""The US Geographic Names Information System, with the headers of before 2021 or since."""

import re
from collections.abc import Iterator
from functools import cache

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.tasks.gazetteers.lines import check_width, read_lines, read_point
from topolocate.tasks.gazetteers.rows import Row, RowCounts
from topolocate.tasks.io.archives import InputFile

HEADER = re.compile(r"feature_id\|feature_name\|.*", re.IGNORECASE)

_NEEDED = ("feature_id", "feature_name", "feature_class", "prim_lat_dec", "prim_long_dec")
#: The GeoNames feature code for each GNIS class, by kind. Any other class is a site.
_FEATURES = {
    "ppl": {"Populated Place": "PPL", "Census": "PPL"},
    "civil": {"Civil": "ADMD"},
    "region": {"Area": "AREA", "Park": "PRK", "Reserve": "RES", "Military": "MILB"},
    "water": {
        **{"Stream": "STM", "Arroyo": "WAD", "Canal": "CNL", "Channel": "CHN", "Gut": "INLT"},
        **{"Lake": "LK", "Reservoir": "RSV", "Bay": "BAY", "Harbor": "HBR", "Sea": "SEA"},
        **{"Falls": "FLLS", "Rapids": "RPDS", "Spring": "SPNG", "Swamp": "SWMP", "Bend": "STMB"},
        **{"Glacier": "GLCR"},
    },
    "terrain": {
        **{"Summit": "MT", "Range": "MTS", "Ridge": "RDGE", "Gap": "GAP", "Valley": "VAL"},
        **{"Island": "ISL", "Cape": "CAPE", "Beach": "BCH", "Bar": "BAR", "Isthmus": "ISTH"},
        **{"Cliff": "CLF", "Pillar": "RK", "Arch": "ARCH", "Bench": "BNCH", "Slope": "SLP"},
        **{"Flat": "PLN", "Plain": "PLN", "Basin": "DPR", "Crater": "CRTR", "Lava": "LAVA"},
        **{"Forest": "FRST", "Woods": "FRST"},
    },
    "site": {"Airport": "AIRP", "Bridge": "BDG", "Church": "CH", "Dam": "DAM", "School": "SCH"},
}
_TYPES = {name: (kind, code) for kind, codes in _FEATURES.items() for name, code in codes.items()}
_HISTORICAL = " (historical)"
_MUNICIPALITY = re.compile(r"(Township|Town|City|Village|Borough) of (.+)")


def read_gnis(file: InputFile, embedded: Gazetteer, counts: RowCounts) -> Iterator[Row]:
    @cache
    def state_name(state: str) -> str | None:
        places = (match.place for match in embedded.lookup(state))
        names = (p.name for p in places if (p.country, p.feature) == ("US", "ADM1"))
        return next(names, state or None)

    @cache
    def county_name(county: str, state: str | None) -> str | None:
        """GNIS says "Bath" where other gazetteers say "Bath County"."""
        places = (
            m.place
            for word in ("County", "Parish", "Borough")
            for m in embedded.exact(f"{county} {word}")
        )
        names = (p.admin2 or p.name for p in places if (p.admin1, p.feature) == (state, "ADM2"))
        return next(names, county) if county else None

    lines = read_lines(file, "|")
    header = [cell.lower() for cell in next(lines)[1]]
    if missing := [column for column in _NEEDED if column not in header]:
        raise InputError(
            f"{file.name}: a GNIS table with no column {missing[0]}. Use a Domestic Names file."
        )
    for number, cells in lines:
        check_width(file, number, cells, len(header))
        row = dict(zip(header, cells, strict=True))
        id, title, group, lat, lon = (row[column] for column in _NEEDED)
        # GNIS puts a feature whose place is unknown at 0, 0.
        point = read_point(file, number, lat or "0", lon or "0")
        if point == (0, 0) or not title:
            counts.dropped["no coordinates" if title else "no name or id"] += 1
            continue
        name = title.removesuffix(_HISTORICAL)
        kind, feature = _TYPES.get(group, ("site", ""))
        state = state_name(row.get("state_name") or row.get("state_alpha", ""))
        county = county_name(row.get("county_name", ""), state)
        alternates = []
        if group == "Census":
            name = name.removesuffix(" Census Designated Place")
        elif kind == "civil" and name == county:
            feature = "ADM2"
        elif kind == "civil" and (municipality := _MUNICIPALITY.fullmatch(name)):
            alternates = [municipality[2], f"{municipality[2]} {municipality[1]}"]
        elif kind == "ppl" and name != title:
            feature = "PPLH"
        yield {
            **{"id": f"gnis:{id}", "name": name, "lat": point[0], "lon": point[1], "kind": kind},
            **{"feature": feature, "country": "US", "admin1": state, "admin2": county},
            "alternates": alternates,
        }
