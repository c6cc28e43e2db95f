"""The text of a web page, without its hidden parts and what a site puts around every article."""

import re
from typing import Any

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import check_elements, decoded, is_binary, read_whole

_MAIN = "main, [role=main]"
_HIDDEN = """script, style, template, noscript, svg, select, rt, rp, dialog:not([open]), .hidden,
    [hidden]:not([hidden=until-found i])"""
_HIDDEN_STYLE = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_ROLES = "navigation menu menubar search banner contentinfo complementary dialog alertdialog"
_NAMES = "nav navbar navigation menu breadcrumb breadcrumbs sidebar footer"
# The library's own `main_content` is not used: it drops short lists, such as one of towns.
_AROUND = ", ".join(
    ["nav", "form", "[id*=cookie i]", "[class*=cookie i]"]
    + [f"[role={role}]" for role in _ROLES.split()]
    + [f"{sign}{name}" for name in _NAMES.split() for sign in ".#"]
)
_DECLARED = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.I
)


def _length(element: Any) -> int:
    return len("".join(element.text.split()))


def _prune(body: Any) -> None:
    styled = [e for e in body.query_selector_all("[style]") if _HIDDEN_STYLE.search(e["style"])]
    for element in (*body.query_selector_all(_HIDDEN), *styled):
        element.remove()
    margins = [
        element
        for element in body.query_selector_all("header, footer, aside")
        if not element.closest(f"article, section, blockquote, figure, {_MAIN}")
    ]
    # Some sites put the whole page into a form, or name its wrapper after the sidebar beside it.
    for element in (*body.query_selector_all(_AROUND), *margins):
        if element.query_selector(f"{_MAIN}, h1") is None and not _is_prose(element):
            element.remove()


def _is_prose(element: Any) -> bool:
    """Whether it has an article's worth of paragraphs, as no menu or footer does."""
    if element.matches("form") and not element.query_selector(
        "input:not([type=hidden]), textarea, button"
    ):
        return True
    return sum(map(_length, element.query_selector_all("p"))) > 1000


def html_text(markup: str, name: str) -> str:
    """The title, unless it repeats a heading, and the body."""
    check_elements(name, markup.count("<") // 2)
    tree = HTMLTree.parse(markup)
    if (body := tree.body) is None:
        return ""
    _prune(body)
    # The library leaves captions and labels out, and runs a summary into its details.
    for element in body.query_selector_all("figure, figcaption, summary, legend, label"):
        block: Any = tree.create_element("div")
        block.append(*list(element.child_nodes))
        element.replace_with(block)
    title = " ".join((tree.title or "").split())
    headings = (" ".join((h1.text or "").split()) for h1 in body.query_selector_all("h1"))
    title = "" if any(heading and heading in title for heading in headings) else title
    text = extract_plain_text(tree, list_bullets=False, alt_texts=False).replace("\xad", "")
    lines = (" ".join(line.split()) for line in re.split(r"\n|\t\t", f"{title}\n\n{text}"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def page_text(file: InputFile) -> str:
    """A page that was saved again as UTF-8 often still declares its first encoding."""
    if is_binary(file.head):
        raise file.undecodable()
    content, encoding = read_whole(file.path, file.name), file.encoding
    declared = _DECLARED.search(content)
    if declared and not encoding and content.decode(errors="ignore").encode() != content:
        encoding = map_encoding_to_html5(declared[1].decode())
    return html_text(decoded(content, encoding, file.name, file.remedy), file.name)
