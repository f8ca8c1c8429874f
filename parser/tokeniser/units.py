"""Text as units, which are never divided: characters with their marks, runs of white space, and protected spans."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from treeshift.parser.words import composed

# Kinds. Any other character is a kind of its own, numbered above these.
EDGE, SPACE, GAP, LINK, MENTION, HASHTAG, EMOTICON, EMOJI, UPPER, LOWER, DIGIT, CASELESS = range(12)
KINDS = 32
MARGIN = 6  # edge units around each paragraph, so that no feature sees past it
WHITE = r"\s\x1c-\x1f\ufeff"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u3000-\u303f\uff00-\uffef"
_IN_LINK = rf"""[^{WHITE}\x00<>"“”«»()\[\]…\p{{Extended_Pictographic}}{_UNSPACED}]"""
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
    MENTION: r"(?<![A-Za-z0-9])@\w+(?:@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)?",
    HASHTAG: r"(?<!&)#[\d_]{0,99}\p{L}\w*",
    EMOTICON: r"(?:[:;=]['’]?-?(?:\)+|\(+|D+|[PpOo|*]|/(?!/))|</?3+|[\^>-][_.]+[\^<-]|[oOT]_+[oOT])(?![\p{L}\p{N}])",
    DIGIT: r"\d(?:[\u00a0\u2007\u202f]\d{3})+(?!\d)",
    None: rf"(?=[^{WHITE}\x00][\p{{M}}\u200c\u200d\u1160-\u11ff])\X",
}
_SPANS = regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_SPAN_KINDS = list(_PATTERNS)
_IS_WHITE = regex.compile(f"[{WHITE}]")
_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")


@lru_cache(maxsize=1 << 14)
def _described(point: int) -> tuple[int, int]:
    """Return a character's code, which ignores case and the value of a digit, and its kind."""
    character = chr(point)
    if not point or _IS_WHITE.match(character):
        kind = EDGE if not point else SPACE if character == " " else GAP
        return min(kind, SPACE), kind
    if character.isdigit():
        return DIGIT, DIGIT
    code = KINDS + ord({"’": "'", "“": '"', "”": '"'}.get(character, character).lower()[0])
    if character.isupper() or character.islower():
        return code, UPPER if character.isupper() else LOWER
    if character.isalpha():
        script = unicodedata.name(character, "").partition(" ")[0]
        return code, CASELESS + (1 + _SCRIPTS.index(script) if script in _SCRIPTS else 0)
    return code, code


@dataclass(frozen=True)
class Units:
    """These are the units of some paragraphs, with a code and a kind for each."""

    text: str  # the paragraphs, between margins of NULs
    paragraphs: np.ndarray  # where each starts in `text`
    starts: np.ndarray  # [units + 1]: where each starts in `text`, and then its end
    codes: np.ndarray
    kinds: np.ndarray

    @property
    def solid(self) -> np.ndarray:
        """Return which units are neither white space nor margin."""
        return self.kinds > GAP


def units_of(paragraphs: Sequence[str]) -> Units:
    """Divide paragraphs into units."""
    margin = "\x00" * MARGIN
    text = margin + margin.join(paragraphs) + margin
    points, inverse = np.unique(np.frombuffer(text.encode("utf-32-le"), np.uint32), return_inverse=True)
    codes, kinds = np.array(list(map(_described, points.tolist())))[inverse].T.copy()
    begins = np.ones(len(text) + 1, bool)
    for span in _SPANS.finditer(text):
        start, kind = span.start(), _SPAN_KINDS[span.lastindex - 1]
        begins[start + 1 : span.end()] = False
        if kind is None:
            codes[start], kinds[start] = _described(ord(composed(span[0])[0]))
        else:
            codes[start], kinds[start] = SPACE if kind == GAP else kind, kind
    starts, sizes = np.flatnonzero(begins), np.array([len(paragraph) + MARGIN for paragraph in paragraphs])
    return Units(text, MARGIN + np.cumsum(sizes) - sizes, starts, codes[starts[:-1]], kinds[starts[:-1]])
