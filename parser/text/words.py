"""The form of a single word: how it is normalised, and whether it is too private to store."""

import re
import unicodedata
from functools import lru_cache

LONGEST_WORD = 200  # characters; a longer token is never inflected or divided
LONG_NUMBER = 5  # digits, with any marks between them
# These show nothing and mean nothing for a word. The joiners U+200C and U+200D do, as in Persian and in emoji.
INVISIBLE = "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069"
STRAIGHT_QUOTES = {"’": "'", "‘": "'", "“": '"', "”": '"', "„": '"'}
_VISIBLE = str.maketrans(dict.fromkeys(INVISIBLE))
_PLAIN = _VISIBLE | str.maketrans(STRAIGHT_QUOTES)
_ADDRESS = re.compile(r"[\w.]@[\w-]|@[\w-]+\.[a-z]{2}", re.I)
_MENTION = re.compile(r"@\w+")
_LINK = re.compile(
    r"://|\bwww\.|\w\.[a-z]{2,6}/|\w\.(com|org|net|edu|gov|info|io)\b|\w\w\.[\w-]{2,60}\.[a-z]{2,3}$", re.I
)
_HOST = re.compile(r"\w\.[^\W\d_]{2}")


def composed(text: str) -> str:
    """Return text in Unicode's NFC, in linear time.

    Sorting a long run of combining marks is quadratic, so such a run is sorted thirty marks at a time.
    """
    if len(text) <= LONGEST_WORD:
        return unicodedata.normalize("NFC", text)
    import regex  # slow to import

    return "".join(unicodedata.normalize("NFC", piece) for piece in regex.split(r"(\P{M}?\p{M}{30})", text))


@lru_cache(maxsize=1 << 16)
def normalise(form: str) -> str:
    """Return a word as the vocabulary knows it: composed, and in lower case."""
    return composed(form).lower()


def visible(form: str) -> str:
    """Return a word without its invisible characters, unless it has no others."""
    return form if form.isascii() else form.translate(_VISIBLE) or form


@lru_cache(maxsize=1 << 16)
def plain(form: str) -> str:
    """Return a word as if it had been typed with straight quotes and without invisible characters."""
    return form if form.isascii() else form.translate(_PLAIN) or form


def is_link(form: str) -> bool:
    """Return whether a word is a link or an e-mail address."""
    return not form.isalpha() and bool(_ADDRESS.search(form) or _LINK.search(form))


def is_mention(form: str) -> bool:
    """Return whether a word is a user's name after an @."""
    return bool(_MENTION.fullmatch(form))


def is_address_or_number(text: str) -> bool:
    """Return whether a word holds a link, an e-mail address or a long number.

    Stored fingerprints depend on this rule.
    """
    return not text.isalpha() and (sum(map(str.isdigit, text)) >= LONG_NUMBER or is_link(text))


def is_private(text: str) -> bool:
    """Return whether a word must stay out of a model's word lists. That also covers any bare host, as `example.de`."""
    return is_address_or_number(text) or bool("." in text and _HOST.search(text))
