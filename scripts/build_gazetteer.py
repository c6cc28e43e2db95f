"""Build the embedded gazetteer from public packages.

scripts/gazetteer_sources.sh SOURCES
pip install pyshp shapely simplemma==2.0.0 opencc-python-reimplemented
python scripts/build_gazetteer.py SOURCES
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from embedded import (
    affixes,
    airports,
    borders,
    conventions,
    geonames,
    languages,
    natural_earth,
    postal,
    united_states,
    well_known,
    wordnet,
)
from embedded.atlas import Atlas

from topolocate.models.gazetteer.index import PROMINENT, Index, NamedPlace, write_index
from topolocate.models.gazetteer.names import normalise
from topolocate.schemas.records import Place, class_of

DATA = Path(__file__).parents[1] / "models" / "data"
KINDS = {
    "region": ("CONT", "RGN"),
    "water": ("OCN", "SEA", "GULF", "BAY", "STRT", "CHN", "SD", "LK", "RSV", "FLLS", "STM"),
    "site": ("AIRP", "LMK", "PRK"),
}


def gather(sources: Path) -> Atlas:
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
    well_known.add_places(atlas, "well_known.txt")
    wordnet.add_english(atlas, sources)
    conventions.add_conventions(atlas)
    conventions.tidy(atlas)
    # The steps above merge namesakes, which decides their ids. Those below change no id.
    geonames.locate_counties(atlas, sources)
    well_known.add_places(atlas, "history.txt")
    well_known.add_places(atlas, "features.txt")
    well_known.add_wikidata(atlas)
    natural_earth.describe_divisions(atlas, sources)
    languages.add_geonames(atlas, sources)
    languages.add_cldr(atlas, sources)
    languages.add_adjectives(atlas, sources)
    languages.add_translations(atlas)
    languages.add_chinese_scripts(atlas)
    languages.drop_generic_words(atlas)
    languages.drop_clashing_demonyms(atlas)
    languages.drop_names_of_past_states(atlas)
    postal.add_villages(atlas, sources)
    return atlas


def entries(atlas: Atlas) -> Iterator[NamedPlace]:
    states = {(d.country, d.name): d.iso_code for d in atlas.divisions.values() if not d.admin2}
    counties: dict[tuple[str | None, ...], str | None] = {}
    for code, d in atlas.divisions.items():
        if d.admin2:  # a name that two counties of a state share tells neither
            key = d.country, d.admin1, d.admin2
            counties[key] = None if key in counties else code
    for draft in atlas.places.values():
        if draft.lat is None:
            continue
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
            states.get((draft.country, draft.admin1)),
            counties.get((draft.country, draft.admin1, draft.admin2)),
            draft.wikidata,
        )
        groups = draft.alternates - draft.demonyms, draft.abbreviations, draft.demonyms
        names = len(set(map(normalise, {draft.name, *draft.alternates})))
        # A place is listed by hand because it is well known, however few names it is given.
        prominence = max(names, draft.spellings, 2 * PROMINENT * draft.listed)
        codes = list(filter(None, (draft.iso_code, draft.alpha3)))
        yield NamedPlace(place, *map(sorted, groups), draft.languages, prominence, codes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", type=Path, help="the folder that gazetteer_sources.sh filled")
    parser.add_argument("-o", "--output", type=Path, default=DATA, help="the folder to write in")
    parser.add_argument("--plain", action="store_true", help="skip compression, for a quick trial")
    arguments = parser.parse_args()
    folder, atlas = arguments.output / "gazetteer", gather(arguments.sources)
    print(write_index(folder, entries(atlas), compress=not arguments.plain))
    borders.add_borders(atlas, arguments.sources, folder / "borders.npz")
    affixes.write_affixes(Index(folder), folder / "affixes.json.xz")


if __name__ == "__main__":
    main()
