"""Samplers decide which sentences make each update.

A sampler keeps no state: an epoch follows from its random generator alone, which is what
lets an interrupted run replay it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from treeshift.parser.errors import SettingsError
from treeshift.parser.sentence import Sentence
from treeshift.parser.training.batching import Batching, BucketBatches


@dataclass(frozen=True, eq=False)
class Pool:
    """The pool describes the training sentences, with one entry for each in every array. It has no dev or test data."""

    lengths: np.ndarray
    tasks: np.ndarray
    domains: np.ndarray
    in_domain: np.ndarray  # True for the small treebank, or the favoured domain
    batching: Batching
    sentences: Sequence[Sentence] = ()


@dataclass(frozen=True)
class Epoch:
    """All that a sampler may know of an epoch."""

    rng: np.random.Generator
    first_update: int = 0  # updates made before this epoch
    horizon: int = 1  # the length of training that schedules plan for

    def progress(self, batch: int) -> float:
        """Return how far training has come at this epoch's n-th batch, from 0 to 1."""
        return min(1.0, (self.first_update + batch) / max(1, self.horizon - 1))


class Sampler(ABC):
    """A sampler of your own subclasses this, and defines `epoch`."""

    @abstractmethod
    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield at least one batch: positions in the pool. A batch may mix tasks."""

    def drawable(self, pool: Pool) -> np.ndarray:
        """Return True for each sentence that may ever be drawn. Vocabularies are built from these."""
        return np.ones(len(pool.lengths), bool)

    def settles_at(self, pool: Pool) -> float:
        """Return the progress before which the sampler is still changing, so that stopping early is held off."""
        return 0.0

    def restarts_at(self, pool: Pool) -> float:
        """Return the progress at which a second stage restarts the learning-rate schedule, or 0."""
        return 0.0


@dataclass(frozen=True)
class Shuffled(Sampler):
    """A sampler that draws every sentence once an epoch, with all tasks' batches shuffled together.

    A task's share of the updates is proportional to words^(1 / temperature). None gives
    equal shares, as in Dakota et al. 2021, and 1 gives shares in proportion to size.
    """

    temperature: float | None = None

    def __post_init__(self) -> None:
        if self.temperature is not None and not self.temperature > 0:
            raise SettingsError(f"temperature must be above 0, got {self.temperature}.")

    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield every task's batches, in a random order."""
        tasks = [np.flatnonzero(pool.tasks == task) for task in np.unique(pool.tasks)]
        batches = [
            members[batch]
            for members, count in zip(tasks, self._counts(pool, tasks))
            for batch in pool.batching.cut(pool.lengths[members], epoch.rng, count)
        ]
        return (batches[index] for index in epoch.rng.permutation(len(batches)))

    def _counts(self, pool: Pool, tasks: list[np.ndarray]) -> list[int | None]:
        if len(tasks) == 1 or (self.temperature is None and isinstance(pool.batching, BucketBatches)):
            return [None] * len(tasks)  # buckets give equal shares by themselves
        total = sum(pool.batching.count(pool.lengths[members]) for members in tasks)
        words = np.array([pool.lengths[members].sum() for members in tasks])
        shares = (words / words.max()) ** (1 / self.temperature if self.temperature else 0)
        counts = total * shares / shares.sum()
        counts *= min(1, *(len(members) / count for members, count in zip(tasks, counts)))
        return [max(1, round(count)) for count in counts]


@dataclass(frozen=True)
class FineTuning(Sampler):
    """A sampler that draws the other sentences first, and then the in-domain ones alone.

    `share` is the second stage's part of the schedule. By default it is the in-domain share
    of the words, so that every sentence is seen as often as in pooled training.
    """

    share: float | None = None

    def __post_init__(self) -> None:
        if self.share is not None and not 0 < self.share < 1:
            raise SettingsError(f"share must be between 0 and 1, got {self.share}.")

    def settles_at(self, pool: Pool) -> float:
        """Return the progress at which the in-domain stage begins."""
        return 1 - (self.share or float(pool.lengths[pool.in_domain].sum() / pool.lengths.sum()))

    def restarts_at(self, pool: Pool) -> float:
        """Return the progress at which the in-domain stage begins, with a learning-rate schedule of its own."""
        return self.settles_at(pool)  # or the second stage would get only the dregs of the rate

    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield the batches of the current stage, until they or the stage end."""
        switch = self.settles_at(pool)
        second = epoch.progress(0) >= switch
        members = np.flatnonzero(pool.in_domain == second)
        batches = pool.batching.cut(pool.lengths[members], epoch.rng, None)
        for number, index in enumerate(epoch.rng.permutation(len(batches))):
            if (epoch.progress(number) >= switch) != second:
                return
            yield members[batches[index]]
