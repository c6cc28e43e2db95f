"""How well locations are read, and how fast.

python benchmarks/locations.py spots FOLDER [--gazetteer INDEX]  # every file with one spot a text
python benchmarks/locations.py sites FOLDER/site-halterman.jsonl.xz
python benchmarks/locations.py focus reuters21578.jsonl.gz [--development]
python benchmarks/locations.py speed FOLDER
"""

import argparse
import gzip
import json
import lzma
import random
import time
from collections import Counter
from pathlib import Path
from typing import Any

import topolocate
from topolocate.models.locations.focus import is_stateless
from topolocate.schemas.records import Document
from topolocate.tasks.evaluation.spots import score_spots
from topolocate.tasks.resolve.entries import located
from topolocate.tasks.resolve.pipeline import DEFAULTS, Pipeline
from topolocate.tasks.resolve.rows import table

Record = dict[str, Any]

#: For these labels of 1987, today's country counts as well as the past state.
PAST = {"ussr": "RU", "west-germany": "DE", "east-germany": "DE", "yemen-arab-republic": "YE"}
#: The sets whose texts are read with their country and divisions, as a museum would give them.
SPECIMENS = ("gbif", "vertnet", "brazil", "biowhere", "bels")


def records(path: Path) -> list[Record]:
    with (gzip if path.suffix == ".gz" else lzma).open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def _resolver(arguments: argparse.Namespace) -> topolocate.Resolver:
    return topolocate.Resolver(Pipeline.open(None, arguments.gazetteer, None))


def _given(path: Path, gold: list[Record]) -> list[Record]:
    specimens = any(name in path.name for name in SPECIMENS)
    keys = ("id", "text", *(("country", "admin1", "admin2") if specimens else ()))
    return [{key: record[key] for key in keys if key in record} for record in gold]


def _report(name: str, rows: list[Record], gold: list[Record]) -> None:
    s = score_spots({r["doc_id"]: r for r in rows}, {r["id"]: (r["lat"], r["lon"]) for r in gold})
    shares = " / ".join(f"{s[f'accuracy_{km}']:.1f}" for km in (1, 10, 25))
    sure = s["confident"]
    print(
        f"{name:32}{s['n']:6} {shares:>20} {s['median_km']:7.1f} km   sure {sure['n']:5}, "
        f"held {sure['coverage'] or 0:.1f}, uncertainty {sure['median_uncertainty_km'] or 0:.1f} km"
    )


def spots(arguments: argparse.Namespace) -> None:
    """Reports go through `--by document`, and the rest through `geocode`."""
    resolver = _resolver(arguments)
    print(
        "Records; percent within 1 / 10 / 25 km; median. Then of rows with a confidence over 0.5."
    )
    for path in sorted(arguments.path.glob("*.jsonl.xz")):
        if path.name.startswith(("span", "site")) or not path.name.startswith(arguments.only):
            continue
        gold, name = records(path), path.name.removesuffix(".jsonl.xz")
        if name.startswith("event"):
            rows = resolver.resolve(_given(path, gold), by="document")
        else:
            rows = resolver.geocode(_given(path, gold))
        _report(name, rows, gold)
        if "named" in gold[0]:
            _report("  that name their city", rows, [record for record in gold if record["named"]])


def sites(arguments: argparse.Namespace) -> None:
    """A marked toponym counts as a site if a location around it has a `site` over 0.5."""
    resolver, gold = _resolver(arguments), records(arguments.path)
    spans = [[{"start": t["start"], "end": t["end"]} for t in r["toponyms"]] for r in gold]
    marked = [{"text": r["text"], "toponyms": own} for r, own in zip(gold, spans, strict=True)]
    for name, texts in (("spans given", marked), ("raw text", [r["text"] for r in gold])):
        rows = resolver.resolve(texts, by="location")
        chosen = [(int(r["doc_id"]), r["start"], r["end"]) for r in rows if r["site"] > 0.5]
        _print_f1(name, gold, chosen)
    _print_f1("the first place", gold, [(at, *own[0].values()) for at, own in enumerate(spans)])


def _print_f1(name: str, gold: list[Record], chosen: list[tuple[int, int, int]]) -> None:
    """A chosen span that touches no marked toponym is a false one."""
    said, strays = set(), 0
    for at, start, end in chosen:
        touched = [t for t in gold[at]["toponyms"] if t["start"] < end and start < t["end"]]
        said |= {(at, t["start"], t["site"]) for t in touched}
        strays += not touched
    right = sum(site for *_, site in said)
    true = sum(t["site"] for record in gold for t in record["toponyms"])
    precision, recall = 100 * right / (len(said) + strays), 100 * right / true
    f1 = 2 * precision * recall / (precision + recall)
    print(f"{name:18}precision {precision:.1f}, recall {recall:.1f}, F1 {f1:.1f}")


def focus(arguments: argparse.Namespace) -> None:
    """Stories whose id is a multiple of 5 are for development, and the rest for the score."""
    resolver = _resolver(arguments)
    chosen = [
        story
        for story in records(arguments.path)
        if len(story["places"]) == 1
        and story["places"] != ["usa"]
        and (int(story["id"]) % 5 == 0) == arguments.development
    ]
    chosen = random.Random(0).sample(chosen, min(1000, len(chosen)))
    pipeline = resolver._pipeline
    results = list(
        pipeline.results(Document(s["id"], f"{s['title']}\n\n{s['text']}") for s in chosen)
    )
    rows = table(results, DEFAULTS.model_copy(update={"by": "document"}), pipeline.gazetteer).groups
    right: Counter[str] = Counter()
    for story, (_, answers), (row,) in zip(chosen, results, rows, strict=True):
        (label,) = story["places"]
        entry = resolver.lookup(label.replace("-", " "))[:1]
        codes = {PAST.get(label), *(e["country"] or e["place_id"] for e in entry)} - {None}
        placed = [located(answer, pipeline.gazetteer) for answer in answers]
        countries = [a.country or a.place_id for a in placed if not is_stateless(a)]
        right["the focus's country is right"] += (row["country"] or row["place_id"]) in codes
        right["the first country is right"] += bool(countries) and countries[0] in codes
        right["any place's is right"] += bool(codes & set(countries))
        right["the focus is a whole country"] += (row["feature"] or "").startswith("PCL")
        right["there is no focus"] += row["lat"] is None
    for rule, count in right.items():
        print(f"{rule:32}{100 * count / len(chosen):.1f} of {len(chosen)}")


def speed(arguments: argparse.Namespace) -> None:
    """In CPU seconds, after a first call has opened everything."""
    resolver = _resolver(arguments)
    resolver.geocode("5 km N of Lima, Peru")
    for path in sorted(arguments.path.glob("[ls][ot]*.jsonl.xz")):
        texts, start = _given(path, records(path)), time.process_time()
        resolver.geocode(texts)
        print(f"{path.name:36}{len(texts) / (time.process_time() - start):6.0f} strings a second")
    texts = [record["text"] for record in records(arguments.path / "event-landslides.jsonl.xz")]
    seconds: dict[str, list[float]] = {"toponym": [], "location": [], "document": []}
    for by in [*seconds] * 3:
        start = time.process_time()
        resolver.resolve(texts, by=by)
        seconds[by].append(time.process_time() - start)
    for by, taken in seconds.items():
        print(f"--by {by:10}{min(taken):6.2f} s, {min(taken) / min(seconds['toponym']):.2f} times")


def main() -> None:
    commands = {command.__name__: command for command in (spots, sites, focus, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command", choices=commands)
    parser.add_argument("path", type=Path)
    parser.add_argument("--gazetteer", type=Path, help="the index of a workspace's gazetteers")
    parser.add_argument("--only", default="", help="how the files' names start")
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    commands[arguments.command](arguments)


if __name__ == "__main__":
    main()
