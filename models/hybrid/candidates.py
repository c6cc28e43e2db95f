"""A run of rows for each name: its entries, those of its parts, and a row for none of them."""

from collections.abc import Sequence

import numpy as np

from topolocate.models.gazetteer.index import HOWS, LANGUAGES, PART, VARIANTS
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.variants import find_candidates
from topolocate.models.hybrid import places
from topolocate.models.hybrid.language import language_features
from topolocate.models.hybrid.places import COUNTRY, NO_ROW, NONE, SORTS, STATE, TOWN, WATER
from topolocate.models.hybrid.rows import Array, Arrays, Ints, Runs, highest, matching

#: What a row stands for. Any but an entry says that the place named is absent, and where it may be:
#: at a part of its name, at the passage's centre, at the name next to it, near an entry of that
#: name, near a remembered name that is spelt alike, in a network's cell, or at none of these.
ROLES = ("entry", "part", "central", "adjacent", "namesake", "similar", "cell", "nowhere")
ENTRY, NEAR_PART, CENTRAL, ADJACENT, NAMESAKE, SIMILAR, CELL, NOWHERE = range(len(ROLES))
#: The columns that a memory fills.
REMEMBERED = ("uses", "uses_near", "name_uses", "alike", "density", "wide_density")
#: The columns that are not features.
RAW = frozenset([*places.GEOMETRY, "role", "how", "variant", "own", "preference", *REMEMBERED[:3]])


def nowhere(count: int) -> Arrays:
    return Arrays(
        row=np.full(count, NO_ROW),
        sort=np.full(count, NONE, np.int8),
        role=np.full(count, NOWHERE, np.int8),
    )


def look_up(gazetteer: Gazetteer, names: Sequence[tuple[str, str]]) -> Runs:
    """For names, each with its language."""
    texts, languages = [name for name, _ in names], [language for _, language in names]
    found = find_candidates(gazetteer, texts, languages, parts=True)
    bits = {language: 1 << bit for bit, language in enumerate(LANGUAGES)}
    own = np.array([bits.get(language, 0) for language in languages], np.int64)[found.query]
    in_language = found.languages.astype(np.int64) & own > 0
    columns = places.entry_columns(gazetteer, found.row)
    columns.update(
        language_features(columns, languages, found.query),
        role=(found.variant == PART).astype(np.int8) * np.int8(NEAR_PART),
        how=found.how,
        variant=found.variant,
        in_language=in_language,
        foreign=(found.languages > 0) & ~in_language & (found.how != HOWS.index("name")),
        in_name=found.in_name & (found.how == HOWS.index("alternate")),
        edits=found.edits,
        dissimilarity=1 - found.share,
        rare_ending=-np.log(found.probability.clip(1e-4)) / 4,
        other_kind=found.other_kind,
        **dict.fromkeys(REMEMBERED, np.zeros(len(found.row), np.float32)),
    )
    return Runs(columns, found.query).joined(nowhere(len(names)), np.arange(len(names)))


def _city_namesakes(rows: Runs, plain: Array) -> Array:
    """For a state, the size of the largest town of the same name in its country."""
    states, towns = (np.flatnonzero(plain & (rows["sort"] == sort)) for sort in (STATE, TOWN))
    which, town = matching(rows.owner[states], rows.owner[towns])
    i, j = states[which], towns[town]
    size = (rows["population"][j] + (rows["seat"][j] == 3) - 3).clip(0, 1)
    return highest(i, size * (rows["country_id"][i] == rows["country_id"][j]), len(rows))


def name_features(rows: Runs, names: Sequence[str], keys: Sequence[str], english: Array) -> Arrays:
    """What a candidate is and how its name matched, whatever the text around it."""
    sort, population, prominence = rows["sort"], rows["population"], rows["prominence"]
    entry, absent = rows["role"] == ENTRY, rows["role"] != ENTRY
    is_sort = {name: sort == number for number, name in enumerate(SORTS)}
    how = {name: rows["how"] == number for number, name in enumerate(HOWS) if number}
    variant = {name: rows["variant"] == number for number, name in enumerate(VARIANTS) if number}
    written = entry & (rows["variant"] == 0) & ~is_sort["point"]
    known, loose = rows.top(written), variant["respelt"] | variant["transliterated"]
    words: Ints = np.array([key.count(" ") + 1 for key in keys])[rows.owner]
    letters = np.log(np.array(list(map(len, keys)), np.float32).clip(1, 25))[rows.owner]
    upper = np.array([name.isupper() for name in names])[rows.owner]
    english, seen = english[rows.owner], rows["name_uses"]
    other_name, natural = how["alternate"] & ~rows["in_name"], (sort >= WATER) | (sort == 0)
    minor = is_sort["county"] | is_sort["district"]
    return Arrays(
        **is_sort,
        **how,
        **variant,
        size=np.log1p(rows["radius"] / 20) * entry,
        capital=rows["seat"] == 3,
        unpopulated=(population == 0) & entry,
        metropolis=np.maximum(population - 3, 0) * is_sort["town"],
        natural_prominence=prominence * natural,
        added_prominence=prominence * rows["added"],
        written_phrase=written & (words > 1),
        site_phrase=written & (words > 1) & is_sort["site"],
        added_phrase=rows["added"] & written & (words > 1),
        population_lead=(population - rows.top(population * entry)) * entry,
        prominence_lead=(prominence - rows.top(prominence * entry)) * entry,
        city_namesake=_city_namesakes(rows, written & ~other_name),
        bare_division=rows["in_name"] & minor,
        bare_state=rows["in_name"] & is_sort["state"],
        bare_natural=rows["in_name"] & natural,
        other_name_of_town=other_name & is_sort["town"],
        other_name_of_area=other_name & (sort <= places.DISTRICT),
        other_name_in_english=other_name & english,
        other_name_prominence=other_name * prominence,
        country_demonym=how["demonym"] & (sort == COUNTRY),
        abbreviation_in_capitals=(how["abbreviation"] | variant["code"]) & upper,
        variant_of_known=known & ~written & entry,
        loose_prominence=loose * prominence,
        loose_other_language=loose & other_name & ~rows["in_language"],
        loose_country=loose & (sort == COUNTRY) & other_name & ~rows["in_language"],
        loose_letters=loose * letters,
        loose_in_english=loose & english,
        part_size=variant["part"] * np.log1p(rows["radius"] / 20),
        part_population=variant["part"] * (population + prominence),
        small_spoken=rows["spoken"] / (1 + prominence),
        absent_phrase=absent & (words > 1),
        absent_letters=absent * letters,
        absent_known=absent & known,
        remembered=np.log1p(rows["uses"]),
        remembered_share=rows["uses"] / (seen + 0.5),
        remembered_near=rows["uses_near"] / (seen + 0.5),
        only_alike=(rows["alike"] > 0) & is_sort["point"] & entry,
        text_known=known,
        text_words=words,
        text_letters=letters,
        text_capitals=upper,
        text_english=english,
        text_entries=np.log1p(rows.total(written.astype(np.float32))),
        text_name_uses=np.log1p(rows.top(seen)),
    )
