"""A paragraph of wikitext as clean prose, with the span of each link."""

import re
from collections.abc import Container
from typing import NamedTuple

import mwparserfromhell
from mwparserfromhell.nodes import ExternalLink, HTMLEntity, Tag, Template, Text, Wikilink
from mwparserfromhell.wikicode import Wikicode

from topolocate.models.wikitext import normal_title

#: The longest paragraph that is given to the parser. Few have more than 3,000 characters.
MAX_PARAGRAPH_CHARS = 10_000

# Marks around each wanted link, so that the text can be tidied before offsets are counted.
# XML cannot hold these two characters, so no dump does.
_OPEN, _CLOSE = "\x02", "\x03"
_MARKED = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")

_STYLE = re.compile(r"'''''|'''|''|__[A-Z]+__")
_QUOTED = re.compile(r"(?<!')''''(?!')")  # an apostrophe, then the start or end of bold
_TRAIL = re.compile(f"{_CLOSE}([a-z]+)")  # [[Asia]]n is one link
# What dropped templates leave behind: "Paris (; ; French) is", "Paris () is", "Paris , the".
_DEBRIS = re.compile(r"(?<=\()[ ,;:]++|[ ,;]++(?=\))| (?=[,.;] |[,.;]$)")
_MARKUP = re.compile(r"\[\[|\]\]|[{}|]|''|==|</?[A-Za-z!]|/>|&#?\w+;|://|[\x00\x01\x04-\x1f]")
_LETTER = re.compile(r"[^\W\d_]")

#: Templates that stand for a few characters.
_SYMBOLS = {
    "nbsp": " ", "spaces": " ", "thinsp": " ", "ndash": "–", "mdash": "—", "snd": " – ",
    "spaced ndash": " – ", "spaced en dash": " – ", "'": "’", "'s": "’s", "=": "=",
}  # fmt: skip
#: Templates that show their last unnamed parameter.
_WRAPPERS = {
    "nowrap", "nobr", "small", "big", "em", "strong", "sic", "lang", "langx", "transl",
    "transliteration", "smallcaps", "sc", "val", "keypress", "math", "mvar",
}  # fmt: skip
#: Templates that show their first.
_LEADERS = {"abbr", "tooltip", "nihongo", "ill", "interlanguage link", "flag", "flagu"}
_PREFIXES = {"as of": "As of ", "circa": "c. ", "c.": "c. ", "us$": "US$", "uss": "USS ",
             "hms": "HMS "}  # fmt: skip
_RANGES = {"-", "–", "to", "and", "or", "by", "x"}


class Link(NamedTuple):
    start: int
    end: int
    target: str


def clean_paragraph(source: str, wanted: Container[str]) -> tuple[str, list[Link]] | str:
    """The paragraph's text and its links to `wanted` titles, or the reason why it is of no use."""
    if len(source) > MAX_PARAGRAPH_CHARS:
        return "paragraph too long"
    # The parser would pair quotes across links; MediaWiki does not need them paired at all.
    source = _STYLE.sub("", _QUOTED.sub("'", source))
    targets: list[str] = []
    try:
        marked = _render(mwparserfromhell.parse(source, skip_style_tags=True), wanted, targets)
    except (RecursionError, mwparserfromhell.parser.ParserError):
        return "markup left in the paragraph"
    marked = _TRAIL.sub(rf"\1{_CLOSE}", " ".join(marked.split()))
    marked = _DEBRIS.sub("", marked).replace(" ()", "").replace("()", "").strip()
    parts = _MARKED.split(marked)
    text = "".join(parts)
    if _MARKUP.search(text) or len(parts) != 2 * len(targets) + 1:
        return "markup left in the paragraph"
    if not _LETTER.search("".join(parts[::2])):
        return "outside prose"
    links, position = [], 0
    for before, anchor, target in zip(parts[::2], parts[1::2], targets, strict=False):
        start = position + len(before)
        position = start + len(anchor)
        links.append(Link(start, position, target))
    return text, links


def is_name(anchor: str) -> bool:
    """Whether a link's text could be a toponym, unlike "the capital" or "1996"."""
    return len(anchor) <= 100 and not anchor.islower() and bool(_LETTER.search(anchor))


def _render(code: Wikicode, wanted: Container[str], targets: list[str]) -> str:
    """The text that a reader sees. The title of each link that is marked is added to `targets`."""
    pieces = []
    for node in code.nodes:
        if isinstance(node, Text):
            pieces.append(node.value)
        elif isinstance(node, Wikilink):
            pieces.append(_link(node, wanted, targets))
        elif isinstance(node, Template):
            pieces.append(_template(node, wanted, targets))
        elif isinstance(node, HTMLEntity):
            # A reference to a control character or half a surrogate pair is not text.
            pieces.append(letter if (letter := node.normalize()).isprintable() else " ")
        elif isinstance(node, Tag):
            inner = _render(node.contents, wanted, targets)
            pieces.append(" " if node.self_closing and not node.wiki_markup else inner)
        elif isinstance(node, ExternalLink) and node.title:
            pieces.append(_render(node.title, (), targets))
    return "".join(pieces)


def _link(node: Wikilink, wanted: Container[str], targets: list[str]) -> str:
    shown = _render(node.text or node.title, (), targets)
    if not node.text:
        shown = shown.lstrip(":").replace("_", " ")
    target = normal_title(str(node.title))
    if target not in wanted or not shown.strip():
        return shown
    targets.append(target)
    anchor = shown.strip()
    return shown.replace(anchor, _OPEN + anchor + _CLOSE, 1)


def _template(node: Template, wanted: Container[str], targets: list[str]) -> str:
    """Templates are defined on other pages. The common ones that carry words are imitated."""
    name = node.name.strip().lower().replace("_", " ")
    values = [param.value for param in node.params if param.name.strip().isdigit()]
    if name in _SYMBOLS or not values:
        return _SYMBOLS.get(name, "")
    if name in _WRAPPERS:
        return _render(values[-1], wanted, targets)
    if name in _LEADERS or name in _PREFIXES or name.startswith("lang-"):
        return _PREFIXES.get(name, "") + _render(values[0], wanted, targets)
    if name in ("convert", "cvt"):
        words = [_render(value, (), targets).strip() for value in values[:4]]
        return " ".join(words if len(words) > 1 and words[1] in _RANGES else words[:2])
    return ""
