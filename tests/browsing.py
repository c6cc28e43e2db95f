"""Open pages in Chromium, and look at them."""

import csv
import re
from contextlib import contextmanager

HOSTILE = """</script><!--<script><img src=x onerror="window.ran=1"><b id=made>'&amp;{{7*7}}%{x}"""
MAP = "document.querySelector('.map').map"


@contextmanager
def opened(browser, where, width=1280, allowed="file:.*[.]html"):
    """A page that must log nothing, fetch nothing, fit its window and run no user's text.

    Only `allowed` addresses may be asked for, and no request gets beyond loopback.
    """
    size, phone = {"width": width, "height": 900}, width < 500
    context = browser.new_context(viewport=size, has_touch=phone, is_mobile=phone)
    context.set_default_timeout(60_000)
    context.route(re.compile(r"^(?!file:|http://127\.0\.0\.1:)"), lambda route: route.abort())
    page, faults, requests = context.new_page(), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(where if isinstance(where, str) else where.as_uri())
        assert faults == []
        yield page
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("window.ran") is None
        assert page.locator("#made, img:not(.leaflet-tile)").count() == 0
        assert faults == [] and all(re.match(allowed, url) for url in requests)
    finally:
        context.close()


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
          const {{ ground, canvas, width, height }} = {MAP};
          const read = (layer) => layer.getContext("2d").getImageData(0, 0, width, height).data;
          const seen = new Set(new Uint32Array(read(ground).buffer));
          for (const value of new Uint32Array(read(canvas).buffer)) seen.add(value);
          const abgr = (hex) => parseInt("ff" + hex.slice(1).match(/../g).reverse().join(""), 16);
          return ["land", "right", "unsure", "wrong"].filter((n) => seen.has(abgr(colour(n))));
        }}"""
    )


def listed(page):
    return page.locator("#toponyms mark").all_text_contents()


def picked(page):
    return page.locator(".row[aria-expanded=true] mark").text_content()


def saved(page, button, folder):
    """The file that a button downloads, under its own name, and its rows."""
    with page.expect_download() as download:
        page.press(button, "Enter")
    download.value.save_as(path := folder / download.value.suggested_filename)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return path, list(csv.DictReader(file))


def downloaded(page, folder):
    """The cells of the corrections that say something."""
    path, rows = saved(page, "#download", folder)
    assert path.name == "corrections.csv"
    assert all(bool(row["doc_id"]) == bool(row.pop("doc_hash")) for row in rows)
    return [{k: v for k, v in row.items() if v and k != "note"} for row in rows]


def select(page, words):
    """Drag the mouse over some words of the first text that has them."""
    start, end = page.evaluate(
        """words => {
          const texts = [...document.querySelectorAll(".prose")];
          const prose = texts.find((p) => p.textContent.includes(words));
          const letters = [...prose.querySelectorAll("span")].flatMap(
            ({ firstChild: node }) => Array.from({ length: node.length }, (_, i) => [node, i]));
          const at = prose.textContent.indexOf(words);
          return [[at, "left"], [at + words.length - 1, "right"]].map(([n, side]) => {
            const [node, i] = letters[n], range = new Range();
            range.setStart(node, i);
            range.setEnd(node, i + 1);
            const box = range.getBoundingClientRect();
            return [box[side] + (side === "left" ? 1 : -1), box.top + box.height / 2];
          });
        }""",
        words,
    )
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()
