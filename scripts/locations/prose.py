"""Fit what reads locations in prose: their uncertainty and confidence, `site` and the focus."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from defusedxml import ElementTree

from locations.fitting import (
    fit_choice,
    fit_logistic,
    fit_radius,
    logistic,
    matrix,
    named,
    read_rightly,
)
from locations.sources import World, records
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations import focus, site
from topolocate.models.locations.linear import Features, shipped
from topolocate.models.locations.location import (
    LARGE,
    Location,
    Point,
    holds,
    is_known,
    km_between,
    level,
    point,
)
from topolocate.models.locations.parser import confidence_features
from topolocate.models.locations.spots import point_radius, radius_features
from topolocate.schemas.records import Document, Prediction, Toponym
from topolocate.tasks.resolve.entries import division_around, located
from topolocate.tasks.resolve.locations import locations_of
from topolocate.tasks.resolve.pipeline import Pipeline

EVENTS = ("event-landslides", "event-piracy", "event-storms")
LOCALITIES = ("locality-landslides", "locality-earthquakes")
#: Piracy is at sea and storms name only streets, so both say less of other texts.
WEIGHTS = {"event-piracy": 0.4, "event-storms": 0.5, "locality-earthquakes": 0.3, "headline": 2}
_DRAWS = 8  # of each written text
_DEMONYMS = {"US": "American", "GB": "British", "IN": "Indian", "NG": "Nigerian", "FR": "French"}
_DEMONYMS |= {"BR": "Brazilian", "MX": "Mexican", "CN": "Chinese", "DE": "German", "RU": "Russian"}
_DEMONYMS |= {"UG": "Ugandan", "PK": "Pakistani", "CO": "Colombian", "ID": "Indonesian"}
_DEMONYMS |= {"IT": "Italian", "CA": "Canadian", "EG": "Egyptian", "PL": "Polish", "GH": "Ghanaian"}
_SLOT = re.compile(r"\{(\w)(!?)\}")


@dataclass
class Report:
    source: str
    document: Document
    spot: Point | None = None
    sites: list[tuple[int, int]] | None = None  # the first of a written text is its focus
    about: Prediction | None = None
    answers: list[Prediction] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)

    @property
    def weight(self) -> float:
        return WEIGHTS.get(self.source, 1.0)


def _written(world: World) -> Iterator[Report]:
    lines = Path(__file__).with_name("reports.txt").read_text(encoding="utf-8").splitlines()
    for line in [line for line in lines if not line.startswith("#")] * _DRAWS:
        home, abroad = world.random.sample(sorted(_DEMONYMS), 2)
        town = world.town(home, 0.7)
        names = {slot: world.town(home, 1).name for slot in "UV"}
        names |= {"T": town.name, "S": town.admin1 or "", "t": world.town(abroad, 1.5).name}
        names["K"] = max(world.towns[home], key=lambda p: (p.kind == "capital", p.population)).name
        names |= {"C": world.divisions[home,].name, "c": world.divisions[abroad,].name}
        names |= {"D": _DEMONYMS[home], "d": _DEMONYMS[abroad]}
        text, sites, done = "", [], 0
        for slot in _SLOT.finditer(line):
            text, done = text + line[done : slot.start()] + names[slot[1]], slot.end()
            sites += [(len(text) - len(names[slot[1]]), len(text))] * bool(slot[2])
        text = (text + line[done:]).replace("|", "\n").replace("~", " ")
        country = Prediction.of("", Toponym(0, 0, ""), world.divisions[home,])
        about = country if line.startswith("~") else None
        yield Report("written", Document("", text), sites=sites, about=about)


def _articles(path: Path) -> Iterator[Report]:
    """Wikinews has its headline in its address."""
    for article in ElementTree.parse(path).iter("article"):
        address = unquote(article.findtext("source", "")).partition("/wiki/")[2].replace("_", " ")
        title = article.findtext("title", address).strip()
        body = article.findtext("text").strip().removeprefix(title).lstrip(". ")
        yield Report("headline", Document("", f"{title}\n\n{body}"))


def _without_headline(report: Report) -> Report:
    """It is about the smallest place of a headline whose places are nested."""
    cut = report.document.text.index("\n\n") + 2
    sure = [a for a in report.answers if a.start < cut and (a.confidence or 0) > 0.5]
    sure = [a for a in sure if is_known(a)]
    # "Bird flu reaches Europe, in Romania" is about Romania.
    sure = [a for a in sure if not focus.is_stateless(a)] or sure
    inner = [a for a in sure if all(b.place_id == a.place_id or holds(b, a) for b in sure)]
    body = [a for a in report.answers if a.start >= cut]
    answers = [replace(a, start=a.start - cut, end=a.end - cut) for a in body]
    document = Document("", report.document.text[cut:])
    return Report("headline", document, about=inner[0] if inner else None, answers=answers)


def gather(folder: Path, corpora: Sequence[Path], world: World) -> list[Report]:
    """Every text, with the shipped model's answers."""
    reports = [
        Report(name, Document("", record["text"]), (record["lat"], record["lon"]))
        for name in (*EVENTS, *LOCALITIES)
        for record in records(folder, name)
    ]
    for record in records(folder, "site-halterman"):
        text, spans = record["text"], [(t["start"], t["end"]) for t in record["toponyms"]]
        sites = [span for span, t in zip(spans, record["toponyms"], strict=True) if t["site"]]
        given = tuple(Toponym(*span, text[slice(*span)]) for span in spans)
        reports.append(Report("marked", Document("", text, given), sites=sites))
        reports.append(Report("marked raw", Document("", text), sites=sites))
    reports += _written(world)
    pipeline = Pipeline.open(None, None, None)
    articles = [article for path in corpora for article in _articles(path)]
    headlines = [Document("", a.document.text.partition("\n\n")[0]) for a in articles]
    found = pipeline.recogniser.recognise(headlines)
    reports += [article for article, one in zip(articles, found, strict=True) if one.toponyms]
    results = pipeline.results(report.document for report in reports)
    for report, (_, answers) in zip(reports, results, strict=True):
        report.answers = answers
    return [_without_headline(r) if r.source == "headline" else r for r in reports]


def _error(report: Report, location: Location) -> float:
    assert report.spot
    return km_between(report.spot, point(location))


def _nearest(report: Report) -> Location | None:
    """The location that best gives the true spot, if one was read rightly."""
    placed = [one for one in report.locations if one.place and one.relation != "coordinates"]
    sized = [(one, _error(report, one), point_radius(one)[1]) for one in placed]
    right = [(error + radius, one) for one, error, radius in sized if error <= 1.5 * radius + 60]
    return min(right, key=lambda pair: pair[0])[1] if right else None


def _is_site(report: Report, location: Location) -> bool | None:
    """None where the data does not tell."""
    if report.sites is not None:
        return any(p.start < b and a < p.end for p in location.parts for a, b in report.sites)
    if report.source not in EVENTS or not location.place or not (best := _nearest(report)):
        return None
    if level(location.place) in LARGE and location is not best:
        return False
    error, radius = _error(report, location), point_radius(location)[1]
    return True if error <= radius + 10 else False if error > radius + 60 else None


def fit_sites(reports: Sequence[Report]) -> dict[str, Features]:
    """The second model learns from scores that the first gave to texts it had not seen."""
    reports = [r for r in reports if r.sites is not None or r.source in EVENTS]
    cases = [(r, one) for r in reports for one in r.locations]
    names, x = matrix([Counter(site.word_features(r.document.text, one)) for r, one in cases], 4)
    labels = [_is_site(*case) for case in cases]
    y = np.array([bool(label) for label in labels], float)
    shares = {"marked": 0.6, "marked raw": 0.6, "written": 0.5}
    weights = np.array([shares.get(r.source, 0.2) for r, _ in cases])
    weights *= [label is not None for label in labels]
    fold = np.array([sum(r.document.text.encode()) % 5 for r, _ in cases])
    own = np.zeros(len(cases))
    for held in range(5):
        own[fold == held] = x[fold == held] @ logistic(x, y, weights * (fold != held), 4)
    scores = iter(own.tolist())
    rivals = [
        features
        for r in reports
        for features in site.rival_features(
            r.document.text, r.locations, [next(scores) for _ in r.locations]
        )
    ]
    return {
        "site words": named(names, logistic(x, y, weights, 4), 0.03),
        "site": fit_logistic(list(zip(rivals, y, weights, strict=True))),
    }


def _about(report: Report) -> Prediction | None:
    if report.about or report.source != "written" or not report.sites:
        return report.about
    start, end = report.sites[0]
    return next(
        (a for a in report.answers if a.start < end and start < a.end and is_known(a)), None
    )


def _right(report: Report, found: Sequence[Location]) -> list[bool]:
    """Which of the candidates may be the focus."""
    if about := _about(report):
        same = [bool(one.place and one.place.place_id == about.place_id) for one in found]
        if report.source == "written" or level(about) == "country":
            return same
        # A headline may name less than its story does.
        inside = [bool(one.place and holds(about, one.place)) for one in found]
        return [a or b for a, b in zip(same, inside, strict=True)]
    if not report.spot:
        return []
    sized = [(_error(report, one), point_radius(one)[1]) for one in found]
    sums = [error + radius / 2 if error <= 1.5 * radius + 60 else np.inf for error, radius in sized]
    return [value <= 1.3 * min(sums) + 5 < np.inf for value in sums]


def _candidates(report: Report, gazetteer: Gazetteer) -> list[focus.Candidate]:
    around = partial(division_around, gazetteer=gazetteer)
    answers = [located(answer, gazetteer) for answer in report.answers]
    return focus.candidates(report.document.text, answers, report.locations, around)


def _holds_truth(report: Report, location: Location) -> bool | None:
    about = _about(report)
    if spot := report.spot or (about and point(about)):
        reach = (location.uncertainty_km or 0) + (about.radius_km or 0 if about else 0)
        return km_between(spot, point(location)) <= reach
    return None


def _fit_radius(spotted: Sequence[tuple[Report, Location]]) -> None:
    rows = [
        (radius_features(one), point_radius(one)[1], _error(r, one), r.weight) for r, one in spotted
    ]
    shipped()["prose factor"], shipped()["prose addend"] = fit_radius(rows)


def fit(reports: Sequence[Report], gazetteer: Gazetteer) -> None:
    """Each model goes into `shipped()`, as the next is fitted on what it gives."""
    weights = shipped()

    def read() -> list[tuple[Report, list[focus.Candidate]]]:
        for r in reports:
            r.locations = locations_of(r.document, r.answers, gazetteer)
        return [(r, _candidates(r, gazetteer)) for r in reports if "marked" not in r.source]

    def fit_focus() -> None:
        countries, places = [], []
        for r, found in read():
            pairs = list(zip(found, _right(r, [c.location for c in found]), strict=False))
            about = _about(r)
            homes = {c.country for c, right in pairs if right}
            homes |= {about.country or about.place_id} if about else set()
            options = {c.country: c.of_country for c in found}
            # Reports of one event are many, and their country is seldom in doubt.
            weight = r.weight * (0.5 if r.spot else 2)
            countries.append(([*options.values()], [key in homes for key in options], weight))
            own = [(c.features, right) for c, right in pairs if c.country in homes]
            places.append(([features for features, _ in own], [ok for _, ok in own], r.weight))
        for name, groups in (("focus country", countries), ("focus", places)):
            weights[name] = fit_choice([g for g in groups if any(g[1]) and not all(g[1])])

    read()
    _fit_radius([(r, one) for r in reports if r.spot and (one := _nearest(r))])
    weights |= fit_sites(reports)
    fit_focus()
    # The radius must hold the spot for the location that is chosen, and not only for the best.
    chosen = [(r, focus.ranked(found, 1)[0][0]) for r, found in read() if r.spot and found]
    chosen = [(r, one) for r, one in chosen if one.relation != "coordinates"]
    _fit_radius([(r, one) for r, one in chosen if read_rightly(_error(r, one), one)])
    read()
    alone = [(r, r.locations[0]) for r in reports if r.spot and len(r.locations) == 1]
    weights["prose confidence"] = fit_logistic(
        [
            (confidence_features(one), bool(_holds_truth(r, one)), r.weight)
            for r, one in alone
            if one.place and one.relation != "coordinates" and not one.contradicted
        ]
    )
    fit_focus()
    weights["focus confidence"] = fit_logistic(
        [
            (features, held, r.weight)
            for r, found in read()
            for location, features in focus.ranked(found, 2)
            if (held := _holds_truth(r, location)) is not None
        ]
    )
