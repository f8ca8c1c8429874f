"""A treebank's sentences as they were typed."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from treeshift.parser.formats.valid import surface
from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser.units import UNSPACED

_SAMPLE = 300  # sentences
_CLOSES = re.compile(r"[.,;:!?%…]+|n['’]t|['’]\w{1,2}", re.I)


class TypedToken(NamedTuple):
    """One token of a treebank, as it was typed."""

    form: str
    words: list[str]
    space: bool  # after it

    @property
    def text(self) -> str:
        """Return the typed token's form, with the space that follows it."""
        return f"{self.form} " if self.space else self.form


def typed(sentence: Sentence) -> list[TypedToken]:
    """Return a sentence's tokens, spaced by `# text` where that agrees with the forms, and otherwise by SpaceAfter."""
    tokens = [
        TypedToken(" ".join(form.split()) or "_", [sentence.forms[word] for word in words], space)
        for form, words, space in surface(sentence)
    ]
    rest, spaces = " ".join((sentence.comment("text") or "").split()), []
    for token in tokens:
        if not rest.startswith(token.form):
            return tokens
        rest = rest[len(token.form) :]
        spaces.append(rest[:1] == " " if rest else token.space)
        rest = rest.lstrip()
    return [token._replace(space=space) for token, space in zip(tokens, spaces)]


def has_spacing(sentences: Sequence[Sentence]) -> bool:
    """Return whether any token is known to touch the next."""
    return any(not token.space for s in sentences[:: 1 + len(sentences) // _SAMPLE] for token in typed(s)[:-1])


def _is_foreign(character: str) -> bool:
    return character.isalnum() and not UNSPACED.match(character)


def guessed(tokens: Sequence[TypedToken]) -> list[TypedToken]:
    """Return the tokens with guessed spacing. Marks and clitics touch their words, and some scripts have no spaces."""
    text = "".join(token.form for token in tokens)
    if 2 * len(UNSPACED.findall(text)) > sum(map(str.isalpha, text)):
        apart = [_is_foreign(left.form[-1]) and _is_foreign(right.form[0]) for left, right in pairwise(tokens)]
        return [*(token._replace(space=space) for token, space in zip(tokens, apart)), tokens[-1]]
    spaced, quoted = [], False
    for token, following in pairwise(tokens):
        left, right = token.form, following.form
        quoted ^= left == '"'
        opens = unicodedata.category(left[-1]) in ("Ps", "Pi") or left in ("¿", "¡") or (left == '"' and quoted)
        closes = unicodedata.category(right[0]) == "Pe" or right in ("»", "”") or (right == '"' and quoted)
        elided = left[-1] in "'’" and left[:-1].isalpha() and right[0].isalpha()
        spaced.append(token._replace(space=not (opens or closes or elided or _CLOSES.fullmatch(right))))
    return [*spaced, tokens[-1]]


def spaced_out(tokens: Sequence[TypedToken]) -> list[TypedToken]:
    """Return the tokens as in text that is already tokenised, with a space after each."""
    return [token._replace(space=True) for token in tokens]
