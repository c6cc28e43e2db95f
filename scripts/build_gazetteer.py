"""Build the embedded gazetteer from public packages.

scripts/gazetteer_sources.sh SOURCES
pip install pyshp simplemma==2.0.0 opencc-python-reimplemented
python scripts/build_gazetteer.py SOURCES
"""

import argparse
import gc
import pickle
from collections.abc import Iterator
from pathlib import Path

from embedded import (
    affixes,
    airports,
    borders,
    conventions,
    countries,
    divisions,
    geoboundaries,
    geonames,
    indonesia,
    korea,
    languages,
    natural_earth,
    overture,
    postal,
    united_states,
    villages,
    well_known,
    wikidata,
    wordnet,
)
from embedded.atlas import Atlas
from embedded.merging import is_town

from topolocate.models.gazetteer.borders import Borders
from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.index import PROMINENT, Index
from topolocate.models.text.keys import normalise
from topolocate.schemas.records import Place, class_of

DATA = Path(__file__).parents[1] / "models" / "data"
KINDS = {
    "region": ("CONT", "RGN"),
    "water": ("OCN", "SEA", "GULF", "BAY", "STRT", "CHN", "SD", "LK", "RSV", "FLLS", "STM"),
    "site": ("AIRP", "LMK", "PRK"),
}


def add_towns(atlas: Atlas, sources: Path, folder: Path) -> None:
    """The order of these steps decides which namesakes merge, and so the released ids."""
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
    geonames.locate_counties(atlas, sources)
    well_known.add_places(atlas, "history.txt")
    well_known.add_places(atlas, "features.txt")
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


def add_villages(atlas: Atlas, sources: Path, folder: Path) -> None:
    borders.add_borders(atlas, sources, folder / "borders.npz")
    surveyor = divisions.Surveyor(atlas, Borders(folder / "borders.npz"))
    languages.add_other_scripts(atlas, sources)
    overture.add_places(atlas, sources, surveyor)
    indonesia.add_places(atlas, sources, surveyor)
    korea.add_places(atlas, sources, surveyor)
    villages.add_villages(atlas, sources, surveyor)


def add_details(atlas: Atlas, sources: Path, folder: Path) -> None:
    surveyor = divisions.Surveyor(atlas, Borders(folder / "borders.npz"))
    airports.add_codes(atlas, sources)
    geonames.estimate_divisions(atlas)
    geoboundaries.add_districts(atlas, sources, surveyor)
    divisions.add_seats(surveyor.counties, atlas.places.values())
    divisions.add_cities(atlas, geonames.uncoded_towns(atlas, sources))
    natural_earth.add_table_names(atlas, sources)
    countries.add_table_names(atlas, sources)
    languages.drop_names_of_past_states(atlas)
    languages.add_short_forms(atlas, sources)
    wordnet.drop_names_of_features(atlas)
    languages.tag_by_script(atlas)
    wikidata.add_cities(atlas)
    wikidata.settle_shared(atlas)


def gather(sources: Path, folder: Path, cache: Path | None) -> Atlas:
    stages = [add_towns, add_villages, add_details]
    files = [cache and cache / f"{stage.__name__}.pickle" for stage in stages]
    done = max((at + 1 for at, file in enumerate(files) if file and file.exists()), default=0)
    atlas = pickle.loads(files[done - 1].read_bytes()) if done else Atlas()
    for stage, file in zip(stages[done:], files[done:], strict=True):
        stage(atlas, sources, folder)
        print(f"{stage.__name__}: {len(atlas.places):,} places", flush=True)
        if file:
            file.write_bytes(pickle.dumps(atlas))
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
            draft.area_km2 and float(f"{draft.area_km2:.3g}"),
            states.get((draft.country, draft.admin1)),
            counties.get((draft.country, draft.admin1, draft.admin2)),
            draft.wikidata,
            draft.city or (draft.name if is_town(draft) and draft.feature != "PPLX" else None),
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
    parser.add_argument("--affixes", action="store_true", help="learn the endings of names again")
    parser.add_argument(
        "--cache", type=Path, help="a folder for each stage's result: delete those to be redone"
    )
    arguments = parser.parse_args()
    gc.disable()  # millions of objects live to the end, and collections would take half the time
    folder = arguments.output / "gazetteer"
    for needed in (folder, arguments.cache or folder):
        needed.mkdir(parents=True, exist_ok=True)
    atlas = gather(arguments.sources, folder, arguments.cache)
    print(write_index(folder, entries(atlas), compress=True))
    if arguments.affixes:
        affixes.write_affixes(Index(folder), folder / "affixes.json.xz")


if __name__ == "__main__":
    main()
