"""The kind and GeoNames feature code for the words that tables and maps use."""

import re
from functools import lru_cache

from topolocate.models.text.keys import normalise
from topolocate.schemas.records import class_of

_WORDS = {
    "capital": {"PPLC": "capital"},
    "ppl": {
        "PPL": "ppl, city, town, village, hamlet, locality, settlement, settlement modern",
        "PPLX": "neighbourhood, neighborhood, suburb, quarter, borough, macrohood, microhood",
    },
    "civil": {
        "PCLI": "country",
        "ADM1": "state, province, adm1st",
        "ADM2": "county, district, adm2nd",
        "ADM3": "municipality, commune, township, adm3rd",
        "ADMD": "civil",
    },
    "region": {"RGN": "region"},
    "water": {
        **{"": "water, waterbody, water open", "STM": "river, stream, creek", "CNL": "canal"},
        **{"LK": "lake", "RSV": "reservoir", "BAY": "bay", "SPNG": "spring", "GLCR": "glacier"},
    },
    "terrain": {
        **{"": "terrain", "MT": "mountain, peak, volcano", "HLL": "hill", "PASS": "pass, saddle"},
        **{"ISL": "island, isle, islet", "ISLS": "archipelago", "CAPE": "cape", "VAL": "valley"},
        **{"FRST": "forest, wood", "BCH": "beach", "RDGE": "ridge"},
    },
    "site": {
        **{"": "site, landmark, ", "ST": "street, road", "SQR": "square", "BDG": "bridge"},
        **{"AIRP": "airport, aerodrome", "RSTN": "railwaystation, halt", "BLDG": "building"},
        **{"SCH": "school, edu, college, kindergarten", "UNIV": "university", "MUS": "museum"},
        **{"HSP": "hospital, clinic", "CH": "church, cathedral, place of worship"},
        **{"TMPL": "temple, sanctuary", "FT": "fort, castle", "CMTY": "cemetery", "DAM": "dam"},
        **{"MNMT": "monument, memorial", "PRK": "park, garden", "STDM": "stadium", "FRM": "farm"},
        **{"THTR": "theatre", "HTL": "hotel", "REST": "restaurant, cafe, pub, bar, fast food"},
    },
}
_TYPES = {
    word: (kind, feature)
    for kind, features in _WORDS.items()
    for feature, words in features.items()
    for word in words.split(", ")
}


@lru_cache(maxsize=4096)
def type_of(text: str) -> tuple[str, str] | None:
    """Of a list such as "temple-2|fort", the first word that is known counts."""
    if text.isupper() and normalise(text) not in _TYPES and (kind := class_of(text)):
        return kind, text
    words = (normalise(re.sub(r"-\d+$|[:(].*", "", word)) for word in text.split("|"))
    return next((_TYPES[word] for word in words if word in _TYPES), None)
