"""How often a treebank has each token. Tokens are known by their hashes, so this holds no text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_STEPS = np.array([1, 2, 4, 16])  # the counts at which a token is one step more familiar


class Lexicon(NamedTuple):
    """The sorted hashes of some tokens, and their counts."""

    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "Lexicon":
        """Count these tokens."""
        distinct, counts = np.unique(keys, return_counts=True)
        return cls(distinct.astype(np.uint32), counts.astype(np.int32))

    @classmethod
    def total(cls, parts: Sequence["Lexicon"]) -> "Lexicon":
        """Return the sum of some lexicons."""
        empty = cls.of(np.zeros(0))
        keys, counts = map(np.concatenate, zip(empty, *parts))
        distinct, numbers = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(numbers, counts).astype(np.int32))

    def without(self, part: "Lexicon") -> "Lexicon":
        """Return the lexicon with another lexicon's counts subtracted."""
        return Lexicon(self.keys, self.counts - part.times(self.keys))

    def times(self, keys: np.ndarray) -> np.ndarray:
        """Return the count of each of these tokens."""
        if not len(self.keys):
            return np.zeros(keys.shape, np.int32)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.counts[places], 0)

    def familiarity(self, keys: np.ndarray) -> np.ndarray:
        """Return for each token a number from 0, if it is unknown, to 4, if it is common."""
        return _STEPS.searchsorted(self.times(keys), "right")
