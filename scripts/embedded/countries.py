"""Countries as statistical tables write them."""

import csv
import re
from collections import Counter
from pathlib import Path

from embedded.atlas import Atlas
from topolocate.models.text.keys import normalise

_TERMS = ("Preferred Term", "ISO Alt Term", "DGACM Alt Term", "English Short", "M49 English")
_SHORT = {"Democratic": "Dem.", "Republic": "Rep.", "Federated States": "Fed. Sts."}
_FORMAL = re.compile(r"(?:[Tt]he )?([^,]*(?:Republic|States?|Kingdom)) of (?:the )?(?!the$)([^,]+)")


def _shortened(name: str) -> str:
    return re.sub("|".join(_SHORT), lambda word: _SHORT[word[0]], name)


def add_table_names(atlas: Atlas, sources: Path) -> None:
    """The United Nations' names, and formal ones inverted and shortened: "Yemen, Rep."."""
    [path] = (sources / "python/hdx/location").glob("Countries*.csv")
    with path.open(encoding="utf-8") as file:
        rows = {row["ISO 3166-1 Alpha 2-Codes"]: row for row in csv.DictReader(file)}
    found = {}
    for code, country in atlas.countries.items():
        row = rows.get(code, {})
        names = found[code] = {row.get(term) or country.name for term in _TERMS}
        for name in (*country.alternates, row.get("English Formal", "")):
            if formal := _FORMAL.fullmatch(name):
                inverted = f"{formal[2]}, {formal[1]}"
                names |= {inverted, f"{inverted} of"}
        names |= set(map(_shortened, names))
    claims = Counter(key for names in found.values() for key in set(map(normalise, names)))
    for code, names in found.items():
        atlas.countries[code].also(name for name in names if claims[normalise(name)] == 1)
