"""Finding a sentence's duplicates, however they were tokenised, anonymised, retweeted or cut short.

Two sentences are duplicates if they have the same letters and digits, or if three quarters of the shorter one is also
in the other. A sentence with multiword tokens counts both as it was typed and as its words, since a copy may lack
its range lines.

The search needs the text of only one side. Of the other it needs fingerprints, which a model can carry. Saved models
hold these, so the letters and their hashes must not change.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from treeshift.parser import migrations
from treeshift.parser.formats.valid import surface
from treeshift.parser.sentence import Sentence
from treeshift.parser.text.words import composed, is_address_or_number

BLOCK = 12  # letters
_FEWEST_BLOCKS = 3  # that a near-duplicate shares
_TOO_SHORT_FOR_BLOCKS = range(BLOCK, (_FEWEST_BLOCKS + 1) * BLOCK)
_SHARE = 0.75
_MOST_VARIANTS = 4  # a passage that more different sentences share is a stock phrase
_WITHIN_SENTENCES = frozenset(",-/&'")
_AT_ONCE = 20_000  # sentences
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Fingerprint(NamedTuple):
    """A sentence's signature, which holds no text.

    It has a digest of the letters, their number, and a 16-bit hash of each block of twelve.
    """

    whole: str
    length: int = 0
    blocks: tuple[int, ...] = ()


Fingerprints = tuple[Fingerprint, ...]  # those of one sentence


def _alphanumeric(forms: Sequence[str]) -> str:
    return "".join(filter(str.isalnum, composed("".join(forms).lower())))


def _digest(letters: str) -> str:
    return hashlib.sha256(letters.encode()).hexdigest()[:12]


def _without_retweet_mark(forms: Sequence[str]) -> Sequence[str]:
    return forms[1:] if len(forms) > 1 and forms[0].lower() == "rt" and forms[1].startswith("@") else forms


def _is_public(form: str) -> bool:
    return not form.startswith(("@", "http")) and not is_address_or_number(form)


@lru_cache(maxsize=1 << 16)
def _public_letters(form: str) -> str:
    return _alphanumeric([form]) if _is_public(form) else ""


def _letters(forms: Sequence[str]) -> str:
    """Return the text that duplicates share: letters and digits, without mentions, addresses and long numbers."""
    forms = _without_retweet_mark(forms)
    if letters := _alphanumeric(list(filter(_is_public, forms))):
        return letters
    # A telephone number alone could be found again from its digest, by trying all.
    return "".join("0" if character.isdigit() else character for character in "".join(forms).lower())


@lru_cache(maxsize=1 << 16)
def spellings_of(sentence: Sentence) -> tuple[str, ...]:
    """Return the letters of a sentence's tokens, and also of its words if they differ, as `di la` from `della`."""
    tokens = [form for form, _, _ in surface(sentence)]
    as_typed = _letters(tokens)
    as_words = as_typed if len(tokens) == len(sentence) else _letters(sentence.forms)
    return (as_typed,) if as_words == as_typed else (as_typed, as_words)


def digests_of(sentence: Sentence) -> set[str]:
    """Return every digest under which a saved model may have recorded a sentence."""
    earlier = migrations.earlier_letters([form for form, _, _ in surface(sentence)], sentence.forms)
    return {_digest(letters) for letters in (*spellings_of(sentence), earlier)}


def wording(sentence: Sentence) -> str:
    """Return all of a sentence's letters and digits, as a key for finding exact repeats."""
    return _alphanumeric(sentence.forms) or composed("".join(sentence.forms).lower())


def _block_hashes(letters: str) -> np.ndarray:
    """Return a 16-bit hash of the block of letters that starts at each position."""
    codes = np.frombuffer((letters + " " * BLOCK).encode("utf-32-le"), np.uint32).astype(np.uint64)
    hashes = np.zeros(len(letters), np.uint64)
    for offset in range(BLOCK):
        hashes = (hashes + codes[offset : offset + len(letters)]) * _MULTIPLIER
    return (hashes >> np.uint64(48)).astype(np.uint32)


def _fingerprints(texts: Sequence[str]) -> Iterator[Fingerprint]:
    for first in range(0, len(texts), _AT_ONCE):
        some = texts[first : first + _AT_ONCE]
        hashes = _block_hashes("".join(some))
        for text, start in zip(some, accumulate(map(len, some), initial=0)):
            count = len(text) // BLOCK
            blocks = hashes[start : start + count * BLOCK : BLOCK].tolist() if count >= _FEWEST_BLOCKS else []
            yield Fingerprint(_digest(text), len(text), tuple(blocks))


def fingerprints_of(sentences: Sequence[Sentence]) -> list[Fingerprints]:
    """Return for each sentence the fingerprint of each of its spellings."""
    spellings = [spellings_of(sentence) for sentence in sentences]
    every = _fingerprints(list(chain.from_iterable(spellings)))
    return [tuple(islice(every, len(own))) for own in spellings]


class DuplicateIndex:
    """Sentences in which to look for duplicates. They are numbered in the order given."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._sentences = sentences
        self._by_digest: dict[str, list[int]] = defaultdict(list)
        numbers_of: dict[str, list[int]] = defaultdict(list)
        self._as_typed: dict[str, str] = {}  # by either spelling
        for number, sentence in enumerate(sentences):
            spellings = spellings_of(sentence)
            for letters in spellings:
                numbers_of[letters].append(number)
                self._as_typed.setdefault(letters, spellings[0])
            for digest in digests_of(sentence):
                self._by_digest[digest].append(number)
        self._texts, self._numbers = list(numbers_of), list(numbers_of.values())

        # The distinct texts lie end to end. A key stands for the two blocks that follow a place.
        lengths = np.array([len(text) for text in self._texts], int)
        self._starts = np.cumsum(lengths) - lengths
        self._owners = np.repeat(np.arange(len(lengths)), lengths)
        self._hashes = _block_hashes("".join(self._texts))
        letters_left = (self._starts + lengths)[self._owners] - np.arange(len(self._owners))
        places = np.flatnonzero(letters_left >= 2 * BLOCK)
        keys = self._hashes[places] << 16 | self._hashes[places + BLOCK]
        order = np.argsort(keys, kind="stable")
        self._keys, self._places = keys[order], places[order]
        self._stock: dict[int, bool] = {}

    def duplicates_of(self, sentences: Sequence[Fingerprints]) -> list[set[int]]:
        """Return for each given sentence the numbers of the indexed sentences that duplicate it."""
        fingerprints = list(chain.from_iterable(sentences))
        places = [place for place, own in enumerate(sentences) for _ in own]
        found = [set[int]() for _ in sentences]
        for place, fingerprint in zip(places, fingerprints):
            found[place].update(self._by_digest.get(fingerprint.whole, ()))
        for asked, owner, shift in set(self._overlaps(fingerprints)):
            if self._is_near_duplicate(fingerprints[asked], owner, shift):
                found[places[asked]].update(self._numbers[owner])
        return found

    def _overlaps(self, fingerprints: Sequence[Fingerprint]) -> Iterator[tuple[int, int, int]]:
        """Yield (fingerprint, indexed text, offset) wherever the two share at least two blocks of letters."""
        pairs = [
            (asked, block, first << 16 | second)
            for asked, fingerprint in enumerate(fingerprints)
            for block, (first, second) in enumerate(pairwise(fingerprint.blocks))
        ]
        keys = np.array([key for _, _, key in pairs], np.uint32)
        lows, highs = self._keys.searchsorted(keys, "left"), self._keys.searchsorted(keys, "right")
        for hit in np.flatnonzero(lows < highs).tolist():
            asked, block, key = pairs[hit]
            places = self._places[lows[hit] : highs[hit]]
            if len(places) > _MOST_VARIANTS and self._is_stock_phrase(key, places):
                continue
            for place in places.tolist():
                owner = int(self._owners[place])
                yield asked, owner, place - int(self._starts[owner]) - block * BLOCK

    def _is_stock_phrase(self, key: int, places: np.ndarray) -> bool:
        """Return whether a text occurs in many different sentences.

        Truncated retweets of one post count as one sentence.
        """
        if key not in self._stock:
            texts = sorted({self._as_typed[self._texts[owner]] for owner in self._owners[places].tolist()})
            longest = max(texts, key=len)
            self._stock[key] = sum(text not in longest for text in texts) >= _MOST_VARIANTS
        return self._stock[key]

    def _is_near_duplicate(self, fingerprint: Fingerprint, owner: int, shift: int) -> bool:
        start, length = self._starts[owner], len(self._texts[owner])
        own = set(self._hashes[start : start + length - BLOCK + 1].tolist())
        beside = [value for n, value in enumerate(fingerprint.blocks) if 0 <= shift + n * BLOCK <= length - BLOCK]
        missed = sum(value not in own for value in beside)
        shared = min(length, shift + fingerprint.length) - max(0, shift) - missed * BLOCK
        return len(beside) - missed >= _FEWEST_BLOCKS and shared >= _SHARE * min(length, fingerprint.length)

    def overlaps_of(self, sentences: Sequence[Sentence]) -> list[set[int]]:
        """Return for each given sentence the numbers of the indexed sentences that share some of its text.

        Besides duplicates, that covers text which was split into sentences in another way: one sentence lies within
        the other, from twelve letters up, or it ends with the other's start.
        """
        found = self.duplicates_of(fingerprints_of(sentences))
        for own, sentence in zip(found, sentences):
            own.update(
                n for letters in spellings_of(sentence) for owner in self._nested(letters) for n in self._numbers[owner]
            )
        texts = [spellings_of(sentence)[0] for sentence in sentences]
        for asked, owner, shift in set(self._overlaps(list(_fingerprints(texts)))):
            ours, theirs = texts[asked][max(0, -shift) :], self._texts[owner][max(0, shift) :]
            if ours.startswith(theirs) or theirs.startswith(ours):
                found[asked].update(self._numbers[owner])
        return found

    def shared_sentences_of(self, sentences: Sequence[Sentence]) -> list[set[int]]:
        """Return for each given sentence the indexed ones that duplicate it, contain it or are a sentence of it.

        "Thanks a lot !" is part of the post "Great . Thanks a lot !", but not of "I said thanks a lot to him ."
        """
        found = self.duplicates_of(fingerprints_of(sentences))
        for own, sentence, numbers in zip(found, sentences, self.overlaps_of(sentences)):
            pairs = ((number, self._sentences[number]) for number in numbers - own)
            own |= {n for n, other in pairs if _is_sentence_of(sentence, other) or _is_sentence_of(other, sentence)}
        return found

    @cached_property
    def _short_by_opening(self) -> dict[str, list[int]]:
        owners = defaultdict(list)
        for owner, text in enumerate(self._texts):
            if len(text) in _TOO_SHORT_FOR_BLOCKS:
                owners[text[:BLOCK]].append(owner)
        return dict(owners)

    @cached_property
    def _joined(self) -> str:
        return "".join(self._texts)

    def _nested(self, letters: str) -> Iterator[int]:
        """Yield the indexed texts that contain these letters or lie within them, where the inner text is short."""
        place = self._joined.find(letters) if len(letters) in _TOO_SHORT_FOR_BLOCKS else -1
        while place >= 0:
            if self._owners[place] == self._owners[place + len(letters) - 1]:
                yield int(self._owners[place])
            place = self._joined.find(letters, place + 1)
        openings = {letters[start : start + BLOCK] for start in range(len(letters) - BLOCK + 1)}
        for opening in self._short_by_opening.keys() & openings:
            yield from (owner for owner in self._short_by_opening[opening] if self._texts[owner] in letters)


def _is_sentence_of(inner: Sentence, outer: Sentence) -> bool:
    """Return whether one text lies within the other, and starts and ends at plausible sentence boundaries."""
    forms = _without_retweet_mark([form for form, _, _ in surface(outer)])
    letters = list(map(_public_letters, forms))
    starts = zip(forms, letters, accumulate(map(len, letters), initial=0))
    cuts = {at for form, own, at in starts if form[:1].isupper() or not (own or form in _WITHIN_SENTENCES)}
    text, wanted = "".join(letters), spellings_of(inner)[0]
    cuts |= {0, len(text)}
    return any(text.startswith(wanted, at) and at + len(wanted) in cuts for at in cuts)


def spanned_by(sentences: Sequence[Sentence], fingerprints: Collection[Fingerprint]) -> set[int]:
    """Return the indices of the sentences that overlap a fingerprinted sentence, which may span several of them.

    That one may have been split in another way, and is known only by its digest. So each stretch that starts and ends
    at a sentence's end or a punctuation mark is looked up.
    """
    digests = {each.whole for each in fingerprints}
    lengths = {each.length for each in fingerprints if each.length >= BLOCK}
    longest = max(lengths, default=0)
    pieces = [(place, letters) for place, sentence in enumerate(sentences) for letters in _clauses(sentence)]
    found: set[int] = set()
    for first, (start, _) in enumerate(pieces):
        stretch = ""
        for last in range(first, len(pieces)):
            stretch += pieces[last][1]
            if len(stretch) > longest:
                break
            if len(stretch) in lengths and _digest(stretch) in digests:
                found.update(range(start, pieces[last][0] + 1))
    return found


def _clauses(sentence: Sentence) -> Iterator[str]:
    """Yield a sentence's letters in segments, split at each token without letters, such as punctuation."""
    letters = map(_public_letters, _without_retweet_mark([form for form, _, _ in surface(sentence)]))
    return ("".join(run) for has_letters, run in groupby(letters, bool) if has_letters)


def groups_with_duplicates(sentences: Sequence[Sentence], documents: Sequence[int]) -> list[list[int]]:
    """Return groups of sentence indices that a split must keep together: documents, and duplicates."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    sets = DisjointSet(documents)
    first_with: dict[Fingerprints, int] = {}
    for fingerprints, document in zip(fingerprints_of(sentences), documents):
        sets.merge(document, first_with.setdefault(fingerprints, document))
    for document, copies in zip(first_with.values(), DuplicateIndex(sentences).duplicates_of(list(first_with))):
        for position in copies:
            sets.merge(document, documents[position])
    members = defaultdict(list)
    for position, document in enumerate(documents):
        members[sets[document]].append(position)
    return list(members.values())


def without_duplicates(sentences: Sequence[Sentence], *, of: Sequence[Sentence]) -> list[Sentence]:
    """Return the sentences that duplicate none of those in `of`."""
    copies = DuplicateIndex(of).duplicates_of(fingerprints_of(sentences))
    return [sentence for sentence, found in zip(sentences, copies) if not found]
