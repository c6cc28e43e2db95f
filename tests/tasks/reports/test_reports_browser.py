"""Reports and the index as Chromium shows them."""

import math
import random
import re
import shutil

import pytest
from browsing import HOSTILE, MAP, colours, listed, markers, opened, picked, pixel, saved, view
from pages import CLASSED, LEARNER, ROWS, cells, index, recognised, report, result, review, row

from topolocate.models.classes.scores import score_classes
from topolocate.schemas.records import Document, Prediction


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
        page.select_option("#show", "misplaced")
        assert listed(page) == ["Paris", "Fiji"]
        page.locator("#missed").get_by_text("Fiji").tap()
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
        scale = page.evaluate(f"{MAP}.scale")
        page.mouse.click(x, y)  # until then the wheel scrolls the page
        page.mouse.wheel(0, 100)
        page.wait_for_function(f"{MAP}.scale > {scale}")
        middle, width = middle_and_width()
        page.mouse.down()
        page.mouse.move(x + 100, y, steps=2)
        page.wait_for_timeout(200)  # or the map would glide on
        page.mouse.up()
        moved = middle - 100 * width / box["width"]
        assert middle_and_width() == pytest.approx((moved, width), abs=0.02)
        page.mouse.dblclick(x, y)
        assert middle_and_width()[1] == pytest.approx(width / 2)


def test_on_a_phone_one_finger_scrolls_the_page_and_two_move_the_map(browser, tmp_path):
    def touch(*moves):
        for kind, points in zip(("touchStart", "touchMove", "touchMove"), moves, strict=True):
            fingers = [{"x": x + right, "y": y + down} for right, down in points]
            tools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            page.evaluate("new Promise(requestAnimationFrame)")
        tools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    with opened(browser, report(tmp_path, ROWS[:1] * 40), width=360) as page:
        (x, y), tools = pixel(page, -12.05, -77.04), page.context.new_cdp_session(page)
        west, east, *_ = view(page)
        touch(*([(-reach, 30), (reach, 30)] for reach in (30, 60, 90)))
        assert view(page)[1] - view(page)[0] == pytest.approx((east - west) / 3, rel=0.02)
        before, top = view(page), page.evaluate("scrollY")
        touch([(40, 40)], [(40, 0)], [(40, -60)])
        page.wait_for_function(f"scrollY > {top}")
        assert view(page) == before
        assert page.eval_on_selector("#pane", "pane => pane.scrollHeight === pane.clientHeight")


def test_a_click_on_a_marker_lists_its_every_mention_and_keeps_the_order(browser, tmp_path):
    draw = random.Random(0).uniform
    towns = [(30 + 2 * (i // 8), -110 + 3 * (i % 8)) for i in range(40)]
    rows = [
        row(f"town {i}", (lat + draw(0, 1), lon), (lat, lon), doc_id=f"d{copy}", is_place=True)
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
        assert page.evaluate("document.activeElement.role") == "application"
        west, east, *_ = view(page)
        page.keyboard.press("ArrowRight")
        page.wait_for_selector(".leaflet-pan-anim", state="detached")
        assert view(page)[0] > west
        page.keyboard.press("+")
        assert view(page)[1] - view(page)[0] == pytest.approx((east - west) / 2, rel=0.01)
        page.keyboard.press("-")
        page.keyboard.press("ArrowLeft")
        page.wait_for_selector(".leaflet-pan-anim", state="detached")
        tips = [page.keyboard.press("n") or page.text_content(".tip") for _ in range(3)]
        assert tips == ["Paris1 wrong", "Paris1 missed here", "Lima1 right"]
        page.keyboard.press("Enter")
        assert picked(page) == "Lima"


def test_a_marker_reached_before_the_next_frame_stays_current(browser, tmp_path):
    with opened(browser, report(tmp_path, ROWS[:2])) as page:
        assert page.evaluate(
            f"""async () => {{
              await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
              {MAP}.show();
              const frame = document.querySelector(".frame");
              frame.dispatchEvent(new KeyboardEvent("keydown", {{ key: "n" }}));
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
        page.locator("#missed").get_by_text("Paris").click()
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
        row("area", (0, 0), (0, 9), confidence=0.15, seen=False) | {"is_place": True},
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
        page.press(".frame", "n")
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
        elevation.locator(".frame").press("n")
        assert elevation.locator(".tip div").first.text_content() == "-3 m"
        page.select_option("#corpus", "wotr")
        assert "No data" in elevation.locator(".key").inner_text()


def test_an_index_of_nothing_says_what_to_do(browser, tmp_path):
    with opened(browser, index(tmp_path)) as page:
        assert "topolocate run" in page.inner_text(".note")


def test_names_follow_the_filter_by_their_mean_error_whatever_their_case(browser, tmp_path):
    def table(id):
        return " ".join(page.inner_text(f"#{id}").split())

    rows = [
        row("US", (0, 0), (0, 0), confidence=0.9),
        row("us", (0, 0), (0, 9), confidence=0.9, seen=False) | {"error_km": 1000},
        row("Houston", (5, 5), (5, 5)) | {"error_km": 5},
        row("Réunion", (-21, 55), None),
    ]
    with opened(browser, report(tmp_path, rows)) as page:
        assert table("lowest") == "Houston 5.0 km 1 mention"
        assert table("highest") == "us 500 km 2 mentions" and "0.400" in table("gap")
        page.select_option("#show", "unseen")
        assert (table("lowest"), table("missed")) == ("None.", "us 1 of 1")
        assert "0.900" in table("gap") and "the 1 toponym that" in table("charted")
        page.locator("#curve + .values summary").press("Enter")
        assert "all: 100.0% within 1,000 km" in page.inner_text("#curve + .values")
        assert [r["error_km"] for r in saved(page, "#table", tmp_path)[1]] == ["1000"]
        page.select_option("#show", "all")
        page.check("#names")
        for query, found in ("US", ["us", "US"]), ("Reunion", ["Réunion"]):
            page.fill("#search", query)
            page.wait_for_selector(f"#count:text('{len(found)} of 4')")
            assert listed(page) == found


def test_a_marker_is_named_for_all_that_it_holds(browser, tmp_path):
    rows = [row("Macedonia", (41.3, -81.5), (41.3, -81.5)), row("Lima", (-12, -77), (-12, -77))]
    rows += [row("Ohio", (41.2, -81.5), (41.2, -81.5))] * 3
    with opened(browser, report(tmp_path, rows)) as page:
        page.press(".frame", "n")
        assert page.inner_text(".tip").split("\n") == ["2 places", "Ohio ×3, Macedonia", "4 right"]
