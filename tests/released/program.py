"""A program written against release 0.1.0: all of its API, commands and flags. Never edit it.

It runs in the recorded workspace. Each part gives what a user may rely on, and no figure that a
better gazetteer or shipped model would change.
"""

import csv
import inspect
import io
import json
import tempfile
from pathlib import Path

import click
import pyarrow.parquet as pq
from click.testing import CliRunner

import topolocate
from topolocate.cli import cli

HAIL = {"id": "a1", "text": "Hail in Paris, Texas.", "toponyms": [{"start": 8, "end": 13}]}
FARM = {"id": "a2", "text": "Rain reached Kilima.", "toponyms": ["Kilima"]}
RAW = "Floods closed the port of Mombasa."
MODEL = "results/tour/hybrid/model"
PREDICTIONS = "results/tour/lookup/predictions.parquet"
TEXTS = "inbox/texts.jsonl"


def command(*arguments, input=None, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == status, (arguments, result.output)
    return result.stdout


def places(rows):
    return [[row["doc_id"], row["text"], row["country"]] for row in rows]


def rows_of(jsonl):
    return [json.loads(line) for line in jsonl.splitlines()]


def keys(mapping):
    return dict.fromkeys(mapping, True)


def raised(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except topolocate.TopolocateError as error:
        kinds = (topolocate.InputError, topolocate.ModelError, topolocate.SettingsError)
        return next(kind.__name__ for kind in kinds if isinstance(error, kind))
    return None


def signatures():
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return {
            "positional": [p.name for p in found if p.kind is p.POSITIONAL_OR_KEYWORD],
            "defaults": {p.name: repr(p.default) for p in found if p.default is not p.empty},
        }

    functions = [topolocate.load, topolocate.run, topolocate.evaluate, topolocate.init]
    functions += [topolocate.Resolver.resolve, topolocate.Resolver.stream, topolocate.Summary]
    return {"exports": keys(topolocate.__all__)} | {f.__name__: parameters(f) for f in functions}


def flags():
    def options(of):
        return {
            flag: {"takes_value": not p.is_flag, "choices": keys(getattr(p.type, "choices", ()))}
            | ({"repeats": True} if p.multiple else {})
            for p in of.params
            if isinstance(p, click.Option)
            for flag in [*p.opts, *p.secondary_opts]
        }

    context = click.Context(cli)
    names = cli.list_commands(context)
    return {"": options(cli)} | {name: options(cli.get_command(context, name)) for name in names}


def resolving():
    resolver, errors = topolocate.load(), []
    assert isinstance(resolver, topolocate.Resolver)
    [row] = resolver.resolve(HAIL)
    own = topolocate.load(Path(MODEL), workspace=".", ner="ner")
    found = own.resolve(RAW)  # the tagger is untrained, so any span may come
    assert all(RAW[r["start"] : r["end"]] == r["text"] for r in found)
    return {
        "columns": list(row),
        "types": {name: type(value).__name__ for name, value in row.items()},
        "raw and marked": places(resolver.resolve([RAW, HAIL])),
        "stream": places([next(resolver.stream(iter([HAIL]), on_error=errors.append))]),
        "left out": places(resolver.resolve([{"id": "empty"}, HAIL], on_error=errors.append)),
        "errors": len(errors),
        "workspace": topolocate.load(workspace=".").resolve(FARM)[0]["place_id"],
        "model and workspace": own.resolve(FARM)[0]["place_id"],
        "bad text": raised(resolver.resolve, [{"id": "empty"}]),
        "bad model": raised(topolocate.load, model="inbox"),
    }


def resolve_command():
    def resolve(*arguments, **options):
        return command("resolve", "-", *arguments, input=json.dumps(HAIL), **options)

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        resolve("-o", out / "rows.parquet")
        resolve("--output", out / "page", "--format", "html", "--workspace", ".")
        schema, page = pq.read_schema(out / "rows.parquet"), (out / "page").read_text("utf-8")
    [feature] = json.loads(resolve("--format", "geojson"))["features"]
    own = command("-q", "-w", ".", "resolve", TEXTS, "--model", MODEL, "--ner", "ner")
    return {
        "jsonl": list(rows_of(resolve("--format", "jsonl"))[0]),
        "csv": next(csv.reader(io.StringIO(resolve("--format", "csv").lstrip("\ufeff")))),
        "geojson": [feature["geometry"]["type"], keys(feature["properties"])],
        "parquet": [[field.name, str(field.type)] for field in schema],
        "html": "Paris" in page,
        "spans": [[row["doc_id"], row["start"], row["end"]] for row in rows_of(own)],
        "bad usage": resolve("--format", "shp", status=2),
        "bad record": command("resolve", "-", input='{"id": "empty"}\n', status=1),
    }


def evaluating():
    whole = topolocate.evaluate(PREDICTIONS, "corpora/tour.jsonl", split="all")
    fold = topolocate.evaluate(Path(PREDICTIONS), gold=Path("corpora/tour.jsonl"), fold=0)
    printed = command("evaluate", PREDICTIONS, "--gold", "tour", "--fold", 0, "-w", ".")
    assert json.loads(printed)["n"] == fold["n"]
    printed = command("evaluate", PREDICTIONS, "--gold", "corpora/tour.jsonl", "--split", "all")
    assert json.loads(printed)["n"] == whole["n"]
    figures = ("n", "accuracy_161", "mean_km", "median_km", "auc", "unanswered")
    return {
        "keys": keys(fold),
        "figures": [[round(m[f], 3) for f in figures] for m in (whole, fold)],
    }


def running():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "new"
        written = [path.relative_to(root).as_posix() for path in topolocate.init(root)]
        command("init", root)
        command("init", "-w", root)
        for file in root.glob("inbox/*"):
            file.unlink()
        (root / "topolocate.toml").write_text("[run]\nsettle_seconds = 0\n")
        road = {"text": "To Lyon.", "toponyms": [{"text": "Lyon", "lat": 45.7, "lon": 4.8}]}
        (root / "corpora" / "road.jsonl").write_text(json.dumps(road))
        (root / "corpora" / "lgl.xml").write_text("<articles/>")
        fetched = command("fetch", "lgl", "--workspace", root)  # there already: no download
        (root / "corpora" / "lgl.xml").unlink()

        lookup = {"corpora": "tour", "experiments": ["lookup"], "prefect": False}
        done = topolocate.run(root, folds=2, until="evaluate", **lookup)
        again = topolocate.run(root, folds=2, force="train", only=["train"], **lookup)
        plan = topolocate.run(
            workspace=root,
            corpora=["tour"],
            experiments="hybrid",
            settings={"trees": 3},
            train_on="road",
            dry_run=True,
        )
        chosen = ["run", "-w", root, "--corpus", "tour", "--experiment"]
        command(*chosen, "lookup", "--folds", 2, "--force", "predict", "--no-prefect")
        command(*chosen, "lookup", "--folds", 2, "--only", "evaluate", "--no-prefect")
        command(*chosen, "lookup", "--train-on", "road", "--until", "split", "--no-prefect")
        command(*chosen, "hybrid", "--set", "seed=1", "--dry-run", "--prefect")
        command(*chosen, "hybrid", "--set", "sead=1", "--dry-run", status=2)
        command("--workspace", root, "--quiet", "status")
        command("--version")
        command("clean", "-w", root, "--dry-run")
        command("clean", "-w", root)
        # Serving never ends, so its flags are only parsed.
        command("serve", "-w", root, "--every", "1h", "--cron", "0 3 * * *", "--port", 0, "-h")
        results = root / "results"
        names = ["index.html", "tour/lookup/report.html", "tour/lookup/model/model.json"]
        names += ["tour/lookup/metrics.json", "tour/lookup/run.json", "tour/lookup/runs"]
        assert isinstance(done, topolocate.Summary)
        return {
            "starter": keys(name for name in written if name.startswith(("corpora", "topo"))),
            "fetch": keys(line.split()[0] for line in command("fetch").splitlines()),
            "fetched": Path(fetched.strip()).name,
            "ok": [done.ok, again.ok, plan.ok],
            "failures and notes": [type(done.failures).__name__, type(done.notes).__name__],
            "metrics": keys(done.results[0]),
            "computed": keys(job.split()[0] for job in done.computed),
            "forced": keys(job.split()[0] for job in again.computed),
            "cached": bool(again.cached),
            "pending": keys(job.split()[0] for job, _ in plan.pending if "hybrid" in job),
            "results": {name: (results / name).exists() for name in names},
            "predictions": keys(pq.read_schema(results / "tour/lookup/predictions.parquet").names),
            "bad experiment": raised(topolocate.run, root, experiments="hybird", prefect=False),
        }


def annotating():
    text = "They drove from Paris, Texas, to Chicago and on to Nairobi."
    with tempfile.TemporaryDirectory() as scratch:
        out, overrides = Path(scratch) / "news.jsonl", Path(scratch) / "overrides.csv"
        overrides.write_text("name,kind,country,admin1\nChicago,none,,\n")
        flags = ["--method", "combined", "--overrides", overrides, "--ignore-case", "-w", "."]
        counts = json.loads(command("annotate", "-", "-o", out, *flags, input=text))
        [document] = rows_of(out.read_text("utf-8"))
    flags = ["--window", 3, "--json", "--ignore-case", "-w", "."]
    return {
        "counts": keys(counts),
        "document": keys(document),
        "toponyms": {t["text"]: keys(t) for t in document["toponyms"] if t["text"].istitle()},
        "barred": "Chicago" not in [t["text"] for t in document["toponyms"]],
        "ambiguity": keys(json.loads(command("ambiguity", "-", *flags, input=text))),
        "ambiguity in words": bool(command("ambiguity", TEXTS)),
    }


PARTS = (signatures, flags, resolving, resolve_command, evaluating, running, annotating)
