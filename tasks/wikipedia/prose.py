"""A paragraph of wikitext as clean prose, with the span of each link."""

import re
from collections.abc import Container
from typing import NamedTuple

import mwparserfromhell
from mwparserfromhell.nodes import ExternalLink, HTMLEntity, Tag, Template, Text, Wikilink
from mwparserfromhell.wikicode import Wikicode

from topolocate.tasks.wikipedia.wikitext import normal_title

#: The longest paragraph that is given to the parser. Few have more than 3,000 characters.
MAX_PARAGRAPH_CHARS = 10_000

# A wanted link is marked <open>number<anchor>text<close>, so that the text can be tidied before
# offsets are counted. XML cannot hold these characters, so no dump does.
_OPEN, _ANCHOR, _CLOSE = "\x01", "\x02", "\x03"
_MARKED = re.compile(f"{_OPEN}([0-9]+){_ANCHOR}([^{_OPEN}{_CLOSE}]*){_CLOSE}")

_PLAIN_LINK = re.compile(r"\[\[([^\[\]{}<>|&=]++)(?:\|([^\[\]{}<>|&=]++))?\]\]")
_NEEDS_PARSER = re.compile(r"[\[{<&]|://")
_STYLE = re.compile(r"'''''|'''|''|__[A-Z]+__")
_QUOTED = re.compile(r"(?<!')''''(?!')")  # an apostrophe, then the start or end of bold
_TRAIL = re.compile(f"{_CLOSE}([a-z]+)")  # [[Asia]]n is one link
# What dropped templates leave behind: "Paris (; ; French) is", "Paris () is", "Paris , the".
_DEBRIS = re.compile(r"(?<=\()[ ,;:]++|[ ,;]++(?=\))| (?=[,.;] |[,.;]$)|,(?= ?[,.] )")
_MARKUP = re.compile(r"\[\[|\]\]|[{}|]|''|==|</?[A-Za-z!]|/>|&#?\w+;|://|[\x00-\x1f]")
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


class Anchor(NamedTuple):
    start: int
    end: int
    target: str


def clean_paragraph(source: str, wanted: Container[str]) -> tuple[str, list[Anchor]] | str:
    """The paragraph's text and its links to `wanted` titles, or the reason why it is of no use."""
    if len(source) > MAX_PARAGRAPH_CHARS:
        return "paragraph too long"
    # The parser would pair quotes across links; MediaWiki does not need them paired at all.
    source = _STYLE.sub("", _QUOTED.sub("'", source))
    targets: list[str] = []
    # Most links are plain, and most paragraphs have no other markup.
    marked = _PLAIN_LINK.sub(lambda link: _mark(link[1], link[2], wanted, targets), source)
    if _NEEDS_PARSER.search(marked):
        try:
            marked = _render(mwparserfromhell.parse(marked, skip_style_tags=True), wanted, targets)
        except (RecursionError, mwparserfromhell.parser.ParserError):
            return "markup left in the paragraph"
    marked = _TRAIL.sub(rf"\1{_CLOSE}", " ".join(marked.split()))
    marked = _DEBRIS.sub("", marked).replace(" ()", "").replace("()", "").strip()
    text, *parts = _MARKED.split(marked)
    if not _LETTER.search(text + "".join(parts[2::3])):
        return "outside prose"
    links = []
    for number, anchor, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        links.append(Anchor(len(text), len(text) + len(anchor), targets[int(number)]))
        text += anchor + after
    return "markup left in the paragraph" if _MARKUP.search(text) else (text, links)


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
            shown = _render(node.text, (), targets) if node.text else None
            pieces.append(_mark(_render(node.title, (), targets), shown, wanted, targets))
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


def _mark(title: str, shown: str | None, wanted: Container[str], targets: list[str]) -> str:
    """The text of [[title|shown]], in marks if the title is wanted."""
    shown = shown or title.lstrip(":").replace("_", " ")
    target, anchor = normal_title(title), shown.strip()
    if target not in wanted or not anchor:
        return shown
    targets.append(target)
    return shown.replace(anchor, f"{_OPEN}{len(targets) - 1}{_ANCHOR}{anchor}{_CLOSE}", 1)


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
