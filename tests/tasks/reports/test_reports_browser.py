"""The pages as Chromium shows them."""

import csv
import json
import math
import random
import re
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from pages import CLASSED, LEARNER, ROWS, cells, index, recognised, report, result, review, row

from topolocate.models.classes.scores import score_classes
from topolocate.schemas.records import Alternative, Document, Place, Prediction

HOSTILE = """</script><!--<script><img src=x onerror="window.ran=1"><b id=made>'&amp;{{7*7}}%{x}"""
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MAP = "document.querySelector('.map').map"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width=1280):
    """A page that must log nothing, fetch nothing, fit its window and run no user's text."""
    size = {"width": width, "height": 900}
    page = browser.new_page(viewport=size, offline=True, has_touch=width < 500)
    page.set_default_timeout(60_000)
    faults, requests = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert faults == []
    yield page
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("window.ran") is None and page.locator("#made, img").count() == 0
    assert faults == [] and all(re.fullmatch(r"file:.*\.html", url) for url in requests)
    page.close()


def view(page):
    """West, east, south and north of the map, in degrees."""
    return page.evaluate(
        f"(b => [b.west, b.east, latitude(b.south), latitude(b.north)])({MAP}.box)"
    )


def pixel(page, lat, lon):
    """Where a place is in the window."""
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map").bounding_box()
    x, y = page.evaluate(f"place => {MAP}.pixel(place)", {"lat": lat, "lon": lon})
    return box["x"] + x, box["y"] + y


def markers(page):
    found = f"({MAP}.draw(), {MAP}.markers.map(m => [m.x, m.y, m.radius, m.weight]))"
    return page.evaluate(found)


def colours(page):
    """Those of the page's named colours that are on the map."""
    return page.evaluate(
        f"""() => {{
          {MAP}.draw();
          const {{ canvas, width, height }} = {MAP};
          const {{ data }} = canvas.getContext("2d").getImageData(0, 0, width, height);
          const seen = new Set(new Uint32Array(data.buffer));
          const abgr = (hex) => parseInt("ff" + hex.slice(1).match(/../g).reverse().join(""), 16);
          return ["land", "right", "unsure", "wrong"].filter((n) => seen.has(abgr(colour(n))));
        }}"""
    )


def listed(page):
    return page.locator("#toponyms mark").all_text_contents()


def picked(page):
    return page.locator(".row[aria-expanded=true] mark").text_content()


def downloaded(page, path):
    with page.expect_download() as download:
        page.press("#download", "Enter")
    assert download.value.suggested_filename == "corrections.csv"
    download.value.save_as(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert all(bool(row["doc_id"]) == bool(row.pop("doc_hash")) for row in rows)
    return [{k: v for k, v in row.items() if v and k != "note"} for row in rows]


def test_the_list_is_worst_first_and_a_row_moves_the_map(browser, tmp_path):
    history = {"loss": [3.0, 2.0], "distance": [900.0, 400.0]}
    with opened(browser, report(tmp_path, model={"history": history})) as page:
        assert listed(page) == ["Nowhere", "Paris", "Fiji", "Lima"]
        assert page.locator("#training .series, #calibration .series, #curve .series").count() == 6

        page.locator(".row", has_text="Lima").click()
        west, east, south, north = view(page)
        assert -85 < west < -77.04 < east < -70 and -20 < south < -12.05 < north < -5
        assert "-12.050, -77.040" in page.inner_text("#detail")
        assert {"land", "right"} <= set(colours(page))

        page.keyboard.press("ArrowUp")
        west, east, *_ = view(page)
        assert picked(page) == "Fiji"
        assert east - west < 20 and west < -180 < east  # the short way, over the antimeridian

        page.get_by_title("Zoom out").click()
        assert view(page)[1] - view(page)[0] == pytest.approx(2 * (east - west))


def test_search_filters_and_the_map_narrow_the_list_on_a_phone(browser, tmp_path):
    rows = [*ROWS, row("Callao", (-12.05, -77.1), (-12.05, -77.1), after=", the port of Lima.")]
    with opened(browser, report(tmp_path, rows, corpus="lgl"), width=360) as page:
        page.select_option("#show", "unseen")
        assert listed(page) == ["Nowhere", "Paris"]
        page.locator("[data-name=Fiji]").first.tap()
        assert listed(page) == ["Fiji"]
        page.tap("#only")
        page.fill("#search", "LIMA")
        page.wait_for_selector("#count:text('2 of 5')")
        page.check("#names")
        assert listed(page) == ["Lima"]
        page.touchscreen.tap(*pixel(page, -12.05, -77.04))
        page.wait_for_selector("#detail")
        assert picked(page) == "Lima"


def test_the_map_follows_the_mouse_and_fingers(browser, tmp_path):
    def middle_and_width():
        west, east, *_ = view(page)
        return (west + east) / 2, east - west

    with opened(browser, report(tmp_path, ROWS[:1])) as page:
        box = page.locator("#map").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + 60
        scale = page.evaluate(f"{MAP}.view.scale")
        page.mouse.move(x, y)
        page.mouse.wheel(0, 100)
        page.wait_for_function(f"{MAP}.view.scale > {scale}")
        middle, width = middle_and_width()
        page.mouse.down()
        page.mouse.move(x + 100, y, steps=2)
        page.mouse.up()
        moved = middle - 100 * width / box["width"]
        assert middle_and_width() == pytest.approx((moved, width), abs=0.02)
        page.mouse.dblclick(x, y)
        assert middle_and_width()[1] == pytest.approx(width / 2)
        touch = page.context.new_cdp_session(page)
        for kind, reach in ("touchStart", [-30, 30]), ("touchMove", [-90, 90]), ("touchEnd", []):
            points = [{"x": x + offset, "y": y} for offset in reach]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        assert middle_and_width()[1] == pytest.approx(width / 6, rel=0.01)


def test_a_click_on_a_marker_lists_its_every_mention_and_keeps_the_order(browser, tmp_path):
    draw = random.Random(0).uniform
    towns = [(30 + 2 * (i // 8), -110 + 3 * (i % 8)) for i in range(40)]
    rows = [
        row(f"town {i}", (lat + draw(0, 1), lon), (lat, lon), doc_id=f"d{copy}")
        for copy in range(3)
        for i, (lat, lon) in enumerate(towns)
    ]
    with opened(browser, report(tmp_path, rows)) as page:
        before = listed(page)
        for i in random.Random(1).sample(range(40), 10):
            page.mouse.click(*pixel(page, *towns[i]))
            assert listed(page) == [f"town {i}"] * 3 and picked(page) == f"town {i}"
            errors = page.locator(".row > .number").all_text_contents()
            assert errors == sorted(errors, key=lambda text: -float(text.split()[0]))
            page.click(".row[aria-expanded=true] mark", position={"x": 1, "y": 1})  # close it
        page.click("#only")
        assert listed(page) == before


def test_crowded_points_share_markers_that_hide_nothing(browser, tmp_path):
    draw = random.Random(0).uniform
    points = [(draw(35, 40), draw(-90, -85)) for _ in range(150)]
    rows = [row(f"n{i}", point, point) for i, point in enumerate(points)]
    with opened(browser, report(tmp_path, rows)) as page:
        page.click("#more")
        assert len(listed(page)) == 100
        for _ in range(3):
            page.get_by_title("Zoom out").click()
        drawn = markers(page)
        assert 1 < len(drawn) < 50 and sum(weight for *_, weight in drawn) == 150
        for i, (x, y, radius, _) in enumerate(drawn):
            assert all(math.dist((x, y), other[:2]) >= radius + other[2] for other in drawn[:i])
        (x, y, _, weight), box = drawn[0], page.locator("#map").bounding_box()
        page.mouse.click(box["x"] + x, box["y"] + y)
        assert page.inner_text("#count") == f"{weight} of 150 toponyms"
        assert len(markers(page)) > 1  # it has zoomed in, to tell them apart


def test_one_doubtful_answer_shows_among_hundreds_of_sure_ones(browser, tmp_path):
    found = [Prediction("d", 0, 2, "Oz", 5, 5, sure) for sure in [0.9] * 150 + [0.2] + [0.9] * 150]
    with opened(browser, review(tmp_path, [(Document("d", "Oz"), found)])) as page:
        assert {"right", "unsure"} <= set(colours(page))


def test_the_map_works_by_keyboard(browser, tmp_path):
    with opened(browser, report(tmp_path, ROWS[:2])) as page:
        page.focus("#index")
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.tagName") == "CANVAS"
        west, east, *_ = view(page)
        page.keyboard.press("ArrowRight")
        assert view(page)[0] > west
        page.keyboard.press("+")
        assert view(page)[1] - view(page)[0] == pytest.approx((east - west) / 2)
        page.keyboard.press("-")
        page.keyboard.press("ArrowLeft")
        tips = [page.keyboard.press("n") or page.text_content(".tip") for _ in range(3)]
        assert tips == ["Paris1 wrong", "Paris1 missed here", "Lima1 right"]
        page.keyboard.press("Enter")
        assert picked(page) == "Lima"


def test_a_marker_reached_before_the_next_frame_stays_current(browser, tmp_path):
    with opened(browser, report(tmp_path, ROWS[:2])) as page:
        assert page.evaluate(
            f"""async () => {{
              await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
              {MAP}.pan(1, 0);
              {MAP}.canvas.dispatchEvent(new KeyboardEvent("keydown", {{ key: "n" }}));
              await new Promise(requestAnimationFrame);
              return {MAP}.markers.includes({MAP}.current);
            }}"""
        )


def test_a_report_links_to_the_index_and_back_restores_filter_and_list_alike(browser, tmp_path):
    folder = tmp_path / "letters" / "fast"
    (folder / "runs" / "1").mkdir(parents=True)
    kept = shutil.copy(report(folder), folder / "runs" / "1" / "report.html")
    home = index(tmp_path, [folder / "metrics.json"])
    with opened(browser, kept) as page:
        page.click("#index")
        page.wait_for_url(home.as_uri())
        page.click("a:text('fast')")
        page.select_option("#show", "unseen")
        page.click("#index")
        page.wait_for_url(home.as_uri())
        page.go_back()
        assert (page.input_value("#show"), listed(page)) == ("unseen", ["Nowhere", "Paris"])
        page.locator(".row").last.click()
        page.locator("[data-name=Fiji]").first.click()
        page.go_back()
        assert (page.input_value("#show"), listed(page)) == ("unseen", ["Nowhere", "Paris"])
        assert page.is_hidden("#only") and picked(page) == "Paris"
        page.go_back()
        assert (page.input_value("#show"), len(listed(page))) == ("all", 4)


def test_the_charts_follow_the_filter_and_count_a_right_area_as_right(browser, tmp_path):
    def said(chart):
        return page.locator(f"#{chart} title").all_text_contents()

    rows = [
        row("a", (0, 0), (0, 0), confidence=1.0) | {"error_km": 161},
        row("b", (0, 0), (0, 9), confidence=0.9, seen=False) | {"error_km": 161.004},
        row("area", (0, 0), (0, 9), confidence=0.15, seen=False) | {"right": True},
        row("none", (0, 0), None, seen=False),
    ]
    with opened(browser, report(tmp_path, rows)) as page:
        assert {"all: 25.0% within 161 km", "all: 75.0% within 20,038 km"} <= set(said("curve"))
        assert sorted(said("calibration")) == [
            "1 toponym: 15.0% sure, 100.0% right",
            "2 toponyms: 95.0% sure, 50.0% right",
        ]
        page.select_option("#show", "missed")
        assert listed(page) == ["none", "b"]
        assert said("calibration") == ["1 toponym: 90.0% sure, 0.0% right"]
        assert "all: 0.0% within 161 km" in said("curve")


def test_a_class_learner_shows_its_matrix_terms_and_rules(browser, tmp_path):
    with opened(browser, report(tmp_path, CLASSED, **LEARNER), width=360) as page:
        assert listed(page) == ["Ohio", "Lima"]
        assert " ".join(page.inner_text("#rules tbody").split()) == "left is 'state' civil 8 75.0"
        assert page.inner_text("#terms tbody").split() == ["embassy", "1.50", "2.25", "12"]
        page.click("[data-gold=capital][data-kind=capital]")
        assert listed(page) == ["Lima"]


@pytest.mark.parametrize("rows", [[], ROWS[3:]], ids=["no coordinates", "no answer has a point"])
def test_a_recogniser_that_places_nothing_has_no_map_and_no_distances(browser, tmp_path, rows):
    training = {"history": {"loss": [2.0, 1.0]}}
    page_file = report(tmp_path, rows, model=training, **recognised(HOSTILE))
    with opened(browser, page_file, width=360) as page:
        assert page.locator(".name").all_text_contents() == ["New York", "York", HOSTILE]
        assert page.locator("#training .series").count() == 1
        assert page.locator("#map").count() == 0 and "km" not in page.inner_text("main")


@pytest.mark.parametrize(
    "rows",
    [[], ROWS[3:], [row("Pole", (90, 180), (-90, -180), before=None, after=None)]],
    ids=["no toponyms", "all unanswered", "no unseen names, confidence or context"],
)
def test_a_sparse_result_has_a_report(browser, tmp_path, rows):
    with opened(browser, report(tmp_path, rows)) as page:
        assert listed(page) == [r["text"] for r in rows]
        assert not re.search(r"NaN|undefined|null", page.inner_text("main"))


def test_hostile_text_stays_text_in_a_report(browser, tmp_path):
    texts = dict.fromkeys(["doc_id", "before", "after", "place_name", "kind", "gold_kind"], HOSTILE)
    page_file = report(
        tmp_path,
        [row(HOSTILE, (1, 1), (1, 1), **texts)],
        **{"corpus": HOSTILE, "experiment": HOSTILE, "notes": [HOSTILE]},
        classes=score_classes([HOSTILE], [HOSTILE]),
        settings={HOSTILE: [HOSTILE]},
        model={
            "history": {HOSTILE: [1.0]},
            "terms": [{"term": HOSTILE, "kind": HOSTILE, "mi": 1, "t": 1, "count": 1}],
            "rules": [{"rule": HOSTILE, "kind": HOSTILE, "covered": 0, "correct": 0}],
        },
    )
    with opened(browser, page_file) as page:
        page.click(".row")
        page.press("canvas", "n")
        for place in (".note", "#training h3", "#rules code", "mark", "#record dd", ".tip div"):
            assert page.locator(place).first.text_content() == HOSTILE


def test_the_index_maps_each_property_and_links_only_into_its_own_folder(browser, tmp_path):
    corpus = "javascript:window.ran=1#" + HOSTILE
    metrics = [
        result(tmp_path / "a", corpus=corpus, experiment="fast+geo", notes=[HOSTILE]),
        result(tmp_path / "b", CLASSED, corpus="wotr", experiment="svm", **LEARNER),
    ]
    properties = {"elevation": [-3, 1200, None], HOSTILE: [1, 1, 1]}
    grids = {
        corpus: cells(tmp_path / "a.parquet", "m", **properties),
        "wotr": cells(tmp_path / "b.parquet", elevation=[None] * 3),
    }
    with opened(browser, index(tmp_path, metrics, grids), width=360) as page:
        links = page.eval_on_selector_all("#overview a", "links => links.map(a => a.href)")
        assert {tuple(link.removeprefix(tmp_path.as_uri()).split("/")[2:]) for link in links} == {
            ("fast%2Bgeo", "report.html"),
            ("svm", "report.html"),
        }
        assert page.locator("#properties h3").all_text_contents() == [HOSTILE, "elevation"]
        elevation = page.locator(".atlas").last
        assert elevation.locator(".key").inner_text().split() == ["-3", "1,200", "m"]
        elevation.locator("canvas").press("n")
        assert elevation.locator(".tip div").first.text_content() == "-3 m"
        page.select_option("#corpus", "wotr")
        assert "No data" in elevation.locator(".key").inner_text()


def test_an_index_of_nothing_says_what_to_do(browser, tmp_path):
    with opened(browser, index(tmp_path)) as page:
        assert "topolocate run" in page.inner_text(".note")


FRANCE = Place("2988507", "Paris", 48.85, 2.35, "capital", "PPLC", "FR")
PARIS = Prediction(
    *("a", 0, 5, "Paris", 33.66, -95.56, 0.6, "4717560", "Paris", "ppl", "US", "Texas"),
    alternatives=(Alternative("Paris, FR", 48.85, 2.35, 0.3, FRANCE), Alternative("", -50, 0, 0)),
    reasons=("Texas is named beside it.",),
)
LETTERS = [
    (
        Document("a", "Paris, Lima and PARIS"),
        [
            PARIS,
            Prediction("a", 7, 11, "Lima", -12.05, -77.04, 0.99),
            replace(PARIS, start=16, end=21, text="PARIS"),
        ],
    ),
    (
        Document("b", "Paris or Oz"),
        [replace(PARIS, confidence=0.4), Prediction("b", 9, 11, "Oz")],
    ),
]


def test_a_review_goes_from_the_least_sure_answer_by_keyboard_alone(browser, tmp_path):
    with opened(browser, review(tmp_path, LETTERS)) as page:
        assert listed(page) == ["Oz", "Paris", "Paris", "Lima"]
        assert "2 mentions" in page.locator(".row").nth(2).inner_text()
        page.focus("#order")
        for key in ("Tab", "Enter", "x", "ArrowDown", "1", "2"):
            page.keyboard.press(key)
        west, east, south, _ = view(page)
        assert -125 < west < -95.56 and 2.35 < east < 30 and south > -50  # the likely choices
        assert "Texas is named beside it." in page.inner_text("#detail")
        for key in ("ArrowDown", "ArrowDown", "x", "u"):
            page.keyboard.press(key)
        page.press("canvas", "ArrowUp")
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        figures = page.locator(".row > .number").all_text_contents()
        assert figures == ["barred", "pinned", "pinned", "pinned"]
        oz, paris, lima = downloaded(page, tmp_path / "c.csv")
        assert oz == {"text": "Oz", "place_id": "none"}
        assert paris == {"text": "Paris", "place_id": "2988507", "find": "no"}
        assert -12 < float(lima["lat"]) < -11 and float(lima["lon"]) == -77.04


def test_a_correction_holds_for_a_document_or_a_mention_on_a_phone(browser, tmp_path):
    with opened(browser, review(tmp_path, LETTERS), width=360) as page:
        page.locator(".row").nth(2).tap()
        page.get_by_label("this document (2)").tap()
        page.tap("#choice-2")
        page.get_by_text("Every mention of this name").tap()
        page.locator(".row:has(mark:text-is('PARIS'))").tap()
        page.get_by_label("this mention").tap()
        page.touchscreen.tap(*pixel(page, 20, -40))
        page.tap(".offer")
        document, mention = downloaded(page, tmp_path / "c.csv")
        assert document == {"text": "Paris", "place_id": "2988507", "doc_id": "a", "find": "no"}
        point = float(mention.pop("lat")), float(mention.pop("lon"))
        assert point == pytest.approx((20, -40), abs=1)
        assert mention == {"text": "PARIS", "doc_id": "a", "start": "16"}
        assert page.locator(".row > .number").all_text_contents() == ["40%", "pinned", "pinned"]

        page.get_by_label("everywhere (3)").tap()
        page.fill("#own", "95, 10")
        page.press("#own", "Enter")
        assert "latitude" in page.eval_on_selector("#own", "input => input.validationMessage")
        page.fill("#own", "−3.5, 10")
        page.press("#own", "Enter")
        # It takes the place of the narrower rows.
        only = [{"text": "PARIS", "lat": "-3.5", "lon": "10", "find": "no"}]
        assert downloaded(page, tmp_path / "c.csv") == only


def test_the_download_carries_on_earlier_corrections_and_a_reload_loses_none(browser, tmp_path):
    earlier = [
        {"text": "or", "place_id": "none"},
        {"text": "paris", "place_id": "4717560"},
        {"text": "and", "place_id": "none"},
    ]
    with opened(browser, review(tmp_path, LETTERS, earlier)) as page:
        assert listed(page) == ["Oz", "Lima", "Paris", "Paris"]
        page.locator(".row").last.click()
        page.click("#choice-2")
        page.locator("#rules tr", has_text="and").get_by_text("Remove").click()
        page.reload()
        assert downloaded(page, tmp_path / "c.csv") == [
            {"text": "or", "place_id": "none"},
            {"text": "Paris", "place_id": "2988507", "find": "no"},
        ]


def test_a_correction_made_on_the_page_holds_in_the_next_run(browser, tmp_path, command):
    texts = {
        "007": "😀 We left Paris for Salem, and came back to Paris.",
        "=b": "Salem is far from Nan, and Turkey was served.",
        "NA": "Paris and TURKEY, then Zzyzzyva\nCreek.",
    }
    names = r"Paris|Salem|Nan|(?i:Turkey)|Zzyzzyva\sCreek"
    source, page_file = tmp_path / "letters.jsonl", tmp_path / "letters.html"
    with source.open("w") as file:
        for id, text in texts.items():
            spans = [{"start": m.start(), "end": m.end()} for m in re.finditer(names, text)]
            print(json.dumps({"id": id, "text": text, "toponyms": spans}), file=file)

    def resolve():
        assert command("resolve", source, "-w", tmp_path, "-o", page_file).exit_code == 0
        rows = map(json.loads, command("resolve", source, "-w", tmp_path).stdout.splitlines())
        return {(row["doc_id"], row["start"]): row for row in rows}

    def pick(toponym, scope):
        page.click(f"[data-row='{toponym}']")
        page.check(f"#scope-{scope}")

    before = resolve()
    with opened(browser, page_file) as page:
        page.select_option("#order", "texts")
        pick(1, 2)  # Salem, everywhere: the first alternative
        salem = page.evaluate(f"{MAP}.pins[1]")
        page.click("#choice-2")
        pick(5, 2)
        page.click("#choice-X")
        pick(2, 0)  # the second Paris alone: a place_id
        page.fill("#own", "4717560")
        page.press("#own", "Enter")
        pick(8, 1)  # a name that no gazetteer has: a click on the Atlantic
        page.evaluate(f"{MAP}.fit([{{lat: 30, lon: -45}}])")
        page.mouse.click(*pixel(page, 30, -45))
        page.click(".offer")
        pick(4, 1)
        page.click("#choice-1")
        saved = downloaded(page, tmp_path / "corrections.csv")

    after = resolve()
    points = {
        ("007", 20): (salem["lat"], salem["lon"]),
        ("=b", 0): (salem["lat"], salem["lon"]),
        ("007", 44): (33.66, -95.56),
        ("NA", 23): (30, -45),
        ("=b", 18): (before["=b", 18]["lat"], before["=b", 18]["lon"]),
    }
    assert {key for key, row in after.items() if row["method"] == "correction"} == set(points)
    for key, point in points.items():
        assert (after[key]["lat"], after[key]["lon"]) == pytest.approx(point, abs=0.03)
    assert after["007", 20]["place_id"] != before["007", 20]["place_id"]
    assert set(before) - set(after) == {("=b", 27), ("NA", 10)}  # both turkeys
    with opened(browser, page_file) as page:  # the new page hands on all five
        page.select_option("#show", "corrected")
        assert page.inner_text("#count") == "5 of 7 toponyms"
        assert downloaded(page, tmp_path / "again.csv") == saved


def test_many_alternatives_leave_the_other_corrections_in_sight(browser, tmp_path):
    others = tuple(Alternative(f"Paris {n}", n, n, 0.01) for n in range(2, 22))
    found = [replace(PARIS, alternatives=others)]
    with opened(browser, review(tmp_path, [(Document("a", "Paris"), found)])) as page:
        page.click(".row")
        assert page.locator(".choice:visible kbd").all_text_contents() == list("1234X")
        page.keyboard.press("9")
        assert page.is_visible("#choice-9[aria-pressed=true]")
        assert downloaded(page, tmp_path / "c.csv") == [
            {"text": "Paris", "lat": "9", "lon": "9", "find": "no"}
        ]


def test_a_picked_country_is_mapped_whole(browser, tmp_path):
    found = [Prediction("d", 0, 4, "Chad", 15, 19, 0.9, radius_km=640)]
    with opened(browser, review(tmp_path, [(Document("d", "Chad"), found)])) as page:
        page.click(".row")
        *_, south, north = view(page)
        assert 0 < south < 9.2 and 20.8 < north < 30


def test_the_percentages_of_one_answer_agree(browser, tmp_path):
    draw = random.Random(0).random
    far = [Alternative("far", 10 * n, 90, draw()) for n in range(4)]
    others = (Alternative("near", 0.1, 0, 0.45), *far)
    sure = [0.004, 0.3, 0.496, 0.505, 0.987, 1]
    found = [
        Prediction("d", i, i + 1, "", 0, 0, p, alternatives=others) for i, p in enumerate(sure)
    ]
    with opened(browser, review(tmp_path, [(Document("d", "abcdef"), found)])) as page:
        for i, confidence in enumerate(sure):
            page.click(f"[data-row='{i}']")
            first, near, *rest, _ = page.locator(".choice .number").all_text_contents()
            assert (first, near) == (page.inner_text(f"[data-row='{i}'] .number"), "nearby")
            shares = [0 if "under" in text else int(text[:-1]) for text in (first, *rest)]
            assert sum(shares) <= 100 and shares[0] == max(shares)
            assert (shares[0] < 50) == (confidence < 0.5)


def test_users_text_keeps_its_offsets_and_stays_text_in_the_page_and_the_file(browser, tmp_path):
    formula = '=SUM("Łódź",\n1)'
    text = f"😀👩‍🚀 Paris and {formula}. {HOSTILE}"
    other = Alternative(HOSTILE, 9, 9, 0.1, replace(FRANCE, name=HOSTILE, id=HOSTILE))
    found = [
        replace(PARIS, start=5, end=10),
        Prediction("d", 15, 15 + len(formula), formula),
        Prediction("d", 32, len(text), HOSTILE, 5, 5, alternatives=(other,), reasons=(HOSTILE,)),
    ]
    with opened(browser, review(tmp_path, [(Document("@id", text), found)]), width=360) as page:
        page.select_option("#order", "texts")
        assert page.text_content(".prose") == text
        assert listed(page) == ["Paris", formula, HOSTILE]
        page.press("mark.soft", "Enter")
        page.check("#scope-0")
        page.click("#choice-X")
        page.locator("mark").last.click()
        page.click("#choice-2")
        assert HOSTILE in page.inner_text(".why") and HOSTILE in page.inner_text("#rules")
        assert downloaded(page, tmp_path / "c.csv") == [
            {"text": f"'{formula}", "place_id": "none", "doc_id": "'@id", "start": "15"},
            {"text": HOSTILE, "place_id": HOSTILE, "doc_id": "'@id", "start": "32"},
        ]


def test_long_texts_come_back_whole_however_their_toponyms_overlap(browser, tmp_path):
    draw = random.Random(0)
    results = [(Document("none", "No toponym here."), [])]
    for size in (1, 100, 101, 350):
        text = "".join(draw.choices("ab 😀\n\0<", k=3 * size + 9))
        spans = [(a, a + draw.randint(1, 6)) for a in draw.choices(range(3 * size), k=size)]
        results.append((Document("d", text), [Prediction("d", a, b, text[a:b]) for a, b in spans]))
    with opened(browser, review(tmp_path, results)) as page:
        page.select_option("#order", "texts")
        assert sorted(listed(page)) == sorted(p.text for _, found in results for p in found)
        page.eval_on_selector_all("[data-overlaps=true]", "all => all.forEach(m => m.remove())")
        shown = "".join(page.locator(".prose").all_text_contents())
        assert shown == "".join(document.text for document, _ in results)


def test_a_review_of_no_texts_is_a_page(browser, tmp_path):
    with opened(browser, review(tmp_path, [])) as page:
        assert page.inner_text("#summary") == "0 toponyms at 0 places, in 0 documents"
