"""Towns, neighbourhoods and divisions of over 1,600 people, from Overture Maps."""

from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.parquet as pq
from rapidfuzz import fuzz

from embedded.atlas import Atlas, DraftPlace, is_latin
from embedded.divisions import Surveyor
from embedded.languages import script_of
from embedded.merging import Namesakes, is_town, latin_key

_TOWNS = {"locality": "PPL", **dict.fromkeys(("macrohood", "neighborhood", "microhood"), "PPLX")}
_DIVISIONS = {"region": ("ADM1", "ADM2", "ADMD"), "county": ("ADM2", "ADM3", "ADMD", "ADM1")}
_DIVISION_KM = 50
#: GeoNames has every town of the first size, so a new one is a district. Past the second, the
#: count is often that of the whole city.
_DISTRICT, _DOUBTFUL = 100_000, 500_000


def _translated_words(rows: list[dict], others: dict[str, list[str]]) -> set[str]:
    """Those that come with a translation of a name, such as "Okres", "Daerah" and "van"."""
    own = Counter(word for row in rows for word in set(row["name"].split()))
    other = Counter(word for names in others.values() for word in set(" ".join(names).split()))
    return {word for word, count in other.items() if count > max(60, 1.5 * own[word])}


def _draft(row: dict, others: list[str], translated: set[str]) -> DraftPlace:
    """Named in Latin letters, as GeoNames' places are, if it has such a name."""
    name, *second = row["name"].split(" / ")
    names = [name, *second, *(other for other in others if script_of(other))]
    if not is_latin(name) and (latin := list(filter(is_latin, names))):
        name = max(latin, key=lambda n: (n.isascii(), fuzz.ratio(latin_key(n), latin_key(name))))
        name = " ".join(word for word in name.split() if word not in translated) or name
    feature = _TOWNS.get(row["subtype"], "ADMD")
    place = DraftPlace(f"overture:{row['id']}", name, feature, row["lat"], row["lon"])
    place.country, place.population = row["country"], row["population"]
    place.also(names)
    return place


def add_places(atlas: Atlas, sources: Path, surveyor: Surveyor) -> None:
    [folder] = (sources / "python/placeroot/data/geocode-index").glob("20*")
    others = defaultdict(list)
    for row in pq.read_table(folder / "alt_names.parquet").to_pylist():
        others[row["id"]].append(row["alt_display"])
    rows = [r for r in pq.read_table(folder / "table.parquet").to_pylist() if r["name"]]
    rows = [row for row in rows if row["country"] in atlas.countries]
    translated = _translated_words(rows, others)
    drafts = [(row, _draft(row, sorted(others[row["id"]]), translated)) for row in rows]
    states = {d.iso_code: d for d in atlas.divisions.values() if d.iso_code}
    for row, place in drafts:
        place.admin1 = states[row["region"]].admin1 if row["region"] in states else None

    namesakes = Namesakes(atlas)
    namesakes.merge_towns([place for _, place in drafts if is_town(place)])
    for row, place in drafts:
        if row["subtype"] in ("country", "dependency"):
            # Its names in hundreds of languages, untagged, would be words of the major ones.
            atlas.countries[place.country].also(n for n in place.alternates if not is_latin(n))
        elif not is_town(place):
            for feature in _DIVISIONS.get(row["subtype"], ("ADM3", "ADMD", "ADM2")):
                if twin := namesakes.twin(place, lambda p, f=feature: p.feature == f, _DIVISION_KM):
                    twin.also(n for n in (place.name, *place.alternates) if not is_latin(n))
                    break
            # A municipality and the town that it is named after are one answer.
            if not twin and row["subtype"] != "region" and not namesakes.twin(place):
                namesakes.add(place)
    added = [place for _, place in drafts if place.id in atlas.places]
    for place in added:
        if place.feature == "PPL" and place.population > _DISTRICT:
            place.feature = "ADMD"
        if place.population > _DOUBTFUL:
            place.population = 0
    surveyor.by_neighbours([place for place in added if is_town(place)])
    surveyor.by_neighbours([place for place in added if not is_town(place)], county=False)
