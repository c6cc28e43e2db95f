"""How ambiguous a collection's toponyms are (Garbin and Mani, section 2)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from topolocate.models.classes.discriminators import has_discriminator
from topolocate.models.classes.machine_tags import Annotator, MachineTags
from topolocate.models.classes.namesakes import keep_places
from topolocate.models.classes.scan import scan
from topolocate.models.classes.senses import Senses, size
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM, great_circle_km, to_vectors
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Document, Place
from topolocate.tasks.engine.progress import progress

MAX_WINDOW = 100
LISTED_NAMES = 20


@dataclass(slots=True)
class _NameCounts:
    name: str
    entries: int
    rivals: float  # the share of its entries' size that lies far from the preferred one
    preferred: str
    mentions: int = 0
    bare: int = 0


class _Tally:
    def __init__(self, window: int) -> None:
        self.window = window
        self.names: dict[str, _NameCounts] = {}
        self.repeats: Counter[bool] = Counter()  # by whether they are bare

    def add(self, tags: MachineTags, spellings: Sequence[str]) -> None:
        history = defaultdict(list)
        for index, (key, senses) in enumerate(zip(tags.names, tags.senses, strict=True)):
            if not (place := senses.preferred):
                continue
            if key not in self.names:
                where = ", ".join(filter(None, (place.kind, place.admin1, place.country)))
                spelling = " ".join(spellings[index].split())
                self.names[key] = _NameCounts(
                    spelling, len(senses.matches), _rivals(senses, place), where
                )
            bare = not has_discriminator(tags.passage, tags.senses, index, self.window)
            self.names[key].mentions += 1
            self.names[key].bare += bare
            history[key].append(bare)
        for first, *later in history.values():
            if not first:
                self.repeats.update(later)

    def figures(self) -> dict[str, Any]:
        ambiguous = [name for name in self.names.values() if name.entries > 1]
        never = sum(name.bare == name.mentions for name in ambiguous)
        mentions = sum(name.mentions for name in ambiguous)
        return {
            "mentions": sum(name.mentions for name in self.names.values()),
            "names": len(self.names),
            "ambiguous_names": len(ambiguous),
            "bare_names": never,
            "bare_names_percent": _percent(never, len(ambiguous)),
            "bare_mentions_percent": _percent(sum(name.bare for name in ambiguous), mentions),
            "repeats": self.repeats.total(),
            "bare_repeats_percent": _percent(self.repeats[True], self.repeats.total()),
        }

    def worst(self) -> list[dict[str, Any]]:
        """The names whose bare mentions are likeliest to lie far from the preferred entry."""
        ambiguous = (name for name in self.names.values() if name.rivals and name.bare)
        ranked = sorted(ambiguous, key=lambda name: (-name.bare * name.rivals, name.name))
        keys = ("name", "entries", "mentions", "bare", "preferred")
        return [{key: getattr(name, key) for key in keys} for name in ranked[:LISTED_NAMES]]


def _rivals(senses: Senses, preferred: Place) -> float:
    """Luxembourg the country is no rival of its capital: either answer is near enough."""
    matches = senses.matches
    points = to_vectors([m.place.lat for m in matches], [m.place.lon for m in matches])
    far = great_circle_km(points, to_vectors(preferred.lat, preferred.lon)) > NEAR_KM
    sizes = [size(match) + 1 for match in matches]
    return float(far @ sizes) / sum(sizes)


def _percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def measure(
    documents: Iterable[Document],
    gazetteer: Gazetteer,
    *,
    window: int = 5,
    case_sensitive: bool = True,
) -> dict[str, Any]:
    """The paper's figures over every gazetteer match, and under "places" over the likely places.

    A document whose toponyms are marked keeps them, in both.
    """
    if not 1 <= window <= MAX_WINDOW:
        raise SettingsError(f"window {window}: give a number of tokens from 1 to {MAX_WINDOW}.")
    annotator = Annotator(gazetteer)
    matches, places = _Tally(window), _Tally(window)
    count = 0
    for document in progress("ambiguity", documents, unit="document"):
        count += 1
        text, marked = document.text, document.toponyms
        found = scan(text, gazetteer, case_sensitive=case_sensitive) if marked is None else marked
        tags = annotator.tag(text, found)
        matches.add(tags, [toponym.text for toponym in found])
        kept = keep_places(text, found, annotator, {}) if marked is None else marked
        if len(kept) < len(found):
            tags = annotator.tag(text, kept)
        places.add(tags, [toponym.text for toponym in kept])
    if not count:
        raise InputError("There is no text to measure. Give a file with at least one document.")
    return {
        "documents": count,
        "window": window,
        **matches.figures(),
        "places": places.figures(),
        "worst": places.worst(),
    }


_ROWS = {
    "mentions": "Mentions found",
    "names": "Distinct names",
    "ambiguous_names": "Ambiguous names (several gazetteer entries)",
    "bare_names_percent": "  that never have a discriminator (paper: 67.82%)",
    "bare_mentions_percent": "  their mentions with no discriminator",
    "repeats": "Repeats after a discriminated first mention",
    "bare_repeats_percent": "  that are bare (paper: 73%)",
}


def describe(result: dict[str, Any]) -> str:
    """What `measure` found, as text for a terminal."""
    lines = [
        f"{result['documents']:,} documents, discriminators within ±{result['window']} tokens",
        "",
        f"{'':52}{'All matches':>13}{'Likely places':>15}",
    ]
    for key, label in _ROWS.items():
        lines.append(f"{label:52}{_cell(result[key]):>13}{_cell(result['places'][key]):>15}")
    if result["worst"]:
        lines += [
            "",
            "The names that matter most (often bare, and with a sizeable rival elsewhere):",
        ]
        lines.append(f"{'Name':24}{'Entries':>8}{'Mentions':>10}{'Bare':>8}  Preferred")
        row = "{name:24}{entries:>8,}{mentions:>10,}{bare:>8,}  {preferred}"
        lines += [row.format(**name) for name in result["worst"]]
    return "\n".join(lines)


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}%" if isinstance(value, float) else f"{value:,}"
