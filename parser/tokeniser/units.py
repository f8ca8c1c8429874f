"""Text as units, which are never divided: characters with their marks, runs of white space, and protected spans."""

import html
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from treeshift.parser.text.words import INVISIBLE, STRAIGHT_QUOTES, composed

# Kinds. Any other character is a kind of its own, numbered above these.
EDGE, SPACE, GAP, LINK, MENTION, HASHTAG, EMOTICON, EMOJI, UPPER, LOWER, DIGIT, CASELESS = range(12)
KINDS = 32
TERMINAL = KINDS  # the category of full stops and their like, in any script
MARGIN = 6  # edge units around each paragraph, so that no feature sees past it
WHITE = r"\s\x1c-\x1f\ufeff"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3000-\u303f\uff00-\uffef"
_IN_LINK = rf"""[^{WHITE}\x00<>"“”«»()\[\]…\p{{Extended_Pictographic}}{_UNSPACED}]"""
_SET_APART = rf"(?<![^{WHITE}\x00].)\w{{1,15}}(?![^{WHITE}\x00])"  # a name between spaces, in any script
_NAME = rf"(?:{_SET_APART}|[^\W{_UNSPACED}]+)"
_ENTITY = -1
_PATTERNS = {
    GAP: rf"[{WHITE}]{{2,}}",
    LINK: (
        rf"(?<![A-Za-z0-9])(?i:https?://|ftp://|www\.|pic\.twitter\.com/)(?:{_IN_LINK}|\({_IN_LINK}{{0,99}}\))+"
        r"(?<![.,;:!?'’*])"
        r"|(?<![\w.+-])[A-Za-z0-9][A-Za-z0-9._+-]{0,63}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
    ),
    EMOJI: (  # for a flag, \X would count all the flags before it
        r"\p{Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]*"
        r"|(?=\p{Extended_Pictographic}|[#*0-9]\ufe0f?\u20e3)\X"
    ),
    MENTION: rf"(?<![A-Za-z0-9])@{_NAME}(?:@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)?",
    HASHTAG: (  # without spaces, a second # closes it
        rf"#(?=\w{{0,29}}[{_UNSPACED}])\w{{1,30}}#(?![A-Za-z])|(?<!&)#(?=[\d_]{{0,99}}\p{{L}})"
        rf"{_NAME}"
    ),
    _ENTITY: r"&(?:[A-Za-z]{2,8}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    EMOTICON: (  # not after a variable, as in x<3; nor with a letter or `=` in a formula, as in C:D or f(x)=(
        r"(?=[:;=<^>oOT-])(?<!(?<![\p{L}\p{N}'’])\p{L})(?!(?<=[\p{Lu}\p{N})])(?:=|[:;][DPpOo]|<))"
        r"(?:[:;=]['’‘]?-?(?:\)+|\(+|D+|[PpOo|*]|/(?!/))|</?3++(?![.,]\d)|[\^>-][_.]++[\^<-]|[oOT]_++[oOT])"
        r"(?![\p{L}\p{N}]|:\w)"
    ),
    DIGIT: r"\d(?:[\u00a0\u2007\u202f]\d{3})+(?!\d)",
    None: rf"(?=[^{WHITE}\x00][\p{{M}}\u200c\u200d\u1160-\u11ff])\X",
}
# No span starts in a plain word that is followed by one space, so the search passes over those at once.
_PLAIN_WORDS = rf"(?<![^\P{{LC}}\u2139])(?:[^\P{{LC}}\u2139]++,? (?![{WHITE}]))++(*SKIP)(*FAIL)"
_SPANS = regex.compile("|".join([_PLAIN_WORDS, *(f"({pattern})" for pattern in _PATTERNS.values())]))
_SPAN_KINDS = list(_PATTERNS)
# Text is read as if these were not there: invisible characters, and line ends in a script without spaces.
_IGNORED = regex.compile(
    rf"[{INVISIBLE}]+|(?<=[{_UNSPACED}][{INVISIBLE}]*)\r?\n(?=[^{WHITE}\x00])"
    rf"|(?<=[^{WHITE}\x00])\r?\n(?=[{INVISIBLE}]*[{_UNSPACED}])"
)
UNSPACED = regex.compile(f"[{_UNSPACED}]")  # a character of a script that has no spaces between words
_WHITE_RUN = regex.compile(f"[{WHITE}]+")
_IS_WHITE = regex.compile(f"[{WHITE}]")
_ENDS_SENTENCES = regex.compile(r"\p{Sentence_Terminal}")
_CATEGORIES = "Po Ps Pe Pi Pf Pd Sm Sc So"
_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")
IDEOGRAPHIC = (CASELESS + 1, CASELESS + 2, CASELESS + 3)  # the kinds of the first three of those


@lru_cache(maxsize=1 << 14)
def _described(point: int) -> tuple[int, int]:
    """Return a character's code, which ignores case and the value of a digit, and its kind."""
    character = chr(point)
    if not point or _IS_WHITE.match(character):
        kind = EDGE if not point else SPACE if character == " " else GAP
        return min(kind, SPACE), kind
    if character.isdigit():
        return DIGIT, DIGIT
    code = KINDS + ord(STRAIGHT_QUOTES.get(character, character).lower()[0])
    if character.isupper() or character.islower():
        return code, UPPER if character.isupper() else LOWER
    if character.isalpha():
        script = unicodedata.name(character, "").partition(" ")[0]
        return code, CASELESS + (1 + _SCRIPTS.index(script) if script in _SCRIPTS else 0)
    return code, code


@dataclass(frozen=True)
class Units:
    """Some paragraphs as units (character clusters and protected spans), with a code and a character type for each."""

    text: str  # the paragraphs, between margins of NULs
    paragraphs: np.ndarray  # where each starts in `text`
    starts: np.ndarray  # where each starts in `text`
    stops: np.ndarray  # where each stops. A unit includes the invisible characters that touch it
    codes: np.ndarray
    kinds: np.ndarray
    marks: np.ndarray  # a hash of the combining marks that follow a unit's first character, or 0

    @property
    def solid(self) -> np.ndarray:
        """Return which units are neither white space nor padding between paragraphs."""
        return self.kinds > GAP


def units_of(paragraphs: Sequence[str], reading: Callable[[str], str] = str) -> Units:
    """Divide paragraphs into units. `reading` gives the text, of the same length, that is analysed in their place."""
    margin = "\x00" * MARGIN
    written = margin + margin.join(paragraphs) + margin
    text = reading(written)
    sizes = np.array([len(paragraph) + MARGIN for paragraph in paragraphs])
    origins = MARGIN + np.cumsum(sizes) - sizes
    ignored = [] if text.isascii() else [found.span() for found in _IGNORED.finditer(text)]
    if not ignored:
        edges, codes, kinds, marks = _divided(text)
        return Units(written, origins, edges[:-1], edges[1:], codes, kinds, marks)

    is_read = np.ones(len(text), bool)
    for start, stop in ignored:
        is_read[start:stop] = False
    places = np.flatnonzero(is_read)
    edges, codes, kinds, marks = _divided(_IGNORED.sub("", text))
    starts, stops = places[edges[:-1]], places[edges[1:] - 1] + 1
    for start, stop in ignored:
        following = int(starts.searchsorted(stop))
        if text[start] not in INVISIBLE:
            continue
        if stops[following - 1] == start and kinds[following - 1] > GAP:
            stops[following - 1] = stop
        elif starts[following] == stop:
            starts[following] = start
    return Units(written, origins, starts, stops, codes, kinds, marks)


def _divided(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the edges of a text's units, and each unit's code, kind and marks."""
    points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    distinct = np.flatnonzero(np.bincount(points))
    table = np.zeros((distinct[-1] + 1, 2), np.int32)
    table[distinct] = list(map(_described, distinct.tolist()))
    codes, kinds = table[points].T.astype(int)
    begins, marks = np.ones(len(text) + 1, bool), np.zeros(len(text), int)
    for span in _SPANS.finditer(text):
        start, kind = span.start(), _SPAN_KINDS[span.lastindex - 1]
        begins[start + 1 : span.end()] = False
        if kind is None:
            cluster = composed(span[0])
            codes[start], kinds[start] = _described(ord(cluster[0]))
            marks[start] = zlib.crc32(cluster[1:].encode())
        elif kind == _ENTITY:  # it counts as the character that it stands for, if that can be seen
            codes[start], kinds[start] = _described(ord(html.unescape(span[0]).strip()[:1] or "&"))
            if kinds[start] <= GAP:
                codes[start], kinds[start] = _described(ord("&"))
        else:
            codes[start], kinds[start] = SPACE if kind == GAP else kind, kind
    edges = np.flatnonzero(begins)
    return edges, codes[edges[:-1]], kinds[edges[:-1]], marks[edges[:-1]]


@lru_cache(maxsize=1 << 12)
def category_of(kind: int) -> int:
    """Return a character type's coarse class, so that a mark unseen in training is treated like similar ones."""
    if kind < KINDS:
        return SPACE if kind == GAP else kind
    character = chr(kind - KINDS)
    if _ENDS_SENTENCES.match(character):
        return TERMINAL
    return TERMINAL + 2 + _CATEGORIES.find(unicodedata.category(character))


def as_one_line(form: str) -> str:
    """Return a token with one space for any white space in it, or with none for a line end that is ignored."""
    unwrapped = _IGNORED.sub(lambda found: found[0].strip("\r\n"), form)
    return _WHITE_RUN.sub(" ", unwrapped)
