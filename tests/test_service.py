"""`topolocate api`."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from samples import COMMAND

import topolocate
from topolocate.service import MAX_BYTES, MAX_TEXTS

HAIL = {"text": "Hail in Paris, Texas.", "toponyms": ["Paris", "Texas"]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("served")
    (workspace / "corrections.csv").write_text("text,lat,lon\nQuillfeather,12.5,34.5\n")
    arguments = [*COMMAND, "api", "--port", "0", "-w", workspace]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "Listening" in line).split()[-1]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def test_it_listens_on_loopback_and_describes_itself(client):
    assert client.base_url.host == "127.0.0.1" and client.get("/health").json()["status"] == "ok"
    assert set(client.get("/openapi.json").json()["paths"]) == {
        "/resolve",
        "/lookup",
        "/eupeg",
        "/health",
    }
    rows = client.get("/lookup", params={"name": "Paris", "within": "US", "top": 1}).json()["rows"]
    assert [row["admin1"] for row in rows] == ["Texas"]


def test_concurrent_requests_get_their_own_answers_and_errors(client):
    resolver = topolocate.load()
    options = [{}, {}, {"by": "country"}, {"by": "document"}, {"within": "KE"}, {"top": 2}]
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
        ('{"texts": [], "min_confidence": NaN}', "min_confidence"),
        ('{"texts": [], "near": "\\ud800"}', "near"),
        ('{"texts": [], "near": "Georgia"}', "several places"),
        ('{"texts": ["", {"text": "Hi", "toponyms": ["Oslo"]}]}', "text 1"),
        ('{"texts": [' + '"",' * MAX_TEXTS + '""]}', "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_request_is_told_why(client, body, message):
    reply = client.post("/resolve", content=body, headers={"content-type": "application/json"})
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
