"""What the map shows, and the maps for readers."""

import csv
import json
import struct
import threading
import zlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from browsing import HOSTILE, MAP, opened, pixel
from pages import review

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Alternative, Document, Prediction, Toponym
from topolocate.tasks.resolve.entries import entries

TOWNS = [
    *("Hanover, New Hampshire", "Bonham, Texas", "Picton, Ontario", "Ludlow, GB", "Figeac, FR"),
    *("Sanok, PL", "Naivasha, KE", "Kpandu, GH", "Hoi An, VN", "Munnar, IN"),
]


def answered(*names):
    places = [next(iter(entries(name, Gazetteer.open()))) for name in names]
    return [
        (Document(p.id, p.name), [Prediction.of(p.id, Toponym(0, len(p.name), p.name), p, 0.9)])
        for p in places
    ]


@pytest.mark.parametrize("many", [200, 0], ids=["a small page", "a large page"])
def test_30_km_around_a_small_town_has_other_named_places(browser, tmp_path, monkeypatch, many):
    monkeypatch.setattr("topolocate.tasks.reports.geography._MANY", many)
    results = answered(*TOWNS)
    with opened(browser, review(tmp_path, results)) as page:
        for number, (_, [town]) in enumerate(results):
            page.click(f"[data-row='{number}']")
            named = page.evaluate(
                f"""town => {{
                  {MAP}.fit(cornersOf({{ ...town, km: 30 }}));
                  {MAP}.draw();
                  const near = {MAP}.named.filter(({{ place }}) => distance(place, town) <= 30);
                  return near.map(({{ place }}) => place.title);
                }}""",
                {"lat": town.lat, "lon": town.lon},
            )
            _, rows, _ = Gazetteer.open().near([town.lat], [town.lon], 30)
            there = {p.name for p in Gazetteer.open().places(rows) if p.kind == "ppl"} - {town.text}
            assert len(set(named) - {town.text}) >= min(3, len(there)), town.text
        assert page.inner_text(".leaflet-control-scale") in ("5 km", "10 km")


def test_an_area_has_its_outline_and_an_estimate_its_circle(browser, tmp_path):
    guess = Prediction("e", 0, 2, "Oz", 5, 5, 0.0, method="context", uncertainty_km=40)
    results = [*answered("Chad", "Texas"), (Document("e", "Oz"), [guess])]
    with opened(browser, review(tmp_path, results)) as page:
        for number, inside, outside in (0, (22, 17), (21, 13)), (1, (36, -102), (35, -99)):
            page.click(f"[data-row='{number}']")
            holds = f"""point => document.querySelector(".area")
              .isPointInFill({MAP}.leaflet.latLngToLayerPoint(point))"""
            assert page.evaluate(holds, inside) and not page.evaluate(holds, outside)
        page.click("[data-row='2']")
        assert "estimated, to within 40.0 km" in page.inner_text("[data-row='2']")
        height = pixel(page, 5 - 40 / 111.2, 5)[1] - pixel(page, 5 + 40 / 111.2, 5)[1]
        assert page.locator(".doubt").bounding_box()["height"] == pytest.approx(height, rel=0.04)


def tile():
    def chunk(kind, body):
        checked = kind + body
        return struct.pack(">I", len(body)) + checked + struct.pack(">I", zlib.crc32(checked))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(b"\0\x80")) + chunk(b"IEND", b"")
    )


def test_tiles_are_fetched_only_when_asked_for(browser, tmp_path):
    asked = []

    class Mock(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(tile())

        def log_message(self, *_):
            pass

    def stand_in(route):
        asked.append(route.request.url)
        route.fulfill(body=tile(), content_type="image/png")

    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own, osm = f"http://127.0.0.1:{server.server_port}/", "https://tile.openstreetmap.org/"
        page_file = review(tmp_path, answered("Oslo"))
        with opened(browser, page_file, allowed=f"file:|data:|{own}|{osm}") as page:
            page.route(f"{osm}**", stand_in)
            page.get_by_text("Other…").click()
            page.get_by_label("Tile address").fill("javascript:window.ran=1//{z}{x}{y}")
            page.keyboard.press("Enter")
            assert asked == [] and page.locator(".leaflet-tile").count() == 0
            page.get_by_label("Tile address").fill(own + "{z}/{x}/{y}.png")
            page.keyboard.press("Enter")
            page.wait_for_selector(".leaflet-tile-loaded")
            assert "/11/1085/595.png" in asked
            page.get_by_text("Street map").click()
            page.wait_for_selector(f".leaflet-tile-loaded[src^='{osm}']")
            assert "OpenStreetMap contributors" in page.inner_text(".leaflet-control-attribution")
            page.get_by_text("Street map").click()
            assert page.locator(".leaflet-tile").count() == 0
        server.shutdown()


@pytest.fixture
def stories(tmp_path):
    columns = {
        "id": [f"secret-{n}" for n in range(4)],
        "Headline": [HOSTILE, "Réunion flood", "Port opens", "Unplaced"],
        "URL": [" javascript:window.ran=1", "https://example.org/a", "data:text/html,x", ""],
        "Published": ["13/03/2024", "02/04/2024", "", ""],
        "desk": [HOSTILE, "news", "news", ""],
        "source": ["secret"] * 4,
        "text": [
            "Oslo, Norway is secret.",
            "A secret flood hit Nairobi, Kenya.",
            "The secret port of Mombasa, Kenya opened.",
            "nothing but a secret",
        ],
    }
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    with (tmp_path / "stories.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return tmp_path / "stories.csv"


@pytest.mark.parametrize(
    "arguments", [("resolve", "--by", "document"), ("resolve", "--by", "location"), ("geocode",)]
)
def test_a_readers_map_holds_only_the_kept_columns(command, stories, arguments):
    page = command(*arguments, stories, "--keep", "headline", "--format", "html").stdout
    data = page.partition('id="data">')[2].partition("</script>")[0]
    assert "Réunion flood" in data and "Nairobi" in data
    assert "secret" not in page and "example.org" not in page and "Unplaced" not in page


def test_a_readers_map_works_in_an_iframe_and_its_text_stays_text(browser, command, stories):
    out, keep = stories.with_name("map.html"), "Headline,URL,Published,desk"
    assert command("resolve", stories, "--by", "document", "--keep", keep, "-o", out).exit_code == 0
    story = stories.with_name("story.html")
    story.write_text('<iframe src="map.html" sandbox="allow-scripts" width="900" height="600">')
    with opened(browser, story) as page:
        frame = page.frames[1]
        titles = frame.locator("#items h3")
        assert titles.all_text_contents() == ["Réunion flood", HOSTILE, "Port opens"]
        links = frame.eval_on_selector_all("a", "all => all.map(a => a.href)")
        assert links == ["https://example.org/a"] and "javascript:" in frame.inner_text("#items")
        titles.nth(1).click()
        frame.press(".frame", "n")
        assert frame.locator(".tip div").last.text_content() == HOSTILE
        frame.fill("#from", "2024-04-01")
        assert frame.inner_text("#count") == "1 of 3 items · 1 with no date left out"
        frame.fill("#from", "")
        frame.fill("#search", "reunion")
        assert titles.all_text_contents() == ["Réunion flood"]
        assert frame.evaluate("window.ran") is None and frame.locator("#made, img").count() == 0


@pytest.mark.parametrize("by", ["country", "admin1", "admin2", "area"])
def test_counts_are_shaded_with_a_legend(browser, command, stories, by):
    def box(name, west, south, east, north):
        ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}

    areas, out = stories.with_name("areas.geojson"), stories.with_name("map.html")
    features = [box(HOSTILE, 35, -5, 41, 0), box("North", 9, 58, 12, 61)]
    areas.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    arguments = "resolve", stories, "--by", by, *(("--areas", areas) if by == "area" else ())
    counts = [json.loads(line)["documents"] for line in command(*arguments).stdout.splitlines()]
    assert counts and command(*arguments, "-o", out).exit_code == 0
    assert "secret" not in out.read_text("utf-8")
    with opened(browser, out, width=360) as page:
        assert page.locator("#items .number").all_text_contents() == list(map(str, counts))
        assert page.locator(".shaded").count() == len(counts)
        fills = page.eval_on_selector_all(
            ".shaded", "all => all.map(p => getComputedStyle(p).fill)"
        )
        assert len(set(fills)) == len(set(counts)) == page.locator("#key i").count()
        page.locator("#items .row").first.tap()
        assert f"{counts[0]} document" in page.inner_text(".tip")


def test_a_readers_map_does_not_show_the_users_own_places_nearby(command, stories):
    (stories.parent / "gazetteers").mkdir()
    (stories.parent / "gazetteers/own.csv").write_text("name,lat,lon\nSafehouse,-1.284,36.817\n")
    arguments = "resolve", stories, "-w", stories.parent, "--format", "html"
    assert "Safehouse" in command(*arguments).stdout
    assert "Safehouse" not in command(*arguments, "--by", "document").stdout


def test_a_page_of_500_toponyms_all_over_the_world_is_under_2_mb(tmp_path):
    gazetteer = Gazetteer.open()
    places = gazetteer.places(np.random.default_rng(0).integers(len(gazetteer), size=(4500,)))
    results = []
    for first, *others in zip(*[iter(places)] * 9, strict=True):
        answer = Prediction.of("d", Toponym(0, 4, "word"), first, 0.5)
        alternatives = tuple(Alternative(p.name, p.lat, p.lon, 0.05, p) for p in others)
        results.append((Document("d", "word " * 50), [replace(answer, alternatives=alternatives)]))
    assert review(tmp_path, results).stat().st_size < 2_000_000
