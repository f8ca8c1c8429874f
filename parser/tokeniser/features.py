"""What the classifiers of token ends and sentence ends see, as hashes."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from treeshift.parser.tokeniser.lexicon import Lexicon
from treeshift.parser.tokeniser.linear import BITS
from treeshift.parser.tokeniser.units import DIGIT, EDGE, GAP, KINDS, LOWER, SPACE, UPPER, Units, category_of

VERSION = 2  # version 1 has the first of these features
LONGEST_SPAN = 6  # atoms; longer tokens share the features of this length
_BASE = 0x9E3779B97F4A7C15
_SPREAD = np.uint64(0xD6E8FEB86659FD93)
# Units to the left and to the right.
_CODE_WINDOWS = ((1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (2, 1), (1, 2), (2, 2), (3, 0), (0, 3), (3, 1), (1, 3), (4, 2))
_KIND_WINDOWS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 1), (1, 2), (2, 2), (1, 3), (3, 1), (3, 3), (2, 4), (5, 2))
_TERMINALS = KINDS + np.array(list(map(ord, ".?!。？！")))


class _Spans:
    """A rolling hash, which gives the hash of any span of a sequence in constant time."""

    def __init__(self, values: np.ndarray) -> None:
        powers, self._inverses = (
            np.cumprod(np.full(len(values) + 1, base, np.uint64)) for base in (_BASE, pow(_BASE, -1, 1 << 64))
        )
        self._sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_mixed(values + 1) * powers[:-1])])

    def __call__(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return (self._sums[stops] - self._sums[starts]) * self._inverses[starts]


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.uint64) * _SPREAD
    return values ^ (values >> np.uint64(32))


def _table(features: Sequence[Sequence[np.ndarray]], first: int = 1) -> np.ndarray:
    """Return the weight index of each feature conjunction, along a new last axis."""
    columns = []
    for number, parts in enumerate(features, first):
        start = np.full(parts[0].shape, number << 40, np.uint64)
        joined = reduce(lambda left, right: _mixed(left) + right.astype(np.uint64), parts, start)
        columns.append((joined * _SPREAD >> np.uint64(64 - BITS)).astype(np.int32))
    return np.stack(columns, -1)


def _extents(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return for each unit where its run of equal values starts and stops."""
    changes = np.concatenate([[True], groups[1:] != groups[:-1]])
    starts, run = np.flatnonzero(changes), np.cumsum(changes) - 1
    return starts[run], np.append(starts[1:], len(groups))[run]


class Features:
    """The features of one text. A *place* is the number of the unit that follows a possible boundary."""

    def __init__(self, units: Units, version: int = VERSION) -> None:
        self.version = version
        self.units, kinds = units, np.where(units.kinds == GAP, SPACE, units.kinds)
        self._unit_codes = units.codes + (units.marks << 24) if version > 1 else units.codes
        self._codes, self._kinds = _Spans(self._unit_codes), _Spans(kinds)
        self._runs = _extents(np.where(kinds == UPPER, LOWER, kinds))
        self._chunks = _extents(np.minimum(kinds, GAP))
        repeated = np.concatenate([[False], kinds[1:] == kinds[:-1]])
        self._shape_spans, self._shape_places = _Spans(kinds[~repeated]), np.cumsum(np.append(0, ~repeated))

    def _shapes(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return hashes of these spans' shapes: their sequences of character types, without repeats."""
        return self._shape_spans(self._shape_places[starts + 1] - 1, self._shape_places[stops])

    @cached_property
    def categories(self) -> np.ndarray:
        """Return each unit's coarse character class."""
        categories = self.units.kinds.copy()
        marks = np.flatnonzero((categories >= KINDS) | (categories == GAP))
        distinct, numbers = np.unique(categories[marks], return_inverse=True)
        categories[marks] = np.array(list(map(category_of, distinct.tolist())), int)[numbers]
        return categories

    def keys(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return the lexicon keys (hashes) of these spans of units."""
        return (self._codes(starts, stops) >> np.uint64(32)).astype(np.uint32)

    def run_keys(self, at: np.ndarray) -> np.ndarray:
        """Return the hashes of the runs of letters or digits in which these places lie."""
        return self.keys(self._runs[0][at], self._runs[1][at])

    def of_tokens(self, starts: np.ndarray, stops: np.ndarray, lexicon: Lexicon) -> np.ndarray:
        """Return the features [atoms, lengths, features] of each token that could end with each of these atoms."""
        lengths = np.tile(np.arange(LONGEST_SPAN), (len(starts), 1))
        firsts = (np.arange(len(starts))[:, None] - lengths).clip(min=0)
        start, stop = starts[firsts], stops[:, None]
        familiarity = lexicon.familiarity(self.keys(start, stop))
        atoms = self._codes(starts, stops)
        first, last = atoms[firsts], np.broadcast_to(atoms[:, None], lengths.shape)
        features = [
            [self._codes(start, stop)],
            [lengths, familiarity],
            [self._shapes(start, stop), lengths, familiarity > 0],
            [first, lengths],
            [last, lengths],
            [last, np.minimum(stop - start, 8)],
            [first, familiarity > 0],
            [last, familiarity > 0],
            [self._codes(start - 1, stop)],
            [self._codes(start, stop + 1)],
        ]
        return _table(features, first=100)

    def of_token_ends(self, at: np.ndarray, lexicon: Lexicon) -> np.ndarray:
        """Return the features [places, features] that tell whether a token ends at each of these places."""
        codes, kinds = self._codes, self._kinds
        run_start, run_stop = self._runs[0][at - 1], self._runs[1][at]
        start, stop = self._chunks[0][at - 1], self._chunks[1][at]
        left_run, right_run, left, right = codes(run_start, at), codes(at, run_stop), codes(start, at), codes(at, stop)
        before, after = self._unit_codes[at - 1], self._unit_codes[at]
        left_shape, right_shape = self._shapes(start, at), self._shapes(at, stop)
        next_chunk, length = kinds(stop, stop + 2), np.minimum(at - run_start, 6)
        features = [
            *([codes(at - back, at + on)] for back, on in _CODE_WINDOWS),
            *([kinds(at - back, at + on)] for back, on in _KIND_WINDOWS),
            *([left_run, after], [before, right_run], [left_run, right_run], [left, right], [left, after]),
            *([before, right], [left_shape, right_shape], [left_shape, after], [before, right_shape]),
            *([right_shape, next_chunk], [left_run, right_shape, next_chunk], [left_shape, length, right_shape]),
            [length, after, kinds(at - 1, at), next_chunk],
            [codes(self._runs[0][run_start - 1], at), right_run],
            [codes(self._runs[0][run_start - 1], at), kinds(at, at + 1)],
            [kinds(at - 1, at), codes(at, self._runs[1][run_stop])],
            [left_run, codes(at, self._runs[1][run_stop])],
        ]
        if self.version > 1:
            left_kind, right_kind = self.categories[at - 1], self.categories[at]
            known_left = lexicon.familiarity(self.keys(run_start, at))
            known_right = lexicon.familiarity(self.keys(at, run_stop))
            known_whole = lexicon.familiarity(self.keys(run_start, run_stop))
            features += [
                [left_kind, right_kind],
                [left_kind, right_kind, self.categories[at + 1]],
                [self.categories[at - 2], left_kind, right_kind],
                [known_left, known_right, known_whole, left_kind, right_kind],
                [known_left, after, next_chunk],
                [left_run, after, next_chunk],
                [known_left, left_shape, after, next_chunk],
                [known_left, length, after, next_chunk],
            ]
        return _table(features)

    def of_sentence_ends(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return the features [tokens, features] that tell whether a sentence ends after each stretch of units."""
        units, numbers = self.units, np.arange(len(starts))
        paragraph = np.cumsum(units.kinds == EDGE)[starts]

        def near(values: np.ndarray, step: int) -> np.ndarray:
            other = (numbers + step).clip(0, len(numbers) - 1)
            in_paragraph = (paragraph[other] == paragraph) & (other == numbers + step)
            return np.where(in_paragraph, values[other], 0)

        def since(marks: np.ndarray) -> np.ndarray:
            """Return the index of the latest earlier marked token, or of the token before the paragraph."""
            return np.maximum(np.maximum.accumulate(np.append(-1, np.where(marks, numbers, -1)[:-1])), opening - 1)

        opening, first = _extents(paragraph)[0], units.kinds[starts]
        words, shapes = self._codes(starts, stops), self._shapes(starts, stops)
        word, shape = ({step: near(values, step) for step in range(-2, 3)} for values in (words, shapes))
        spaced = units.kinds[stops] <= GAP
        gap = spaced + 2 * near(spaced, -1) + 4 * near(spaced, 1)
        kind, last = near(first, 1), units.codes[stops - 1]
        distance = np.log2(numbers - since(np.isin(last, _TERMINALS))).astype(int)
        marks = (first < UPPER) | (first >= KINDS)
        mark = np.where((latest := since(marks)) >= opening, words[latest], 0)
        length, is_word = np.minimum(stops - starts, 5), np.isin(first, (UPPER, LOWER, DIGIT))
        features = [
            *([gap], [word[0]], [word[0], gap], [shape[0], kind], [word[1], kind], [last, kind, spaced]),
            *([word[0], kind, gap], [word[0], shape[1], spaced], [word[0], word[1], kind], [word[-1], word[0]]),
            *([word[-1], word[0], kind], [shape[-1], word[0], kind, gap], [shape[0], shape[1], shape[2], gap]),
            *([shape[-1], shape[0], shape[1], gap], [shape[-2], shape[-1], word[0]], [is_word, word[1], kind]),
            *([word[0], word[1], shape[2], gap], [word[0], distance, kind], [shape[0], distance, shape[1]]),
            *([mark, word[0], kind], [near(length, -1), shape[-1], word[0]], [word[1], kind, word[2]]),
            [shape[0], word[1], kind],
        ]
        if self.version > 1:
            category = self.categories[stops - 1]
            following = near(self.categories[starts], 1)
            endings = [self._codes(np.maximum(starts, stops - size), stops) for size in (1, 2, 3)]
            features += [
                [category, following],
                [category, following, spaced],
                [near(category, -1), category, following],
                *([ending, spaced] for ending in endings),
                *([near(ending, -1), category] for ending in endings),
                [word[1], spaced],
            ]
        return _table(features)
