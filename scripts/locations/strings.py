"""Fit the geocoder, on the open strings and on strings made from the gazetteer."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np

from locations.fitting import fit_logistic, fit_radius, read_rightly
from locations.sources import World, records
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats, great_circle_km, to_vectors
from topolocate.models.hybrid.forest import Forest
from topolocate.models.locations import choice, geocoder
from topolocate.models.locations.linear import DATA, shipped
from topolocate.models.locations.location import Point, km_between, point
from topolocate.models.locations.readings import ADMIN1, COUNTRY, DISTRICT, TOWN, Query
from topolocate.models.locations.spans import Arrays, concatenate, frequencies
from topolocate.models.locations.spots import destination, point_radius, put_spot, radius_features
from topolocate.models.text.keys import normalise
from topolocate.models.text.offsets import offsets_in
from topolocate.schemas.records import Place

_BATCH, _FOLDS = 2000, 3
_TREES = {"objective": "binary", "num_leaves": 16, "learning_rate": 0.15, "min_data_in_leaf": 60}
_TREES |= {"feature_fraction": 0.6, "lambda_l2": 10, "max_bin": 31, "verbose": -1}
_TREES |= {"num_threads": 1, "deterministic": True, "force_col_wise": True}


@dataclass(frozen=True)
class Sample:
    source: str
    query: Query
    spot: Point | None  # None if it names no place, or contradicts itself
    weight: float = 1.0
    place: Place | None = None  # the finest that a made string names


def _real(folder: Path) -> Iterator[Sample]:
    for name in ("gbif", "landslides", "earthquakes"):
        for at, r in enumerate(records(folder, f"locality-{name}")):
            keys = {"gbif": ("admin2", "admin1", "country"), "landslides": ("country",) * (at % 2)}
            context = tuple(r.get(key) or "" for key in keys.get(name, ()))
            query = Query(r["text"], context)
            weight = 0.3 if name == "earthquakes" else 1.5
            yield Sample(name, query, (r["lat"], r["lon"]), weight)
            if name == "gbif":  # as one string
                yield Sample(
                    name, Query(query.whole.replace("; ", ", ")), (r["lat"], r["lon"]), 0.7
                )
    for at, r in enumerate(records(folder, "event-landslides")):
        note = Query(
            r["text"].rpartition("\n")[2], (r["country"],) if at % 2 and "country" in r else ()
        )
        yield Sample("notes", note, (r["lat"], r["lon"]))
    for name in ("springer", "crossref"):
        for r in records(folder, f"string-{name}"):
            # Where the text does not name the seat, it often names another campus.
            yield Sample(name, Query(r["text"]), (r["lat"], r["lon"]), 0.8 if r["named"] else 0.25)


class _Maker:
    """Fills the slots of strings.txt, which explains them."""

    def __init__(self, world: World) -> None:
        self.world, self.random = world, world.random
        counts = frequencies()
        self.words = [word for word, (small, _) in counts.items() if small >= 7 and len(word) > 1]
        self._word_sums = np.cumsum([1.6 ** counts[word][0] for word in self.words]).tolist()

    def word(self) -> str:
        return self.random.choices(self.words, cum_weights=self._word_sums)[0]

    def sample(self, line: str) -> Sample:
        world, draw = self.world, self.random
        head, _, line = line.partition(" ")
        home = draw.choice(head.split(",")) if head.isupper() else world.country()
        town = world.town(home, draw.choice((0.3, 0.7, 1.1) if "{U}" not in line else (0.2, 0.6)))
        if "{Y}" in line and world.quarters[home]:
            town = draw.choice(world.quarters[home])
        state = world.divisions.get((home, town.admin1 or ""))
        country, abroad = world.divisions[home,], world.country()
        county = world.divisions.get((home, town.admin1 or "", town.admin2 or ""))
        code = (town.admin1_code or "").partition("-")[2]
        km, bearing = draw.randint(1, 30), draw.choice(["N", "S", "E", "W", "NE", "NW", "SE", "SW"])
        slots: dict[str, Callable[[], str]] = {
            "T": lambda: town.name,
            "O": lambda: draw.choice(world.names(town)),
            "P": lambda: draw.choice(world.names(country)),
            "Y": lambda: town.city or town.admin1 or "",
            "S": lambda: town.admin1 or "",
            "s": lambda: code if code.isalpha() else town.admin1 or "",
            "D": lambda: town.admin2 or town.name,
            "C": lambda: country.name,
            "c": lambda: home,
            "V": lambda: world.village_near(town).name,
            "U": lambda: world.town(draw.choice((home, abroad)), 0.3).name,
            "X": lambda: world.town(abroad if abroad != home else "IS", 1.5).name,
            "Z": lambda: "".join(
                draw.sample(town.name.lower().replace(" ", "") + "aru", 3)
                + [*"zorv"[: draw.randint(2, 4)]]
            ).title(),
            "w": self.word,
            "W": lambda: self.word().title(),
            "n": lambda: str(draw.randint(1, 999)),
            "p": lambda: str(draw.randint(10_000, 99_999)),
            "k": lambda: f"{km} km {bearing}",
        }
        pieces = line.replace("}", "{").split("{")
        pieces[1::2] = [slots[slot]() for slot in pieces[1::2]]
        text, *context = "".join(pieces).split("|")
        text = draw.choices((str, str.lower, str.upper, normalise), (16, 2, 1.5, 0.5))[0](text)
        finest = {"T": town, "O": town, "D": county or town, "S": state, "s": state}
        finest |= dict.fromkeys("CcP", country)
        place = next((p for slot, p in finest.items() if f"{{{slot}}}" in line), None)
        if place is None or "{X}" in line:
            return Sample("made", Query(text, tuple(context)), None, 0.5)
        spot = point(place)
        for offset in offsets_in(text)[:1]:
            spot = destination(spot, offset.bearing or 0, offset.km)
        return Sample(
            "made", Query(text, tuple(context)), spot, 0.5, None if "{V}" in line else place
        )


def gather(folder: Path, world: World, draws: int = 70) -> list[Sample]:
    lines = Path(__file__).with_name("strings.txt").read_text(encoding="utf-8").splitlines()
    maker = _Maker(world)
    made = [maker.sample(line) for line in lines * draws if not line.startswith("#")]
    return [*_real(folder), *made]


def _labelled(
    samples: Sequence[Sample], gazetteer: Gazetteer
) -> tuple[Arrays, choice.Pairs, Arrays]:
    """A reading is right if it holds the spot or is near it, and best if none is much closer."""
    readings, pairs, vectors = geocoder.prepare([s.query for s in samples], gazetteer)
    c = readings.columns
    text, sort, radius = c["text"], c["level"], c["radius_km"]
    truth = np.array([s.spot or (np.nan, np.nan) for s in samples])[text]
    error = np.nan_to_num(great_circle_km(vectors, to_vectors(*truth.T)), nan=np.inf)
    slack = c["offset km"] * (1 - c["directed"] / 2)
    right = error <= np.where(sort <= ADMIN1, 0.5, 1.5) * radius + slack + 25
    large = np.flatnonzero(np.isin(sort, (COUNTRY, ADMIN1)) & (error < np.inf) & ~c["past"])
    right[large] |= gazetteer.holds(c["row"][large], *truth[large].T)
    named = gazetteer.rows([s.place.id if s.place else "" for s in samples])[text] == c["row"]
    right |= named
    # A town's size does not count against it as a district's does: its centre is meant.
    cost = np.where(
        right, error + np.where(sort == TOWN, 0.1, 0.5) * radius + 3 * (sort <= DISTRICT), np.inf
    )
    best = right & (cost <= 1.25 * -pairs.most(-cost[pairs.j]) + 1.5)
    is_named = pairs.most(named[pairs.j])
    best = np.where(
        is_named,
        named
        | (best & (error < 5) & (sort >= TOWN) & pairs.most((named & (sort >= TOWN))[pairs.j])),
        best,
    )
    weight = np.array([s.weight for s in samples])[text]
    return c, pairs, {"right": right, "best": best, "weight": weight, "fold": text % _FOLDS}


def _train(c: Arrays, label: Floats, weight: Floats, rounds: int) -> str:
    names = [name for name in c if name not in choice.POSITIONS]
    kept = weight > 0
    x = np.array([c[name][kept] for name in names], np.float32).T
    columns = [name.replace(" ", "-") for name in names]
    data = lightgbm.Dataset(x, label[kept], weight=weight[kept], feature_name=columns)
    text = lightgbm.train(_TREES, data, rounds).model_to_string()
    used = (
        "Tree=",
        "feature_names",
        "split_feature",
        "threshold",
        "left_c",
        "right_c",
        "leaf_value",
    )
    return "\n".join(
        [*(line for line in text.splitlines() if line.startswith(used)), "end of trees\n"]
    )


def _held_out(c: Arrays, labels: Arrays, name: str, rounds: int) -> Floats:
    """Save a forest, and give each row the score of one that did not see its string."""
    (DATA / f"{name}.txt").write_text(_train(c, labels[name], labels["weight"], rounds))
    odds = np.zeros(len(labels[name]))
    for fold in range(_FOLDS):
        held = labels["fold"] == fold
        trees = Forest(_train(c, labels[name], labels["weight"] * ~held, rounds))
        odds[held] = choice.log_odds(trees, {k: column[held] for k, column in c.items()})
    return odds


def fit(samples: Sequence[Sample], gazetteers: Sequence[Gazetteer]) -> None:
    """The batches take turns with the gazetteers, so that it works with each."""
    count = math.ceil(len(samples) / _BATCH)
    batches = [(samples[at::count], gazetteers[at % len(gazetteers)]) for at in range(count)]
    tables = [_labelled(*batch) for batch in batches]
    labels = concatenate([own for _, _, own in tables])
    cuts = np.cumsum([len(c["text"]) for c, _, _ in tables])[:-1]
    odds = _held_out(concatenate([c for c, _, _ in tables]), labels, "right", 110)
    for (c, pairs, _), own in zip(tables, np.split(odds, cuts), strict=True):
        choice.add_rivals(c, pairs, own)
    c = concatenate([c for c, _, _ in tables])
    (DATA / "best.txt").write_text(_train(c, labels["best"], labels["weight"], 110))
    choice.forest.cache_clear()

    found = []
    for batch, gazetteer in batches:
        queries = [sample.query for sample in batch]
        scored = geocoder.scored_readings(queries, gazetteer)
        for at, location, features in geocoder.described(queries, scored, gazetteer):
            spot = batch[at].spot
            error = km_between(spot, point(location)) if spot else math.inf
            found.append((batch[at], location, features, error))
    # An organisation's point is its city's, and says nothing of how far from that a spot lies.
    shipped()["string factor"], shipped()["string addend"] = fit_radius(
        [
            (radius_features(location), point_radius(location)[1], error, s.weight)
            for s, location, _, error in found
            if s.source not in ("made", "springer", "crossref") and read_rightly(error, location)
        ]
    )
    for _, location, _, _ in found:
        put_spot(location, "string")
    shipped()["string confidence"] = fit_logistic(
        [
            (features, error <= (location.uncertainty_km or 0), 0.4 if s.source == "made" else 1)
            for s, location, features, error in found
            if not location.contradicted
        ]
    )
