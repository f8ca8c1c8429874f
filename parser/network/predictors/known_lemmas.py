"""Lemmas for forms that training never had, from the lemmas that it did have."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

import regex

from treeshift.parser.network.predictors.morphemes import JOINER
from treeshift.parser.text.words import composed, normalise

_SHORTEST_SHARED = 3  # characters that a form must share with a relative
_ACCENTS = regex.compile("[\u0300\u0301]")  # grave and acute
_MOVING_ACCENTS = 0.05  # accents are ignored where this share of the forms have them elsewhere than their lemmas
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")  # numbers and user names have no relatives
_LAST_CHARACTER = "\U0010ffff"
_REMEMBERED = 1 << 15


def _shared(first: str, second: str) -> int:
    """Return the length of two strings' common prefix."""
    count = 0
    for own, other in zip(first, second):
        if own != other:
            break
        count += 1
    return count


@lru_cache(maxsize=_REMEMBERED)
def _stem(lemma: str) -> str:
    return normalise(lemma.partition(JOINER)[0])


@lru_cache(maxsize=_REMEMBERED)
def _bare(word: str) -> str:
    """Return a word without its accents."""
    return word if word.isascii() else composed(_ACCENTS.sub("", unicodedata.normalize("NFD", word)))


class KnownLemmas:
    """A treebank's lemmas. `pairs` has each lower-case form with each of its lemmas, commonest first."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        pairs = list(pairs)
        moved = sum(_shared(_bare(form), _bare(lemma)) > _shared(form, lemma) for form, lemma in pairs)
        self._letters: Callable[[str], str] = _bare if moved > _MOVING_ACCENTS * len(pairs) else str
        self._pairs = sorted(((self._letters(form), lemma) for form, lemma in pairs), key=lambda pair: pair[0])
        self._forms = [form for form, _ in self._pairs]
        self._starts = {form[:_SHORTEST_SHARED] for form in self._forms if len(form) >= _SHORTEST_SHARED}
        self._stems = {_stem(lemma) for _, lemma in self._pairs}
        self._by_letters = {self._letters(lemma): lemma for _, lemma in self._pairs}
        self.mended = lru_cache(_REMEMBERED)(self._mended)

    def __contains__(self, lemma: str) -> bool:
        """Return whether training had this lemma. Of one that joins morphemes, only the first counts."""
        return _stem(lemma) in self._stems

    def _mended(self, form: str, guess: str) -> str:
        """Return a fitting lemma from training in place of an unseen `guess`, or else the guess."""
        letters = self._letters(guess)
        return self._by_letters.get(letters) or self._of_relatives(self._letters(form), letters) or guess

    def _of_relatives(self, form: str, guess: str) -> str | None:
        """Return the lemma of the training forms that share the longest prefix with this form.

        What they share with it must be as long as their lemma, and as all that the guess has kept of the form.
        """
        if form[:_SHORTEST_SHARED] not in self._starts:
            return None
        place = bisect_left(self._forms, form)
        shared = max([_shared(form, neighbour) for neighbour in self._forms[max(0, place - 1) : place + 1]])
        if shared < len(form) and guess.lower().startswith(form[: shared + 1]):
            return None
        first = bisect_left(self._forms, form[:shared])
        last = bisect_left(self._forms, form[:shared] + _LAST_CHARACTER)
        lemmas = Counter(lemma for _, lemma in self._pairs[first:last])
        ((lemma, _),) = lemmas.most_common(1)
        return lemma if len(lemma) <= shared and _LETTERS.fullmatch(form[:shared]) else None
