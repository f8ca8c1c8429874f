"""Yes or no from hashed features: an averaged perceptron with a margin.

Each feature has a weight that all domains share and one for each domain (Daumé III 2007), so that a small treebank
keeps its own conventions and borrows the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treeshift.parser.kernels.compiling import compiled_twin

BITS = 20
_EPOCHS, _LEAST_STEPS = 12, 300_000
MARGIN, _DROPOUT = 12.0, 0.3


class Examples(NamedTuple):
    """One domain's training examples for a binary classifier."""

    features: np.ndarray  # [examples, features]
    answers: np.ndarray


class Weights(NamedTuple):
    """A classifier's non-zero weights. Their indices run through the shared weights, and then each domain's."""

    numbers: np.ndarray
    values: np.ndarray

    def of_domain(self, domain: int) -> np.ndarray:
        """Return the whole table for one domain, which is its own weights plus the shared ones."""
        table = np.zeros(1 << BITS, np.float32)
        for row in (0, domain + 1):
            chosen = self.numbers >> BITS == row
            table[self.numbers[chosen] - (row << BITS)] += self.values[chosen]
        return table


def _epoch(
    shared: np.ndarray,
    own: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    masks: np.ndarray,
    table: np.ndarray,
    step: int,
) -> None:
    """Train the perceptron for one epoch.

    shared, own: [examples, features], the places in `table` of each feature's two weights.
    table: [weights, 2], each weight and the sum of its changes times the steps at which they came.
    """
    for at, example in enumerate(order):
        kept, score = masks[(step + at) % len(masks)], 0.0
        for column in range(shared.shape[1]):
            score += kept[column] * (table[shared[example, column], 0] + table[own[example, column], 0])
        if signs[example] * score < MARGIN:
            for column in range(shared.shape[1]):
                for place in (shared[example, column], own[example, column]):
                    table[place, 0] += kept[column] * signs[example]
                    table[place, 1] += kept[column] * signs[example] * (step + at)


def _own_weights(domains: Sequence[Examples | None]) -> tuple[np.ndarray, np.ndarray]:
    """Give each domain a weight for just the features that it has, after the shared weights.

    Returns each example's places among all the weights, and each weight's number in a saved model.
    """
    places, numbers = [], [np.arange(1 << BITS)]
    for row, examples in enumerate(domains, 1):
        if examples is not None:
            used = np.zeros(1 << BITS, bool)
            used[examples.features] = True
            place_of = (np.cumsum(used) - 1 + sum(map(len, numbers))).astype(np.int32)
            places.append(place_of[examples.features])
            numbers.append(np.flatnonzero(used) + (row << BITS))
    return np.concatenate(places), np.concatenate(numbers)


class Perceptron:
    """A linear classifier's weights during training on several domains. `start` initialises the shared weights."""

    def __init__(self, domains: Sequence[Examples | None], start: np.ndarray | None) -> None:
        self.shared: np.ndarray = np.zeros((0, 0), int)
        self.own: np.ndarray = self.shared
        self.answers: np.ndarray = np.zeros(0, bool)
        self._numbers = np.arange(1 << BITS)
        if any(domains):
            self.shared, self.answers = (np.concatenate(column) for column in zip(*filter(None, domains)))
            self.own, self._numbers = _own_weights(domains)
        self.table = np.zeros((len(self._numbers), 2))
        if start is not None:
            self.table[: 1 << BITS, 0] = start
        self.rng = np.random.default_rng(0)
        self.epochs = max(_EPOCHS, min(50, _LEAST_STEPS // max(1, len(self.answers))))
        self.steps = 0

    def averaged(self) -> Weights:
        """Return the mean of the weights over all the steps."""
        values = self.table[:, 0] - self.table[:, 1] / max(1, self.steps)
        kept = values != 0
        return Weights(self._numbers[kept].astype(np.int32), values[kept].astype(np.float16))


def fit(domains: Sequence[Examples | None], start: np.ndarray | None = None) -> Weights:
    """Train one classifier on all the domains' examples. `start` has the shared weights to begin with."""
    learner = Perceptron(domains, start)
    if not learner.answers.size:
        return learner.averaged()
    masks = (learner.rng.random((10_007, learner.shared.shape[1])) >= _DROPOUT).astype(float)
    signs = 2.0 * learner.answers - 1
    for _ in range(learner.epochs):
        order = learner.rng.permutation(len(signs))
        compiled_twin(_epoch)(learner.shared, learner.own, signs, order, masks, learner.table, learner.steps)
        learner.steps += len(order)
    return learner.averaged()
