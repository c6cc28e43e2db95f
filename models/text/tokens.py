"""Cut a batch of texts into tokens, as arrays. Every later stage reads these."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import regex
from numpy.typing import ArrayLike, NDArray

from topolocate.models.text.keys import normalise

Ints = NDArray[np.intp]
Bytes = NDArray[np.uint8]

SHAPES = ("lower", "title", "upper", "mixed", "number", "sign", "caseless", "unspaced", "link")
LOWER, TITLE, UPPER, MIXED, NUMBER, SIGN, CASELESS, UNSPACED, LINK = range(len(SHAPES))
#: What stands before a token. "hashtag" is a boundary inside one, where prose would have a space.
GAPS = ("nothing", "space", "line", "block", "hashtag")
NOTHING, SPACE, LINE, BLOCK, HASHTAG = range(len(GAPS))

#: In these scripts a name may start or end anywhere, so each character is a token.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

# The classes of characters. Those from _LETTER on are in tokens, and 0 is one not yet met.
_BLANK, _SKIPPED, _INVISIBLE, _LETTER, _DIGIT, _LINK, _ENTITY, _CHARACTER, _SIGN, _MARK = range(
    1, 11
)
_CLASS = regex.compile(
    r"(\s)|([[\p{C}--\p{Cf}]\p{Extended_Pictographic}\p{Emoji_Presentation}])|(\p{Cf})"
    rf"|([\p{{M}}ﾞﾟ])|(\d)|([[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{N}}]])|(\p{{L}})|(.)",
    regex.VERSION1,
)
_GROUPS = (0, _BLANK, _SKIPPED, _INVISIBLE, _MARK, _DIGIT, _CHARACTER, _LETTER, _SIGN)
_CLASSES = np.zeros(0x110000, np.uint8)

_SPACED = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]"
_LINE_END = r"[-‐\xad¬][ \t]{0,3}\r?\n[ \t]{0,40}(?=\p{Ll})"
#: What single characters do not tell. It is rare, and tried only where `_TRIGGERS` says.
_SPECIAL = regex.compile(
    r"(?P<link>(?<![\p{Latin}\d])(?:https?://|www\.)[!#-;=?-~]++)"
    r"|(?P<handle>(?a:(?<=(?P<user>\w[\w.+-]{0,63})?)@\w[\w.-]*+))"
    r"|(?P<markup></?(?:[a-z][\w:-]*+|[A-Z][A-Z0-9]*+)(?:\s[^<>=]{0,40}=[^<>]{0,1000}+)?\s?/?>"
    r"|&nbsp;|&\#160;)"
    r"|(?P<letter>&(?:\#(?:19[2-9]|[2-9]\d\d|1\d{3})|\#[xX]0*(?:[c-fC-F]|[1-7][0-9a-fA-F])[0-9a-fA-F]"
    r"|shy|[a-zA-Z]{1,2}(?:acute|grave|circ|uml|tilde|ring|cedil|slash|caron|lig));"
    rf"|(?<={_SPACED}|\w;)(?:{_LINE_END}|¬{{1,3}}(?={_SPACED})))"
    r"|(?P<entity>&(?:\#\d{2,6}|\#[xX][0-9a-fA-F]{2,5}|[a-zA-Z]{2,8});)"
    rf"|(?P<hashtag>\#(?={_SPACED})(?:{_SPACED}|[\d_]){{1,80}}+)",
    regex.VERSION1,
)
_TRIGGERS = ("<", "&", "#", "@", "¬", "\xad", "http", "www.")
_PAINT = {"link": _LINK, "handle": _LINK, "markup": _SKIPPED, "letter": _LETTER, "entity": _ENTITY}
_HASHTAG_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\d+")
#: Left out of a word's form: breaks, Arabic's stretching stroke and vowel points, glyph choices.
_SILENT = regex.compile(rf"{_LINE_END}|[¬\p{{Cf}}\p{{VS}}\u0640\u064b-\u0652]")
_INDENT = regex.compile(r" ?\r?\n[ \t]+")
#: In unspaced text, the end of a line this long may fall inside a name. A shorter is a list's.
_WRAPPED = 15


@dataclass(frozen=True, slots=True)
class Tokens:
    """A token is a run of letters, a run of digits, a link, a sign or an unspaced character."""

    texts: Sequence[str]
    bounds: Ints  # text i has the tokens from bounds[i] to bounds[i + 1]
    # For each token.
    text: Ints
    start: Ints  # in its own text
    end: Ints
    gap: Bytes
    word: Ints
    # For each distinct word.
    forms: list[str]  # less markup and line-end hyphens. That of a link is "@"
    keys: list[str]
    shapes: Bytes

    def __len__(self) -> int:
        return len(self.word)

    @property
    def shape(self) -> Bytes:
        return self.shapes[self.word]

    def covering(self, text: ArrayLike, start: ArrayLike, end: ArrayLike) -> tuple[Ints, Ints]:
        """The first and last token that each span touches. If none, the last is the smaller."""
        own, wanted = self.text << 40, np.asarray(text, np.intp) << 40
        first = np.searchsorted(own + self.end, wanted + np.asarray(start, np.intp), "right")
        return first, np.searchsorted(own + self.start, wanted + np.asarray(end, np.intp)) - 1


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _classes(codes: NDArray[np.uint32]) -> Bytes:
    classes = _CLASSES[codes]
    if classes.all():
        return classes
    for code in np.unique(codes[classes == 0]).tolist():
        _CLASSES[code] = _GROUPS[_CLASS.match(chr(code)).lastindex]
    return _CLASSES[codes]


def _triggers(joined: str, codes: NDArray[np.uint32]) -> list[int]:
    """The offsets at which `_SPECIAL` may match."""
    hyphens = np.flatnonzero((codes == ord("-")) | (codes == ord("‐")))
    found = hyphens[codes[hyphens + 1] <= ord(" ")].tolist()
    for trigger in _TRIGGERS:
        at = -1
        while (at := joined.find(trigger, at + 1)) >= 0:
            found.append(at)
    return sorted(found)


def _paint(
    joined: str, codes: NDArray[np.uint32], offsets: Ints, classes: Bytes
) -> tuple[list[int], list[int]]:
    """Give links, markup and the like their classes. Returns where they and tags' words start."""
    starts, tagged, done = [], [], 0
    triggers = _triggers(joined, codes)
    limits = offsets[np.searchsorted(offsets, triggers, "right")].tolist()
    for at, limit in zip(triggers, limits, strict=True):
        if at < done or not (found := _SPECIAL.match(joined, at, limit - 1)):
            continue
        kind = found.lastgroup
        start, done = max(found.start("user") if found["user"] else at, done), found.end()
        if kind == "hashtag":
            classes[start + 1 : done][codes[start + 1 : done] == ord("_")] = _SKIPPED
            tagged += [part.start() for part in _HASHTAG_PART.finditer(joined, start, done)]
        else:
            classes[start:done] = _PAINT[kind]
            if kind in ("link", "handle", "entity"):
                starts.append(start)
    return starts, tagged


def _spans(classes: Bytes, forced: list[int]) -> tuple[Ints, Ints]:
    """Where tokens start and end. The first and last character are blanks."""
    marks = np.flatnonzero(classes == _MARK)
    invisible = np.flatnonzero(classes == _INVISIBLE)
    if len(marks) or len(invisible):
        # A mark goes with what it follows, and what does not print is in a word if inside one.
        attached = np.flatnonzero((classes == _MARK) | (classes == _INVISIBLE))
        first = np.diff(attached, prepend=-2) > 1
        run = np.cumsum(first) - 1
        before = classes[attached[first] - 1][run]
        after = classes[attached[np.roll(first, -1)] + 1][run]
        is_mark = classes[attached] == _MARK
        inside = (before == _LETTER) & (after == _LETTER)
        classes[attached] = np.where(is_mark | inside, before, _SKIPPED)
    changes = np.ones(len(classes), bool)
    changes[1:] = (classes[1:] != classes[:-1]) | (classes[1:] >= _CHARACTER)
    changes[marks] = classes[marks] != classes[marks - 1]
    changes[forced] = True
    edges = np.flatnonzero(changes)
    kept = np.flatnonzero(classes[edges] >= _LETTER)
    return edges[kept], edges[kept + 1]


def _gap(joined: str, end: int, start: int, unspaced: bool) -> int:
    between = joined[end:start]
    if unspaced and between in ("\n", "\r\n") and "\n" not in joined[max(end - _WRAPPED, 0) : end]:
        return NOTHING
    if joined[end - 1].isalpha() and _INDENT.fullmatch(between):
        return LINE  # of an indented passage: no sentence has ended
    if between.count("\n") > 1 or "\t" in between or "><" in between or "    " in between:
        return BLOCK
    return LINE if "\n" in between or "\r" in between else SPACE


def _gaps(joined: str, codes: NDArray[np.uint32], start: Ints, end: Ints, kind: Bytes) -> Bytes:
    before = np.r_[0, end][:-1]
    gaps = (start > before).astype(np.uint8)
    unspaced = (kind == _CHARACTER) & (np.roll(kind, 1) == _CHARACTER)
    odd = np.flatnonzero((start - before > 1) | ((gaps > 0) & (codes[before] != ord(" "))))
    columns = before[odd].tolist(), start[odd].tolist(), unspaced[odd].tolist()
    gaps[odd] = [_gap(joined, *row) for row in zip(*columns, strict=True)]
    return gaps


def _distinct(codes: NDArray[np.uint32], start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """The number of each token's word, and a token of each word."""
    edges = np.stack([start, end], axis=1).ravel() * 4
    buffers = [None, pa.py_buffer(np.r_[edges, codes.nbytes]), pa.py_buffer(codes)]
    pieces = pa.Array.from_buffers(pa.large_binary(), len(edges), buffers)
    even = np.arange(0, len(edges), 2)
    tokens = pa.Array.from_buffers(pa.int64(), len(even), [None, pa.py_buffer(even)])
    encoded = pieces.take(tokens).dictionary_encode()
    word = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(even)).astype(np.intp)
    example = np.zeros(len(encoded.dictionary), np.intp)
    example[word] = np.arange(len(word))
    return word, example


def _read(written: str, kind: int) -> tuple[str, str, int]:
    """A word's form, key and shape."""
    if kind == _LINK:
        return "@", "", LINK
    if written.isascii() and written.isalpha() and (written.islower() or written[1:].islower()):
        return written, written.lower(), LOWER if written.islower() else TITLE  # most words
    form = written
    if not written.isalpha() or "\u0640" in written:
        form = _SILENT.sub("", html.unescape(written)) or written
    form = unicodedata.normalize("NFKC", form)
    if kind == _CHARACTER:
        shape = UNSPACED
    elif kind != _LETTER:
        shape = NUMBER if kind == _DIGIT else SIGN
    elif form.islower():
        shape = LOWER
    elif form.isupper():
        shape = UPPER
    else:
        shape = TITLE if form.istitle() else CASELESS if form.lower() == form else MIXED
    return form, normalise(form), shape


def tokenise(texts: Sequence[str]) -> Tokens:
    """Markup, emoji and what does not print are gaps. A text's tokens depend on it alone."""
    joined = "\n".join(["", *texts, ""]) if texts else "\n"
    offsets = np.cumsum([1, *(len(text) + 1 for text in texts)])
    codes = code_points(joined)
    classes = _classes(codes)
    forced, tagged = _paint(joined, codes, offsets, classes)
    start, end = _spans(classes, forced + tagged)
    kind = classes[start]
    bounds = np.searchsorted(start, offsets)
    text = np.repeat(np.arange(len(texts)), np.diff(bounds))
    gap = _gaps(joined, codes, start, end, kind)
    gap[np.isin(start, tagged)] = HASHTAG
    gap[np.diff(text, prepend=-1) > 0] = BLOCK
    word, example = _distinct(codes, start, end)
    columns = start[example].tolist(), end[example].tolist(), kind[example].tolist()
    read = [_read(joined[a:b], sort) for a, b, sort in zip(*columns, strict=True)]
    forms, keys, shapes = map(list, zip(*read, strict=True)) if read else ([], [], [])
    place = text, start - offsets[text], end - offsets[text]
    return Tokens(texts, bounds, *place, gap, word, forms, keys, np.array(shapes, np.uint8))
