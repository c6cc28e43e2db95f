"""The pages as Chromium shows them."""

import json
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from pages import CLASSED, LEARNER, ROWS, cells, index, marked, report, result, row

from topolocate.models.classes.scores import score_classes
from topolocate.schemas.records import Alternative, Document, Prediction

HOSTILE = """</script><!--<script><img src=x onerror="window.ran=1"><b id=made>'&amp;{{7*7}}%{x}"""
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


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
    """A page that must log nothing, ask for nothing, fit its window and run no user's text."""
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
    page.set_default_timeout(60_000)
    faults, requests = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert faults == []
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("window.ran") is None and page.locator("#made, img").count() == 0
    assert (faults, requests) == ([], [path.as_uri()])
    page.close()


def view(page):
    """West, east, south and north of the map, in degrees."""
    x, y = page.evaluate(
        "['xaxis', 'yaxis'].map(a => document.querySelector('.sheet').layout[a].range)"
    )
    return *x, *np.degrees(np.arctan(np.sinh(np.radians(y))))


def listed(page):
    return page.locator("#toponyms mark").all_text_contents()


def point_at_middle(page):
    page.locator("#map").hover()
    page.wait_for_selector(".hovertext")
    return page.locator(".hovertext").text_content()


def test_the_table_is_worst_first_and_a_row_moves_the_map(browser, tmp_path):
    history = {"loss": [3.0, 2.0], "distance": [900.0, 400.0]}
    with opened(browser, report(tmp_path, model={"history": history})) as page:
        assert listed(page) == ["Nowhere", "Paris", "Fiji", "Lima"]
        assert page.locator("#training .trace, #calibration .trace, #curve .trace").count() == 6

        page.locator("#toponyms tr", has_text="Lima").click()
        west, east, south, north = view(page)
        assert -85 < west < -77.04 < east < -70 and -20 < south < -12.05 < north < -5
        assert "by the Pacific" in page.inner_text("#detail")
        assert page.locator("#map .js-fill").first.get_attribute("d").count("L") > 20  # a coast

        page.locator("#toponyms tr", has_text="Fiji").press("Enter")
        west, east, *_ = view(page)
        assert east - west < 20 and west < -180 < east  # the short way, over the antimeridian

        page.get_by_title("Zoom out").click()
        assert view(page)[1] - view(page)[0] == pytest.approx(2 * (east - west))


def test_search_filters_and_the_map_narrow_the_table_on_a_phone(browser, tmp_path):
    with opened(browser, report(tmp_path, corpus="lgl"), width=360) as page:
        page.select_option("#show", "unseen")
        assert listed(page) == ["Nowhere", "Paris"]
        page.locator("[data-name=Fiji]").first.click()
        assert listed(page) == ["Fiji"]
        page.click("#only")
        page.fill("#search", "the PACIFIC")
        page.wait_for_selector("#count:text('1 of 4')")
        assert listed(page) == ["Lima"]
        point_at_middle(page)
        page.locator("#map").click()
        page.wait_for_selector("#toponyms .picked:has-text('Lima')")


def test_the_map_follows_the_mouse_and_fingers(browser, tmp_path):
    def after(gesture):
        """The map's middle and width once it has been drawn again."""
        drawn = page.evaluate_handle("document.querySelector('.sheet').layout")
        gesture()
        page.wait_for_function("old => document.querySelector('.sheet').layout !== old", arg=drawn)
        west, east, *_ = view(page)
        return (west + east) / 2, east - west

    def drag():
        page.mouse.down()
        page.mouse.move(x + 100, y, steps=2)
        page.mouse.up()

    def pinch():
        touch = page.context.new_cdp_session(page)
        for kind, reach in ("touchStart", [-30, 30]), ("touchMove", [-90, 90]), ("touchEnd", []):
            points = [{"x": x + offset, "y": y} for offset in reach]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    with opened(browser, report(tmp_path, ROWS[:1])) as page:
        box = page.locator("#map").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + 60
        page.mouse.move(x, y)
        middle, width = after(lambda: page.mouse.wheel(0, 100))
        assert after(drag) == pytest.approx((middle - 100 * width / box["width"], width), abs=0.02)
        assert after(lambda: page.mouse.dblclick(x, y))[1] == pytest.approx(width / 2)
        assert after(pinch)[1] == pytest.approx(width / 6)


def test_a_class_learner_shows_its_matrix_terms_and_rules(browser, tmp_path):
    with opened(browser, report(tmp_path, CLASSED, **LEARNER), width=360) as page:
        assert listed(page) == ["Ohio", "Lima"]
        assert page.inner_text("#rules tbody").split() == [
            "left",
            "is",
            "'state'",
            "civil",
            "8",
            "75.0",
        ]
        assert page.inner_text("#terms tbody").split() == ["embassy", "1.50", "2.25", "12"]
        page.click("[data-gold=capital][data-kind=capital]")
        assert listed(page) == ["Lima"]


@pytest.mark.parametrize(
    "rows",
    [[], ROWS[3:], [row("Pole", (90, 180), (-90, -180), before=None, after=None)]],
    ids=["no toponyms", "all unanswered", "no unseen names, confidence or context"],
)
def test_a_sparse_result_has_a_report(browser, tmp_path, rows):
    with opened(browser, report(tmp_path, rows)) as page:
        assert listed(page) == [r["text"] for r in rows]
        assert not re.search(r"NaN|undefined|null", page.inner_text("main"))


def test_a_long_table_is_paged_and_a_crowded_map_says_that_it_is_thinned(browser, tmp_path):
    rows = [row(f"n{i}", (i % 50, i // 50), None) for i in range(2000)]
    with opened(browser, report(tmp_path, rows)) as page:
        page.click("#more")
        assert len(listed(page)) == 100
        page.get_by_title("Show all the points").click()
        assert page.inner_text("#drawn").startswith("1,500 of 2,000 drawn")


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
        page.click("#toponyms tbody tr")
        assert listed(page) == [HOSTILE]
        assert point_at_middle(page).startswith(HOSTILE)
        for place in (".note", "#training h3", "#rules code", "#detail mark", "#record dd"):
            assert page.locator(place).first.text_content() == HOSTILE


def test_the_index_maps_each_property_and_links_only_into_its_own_folder(browser, tmp_path):
    corpus = "javascript:window.ran=1#" + HOSTILE
    metrics = [
        result(tmp_path / "a", corpus=corpus, experiment="fast+geo", notes=[HOSTILE]),
        result(tmp_path / "b", CLASSED, corpus="wotr", experiment="svm", **LEARNER),
    ]
    grids = {
        corpus: cells(tmp_path / "a.parquet", elevation=[-3, 1200, None], **{HOSTILE: [1, 1, 1]}),
        "wotr": cells(tmp_path / "b.parquet", elevation=[None] * 3),
    }
    with opened(browser, index(tmp_path, metrics, grids), width=360) as page:
        links = page.eval_on_selector_all("#overview a", "links => links.map(a => a.href)")
        assert [link.removeprefix(tmp_path.as_uri()).split("/")[2:] for link in links] == [
            ["fast%2Bgeo", "report.html"],
            ["svm", "report.html"],
        ]
        assert page.locator("#properties h3").all_text_contents() == [HOSTILE, "elevation"]
        elevation = page.locator(".atlas").last
        assert elevation.locator(".point").count() == 3
        assert elevation.locator(".key").inner_text().split() == ["-3", "1,200"]
        page.select_option("#corpus", "wotr")
        assert "No data" in elevation.locator(".key").inner_text()


def test_an_index_of_nothing_says_what_to_do(browser, tmp_path):
    with opened(browser, index(tmp_path)) as page:
        assert "topolocate run" in page.inner_text(".note")


def test_marked_text_keeps_its_offsets_after_emoji_and_explains_an_answer(browser, tmp_path):
    text = f"😀👩‍🚀 Paris and Oz. {HOSTILE}"
    paris = Prediction(
        *("d", 5, 10, "Paris", 33.66, -95.56, 0.8, "1", "Paris", "ppl", "US", "Texas"),
        alternatives=(Alternative("Paris, FR", 48.85, 2.35, 0.15), Alternative(HOSTILE, -50, 0, 0)),
        reasons=("Texas is named beside it.", HOSTILE),
    )
    found = [paris, Prediction("d", 15, 17, "Oz"), Prediction("d", 19, len(text), HOSTILE, 5, 5)]
    with opened(browser, marked(tmp_path, [(Document(HOSTILE, text), found)]), width=360) as page:
        assert page.text_content(".prose") == text
        assert page.locator("mark").all_text_contents() == ["Paris", "Oz", HOSTILE]
        assert json.loads(page.locator("mark").last.get_attribute("data-answer"))["text"] == HOSTILE

        page.click("mark:text('Paris')")
        west, east, south, _ = view(page)
        assert -125 < west < -95.56 and 2.35 < east < 30  # with its likely runner-up
        assert "populated place" in page.inner_text("#detail")
        assert page.locator("#detail li").all_text_contents() == list(paris.reasons)
        page.locator("#detail button").last.click()
        assert view(page)[2] < -50 < south  # and the unlikely one only when asked for

        page.click("mark.unresolved")
        assert "Oz → no place found" in page.inner_text("#detail")
        page.locator("mark").last.click()
        assert point_at_middle(page) == HOSTILE


def test_marking_no_texts_makes_a_page(browser, tmp_path):
    with opened(browser, marked(tmp_path, [])) as page:
        assert page.inner_text("#count") == "0 toponyms at 0 places, in 0 documents"
