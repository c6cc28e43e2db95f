"""Cut a text into words, each with its offsets, its shape and the network's pieces."""

import html
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex
from tokenizers import Tokenizer

#: Those that the vocabulary has pieces for.
SCRIPTS = r"\p{Latin}\p{Cyrillic}\p{scx=Arabic}\p{Han}\p{Hiragana}\p{Katakana}\p{Common}"
#: In these scripts a name may start or end anywhere, so each piece counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_ENTITY = r"&(?:#\d{2,6}|#[xX][0-9a-fA-F]{2,5}|[a-zA-Z]{2,8});"
_LETTER_ENTITY = (
    r"&(?:#(?:19[2-9]|[2-9]\d\d|1\d{3})|#[xX]0*(?:[c-fC-F]|[1-7][0-9a-fA-F])[0-9a-fA-F]|shy"
    r"|[a-zA-Z]{1,2}(?:acute|grave|circ|uml|tilde|ring|cedil|slash|caron|lig));"
)
#: What may stand inside a word: a hyphen at a line's end, or a character that does not print.
_BREAK = r"(?:[-‐\xad¬][ \t]{0,3}\r?\n[ \t]{0,40}(?=\p{Ll})|[¬\p{Cf}]{1,3})"
_LETTERS = rf"(?:{_LETTER}++|{_LETTER_ENTITY})++"
#: In unspaced text, the end of a long line may fall inside a name. That of a short one is a list's.
_WRAP = rf"(?<=[^\n]{{15}})\r?\n(?=[{UNSPACED}])"
_TOKEN = regex.compile(
    r"(?P<link>(?:https?://|www\.)[!#-;=?-~]++|(?a:(?:\w[\w.+-]{0,63}+)?@\w[\w.-]*+))"
    rf"|(?P<word>{_LETTERS}(?:{_BREAK}{_LETTERS})*+|\d++)"
    rf"|(?P<unspaced>[{UNSPACED}](?:[{UNSPACED}\p{{M}}]|{_WRAP}){{0,999}}+)"
    r"|(?P<gap></?(?:[a-z][\w:-]*+|[A-Z][A-Z0-9]*+)(?:\s[^<>=]{0,40}=[^<>]{0,1000}+)?\s?/?>"
    r"|&nbsp;|&\#160;|\p{C}(?<!\s)|[\p{Extended_Pictographic}\p{Emoji_Presentation}]\p{M}*+)"
    rf"|(?P<hashtag>\#(?={_LETTER})(?:{_LETTER}|[\d_]){{1,80}}+)"
    rf"|(?P<sign>{_ENTITY}|\S\p{{M}}*+)",
    regex.VERSION1,
)
#: Left out of a word's form: those, and Arabic's stretching stroke and optional vowel points.
_SILENT = regex.compile(rf"{_BREAK}|[\u0640\u064b-\u0652]")
#: An unspaced character with its marks, less those that only choose its glyph.
_CHARACTER = regex.compile(r"([^\r\n][\p{M}ﾞﾟ--\p{VS}]*)\p{VS}*", regex.VERSION1)
_INDENT = regex.compile(r" ?\r?\n[ \t]+")
_HASHTAG_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\d+")

SHAPES = ("lower", "title", "upper", "mixed", "number", "sign", "caseless", "unspaced", "link")
LOWER, TITLE, UPPER, MIXED, NUMBER, SIGN, CASELESS, PIECE, LINK = range(len(SHAPES))
#: What stands before a word. "hashtag" is a boundary inside one, where prose would have a space.
GAPS = ("nothing", "space", "line", "block", "hashtag")
NOTHING, SPACE, LINE, BLOCK, HASHTAG = range(len(GAPS))

_MOST_PIECES = 8


class Word(NamedTuple):
    start: int
    end: int
    form: str  # less markup and line-end hyphens
    shape: int
    gap: int
    pieces: tuple[int, ...]


def _shape(form: str) -> int:
    if not form[:1].isalpha():
        return NUMBER if form.isdigit() else SIGN
    if form.islower():
        return LOWER
    if form.isupper():
        return UPPER
    return TITLE if form.istitle() else CASELESS if form.lower() == form else MIXED


def _gap(before: str, between: str) -> int:
    if between == " " or not between:
        return len(between)
    if before.isalpha() and _INDENT.fullmatch(between):
        return LINE  # of an indented passage: no sentence has ended
    if between.count("\n") > 1 or "\t" in between or "><" in between or "    " in between:
        return BLOCK
    return LINE if "\n" in between or "\r" in between else SPACE


class Splitter:
    """`tokenizer` is a bare unigram model, in which "▁" starts a word.

    `is_large` tells the name of a large place, which is kept whole at the end of a hashtag.
    """

    def __init__(
        self, tokenizer: Tokenizer, is_large: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._model, self._is_large = tokenizer.model, is_large
        self._space = tokenizer.token_to_id("▁")
        self._read = lru_cache(maxsize=2**16)(self._read_word)

    def _read_word(self, written: str) -> tuple[str, int, tuple[int, ...]]:
        form = written
        if not (form.isascii() and form.isalpha()):
            form = unicodedata.normalize("NFKC", _SILENT.sub("", html.unescape(form)) or form)
        shape = _shape(form)
        # A word in capitals would fall into single letters. Its shape still tells the network.
        spelling = form.title() if shape == UPPER and len(form) > 3 else form
        spelling = spelling[:50] if shape == SIGN else "▁" + spelling[:50]
        pieces = [piece.id for piece in self._model.tokenize(spelling) if piece.id != self._space]
        return form, shape, tuple(pieces[: 1 if shape == NUMBER else _MOST_PIECES] or [self._space])

    def _unspaced(self, run: str, start: int, gap: int) -> Iterator[Word]:
        characters = list(_CHARACTER.finditer(run))
        plain = "".join(unicodedata.normalize("NFKC", character[1])[0] for character in characters)
        at = 0
        for piece in self._model.tokenize(plain):
            first, at = characters[at], at + len(piece.value)
            span = start + first.start(), start + characters[at - 1].end()
            yield Word(*span, piece.value, PIECE, gap, (piece.id,))
            gap = NOTHING

    def _hashtag(self, tag: str, start: int, gap: int) -> Iterator[Word]:
        """Its words begin at capitals and underscores. With neither, at any piece."""
        yield Word(start, start + 1, "#", SIGN, gap, self._read("#")[2])
        spans = [part.span() for part in _HASHTAG_PART.finditer(tag)]
        if tag.islower() and tag[1:].isalpha():
            name = next((at for at in range(1, len(tag) - 4) if self._is_large(tag[at:])), len(tag))
            cuts = [0]
            for piece in self._model.tokenize("▁" + tag[1:name]):
                cuts.append(cuts[-1] + len(piece.value))
            spans = list(pairwise(sorted({1, *cuts[1:], len(tag)})))
        for first, last in spans:
            form, shape, pieces = self._read(tag[first:last])
            yield Word(start + first, start + last, form, shape, HASHTAG, pieces)

    def split(self, text: str) -> Iterator[Word]:
        last = 0
        for token in _TOKEN.finditer(text):
            kind = token.lastgroup
            if kind == "gap":
                continue
            start, end = token.span()
            gap = _gap(text[last - 1], text[last:start]) if last else BLOCK
            last = end
            if kind == "unspaced":
                yield from self._unspaced(token[0], start, gap)
            elif kind == "hashtag":
                yield from self._hashtag(token[0], start, gap)
            elif kind == "link":
                yield Word(start, end, "@", LINK, gap, self._read("@")[2])
            else:
                form, shape, pieces = self._read(token[0])
                yield Word(start, end, form, shape, gap, pieces)
