"""`topolocate review`: its page, its file, and who may call it."""

import http.client
import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browsing import listed, opened, select

from topolocate.review_server import ReviewServer
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import ResolveSettings
from topolocate.tasks.resolve.pipeline import Pipeline
from topolocate.tasks.resolve.review_session import Session

BAR = {"changes": [{"text": "Oslo", "place_id": "none"}], "since": 0}


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.open(None, None, None)


@pytest.fixture
def server(pipeline, tmp_path):
    documents = [Document("a", "We flew to Oslo, Norway."), Document("b", "Rain in Lima, Peru.")]
    with running(ReviewServer(0)) as server:
        file = tmp_path / "corrections.csv"
        server.session = Session(documents, pipeline, ResolveSettings(), file)
        yield server


def post(server, route, body, secret=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    headers = {"Content-Type": "application/json"} | headers
    connection.request("POST", f"/{secret or server.secret}/{route}", json.dumps(body), headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def test_only_the_page_itself_is_answered(server, tmp_path):
    assert post(server, "corrections", BAR, "guess")[0] == 403
    for header in {"Origin": "http://127.0.0.1:1"}, {"Host": "example.org"}, {"Origin": "null"}:
        assert post(server, "corrections", BAR, **header)[0] == 403
    assert post(server, "corrections", BAR, **{"Content-Type": "text/plain"})[0] == 400
    assert post(server, "corrections", {"changes": 1})[0] == 400
    assert not (tmp_path / "corrections.csv").exists()
    assert post(server, "corrections", BAR)[0] == 200 and (tmp_path / "corrections.csv").exists()


def test_a_bad_id_is_not_saved_and_the_answers_follow_an_edit_of_the_file(server, tmp_path):
    mistyped = {"changes": [{"text": "Oslo", "place_id": "999999999999"}], "since": 0}
    status, message = post(server, "corrections", mistyped)
    assert status == 409 and "no place has" in message
    assert not (tmp_path / "corrections.csv").exists()
    (tmp_path / "corrections.csv").write_text("text,lat,lon\nLima,1,2\nSafehouse,3,4\n")
    reply = json.loads(post(server, "corrections", {"changes": [], "since": 0})[1])
    assert [number for number, _ in reply["answers"]] == [1] and reply["places"][0][-2:] == [1, 2]
    assert [row["text"] for row in reply["corrections"]] == ["Lima"]
    assert post(server, "corrections", BAR)[0] == 200
    assert "Safehouse" in (tmp_path / "corrections.csv").read_text()
    assert (tmp_path / ".corrections.csv.bak").read_text().startswith("text,lat,lon\n")


def test_another_sites_page_cannot_call_it_even_with_its_address(browser, server, tmp_path):
    (tmp_path / "other.html").write_text("<p>Another site</p>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with running(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as other:
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/other.html")
        read = page.evaluate(
            """async ([url, body]) => {
              const json = { "Content-Type": "application/json" };
              const tries = [
                fetch(url),
                fetch(url + "corrections", { method: "POST", body, headers: json }),
                fetch(url + "corrections", { method: "POST", body, mode: "no-cors" }),
              ];
              const frame = Object.assign(document.createElement("iframe"), { src: url });
              await new Promise((done) => (document.body.appendChild(frame).onload = done));
              return Promise.all(tries.map((t) => t.then((reply) => reply.text(), () => "")));
            }""",
            [server.url, json.dumps(BAR)],
        )
        assert read == ["", "", ""] and page.frames[1].locator("#toponyms").count() == 0
        page.close()
    assert not (tmp_path / "corrections.csv").exists()


def test_names_are_added_and_shortened_saved_at_once_and_followed(browser, tmp_path, command):
    text = "From Lexington Ky. Ter. we rode by the old quarry to Paris."
    source = tmp_path / "letter.jsonl"
    source.write_text(json.dumps({"text": text, "toponyms": ["Lexington Ky. Ter.", "Paris"]}))
    arguments = sys.executable, "-m", "topolocate", "review", source, "-w", tmp_path
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            with opened(browser, url, allowed=re.escape(url)) as page:
                page.select_option("#order", "texts")
                for words, name in (
                    ("Lexington", "Bonham, Texas"),
                    ("old quarry", "Clarksville, Texas"),
                ):
                    select(page, words)
                    page.click("#selection")
                    page.fill("#own", name)
                    page.locator("#found .choice", has_text=name.split(",")[0]).first.click()
                    page.wait_for_selector("#tally:has-text('saved in corrections.csv')")
                    page.click("mark[aria-expanded=true]")
                assert listed(page) == ["Lexington", "old quarry", "Paris"]
                assert "Texas" in page.locator("mark").last.get_attribute("title")
                page.reload()
                assert listed(page) == ["Lexington", "old quarry", "Paris"]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    rows = map(json.loads, command("resolve", source, "-w", tmp_path).stdout.splitlines())
    assert [(row["text"], row["admin1"]) for row in rows] == [
        (name, "Texas") for name in ("Lexington", "old quarry", "Paris")
    ]
