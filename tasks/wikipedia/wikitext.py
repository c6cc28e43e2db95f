"""Quick passes over wikitext, which leave little for the slow parser. Each takes linear time."""

import html
import re
from collections.abc import Iterable
from unicodedata import normalize
from urllib.parse import unquote

#: Tags whose content is not the running text of the page.
_HIDDEN_TAGS = (
    "ref|references|gallery|imagemap|timeline|graph|mapframe|maplink|math|chem|ce|score|hiero|"
    "nowiki|pre|source|syntaxhighlight|includeonly|templatedata"
)
# An unclosed comment or tag hides the rest of the page, so that it is scanned only once.
_HIDDEN = re.compile(
    rf"<(?:!--.*?(?:-->|\Z)|({_HIDDEN_TAGS})\b[^<>]*+(?:(?<=/)>|>.*?(?:</\1\s*>|\Z)))",
    re.DOTALL | re.IGNORECASE,
)
_BRACES = re.compile(r"\{\{|\}\}")
_TARGET = re.compile(r"\[\[([^\[\]{}<>|\n]{1,255}+)(?=\||\]\])")
_REDIRECT = re.compile(r"\s*+#redirect\s*+:?\s*+\[\[([^\[\]|\n]+)", re.IGNORECASE)
#: A link to the same page in another language, which is shown beside the text and not in it.
_LANGUAGE_LINK = re.compile(r"\[\[(?!doi:)(?:[a-z]{2,3}(?:-[a-z]+)*+|simple):[^\[\]|\n]*+\]\]")
#: Lists, headings, table rows, and rules.
_NOT_PROSE = ("*", "#", ":", ";", "=", "|", "!", "----")


def normal_title(title: str) -> str:
    """The title of the page that a link names, as MediaWiki stores it."""
    if "%" in title:
        title = unquote(title)
    if "&" in title and ";" in title:
        title = html.unescape(title)
    title = " ".join(title.partition("#")[0].replace("_", " ").split()).lstrip(": ")
    title = normalize("NFC", title)
    return title[:1].upper() + title[1:]


def link_targets(text: str) -> list[str]:
    """What each link points to, as it is written."""
    return _TARGET.findall(text)


def redirect_target(text: str) -> str | None:
    match = _REDIRECT.match(text)
    return match[1] if match else None


def strip_hidden(text: str) -> str:
    """Remove comments, footnotes, formulas and the like."""
    return _HIDDEN.sub("", text)


def templates(text: str) -> list[tuple[int, int]]:
    """The span of each template that is not inside another. Braces without a partner are text."""
    opened: list[int] = []
    spans: list[tuple[int, int]] = []
    for mark in _BRACES.finditer(text):
        if mark[0] == "{{":
            opened.append(mark.start())
        elif opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, mark.end()))
    return spans


def _cut(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return "".join(kept) + text[position:]


def media_pattern(namespaces: Iterable[str] = ()) -> re.Pattern[str]:
    """Matches a whole picture or category. `namespaces` are a wiki's own names for them."""
    names = "|".join(map(re.escape, ("File", "Image", "Category", *namespaces)))
    # A namespace's aliases are not listed in a dump, so pictures are also known by their endings.
    picture = r"[^\[\]|:\n]{1,30}+:[^\[\]|\n]{1,240}\.(?:jpe?g|png|svg|gif|tiff?|webp) *[|\]]"
    inside = r"[^\[\]]*+"
    for _ in range(4):  # a caption's own links
        inside = rf"(?:[^\[\]]++|\[{inside}\])*+"
    return re.compile(rf"\[\[(?= *+(?:(?:{names}) *:|{picture})){inside}\]\]", re.IGNORECASE)


def linked_paragraphs(text: str, media: re.Pattern[str]) -> list[str]:
    """The paragraphs of running text that hold a link, with their inline markup still in them.

    `text` has been through `strip_hidden`.
    """
    blocks = (
        (start, end)
        for start, end in templates(text)
        if text.find("\n", start, end) >= 0
        or (text[start - 1 : start] in "\n" and text[end : end + 1] in "\n")
    )
    text = _cut(text, blocks)
    paragraphs: list[list[str]] = [[]]
    tables = 0
    for line in _LANGUAGE_LINK.sub("", media.sub("", text)).split("\n"):
        line = line.strip()
        if line.lstrip(": ").startswith(("{|", "<table")):
            tables += 1
        elif line.startswith("=="):
            tables = 0  # a template may have closed the table
        if line and not tables and not line.startswith(_NOT_PROSE):
            paragraphs[-1].append(line)
        elif paragraphs[-1]:
            paragraphs.append([])
        if tables and (line.startswith("|}") or line.endswith("</table>")):
            tables -= 1
    return [paragraph for lines in paragraphs if "[[" in (paragraph := " ".join(lines))]
