"""Grouping documents by the words that they use."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.cluster import vq

_WORDS, _DIMENSIONS = 300, 12  # common words and marks tell a genre, where rare ones tell a topic
_STARTS, _DRAWN = 20, 20_000


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12)


def _points(documents: Sequence[Sequence[str]], weights: np.ndarray) -> np.ndarray:
    """Return a vector for each document: the square roots of common words' frequencies, centred and reduced by PCA."""
    spread = Counter(word for words in documents for word in dict.fromkeys(words))
    columns = {word: number for number, (word, _) in enumerate(spread.most_common(_WORDS))}
    cells = [(row, columns[word]) for row, words in enumerate(documents) for word in words if word in columns]
    counts = sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)), (len(documents), len(columns)))
    roots = np.sqrt(counts.toarray() / np.array(list(map(len, documents)))[:, None])
    roots -= np.average(roots, 0, weights)
    directions = np.linalg.eigh((roots.T * weights) @ roots)[1][:, -_DIMENSIONS:]
    return _unit_rows(roots @ directions)


def cluster(documents: Sequence[Sequence[str]], count: int, seed: int) -> list[int]:
    """Return each document's group, by k-means. Groups are numbered from 0, which is the largest in words."""
    weights = np.array([len(words) for words in documents], float)
    points = _points(documents, weights)
    rng = np.random.default_rng(seed)
    drawn = rng.choice(points, _DRAWN, p=weights / weights.sum())  # so that a long document counts for more
    centres, _ = vq.kmeans(drawn, count, iter=_STARTS, seed=rng)
    groups, _ = vq.vq(points, centres)
    by_size = np.argsort(-np.bincount(groups, weights, count), kind="stable")
    return np.argsort(by_size)[groups].tolist()
