"""The review page as Chromium shows it."""

import json
import random
import re
from dataclasses import replace

import pytest
from browsing import HOSTILE, MAP, downloaded, listed, opened, pixel, saved, select, view
from pages import review

from topolocate.schemas.records import Alternative, Document, Place, Prediction
from topolocate.tasks.resolve.correction_owners import text_hash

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
        for key in ("Tab", "Tab", "Enter", "x", "ArrowDown", "1", "2"):
            page.keyboard.press(key)
        west, east, south, _ = view(page)
        assert -125 < west < -95.56 and 2.35 < east < 30 and south > -50  # the likely choices
        assert "Texas is named beside it." in page.inner_text("#detail")
        for key in ("ArrowDown", "ArrowDown", "x", "u"):
            page.keyboard.press(key)
        page.press(".frame", "ArrowUp")
        page.wait_for_selector(".leaflet-pan-anim", state="detached")
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        figures = page.locator(".row > .number").all_text_contents()
        assert figures == ["barred", "pinned", "pinned", "pinned"]
        oz, paris, lima = downloaded(page, tmp_path)
        assert oz == {"text": "Oz", "place_id": "none"}
        assert paris == {"text": "Paris", "place_id": "2988507", "find": "no"}
        assert -12.03 < float(lima["lat"]) < -11.9
        assert float(lima["lon"]) == pytest.approx(-77.04, abs=0.002)


def test_a_correction_holds_for_a_document_or_a_mention_on_a_phone(browser, tmp_path):
    with opened(browser, review(tmp_path, LETTERS), width=360) as page:
        page.locator(".row").nth(2).tap()
        page.get_by_label("this document (2)").tap()
        page.tap("#choice-2")
        page.get_by_text("Every mention of this name").tap()
        page.locator(".row:has(mark:text-is('PARIS'))").tap()
        page.get_by_label("this mention").tap()
        page.get_by_text("Map all the choices").tap()
        page.touchscreen.tap(*pixel(page, 20, -40))
        page.tap(".offer button")
        document, mention = downloaded(page, tmp_path)
        assert document == {"text": "Paris", "place_id": "2988507", "doc_id": "a", "find": "no"}
        point = float(mention.pop("lat")), float(mention.pop("lon"))
        assert point == pytest.approx((20, -40), abs=1)
        assert mention == {"text": "PARIS", "doc_id": "a", "start": "16", "find": "no"}
        assert page.locator(".row > .number").all_text_contents() == ["40%", "pinned", "pinned"]

        page.get_by_label("everywhere (3)").tap()
        page.fill("#own", "95, 10")
        page.press("#own", "Enter")
        assert "latitude" in page.eval_on_selector("#own", "input => input.validationMessage")
        page.fill("#own", "−3.5, 10")
        page.press("#own", "Enter")
        # It takes the place of the narrower rows.
        only = [{"text": "PARIS", "lat": "-3.5", "lon": "10", "find": "no"}]
        assert downloaded(page, tmp_path) == only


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
        assert downloaded(page, tmp_path) == [
            {"text": "or", "place_id": "none"},
            {"text": "Paris", "place_id": "2988507"},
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
        page.fill("#own", "33.66 N 95.56 W")
        page.press("#own", "Enter")
        pick(8, 1)  # a name that no gazetteer has: a click on the Atlantic
        page.evaluate(f"{MAP}.fit([{{lat: 30, lon: -45}}])")
        page.mouse.click(*pixel(page, 30, -45))
        page.click(".offer button")
        pick(4, 1)
        page.click("#choice-1")
        written = downloaded(page, tmp_path)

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
        assert downloaded(page, tmp_path) == written


def test_many_alternatives_leave_the_other_corrections_in_sight(browser, tmp_path):
    others = tuple(Alternative(f"Paris {n}", n, n, 0.01) for n in range(2, 22))
    found = [replace(PARIS, alternatives=others)]
    with opened(browser, review(tmp_path, [(Document("a", "Paris"), found)])) as page:
        page.click(".row")
        assert page.locator(".choice:visible kbd").all_text_contents() == list("1234X")
        page.keyboard.press("9")
        assert page.is_visible("#choice-9[aria-pressed=true]")
        assert downloaded(page, tmp_path) == [
            {"text": "Paris", "lat": "9", "lon": "9", "find": "no"}
        ]


def test_a_picked_area_is_mapped_whole(browser, tmp_path):
    found = [Prediction("d", 0, 4, "Chad", 15, 19, 0.9, radius_km=640)]
    with opened(browser, review(tmp_path, [(Document("d", "Chad"), found)])) as page:
        page.click(".row")
        *_, south, north = view(page)
        assert 0 < south < 9.2 and 20.8 < north < 30


def test_the_percentages_of_one_answer_agree(browser, tmp_path):
    draw = random.Random(0).random
    far = [Alternative("far", 10 * n, 90, draw()) for n in range(4)]
    others = (Alternative("near", 0.05, 0, 0.45), *far)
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
        assert downloaded(page, tmp_path) == [
            {"text": f"'{formula}", "place_id": "none", "doc_id": "'@id", "start": "15"},
            {"text": HOSTILE, "place_id": HOSTILE, "doc_id": "'@id", "start": "32", "find": "no"},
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


def figures(page):
    return page.locator(".row > .number").all_text_contents()


def test_a_row_counts_only_the_mentions_that_share_its_fate_and_a_scope_moves_them(
    browser, tmp_path
):
    with opened(browser, review(tmp_path, LETTERS)) as page:
        page.locator(".row").nth(2).click()
        page.check("#scope-0")
        page.click("#choice-2")
        assert figures(page) == ["–", "40%", "pinned", "60%", "99%"]
        assert "mentions" not in page.inner_text("#toponyms").replace("Every mention", "")
        page.check("#scope-1")
        assert figures(page) == ["–", "40%", "pinned", "99%"]
        assert downloaded(page, tmp_path) == [
            {"text": "Paris", "place_id": "2988507", "doc_id": "a", "find": "no"}
        ]
        page.locator(".row").nth(1).click()
        page.check("#scope-2")
        page.click("#choice-1")
        assert "replaced 1 narrower correction" in page.inner_text("#detail")
        assert downloaded(page, tmp_path) == [
            {"text": "Paris", "place_id": "4717560", "find": "no"}
        ]
        page.check("#scope-0")
        assert figures(page) == ["–", "pinned", "60%", "99%"]


def test_a_key_acts_on_the_focused_row_and_two_tabs_lose_nothing(browser, tmp_path):
    with opened(browser, path := review(tmp_path, LETTERS)) as page:
        other = page.context.new_page()
        other.goto(path.as_uri())
        page.locator(".row").first.click()
        page.locator(".row").last.press("x")
        other.wait_for_selector("#tally:text('1 correction')")
        other.locator(".row").first.press("x")
        page.wait_for_selector("#tally:text('2 corrections')")
        assert [row["text"] for row in downloaded(page, tmp_path)] == ["Lima", "Oz"]


def test_typed_points_are_read_as_meant_and_an_unknown_id_is_refused(browser, tmp_path):
    meant = [
        *("33.63, -107.01", "33.63 N, 107.01 W", "33,63; -107,01", "33,63 −107,01"),
        *("(33.63,-107.01)", "107.01°W 33.63°N", "n33.63 w107.01", "33°37′48″N 107°0′36″W"),
    ]
    refused = ["33,63", "33,63,107,01", "95, 10", "33 N 107 S", "-33 S 107 W", "33°61′N 1°E", "33"]
    with opened(browser, review(tmp_path, LETTERS)) as page:
        read = page.evaluate("texts => texts.map(parsePoint)", meant + refused)
        assert read == [{"lat": 33.63, "lon": -107.01}] * len(meant) + [None] * len(refused)
        assert page.evaluate(
            """Array.from({ length: 500 }, (_, n) => [n * 37 % 1799 - 899, n * 91 % 3599 - 1799])
              .map((tenths) => tenths.map((value) => value / 10))
              .every(([lat, lon]) => [`${lat}, ${lon}`, `${lat}; ${lon}`.replaceAll(".", ",")]
                .map(parsePoint).every((point) => point.lat === lat && point.lon === lon))"""
        )
        page.locator(".row").last.click()
        page.fill("#own", "47175600")
        page.press("#own", "Enter")
        assert "no such place" in page.eval_on_selector("#own", "input => input.validationMessage")
        assert "pinned" not in figures(page)
        page.fill("#own", meant[1])
        page.press("#own", "Enter")
        west, east, south, north = view(page)
        assert west < -107.01 < east and south < 33.63 < north and east - west < 5


def test_a_marker_takes_a_pin_and_the_table_has_the_corrections_as_text(browser, tmp_path):
    formula = (Document("007", "=1+1"), [Prediction("007", 0, 4, "=1+1")])
    with opened(browser, review(tmp_path, [*LETTERS, formula])) as page:
        page.locator(".row", has_text="no place found").first.click()
        page.get_by_title("Show all the points").click()
        page.mouse.click(*pixel(page, -12.05, -77.04))
        page.get_by_text("Pin “Oz” to").click()
        page.locator(".row", has_text="2 mentions").press("x")
        _, rows = saved(page, "#table", tmp_path)
        assert [(r["doc_id"], r["text"], r["lat"], r["method"]) for r in rows] == [
            ("b", "Oz", "-12.05", "correction"),
            ("007", "'=1+1", "", ""),
            ("a", "Lima", "-12.05", ""),
        ]


def test_a_name_added_by_hand_stays_when_confirmed_and_has_no_answer_once_removed(
    browser, tmp_path
):
    found = [Prediction("d", 0, 4, "Mill", 37.9, -77.5, 1.0, method="correction")]
    rows = [{"text": "Mill", "lat": 37.9, "lon": -77.5}]
    with opened(browser, review(tmp_path, [(Document("d", "Mill"), found)], rows)) as page:
        page.locator(".row").press("1")
        assert downloaded(page, tmp_path) == [{"text": "Mill", "lat": "37.9", "lon": "-77.5"}]
        page.locator("#rules").get_by_text("Remove").click()
        assert figures(page) == ["–"] and "resolve again" in page.inner_text(".row")
        assert page.evaluate(f"{MAP}.points") == []


def test_a_search_of_whole_texts_sees_all_of_them_and_shows_its_hits(browser, tmp_path):
    far = Document("far", "Oz. " + "word " * 100 + "The Hôtel\nde Ville.")
    results = [*LETTERS, (far, [Prediction("far", 0, 2, "Oz")]), (Document("bare", "HOTEL DE"), [])]
    with opened(browser, review(tmp_path, results)) as page:
        page.select_option("#order", "texts")
        page.fill("#search", "hotel de")
        page.wait_for_selector(".hit")
        assert page.locator(".hit").all_text_contents() == ["Hôtel\nde", "HOTEL DE"]
        assert page.locator(".text h3").all_text_contents() == ["far", "bare"]


def test_a_missed_name_is_added_and_another_shortened_and_both_hold(browser, tmp_path, command):
    text = "😀 From Fort Ruby Nev. Ter. we rode to the old quarry, and left the old quarry."
    source, page_file = tmp_path / "letter.jsonl", tmp_path / "letter.html"
    source.write_text(json.dumps({"text": text, "toponyms": ["Fort Ruby Nev. Ter."]}))
    other = f"text,lat,lon,doc_id,doc_hash\nOz,1,2,0,{text_hash('Oz')}\n"
    (tmp_path / "corrections.csv").write_text(other)

    def resolve():
        assert command("resolve", source, "-w", tmp_path, "-o", page_file).exit_code == 0
        rows = map(json.loads, command("resolve", source, "-w", tmp_path).stdout.splitlines())
        return [(row["text"], row["start"], row["lat"]) for row in rows]

    resolve()
    with opened(browser, page_file) as page:
        page.select_option("#order", "texts")
        for words, point in ("old quarry", "40.2, -115.6"), ("Fort Ruby", "40.07, -115.53"):
            select(page, words)
            page.click("#selection")
            page.fill("#own", point)
            page.press("#own", "Enter")
            page.check("#scope-1")
            page.click("mark[aria-expanded=true]")
        assert listed(page) == ["Fort Ruby", "old quarry", "old quarry"]
        path, _ = saved(page, "#download", tmp_path)
    assert path.name != "corrections.csv" and (tmp_path / "corrections.csv").read_text() == other
    assert resolve() == [
        ("Fort Ruby", 7, 40.07),
        ("old quarry", 42, 40.2),
        ("old quarry", 67, 40.2),
    ]
    with opened(browser, page_file, width=360) as page:  # and by typing, as on a phone
        page.locator(".row").first.tap()
        page.get_by_text("Change its words").tap()
        page.get_by_label("The words of the name").fill("Ruby Nev.")
        page.keyboard.press("Enter")
        page.keyboard.press("1")
        saved(page, "#download", tmp_path)
    assert resolve()[0] == ("Ruby Nev.", 12, 40.07)


def test_a_correction_that_was_filed_and_then_removed_does_not_come_back(browser, tmp_path):
    with opened(browser, review(tmp_path, LETTERS)) as page:
        page.locator(".row").first.press("x")
        for rows in downloaded(page, tmp_path), []:
            review(tmp_path, LETTERS, rows)
            page.reload()
        assert page.inner_text("#tally") == "0 corrections"
