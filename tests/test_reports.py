"""The pages as files, and then as a browser shows them."""

import io
import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.models.class_scores import score_classes
from topolocate.models.geodesy import MISS_KM, geodesic_km
from topolocate.schemas.records import Alternative, Document, Prediction
from topolocate.schemas.tables import CELLS, PREDICTIONS, table_schema
from topolocate.tasks.evaluate import overall
from topolocate.tasks.outputs import write_results
from topolocate.tasks.reports.curves import calibration_bins, error_curves, telling_names
from topolocate.tasks.reports.index import report_index
from topolocate.tasks.reports.marked import pieces
from topolocate.tasks.reports.published import published_for
from topolocate.tasks.reports.result import report_result
from topolocate.tasks.store import read_table, write_json, write_rows

HOSTILE = """</script><!--<script><img src=x onerror="window.ran=1"><b id=made>'&amp;{{7*7}}%{x}"""
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def row(text, gold, answer, **more):
    lat, lon = answer or (None, None)
    return {
        **{"doc_id": "d1", "start": 0, "end": len(text), "text": text, "lat": lat, "lon": lon},
        **{"gold_lat": gold[0], "gold_lon": gold[1], "seen": True, "fold": 0},
        "error_km": geodesic_km(gold, answer) if answer else MISS_KM,
        **{"before": "News came from ", "after": " today.", **more},
    }


ROWS = [
    row("Lima", (-12.05, -77.04), (-12.05, -77.04), confidence=0.95, after=" by the Pacific."),
    row("Paris", (33.66, -95.56), (48.85, 2.35), confidence=0.6, seen=False, doc_id="d2"),
    row("Fiji", (-17.8, 178.0), (-13.8, -172.1), confidence=0.3),
    row("Nowhere", (10.0, 10.0), None, seen=False),
]
CLASSED = [
    row("Lima", (-12.05, -77.04), None, kind="capital", gold_kind="capital"),
    row("Ohio", (40.3, -82.8), None, kind="ppl", gold_kind="civil"),
]
LEARNER = {
    "classes": score_classes(["capital", "civil"], ["capital", "ppl"]),
    "model": {
        "terms": [{"term": "embassy", "kind": "capital", "mi": 1.5, "t": 2.25, "count": 12}],
        "rules": [{"rule": "left is 'state'", "kind": "civil", "covered": 8, "correct": 6}],
    },
}


def result(folder, rows=ROWS, **changes):
    """Write predictions.parquet and metrics.json, and return the latter."""
    folder.mkdir(exist_ok=True)
    write_rows(folder / "predictions.parquet", PREDICTIONS, rows)
    table = read_table(folder / "predictions.parquet")
    seen = np.array(table["seen"].to_pylist(), bool)
    counts = {"documents": 2, "toponyms": 5, "located": 4, "words": 90, "labels": "human"}
    metrics = {
        **{"corpus": "letters", "experiment": "fast", **overall(table)},
        **{"seen": overall(table.filter(seen)), "unseen": overall(table.filter(~seen))},
        **{"protocol": {"name": "fold 0"}, "labels": "human", "notes": []},
        **{"settings": {"seed": 0}, "versions": {"python": "3"}, "model": {}},
        "counts": counts | {"dropped": {"impossible longitude": 17}, "repaired": {}},
    }
    write_json(folder / "metrics.json", metrics | changes)
    return folder / "metrics.json"


def report(folder, rows=ROWS, others=(), **changes):
    metrics = result(folder, rows, **changes)
    predictions = folder / "predictions.parquet"
    report_result(folder, predictions=predictions, metrics=metrics, others=list(others))
    return folder / "report.html"


def index(folder, metrics=(), cells=None, outdated=()):
    report_index(folder, metrics=list(metrics), cells=cells or {}, outdated=list(outdated))
    return folder / "index.html"


def cells(path, **properties):
    schema = table_schema("cells", *CELLS, *((name, "float64") for name in properties))
    rows = [
        {"cell": i, "lat": 40.0 + i, "lon": -80.0} | {k: v[i] for k, v in properties.items()}
        for i in range(3)
    ]
    write_rows(path, schema, rows)
    return path


def marked(folder, results):
    with (folder / "marked.html").open("wb") as target:
        write_results(iter(results), "html", target)
    return folder / "marked.html"


def words(path):
    """What a page says with no script run."""
    body = path.read_text("utf-8").partition("<main>")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def test_the_error_curve_counts_161_km_as_within_and_the_unanswered_as_never():
    curves = error_curves(np.array([0, 161, 161.004, MISS_KM]), np.array([1, 1, 0, 0], bool))
    at = curves["km"].index(161)
    assert {name: y[at] for name, y in curves["within"].items()} == {
        "all": 50,
        "seen": 100,
        "unseen": 0,
    }
    assert curves["within"]["all"][-1] == 75


def test_calibration_bins_hold_full_confidence_and_leave_out_none():
    errors, confidence = np.array([0, 500, 0, 0.0]), np.array([1.0, 0.9, 0.15, np.nan])
    assert calibration_bins(errors, confidence) == [
        {"confidence": 15, "right": 100, "n": 1},
        {"confidence": 95, "right": 50, "n": 2},
    ]


def test_telling_names_are_distinct_and_the_unanswered_have_no_highest_error():
    names = telling_names(["a", "b", "a", "c", "a"], np.array([1, 5, 900, MISS_KM, 400]))
    assert names == {
        "lowest": [("a", 1), ("b", 5)],
        "highest": [("a", 900), ("b", 5)],
        "missed": [("a", 2), ("c", 1)],
    }


@given(st.text(min_size=1, max_size=30), st.data())
def test_pieces_give_back_the_text_and_every_toponym_however_they_overlap(text, data):
    ends = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = data.draw(st.lists(ends, max_size=6))
    cut = list(pieces(text, [Prediction("d", a, b, text[a:b]) for a, b in spans]))
    assert "".join(piece.text for piece in cut if not piece.repeated) == text
    assert sorted(p.text for p in cut if p.answer) == sorted(text[a:b] for a, b in spans)


def test_published_figures_need_the_whole_name():
    assert published_for("TR-News") == published_for("trnews") != {}
    assert published_for("lgl-sample") == {}


def test_a_report_gives_notes_labels_and_others_with_their_protocols(tmp_path):
    other = result(tmp_path / "other", experiment="lookup", protocol={"name": "10 folds"})
    page = report(tmp_path, others=[other], corpus="LGL", labels="machine", notes=["Take care."])
    said = words(page)
    assert "fast on LGL machine-made labels" in said
    assert said.index("Take care.") < said.index("Within 161 km")
    assert "lookup baseline other protocol 10 folds 25.0" in said
    assert "BERT + Wikipedia Cardoso et al. 2022; random 10% of documents 90.6 226 11.5" in said
    assert "Published figures were not measured here" in said


def test_a_class_learner_is_not_ranked_among_the_resolvers(tmp_path):
    other = result(tmp_path / "other", CLASSED, experiment="ripper", **LEARNER)
    assert "ripper" not in words(report(tmp_path, others=[other]))


def test_pages_are_the_same_bytes_in_another_folder_and_process(tmp_path):
    here = tmp_path / "here"
    metrics = [result(tmp_path / name, experiment=name) for name in "ab"]
    report(here, others=metrics)
    index(here, metrics)
    code = (
        "import sys; from pathlib import Path; from topolocate.tasks.reports import index, result;"
        "assert not {'jinja2', 'plotly', 'pandas'} & set(sys.modules);"
        "out, here, *others = map(Path, sys.argv[1:]);"
        "result.report_result(out, predictions=here / 'predictions.parquet',"
        " metrics=here / 'metrics.json', others=others);"
        "index.report_index(out, metrics=others, cells={}, outdated=[])"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path, here, *metrics[::-1]], check=True)
    for name in ("report.html", "index.html"):
        assert (tmp_path / name).read_bytes() == (here / name).read_bytes()


def test_the_index_gives_statistics_and_marks_outdated_results(tmp_path):
    old = result(tmp_path / "old", experiment="aged", counts={"documents": 999})
    grid = {"letters": cells(tmp_path / "cells.parquet")}
    said = words(index(tmp_path, [old, result(tmp_path / "new")], grid, ["letters/aged"]))
    assert "aged outdated 25.0" in said and "fast outdated" not in said
    assert "Documents 2 " in said and "Words a document 45 Cells 3" in said
    assert "impossible longitude: 17" in said


def test_marked_texts_are_written_as_they_come():
    target = io.BytesIO()

    def results():
        yield Document("first", "Some words."), []
        assert b"Some words." in target.getvalue()

    write_results(results(), "html", target)
    assert target.getvalue().endswith(b"</html>")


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
        alternatives=(Alternative("Paris, FR", 48.85, 2.35, 0.15), Alternative(HOSTILE, 0, 0, 0)),
        reasons=("Texas is named beside it.", HOSTILE),
    )
    found = [paris, Prediction("d", 15, 17, "Oz"), Prediction("d", 19, len(text), HOSTILE, 5, 5)]
    with opened(browser, marked(tmp_path, [(Document(HOSTILE, text), found)]), width=360) as page:
        assert page.text_content(".prose") == text
        assert page.locator("mark").all_text_contents() == ["Paris", "Oz", HOSTILE]
        assert json.loads(page.locator("mark").last.get_attribute("data-answer"))["text"] == HOSTILE

        page.click("mark:text('Paris')")
        assert -100 < view(page)[0] < -95.56 < view(page)[1] < -90
        assert page.locator("#detail li").all_text_contents() == list(paris.reasons)
        page.click("#detail button:text('Paris, FR')")
        assert view(page)[0] < -95.56 and view(page)[1] > 2.35

        page.click("mark.unresolved")
        assert "Oz → no place found" in page.inner_text("#detail")
        page.locator("mark").last.click()
        assert point_at_middle(page) == HOSTILE


def test_marking_no_texts_makes_a_page(browser, tmp_path):
    with opened(browser, marked(tmp_path, [])) as page:
        assert page.inner_text("#count") == "0 toponyms at 0 places, in 0 documents"
