"""Yes or no from hashed features: an averaged perceptron with a margin.

Each feature has a weight that all domains share and one for each domain (Daumé III 2007), so that a small treebank
keeps its own conventions and borrows the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BITS = 20
_EPOCHS, _LEAST_STEPS = 8, 300_000
_MARGIN, _DROPOUT = 12.0, 0.3


class Examples(NamedTuple):
    features: np.ndarray  # [examples, features]
    answers: np.ndarray


class Weights(NamedTuple):
    """Only those that are not 0. Their numbers count through the shared ones, and then each domain's."""

    numbers: np.ndarray
    values: np.ndarray

    def of_domain(self, domain: int) -> np.ndarray:
        table = np.zeros(1 << BITS, np.float32)
        for row in (0, domain + 1):
            chosen = self.numbers >> BITS == row
            table[self.numbers[chosen] - (row << BITS)] += self.values[chosen]
        return table


def _epoch(
    features: np.ndarray,
    signs: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    masks: np.ndarray,
    tables: np.ndarray,
    step: int,
) -> None:
    """tables: [rows, weights, 2]: each weight, and the sum of its changes times the steps at which they came."""
    for at, example in enumerate(order):
        kept, score = masks[(step + at) % len(masks)], 0.0
        for column, feature in enumerate(features[example]):
            score += kept[column] * (tables[0, feature, 0] + tables[rows[example], feature, 0])
        if signs[example] * score < _MARGIN:
            for column, feature in enumerate(features[example]):
                for row in (0, rows[example]):
                    tables[row, feature, 0] += kept[column] * signs[example]
                    tables[row, feature, 1] += kept[column] * signs[example] * (step + at)


def fit(domains: Sequence[Examples | None], start: np.ndarray | None = None) -> Weights:
    """`start` has the shared weights to begin with."""
    from treeshift.parser.kernels.compiling import compiled  # slow to import, and of no use to tokenising

    if not any(domains):
        return _sparse(np.zeros(0) if start is None else start)
    features, answers = (np.concatenate(column) for column in zip(*filter(None, domains)))
    rows = np.repeat(np.arange(1, len(domains) + 1), [len(each.answers) if each else 0 for each in domains])
    rng, tables, steps = np.random.default_rng(0), np.zeros((len(domains) + 1, 1 << BITS, 2)), 0
    tables[0, :, 0] = 0 if start is None else start
    masks, epoch = (rng.random((10_007, features.shape[1])) >= _DROPOUT).astype(float), compiled()(_epoch)
    for _ in range(max(_EPOCHS, min(50, _LEAST_STEPS // max(1, len(rows))))):
        epoch(features, 2.0 * answers - 1, rows, rng.permutation(len(rows)), masks, tables, steps)
        steps += len(rows)
    return _sparse((tables[..., 0] - tables[..., 1] / max(1, steps)).ravel())


def _sparse(table: np.ndarray) -> Weights:
    numbers = np.flatnonzero(table)
    return Weights(numbers.astype(np.int32), table[numbers].astype(np.float16))
