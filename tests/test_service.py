"""`topolocate api`."""

import asyncio
import json
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import httpx
import psutil
import pytest
from fastapi.testclient import TestClient
from samples import COMMAND, wait_for

import topolocate
from topolocate.service import MAX_BYTES, MAX_TEXTS, create_app
from topolocate.service_workers import SHORT_BYTES, Order, Workers

JSON = {"content-type": "application/json"}
HAIL = {"text": "Hail in Paris, Texas.", "toponyms": ["Paris", "Texas"]}
#: About 1 MB of raw text, with many different names.
LONG = " ".join(f"Rain fell on Oslo and on Q{n:x}ton, Kenya." for n in range(25_000))


@contextmanager
def serving(*arguments):
    line = [*COMMAND, "api", "--port", "0", *arguments]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "Listening" in line).split()[-1]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.server = server
                yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("served")
    (workspace / "corrections.csv").write_text("text,lat,lon\nQuillfeather,12.5,34.5\n")
    with serving("-w", workspace) as client:
        yield client


def workers(client):
    children = psutil.Process(client.server.pid).children()
    return [child for child in children if "LokyProcess" in " ".join(child.cmdline())]


@contextmanager
def at_work(client):
    """Send LONG, and stop the process that takes it, so that no test depends on its speed."""
    address = client.base_url.host, client.base_url.port
    with closing(HTTPConnection(*address, timeout=120)) as connection:
        connection.request("POST", "/eupeg", LONG)
        [worker] = wait_for(lambda: workers(client), "a worker")
        wait_for(lambda: sum(worker.cpu_times()[:2]) > 1, "the work to begin")
        worker.suspend()
        try:
            yield connection, worker
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def test_a_long_text_holds_up_no_other_and_stops_when_its_client_goes(client):
    with at_work(client) as (connection, worker):
        assert client.post("/resolve", json={"texts": [HAIL]}).json()["rows"]
        connection.close()
        wait_for(lambda: not worker.is_running(), "the worker to end", 60)


def test_a_worker_that_is_killed_fails_only_its_request(client):
    with at_work(client) as (connection, worker):
        worker.kill()
        reply = connection.getresponse()
        assert reply.status == 503 and b"lack of memory" in reply.read()


def test_a_long_request_gets_the_answers_and_errors_of_a_short_one(client):
    request = {"texts": [HAIL, "Snow at Quillfeather."], "top": 2}
    for more in ({}, {"near": "Georgia"}, {"texts": [{"text": "Hi", "toponyms": ["Oslo"]}]}):
        short, long = (
            client.post("/resolve", content=json.dumps(request | more) + padding, headers=JSON)
            for padding in ("", " " * SHORT_BYTES)
        )
        assert (long.status_code, long.json()) == (422 if more else 200, short.json())
    [idle] = workers(client)
    idle.kill()
    wait_for(lambda: not idle.is_running(), "the service to see it")
    assert client.post("/eupeg", content=" " * 2 * SHORT_BYTES).json() == {"toponyms": []}


def test_sigterm_ends_the_service_in_the_middle_of_a_long_text():
    with serving() as client, at_work(client) as (connection, worker):
        client.server.terminate()
        assert connection.getresponse().status == 503
        assert client.server.wait(60) == 128 + signal.SIGTERM and not worker.is_running()
        assert client.server.stderr.read().strip() == "Interrupted."


def test_a_sentence_goes_before_the_pages_that_wait_and_what_is_given_up_is_not_done():
    class Slow:
        def lookup(self, name):
            done.append(name)
            go.wait(60)

    async def ask():
        with closing(Workers(Slow())) as lanes:
            sizes = {"first": 1, "page": SHORT_BYTES, "gone": 1, "sentence": 50}
            tasks = {}
            for name, size in sizes.items():
                tasks[name] = asyncio.create_task(lanes.answer(Order("lookup", name, {}, size)))
                await asyncio.to_thread(wait_for, lambda: done, "the first")
            tasks["gone"].cancel()
            await asyncio.wait([tasks["gone"]])
            go.set()
            await asyncio.wait(tasks.values())

    done, go = [], threading.Event()
    asyncio.run(ask())
    assert done == ["first", "sentence", "page"]


def test_it_listens_on_loopback_and_describes_itself(client):
    assert client.base_url.host == "127.0.0.1" and client.get("/health").json()["status"] == "ok"
    assert set(client.get("/openapi.json").json()["paths"]) == {
        "/resolve",
        "/geocode",
        "/lookup",
        "/eupeg",
        "/health",
    }
    rows = client.get("/lookup", params={"name": "Paris", "within": "US", "top": 1}).json()["rows"]
    assert [row["admin1"] for row in rows] == ["Texas"]


def test_concurrent_requests_get_their_own_answers_and_errors(client):
    resolver = topolocate.load()
    options = [{}, {}, {"by": "country"}, {"by": "document"}, {"within": "KE"}, {"top": 2}]
    options.append({"estimate": True})
    towns = ["Oslo", "Lima", "Salem", "Mombasa", "Perth"]
    requests = [
        {"texts": [{"text": f"In {town}.", "toponyms": [town]}, HAIL], **option}
        for option in options
        for town in towns
    ]
    bad = [{"texts": [HAIL | {"near": "Georgia"}]}] * 5
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda r: client.post("/resolve", json=r), bad + requests))
    assert [reply.status_code for reply in replies[:5]] == [422] * 5
    assert [r.json()["rows"] for r in replies[5:]] == [resolver.resolve(**r) for r in requests]


def test_geocode_gives_a_row_for_each_text(client):
    texts = ["10 km north of Nairobi, Kenya", "", {"text": "Paris", "country": "US"}]
    rows = client.post("/geocode", json={"texts": texts}).json()["rows"]
    assert [row["country"] for row in rows] == ["KE", None, "US"]
    assert rows == topolocate.load().geocode(texts)


def test_requests_count_by_the_areas_that_the_service_was_started_with(tmp_path):
    box = {"type": "Polygon", "coordinates": [[[-97, 33], [-95, 33], [-95, 35], [-97, 33]]]}
    zone = {"type": "Feature", "geometry": box, "properties": {"pcode": "TX1"}}
    areas = tmp_path / "zones.geojson"
    areas.write_text(json.dumps({"type": "FeatureCollection", "features": [zone]}))
    app = create_app(topolocate.load(), areas=areas)
    with TestClient(app) as client:
        [row] = client.post("/resolve", json={"texts": [HAIL], "by": "area"}).json()["rows"]
        assert (row["pcode"], row["documents"]) == ("TX1", 1)


def test_a_request_may_bring_corrections_but_never_name_a_file(client):
    request = {"texts": [HAIL], "corrections": [{"text": "Paris", "place_id": "none"}]}
    assert [row["text"] for row in client.post("/resolve", json=request).json()["rows"]] == [
        "Texas"
    ]
    assert (
        client.post("/resolve", json=request | {"corrections": "corrections.csv"}).status_code
        == 422
    )


def test_eupeg_has_longitude_first_however_the_text_is_sent(client):
    text = "Snow fell at Quillfeather & beyond."
    place = {"placename": "Quillfeather", "footprint": [[34.5, 12.5]]}
    expected = {"toponyms": [{"start": 13, "end": 25, "phrase": "Quillfeather", "place": place}]}
    assert client.get("/eupeg", params={"text": text}).json() == expected
    for body in ({"content": text}, {"json": {"text": text}}, {"data": {"text": text}}):
        assert client.post("/eupeg", **body).json() == expected
    assert client.post("/eupeg", content=b"\xff").status_code == 422
    assert client.post("/eupeg", json={"texts": []}).status_code == 422


@pytest.mark.parametrize(
    "body, message",
    [
        ("{oops", "JSON"),
        ('{"text": "Oslo"}', "text"),
        ('{"texts": [1]}', "texts.0"),
        ('{"texts": [], "areas": "districts.geojson"}', "areas"),
        ('{"texts": [], "by": "area"}', "started with --areas"),
        ('{"texts": [], "encoding": "cp1252"}', "encoding"),
        ('{"texts": [], "min_confidence": NaN}', "min_confidence"),
        ('{"texts": [], "near": "\\ud800"}', "near"),
        ('{"texts": [], "near": "Georgia"}', "several places"),
        ('{"texts": ["", {"text": "Hi", "toponyms": ["Oslo"]}]}', "text 1"),
        ('{"texts": [' + '"",' * MAX_TEXTS + '""]}', "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_request_is_told_why(client, body, message):
    reply = client.post("/resolve", content=body, headers=JSON)
    assert reply.status_code == 422 and message in reply.json()["detail"]


@pytest.mark.parametrize("path", ["/resolve", "/eupeg"])
def test_a_long_body_is_refused_with_or_without_a_length(client, path):
    body = b" " * (MAX_BYTES + 1)
    for content in (body, iter([body])):
        assert client.post(path, content=content).status_code == 413


def test_a_port_in_use_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("api", "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "--port" in result.stderr
