"""How large a batch is, and how a set of sentences is cut into batches."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Batching(Protocol):
    """A batching says how large a batch is. `lengths` always counts the words of each sentence."""

    def count(self, lengths: np.ndarray) -> int:
        """Return the number of batches that these sentences make."""

    def cut(self, lengths: np.ndarray, rng: np.random.Generator, count: int | None) -> list[np.ndarray]:
        """Return batches of indices into `lengths`, each index once.

        There are `count` batches, or as many as the batch size gives.
        """

    def budget(self, lengths: np.ndarray) -> tuple[np.ndarray, float]:
        """Return each sentence's cost and the total that fills a batch, for samplers that fill batches themselves."""


def _split_evenly(order: np.ndarray, lengths: np.ndarray, count: int) -> list[np.ndarray]:
    """Cut an order into consecutive runs with nearly equal numbers of words, none of them empty."""
    count = min(count, len(order))
    filled = np.cumsum(lengths[order])
    steps = np.arange(1, count)
    cuts = np.searchsorted(filled, steps * filled[-1] / count, side="right")
    cuts = np.clip(np.maximum.accumulate(cuts - steps), 0, len(order) - count) + steps
    return np.split(order, cuts)


@dataclass(frozen=True)
class WordBatches:
    """Batches of random sentences, with about `words` words in each."""

    words: int

    def count(self, lengths: np.ndarray) -> int:
        """Return the number of batches that these sentences make."""
        return min(len(lengths), max(1, round(int(lengths.sum()) / self.words)))

    def cut(self, lengths: np.ndarray, rng: np.random.Generator, count: int | None) -> list[np.ndarray]:
        """Return random batches with nearly equal numbers of words."""
        return _split_evenly(rng.permutation(len(lengths)), lengths, count or self.count(lengths))

    def budget(self, lengths: np.ndarray) -> tuple[np.ndarray, float]:
        """Return each sentence's words, and the words that fill a batch."""
        # A batch closes with the sentence that crosses the line, so the line is drawn half a sentence early.
        return lengths, self.words - float(lengths.mean()) / 2


@dataclass(frozen=True)
class SentenceBatches:
    """Batches of a fixed number of random sentences."""

    sentences: int

    def count(self, lengths: np.ndarray) -> int:
        """Return the number of batches that these sentences make."""
        return -(-len(lengths) // self.sentences)

    def cut(self, lengths: np.ndarray, rng: np.random.Generator, count: int | None) -> list[np.ndarray]:
        """Return random batches with equal numbers of sentences, but for the last."""
        order = rng.permutation(len(lengths))
        if count:
            return np.array_split(order, min(count, len(order)))
        return np.split(order, range(self.sentences, len(order), self.sentences))

    def budget(self, lengths: np.ndarray) -> tuple[np.ndarray, float]:
        """Return a cost of 1 for each sentence, and the sentences that fill a batch."""
        return np.ones_like(lengths), self.sentences


@dataclass(frozen=True)
class BucketBatches:
    """As in Dakota et al. 2021, k-means buckets by length are each cut into max(1, round(tokens / `tokens`)).

    A treebank thus gives about `buckets` batches whatever its size.
    """

    buckets: int
    tokens: int

    def _buckets(self, lengths: np.ndarray) -> list[tuple[np.ndarray, int]]:
        values, inverse, weights = np.unique(lengths, return_inverse=True, return_counts=True)
        size = min(self.buckets, len(values))
        cluster = np.arange(len(values)) * size // len(values)
        for _ in range(32):
            centres = np.bincount(cluster, values * weights) / np.bincount(cluster, weights)
            moved = np.abs(values[:, None] - centres).argmin(1)
            if len(set(moved)) < size or (moved == cluster).all():
                break
            cluster = moved
        members = [np.flatnonzero(cluster[inverse] == bucket) for bucket in range(size)]
        return [(m, min(len(m), max(1, round(int((lengths[m] + 1).sum()) / self.tokens)))) for m in members]

    def count(self, lengths: np.ndarray) -> int:
        """Return the number of batches in all the buckets."""
        return sum(batches for _, batches in self._buckets(lengths))

    def cut(self, lengths: np.ndarray, rng: np.random.Generator, count: int | None) -> list[np.ndarray]:
        """Return batches of sentences with similar lengths."""
        if count:
            return _split_evenly(np.lexsort((rng.random(len(lengths)), lengths)), lengths, count)
        buckets = self._buckets(lengths)
        return [batch for members, n in buckets for batch in np.array_split(rng.permutation(members), n)]

    def budget(self, lengths: np.ndarray) -> tuple[np.ndarray, float]:
        """Return each sentence's words, and the words of a mean batch."""
        # `tokens` is a ceiling that these buckets rarely reach; their mean size is the real budget.
        return WordBatches(int(lengths.sum()) // self.count(lengths)).budget(lengths)
