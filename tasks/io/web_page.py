"""The text of a web page, without its hidden parts and what a site puts around every article."""

import codecs
import logging
import re
from collections.abc import Sequence
from typing import Any

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import check_elements, decoded, is_binary, read_whole

log = logging.getLogger("topolocate")

_MAIN = "main, [role=main]"
_ARTICLE = f"{_MAIN}, article, h1"
_HEADING = ":is(h1, h2, h3, h4, h5, h6)"
_NO_TEXT = "script, style, template, svg, select, rt, rp, dialog:not([open])"
#: The classes "hidden md:block" hide an element on small screens only.
_HIDDEN = """noscript, .hidden:not([class*=":"]), [hidden]:not([hidden=until-found i])"""
_HIDDEN_STYLE = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_ROLES = "navigation menu menubar search banner contentinfo complementary dialog alertdialog"
_NAMES = "nav navbar navigation menu breadcrumb breadcrumbs sidebar footer"
# The library's own `main_content` is not used: it drops short lists, such as one of towns.
_AROUND = ", ".join(
    ["nav", "form", ":is([id*=cookie i], [class*=cookie i]):not(article, .post)"]
    + [f"[role={role}]" for role in _ROLES.split()]
    + [f"{sign}{name}" for name in _NAMES.split() for sign in ".#"]
)
#: The letters in a short article.
_PROSE = 1000
_DECLARED = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.I
)


def _all(element: Any, selector: str) -> Sequence[Any]:
    """A slice, since each step through the library's own list runs the whole query again."""
    return element.query_selector_all(selector)[:]


def _length(element: Any, selector: str | None = None) -> int:
    parts = _all(element, selector) if selector else [element]
    return sum(len("".join(part.text.split())) for part in parts)


def _unlinked(element: Any) -> int:
    return _length(element) - _length(element, "a")


def _remove(body: Any, elements: list[Any], share: float, wrappers: str = "*") -> None:
    """Spare a wrapper with over `share` of the text, unless an article is marked outside it."""
    total, articles = _unlinked(body), len(_all(body, _ARTICLE))
    for element in elements:
        if element.closest("body"):  # or else it has gone with one around it
            own = _unlinked(element)
            is_page = own > share * total and len(_all(element, _ARTICLE)) == articles
            if not (is_page and element.matches(wrappers)):
                element.remove()
                total -= own


def _prune(body: Any) -> None:
    for element in _all(body, _NO_TEXT):
        element.remove()
    # Some sites hide the whole page until a script has run, or give it in a noscript.
    styled = [e for e in _all(body, "[style]") if _HIDDEN_STYLE.search(e["style"])]
    _remove(body, [*_all(body, _HIDDEN), *styled], 0.9)
    margins = [
        element
        for element in _all(body, "header, footer, aside")
        if not element.closest(f"article, section, blockquote, figure, {_MAIN}")
    ]
    # Some put it into a form, or name its wrapper after the sidebar beside it.
    around = [e for e in (*_all(body, _AROUND), *margins) if not _is_content(e)]
    _remove(body, around, 0.5, "form, .sidebar, #sidebar")


def _is_content(element: Any) -> bool:
    """Whether it has the page's heading or an article's worth of prose, unlike a menu."""
    has = element.query_selector
    if has(f"{_MAIN}, h1") or _length(element, "p") > _PROSE:
        return True
    if element.matches("form"):
        return not has("input:not([type=hidden]), textarea, button") or _unlinked(element) > _PROSE
    # That of one story, where the page does not mark it as an article.
    return bool(element.matches(":not(body) > header") and has(_HEADING) and not has("nav, li"))


def html_text(markup: str, name: str) -> str:
    """The title, unless it repeats a heading, and the body."""
    check_elements(name, markup.count("<") // 2)
    tree = HTMLTree.parse(markup)
    if (body := tree.body) is None:
        return ""
    _prune(body)
    # The library leaves most of these out, and runs a summary into its details.
    blocks = f"figure, figcaption, summary, legend, label, noscript, {_HEADING} button"
    for element in _all(body, blocks):
        block: Any = tree.create_element("div")
        block.append(*element.child_nodes[:])
        element.replace_with(block)
    title = " ".join((tree.title or "").split())
    headings = (" ".join((h1.text or "").split()) for h1 in _all(body, "h1"))
    title = "" if any(heading and heading in title for heading in headings) else title
    text = extract_plain_text(tree, list_bullets=False, alt_texts=False).replace("\xad", "")
    lines = (" ".join(line.split()) for line in re.split(r"\n|\t\t", f"{title}\n\n{text}"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _encoding(content: bytes, file: InputFile) -> str | None:
    """A page that was saved again as UTF-8 often still declares its first encoding."""
    if not (declaration := _DECLARED.search(content)):
        return file.encoding
    declared = map_encoding_to_html5(declaration[1].decode()) or "utf-8"
    has_escapes = b"\x1b$" in content  # ISO-2022-JP is all ASCII, and so passes for UTF-8
    if content.decode(errors="ignore").encode() == content and not has_escapes:
        return None
    if file.encoding and codecs.lookup(declared).name not in ("utf-8", file.encoding):
        log.warning("%s is read as %s, but declares %s.", file.name, file.encoding, declared)
    return file.encoding or declared


def page_text(file: InputFile) -> str:
    if is_binary(file.head):
        raise file.undecodable()
    content = read_whole(file.path, file.name)
    return html_text(decoded(content, _encoding(content, file), file.name, file.remedy), file.name)
