"""An inbox resolved a shard at a time: what is redone, and that no row is lost or doubled."""

import json
import random
import re
import shutil
import struct
from datetime import date, datetime
from fractions import Fraction
from functools import partial
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio.raw
import pytest
import tqdm
from hypothesis import given
from hypothesis import strategies as st
from samples import configure, feed, shards_done, write_feed

import topolocate
from topolocate.schemas.errors import InputError
from topolocate.tasks.engine import cache
from topolocate.tasks.engine.provenance import trace
from topolocate.tasks.resolve import shards

SMALL = "[inbox]\nshard_characters = 1500\n"
NEW = {"text": "Snow in Bergen.", "toponyms": ["Bergen"]}


@pytest.fixture
def inbox(tmp_path):
    configure(tmp_path / "w", tables=SMALL)
    write_feed(tmp_path / "w", feed(300))
    return tmp_path / "w"


def run(workspace, **flags):
    return topolocate.run(workspace, prefect=False, **flags)


def result(workspace, name="feed.jsonl"):
    return (workspace / "results/inbox" / name).read_bytes()


def entries(workspace):
    return len(list(workspace.glob("cache/resolve/*/.entry.json")))


@given(st.integers(0, 10**6), st.integers(0, 2000), st.integers(0, 3), st.integers(0, 3))
def test_a_change_moves_the_ends_of_few_shards(seed, at, removed, added):
    def cut(texts):
        cutter, found = shards.Cutter(5000), {}
        for text in texts:
            found.setdefault(cutter.shard_of(text), []).append(text)
        return set(map(tuple, found.values()))

    rng = random.Random(seed)
    texts = [str(rng.random()) * rng.randint(1, 9) for _ in range(2003)]
    before = cut(texts[:2000])
    after = cut(texts[:at] + texts[2000 : 2000 + added] + texts[at + removed : 2000])
    assert len(before) > 50 and len(after - before) <= 8
    assert max(sum(len(text) + shards.OVERHEAD for text in shard) for shard in before) < 13_000


@pytest.mark.parametrize("at, removed", [(300, 0), (150, 1), (0, 0)], ids=["add", "edit", "insert"])
def test_a_changed_record_redoes_its_shard_and_gives_a_fresh_result(inbox, command, at, removed):
    assert shards_done(run(inbox)) > 20
    before, records = entries(inbox), feed(300)
    records[at : at + removed] = [NEW]
    path = write_feed(inbox, records)
    command("clean", "-w", inbox)
    again = run(inbox)
    assert 1 <= shards_done(again) <= 2
    # An insertion moves the positions that stand for ids, so later rows are written again.
    assert at == 0 or sum(" part " in job for job in again.computed) <= 2
    assert result(inbox) == command("resolve", path).stdout_bytes
    assert abs(entries(inbox) - before) <= 2


def test_a_failed_run_keeps_its_finished_shards(inbox, monkeypatch):
    real = cache._run

    def failing(call, out):
        if call.label.endswith("shard 7"):
            raise InputError("broken")
        real(call, out)

    with monkeypatch.context() as patch:
        patch.setattr(cache, "_run", failing)
        assert run(inbox).failures == ["broken"]
    assert not (inbox / "results/inbox/feed.jsonl").exists()
    assert shards_done(run(inbox)) == 1 and len(result(inbox).splitlines()) == 600


def test_small_files_share_shards_and_status_sums_them_up(tmp_path, command):
    configure(tmp_path)
    for number, record in enumerate(feed(600)):
        write_feed(tmp_path, [record], f"{number}.jsonl")
    status = command("status", "-w", tmp_path).stdout
    assert "and 592 more" in status and len(status) < 600
    first = shards_done(run(tmp_path))
    assert 2 <= first <= 12 and len(list(tmp_path.glob("results/inbox/*"))) == 600
    assert (
        result(tmp_path, "77.jsonl") == command("resolve", tmp_path / "inbox/77.jsonl").stdout_bytes
    )
    write_feed(tmp_path, [NEW], "300a.jsonl")
    (tmp_path / "inbox/none.jsonl").touch()
    assert shards_done(run(tmp_path)) == 1 and b"Bergen" in result(tmp_path, "300a.jsonl")
    assert result(tmp_path, "none.jsonl") == b""


def test_bad_records_go_to_rejects_until_they_are_mended(inbox):
    bad = [{"text": "Hi", "toponyms": [{"start": 0, "end": 9}]}] * 5
    write_feed(inbox, [*bad, NEW | {"id": "far", "near": "Nowhereatall"}, *feed(50)])
    failures = run(inbox).failures
    assert len(failures) == 4 and "3 more" in failures[3] and "rejects/feed.jsonl" in failures[3]
    rejects = list(map(json.loads, result(inbox, "rejects/feed.jsonl").splitlines()))
    reasons = [reject["reason"] for reject in rejects]
    assert [json.loads(reject["record"]) for reject in rejects[:5]] == bad
    assert json.loads(rejects[5]["record"])["near"] == "Nowhereatall"
    assert len(reasons) == 6 and "feed.jsonl, line 5" in reasons[4] and "far" in reasons[5]
    assert len(result(inbox).splitlines()) == 100
    write_feed(inbox, feed(50))
    assert run(inbox).ok and not (inbox / "results/inbox/rejects/feed.jsonl").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"by": "country", "format": "csv"},
        {"by": "document", "keep": "all", "top": 2, "format": "geojson"},
        {"keep": "desk", "top": 2, "format": "csv"},
        {"near": "Texas", "min_confidence": 0.6, "id_column": "desk"},
        {"context": "desk", "within": "US"},
        {"format": "jsonld"},
        {"by": "location", "format": "csv"},
        {"by": "country", "count": "document"},
        {"by": "document", "format": "html"},
    ],
    ids="-".join,
)
def test_the_inbox_gives_what_resolve_gives(inbox, command, options):
    path = write_feed(inbox, [r | {"desk": f"d{n % 3}"} for n, r in enumerate(feed(60))])
    (inbox / "corrections.csv").write_text("text,lat,lon,doc_id\nLyon,1,2,\nDallas,3,4,4\n")
    configure(inbox, tables=SMALL + "\n".join(f"{k} = {json.dumps(v)}" for k, v in options.items()))
    assert run(inbox).ok
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    expected = command("resolve", path, "-w", inbox, *flags).stdout_bytes
    assert expected and result(inbox, f"feed.{options.get('format', 'jsonl')}") == expected


def test_counts_and_formats_reuse_the_shards_and_a_correction_does_not(inbox):
    first = shards_done(run(inbox))
    configure(inbox, tables=f'{SMALL}by = "place"\nformat = "csv"')
    assert shards_done(run(inbox)) == 0 and b"Nairobi" in result(inbox, "feed.csv")
    (inbox / "corrections.csv").write_text("text,place_id\nNairobi,none\n")
    assert shards_done(run(inbox)) == first and b",Nairobi,184745," not in result(inbox, "feed.csv")


def test_duckdb_reads_a_partitioned_result_as_it_grows(inbox, monkeypatch):
    configure(inbox, tables=f'{SMALL}format = "parquet"')
    run(inbox)
    dataset, real, counts = inbox / "results/inbox/feed.parquet", cache._run, []
    whole = sorted(duckdb.sql(f"from '{dataset}'").fetchall())

    def rows():
        return sorted(duckdb.sql(f"from '{dataset}/*.parquet'").fetchall())

    def watched(call, out):
        if any(dataset.glob("*.parquet")):
            counts.append(len(now := rows()))
            assert len({row[:2] for row in now}) == len(now)
        real(call, out)

    configure(inbox, tables=f'{SMALL}format = "parquet"\npartitioned = true')
    shutil.rmtree(inbox / "cache")
    monkeypatch.setattr(cache, "_run", watched)
    assert run(inbox).ok and rows() == whole and len(set(counts)) > 20
    before = {part: part.stat().st_ino for part in dataset.iterdir()}
    write_feed(inbox, [*feed(300), NEW])
    assert run(inbox).ok and len(rows()) == 601
    kept = [part for part in dataset.iterdir() if before.get(part) == part.stat().st_ino]
    assert len(kept) >= len(before) - 1
    write_feed(inbox, [])
    assert run(inbox).ok and rows() == []


def test_kept_dates_come_through_a_shard(inbox):
    moment = datetime(2020, 1, 2, 3, tzinfo=ZoneInfo("Europe/Oslo"))
    table = pa.table({"text": ["In Oslo."], "day": [date(1850, 1, 2)], "at": [moment]})
    (inbox / "inbox/feed.jsonl").unlink()
    pq.write_table(table.append_column("toponyms", pa.array([["Oslo"]])), inbox / "inbox/a.parquet")
    configure(inbox, tables='[inbox]\nkeep = "day,at"\nformat = "parquet"')
    assert run(inbox).ok
    [row] = pq.read_table(inbox / "results/inbox/a.parquet").to_pylist()
    assert (row["day"], row["at"]) == (date(1850, 1, 2), moment)


def test_a_tei_file_keeps_its_markup(tmp_path, command):
    configure(tmp_path, tables='[inbox]\nformat = "tei"')
    body = "<p>To <hi>old</hi> <placeName>Oslo</placeName>.</p>"
    path = write_feed(tmp_path, [NEW]).with_name("letter.xml")
    path.write_text(f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text>{body}</text></TEI>')
    assert run(tmp_path).ok and b"Bergen" in result(tmp_path, "feed.xml")
    expected = command("resolve", path, "--format", "tei").stdout_bytes
    assert b"<hi>old</hi>" in expected and result(tmp_path, "letter.xml") == expected


def test_a_shard_holds_nothing_but_records(tmp_path):
    shards.write_shard(tmp_path / "shard", [Fraction(1, 2)])
    with pytest.raises(InputError, match="Fraction"):
        list(shards.read_shard(tmp_path / "shard"))


@pytest.mark.parametrize("step", ["cut_shards", "resolve_shard", "write_resolved"])
def test_a_record_that_gains_a_field_changes_the_key_of_each_shard(step):
    code, _ = trace(f"topolocate.tasks.resolve.inbox.{step}")
    records = [f"{module}.{name}" for module, name in shards._ALLOWED if module != "datetime"]
    assert len(records) > 5 and [name for name in records if name not in code] == []


def test_a_name_with_no_entry_has_a_point_only_with_estimate(tmp_path):
    write_feed(tmp_path, [{"text": "Qwxzzyvq, near Oslo.", "toponyms": ["Qwxzzyvq", "Oslo"]}])
    for setting, placed in (("", False), ("estimate = true", True)):
        configure(tmp_path, tables=f"[inbox]\n{setting}")
        assert run(tmp_path).ok
        assert (json.loads(result(tmp_path).splitlines()[0])["lat"] is not None) == placed


def test_a_changed_part_of_a_shapefile_is_counted_anew_from_the_same_shards(tmp_path):
    write_feed(tmp_path, [NEW])
    configure(tmp_path, tables='[inbox]\nby = "area"\nareas = "zones.shp"')
    box = struct.pack("<BIII10d", 1, 3, 1, 5, 4, 59, 4, 61, 7, 61, 7, 59, 4, 59)  # as WKB
    for code, shards_needed in (("NO1", 1), ("NO2", 0)):
        fields = [np.array([code], object)], ["pcode"]
        shape = {"geometry_type": "Polygon", "crs": "EPSG:4326"}
        pyogrio.raw.write(tmp_path / "zones.shp", np.array([box], object), *fields, **shape)
        summary = run(tmp_path)
        assert summary.ok and shards_done(summary) == shards_needed
        assert json.loads(result(tmp_path))["pcode"] == code


def test_the_inbox_reads_the_encoding_that_it_is_told(tmp_path):
    configure(tmp_path)
    path = write_feed(tmp_path, [], "a.csv")
    path.write_bytes("text\nSnow fell in Zürich.\n".encode("cp1252"))
    assert not run(tmp_path).ok
    configure(tmp_path, tables='[inbox]\nencoding = "cp1252"')
    assert run(tmp_path).ok and json.loads(result(tmp_path, "a.jsonl"))["text"] == "Zürich"


def test_corrections_that_a_review_page_adds_redo_the_shards(tmp_path):
    configure(tmp_path)
    write_feed(tmp_path, [NEW])
    for name, lat in (("corrections.csv", 1), ("corrections-20300101-120000.csv", 2)):
        (tmp_path / name).write_text(f"text,lat,lon\nBergen,{lat},5\n")
        assert run(tmp_path).ok and json.loads(result(tmp_path))["lat"] == lat


@pytest.mark.parametrize(
    "table, message",
    [
        ("partitioned = true", "parquet"),
        ('partitioned = true\nformat = "parquet"\nby = "country"', "counts"),
        ('source = "elsewhere"', "URL"),
        ('format = "tei"\nby = "country"', "topolocate.toml.*no rows by country"),
        ('by = "area"', "topolocate.toml.*need `areas`"),
        ('source = "file:///a"\nresults = "file:///a/b"', "read as texts"),
    ],
)
def test_settings_that_cannot_work_are_refused(inbox, table, message):
    configure(inbox, tables=f"[inbox]\n{table}")
    with pytest.raises(topolocate.SettingsError, match=message):
        run(inbox)


@pytest.mark.parametrize("name", ["run", "resolve"])
def test_a_bar_gives_the_documents_the_rate_and_the_time_left(inbox, command, monkeypatch, name):
    at_once = partial(tqdm.tqdm, miniters=1)
    monkeypatch.setattr(
        tqdm, "tqdm", lambda *a, **k: at_once(*a, **k | {"delay": 0, "mininterval": 0})
    )
    path = write_feed(inbox, feed(40))
    shown = command(name, "-w", inbox, "--no-prefect" if name == "run" else path).stderr
    assert re.search(r"Resolving[^\r]* 40/40 \[[\d:]+<00:00, *[\d.]+document/s", shown)


def test_every_emptied_input_loses_its_rows(tmp_path):
    configure(tmp_path, tables='[inbox]\ncontext = "desk"')
    for records in ([NEW | {"desk": "north"}], []):
        for name in ("a.jsonl", "b.jsonl"):
            write_feed(tmp_path, records, name)
        assert run(tmp_path).ok
        assert [result(tmp_path, f"{n}.jsonl").count(b"\n") for n in "ab"] == [len(records)] * 2


@pytest.mark.parametrize("setting", ['keep = "more"', 'text_column = ["text", "more"]'])
def test_a_value_nested_too_deeply_is_one_reject(tmp_path, setting):
    configure(tmp_path, tables=f"[inbox]\n{setting}")
    deep = json.loads("[" * 900 + "]" * 900)
    write_feed(tmp_path, [NEW | {"more": deep}, NEW | {"more": [["news"]]}])
    [failure] = run(tmp_path).failures
    assert "feed.jsonl, line 1: a value is nested" in failure
    assert result(tmp_path).count(b"\n") == 1


def test_a_result_left_under_its_former_name_is_pointed_out(tmp_path):
    configure(tmp_path)
    write_feed(tmp_path, [NEW], "a.jsonl")
    assert run(tmp_path).notes == []
    write_feed(tmp_path, [NEW], "a.json")
    [note] = run(tmp_path).notes
    assert "inbox/a.jsonl is not current" in note
    (tmp_path / "results/inbox/a.jsonl").unlink()
    assert run(tmp_path).notes == []


def test_corrections_that_no_shard_used_are_named(inbox):
    write_feed(inbox, [*feed(40), NEW])
    rows = "text,lat,lon\nBergen,1,2\nNairobi,3,4\n"
    (inbox / "corrections.csv").write_text(rows)
    assert run(inbox).notes == []
    (inbox / "corrections.csv").write_text(f"{rows}Bregen,5,6\n")
    for _ in ("computed", "cached"):
        [note] = run(inbox).notes
        assert "1 of 3 match no toponym" in note and "Bregen" in note
