"""Build the embedded gazetteer from public packages.

scripts/gazetteer_sources.sh SOURCES
pip install pyshp shapely
python scripts/build_gazetteer.py SOURCES
"""

import argparse
from collections import Counter
from pathlib import Path

from embedded import (
    airports,
    conventions,
    geonames,
    natural_earth,
    united_states,
    well_known,
    wordnet,
)
from embedded.atlas import Atlas, DraftPlace

from topolocate.models.gazetteer.index import NamedPlace, write_index
from topolocate.models.gazetteer.prominence import write_prominence
from topolocate.schemas.records import Place, class_of

DATA = Path(__file__).parents[1] / "models" / "data"
KINDS = {
    "region": ("CONT", "RGN"),
    "water": ("OCN", "SEA", "GULF", "BAY", "STRT", "CHN", "SD", "LK", "RSV", "FLLS", "STM"),
    "site": ("AIRP", "LMK", "PRK"),
}


def gather(sources: Path) -> list[DraftPlace]:
    atlas = Atlas()
    geonames.add_countries(atlas, sources)
    geonames.add_divisions_and_towns(atlas, sources)
    united_states.add_places(atlas, sources)
    geonames.add_points(atlas, sources)
    natural_earth.measure_divisions(atlas, sources)
    geonames.estimate_divisions(atlas)
    natural_earth.add_features(atlas, sources)
    natural_earth.add_rivers(atlas, sources)
    airports.add_airports(atlas, sources)
    well_known.add_well_known(atlas)
    wordnet.add_english(atlas, sources)
    conventions.add_conventions(atlas)
    conventions.tidy(atlas)
    return [draft for draft in atlas.places.values() if draft.lat is not None]


def entry(draft: DraftPlace) -> NamedPlace:
    other = next((kind for kind, codes in KINDS.items() if draft.feature in codes), "terrain")
    place = Place(
        draft.id,
        draft.name,
        round(draft.lat, 4),
        round(draft.lon, 4),
        class_of(draft.feature) or other,
        draft.feature,
        draft.country,
        draft.admin1,
        draft.admin2,
        draft.population,
        draft.area_km2 and round(draft.area_km2),
    )
    alternates = draft.alternates - draft.demonyms
    return NamedPlace(
        place, *(tuple(sorted(n)) for n in (alternates, draft.abbreviations, draft.demonyms))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", type=Path, help="the folder that gazetteer_sources.sh filled")
    parser.add_argument("-o", "--output", type=Path, default=DATA, help="the folder to write in")
    parser.add_argument("--plain", action="store_true", help="skip compression, for a quick trial")
    arguments = parser.parse_args()
    drafts = gather(arguments.sources)
    write_index(arguments.output / "gazetteer", map(entry, drafts), compress=not arguments.plain)
    write_prominence(
        arguments.output / "prominence.npz", {d.id: (d.spellings, d.english) for d in drafts}
    )
    print(f"{len(drafts):,} places:", dict(Counter(d.feature for d in drafts).most_common(16)))


if __name__ == "__main__":
    main()
