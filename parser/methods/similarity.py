"""Data selection by cross-entropy difference.

Moore and Lewis 2010, "Intelligent Selection of Language Model Training Data".
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from treeshift.parser.errors import SettingsError
from treeshift.parser.training.sampling import Epoch, Pool, Sampler


@lru_cache(maxsize=1)
def similarities(pool: Pool) -> np.ndarray:
    """Return each source sentence's mean log ratio of target to source unigram probability, standardised."""
    words = [[form.lower() for form in sentence.forms] for sentence in pool.sentences]
    source, target = (Counter(w for own, side in zip(words, pool.in_domain) if side == s for w in own) for s in (0, 1))
    ratios = {word: math.log((target[word] + 1) / (source[word] + 1)) for word in source}
    means = np.array(
        [sum(map(ratios.__getitem__, own)) / len(own) for own, side in zip(words, pool.in_domain) if not side]
    )
    return (means - means.mean()) / (means.std() or 1)


@dataclass(frozen=True)
class SimilarSource(Sampler):
    """An epoch has every target sentence, and source sentences drawn by the softmax of their similarity."""

    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not self.temperature > 0:
            raise SettingsError(f"temperature must be above 0, got {self.temperature}.")

    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield as many sentences as the pool has. The source's are drawn with replacement."""
        source, scores = np.flatnonzero(~pool.in_domain), similarities(pool)
        weights = np.exp((scores - scores.max()) / self.temperature)
        drawn = epoch.rng.choice(source, len(source), p=weights / weights.sum())
        members = np.concatenate([drawn, np.flatnonzero(pool.in_domain)])
        batches = pool.batching.cut(pool.lengths[members], epoch.rng, None)
        return (members[batches[index]] for index in epoch.rng.permutation(len(batches)))
