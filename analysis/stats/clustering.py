"""Grouping documents by the words that they use."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

_WORDS, _DIMENSIONS = 300, 12  # common words and marks tell a genre, where rare ones tell a topic
_STARTS, _ROUNDS = 20, 50


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12)


def _points(documents: Sequence[Sequence[str]], weights: np.ndarray) -> np.ndarray:
    """Return for each document the roots of the common words' shares, centred, in their main directions."""
    spread = Counter(word for words in documents for word in dict.fromkeys(words))
    columns = {word: number for number, (word, _) in enumerate(spread.most_common(_WORDS))}
    cells = [(row, columns[word]) for row, words in enumerate(documents) for word in words if word in columns]
    counts = sparse.csr_array((np.ones(len(cells)), tuple(np.array(cells).T)), (len(documents), len(columns)))
    roots = np.sqrt(counts.toarray() / np.array(list(map(len, documents)))[:, None])
    roots -= np.average(roots, 0, weights)
    directions = np.linalg.eigh((roots.T * weights) @ roots)[1][:, -_DIMENSIONS:]
    return _unit_rows(roots @ directions)


def _k_means(points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    centres = points[rng.choice(len(points), count, replace=False, p=weights / weights.sum())]
    groups = np.full(len(points), -1)
    for _ in range(_ROUNDS):
        before, groups = groups, (points @ centres.T).argmax(1)
        if (groups == before).all():
            break
        centres = _unit_rows((np.eye(count)[groups].T * weights) @ points)
    return float(weights @ (points * centres[groups]).sum(1)), groups


def cluster(documents: Sequence[Sequence[str]], count: int, seed: int) -> list[int]:
    """Return each document's group, by spherical k-means. Groups are numbered from 0, which is the largest in words."""
    weights, rng = np.array([len(words) for words in documents], float), np.random.default_rng(seed)
    points = _points(documents, weights)
    groups = max((_k_means(points, weights, count, rng) for _ in range(_STARTS)), key=lambda found: found[0])[1]
    return np.argsort(np.argsort(-np.bincount(groups, weights, count), kind="stable"))[groups].tolist()
