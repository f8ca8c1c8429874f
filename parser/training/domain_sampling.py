"""Domain-weighted batch sampling (Striebel et al. 2024): each sentence is in-domain with probability mu."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from treeshift.parser.errors import SettingsError
from treeshift.parser.training.sampling import Epoch, Pool, Sampler


def percent_hint(name: str, value: float) -> str:
    """Return a hint for a share that seems to have been given in percent, or else nothing."""
    return f" For {value:g}%, use {name}={value / 100:g}." if 1 < value <= 100 else ""


def check_share(name: str, value: float) -> None:
    """Raise unless a value is between 0 and 1."""
    if not 0 <= value <= 1:
        raise SettingsError(f"{name} must be between 0 and 1, got {value:g}.{percent_hint(name, value)}")


@dataclass(frozen=True)
class DomainWeighted(Sampler):
    """The sampler of Striebel et al. 2024, section 2.2.

    Each epoch permutes the two pools and draws without replacement. A draw from an empty
    pool drops the partial batch and ends the epoch.
    """

    mu: float

    def __post_init__(self) -> None:
        check_share("mu", self.mu)

    def mu_at(self, pool: Pool, progress: float) -> float:
        """Return the probability that a sentence is in-domain, at a training progress between 0 and 1."""
        return self.mu

    def drawable(self, pool: Pool) -> np.ndarray:
        """Return which sentences may be drawn. At mu = 0 or 1, those of one side never are."""
        mus = self.mu_at(pool, 0), self.mu_at(pool, 1)
        return np.where(pool.in_domain, max(mus) > 0, min(mus) < 1)

    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield batches until either side runs out of sentences."""
        costs, budget = pool.batching.budget(pool.lengths)
        left = [epoch.rng.permutation(np.flatnonzero(pool.in_domain == side)).tolist() for side in (0, 1)]
        for number in count():
            mu, filled = self.mu_at(pool, epoch.progress(number)), 0
            batch: list[int] = []
            while not batch or filled < budget:
                source = left[int(epoch.rng.random() < mu)]
                if not source:
                    if not number:  # pools smaller than one batch would otherwise never train
                        yield np.array(batch)
                    return
                batch.append(source.pop())
                filled += costs[batch[-1]]
            yield np.array(batch)


@dataclass(frozen=True)
class Upsampled(DomainWeighted):
    """A target whose natural share is below `mu` is sampled at `mu`. A larger one keeps its natural share."""

    def mu_at(self, pool: Pool, progress: float) -> float:
        """Return `mu` or the natural share, whichever is larger."""
        return max(self.mu, float(pool.in_domain.mean()))


@dataclass(frozen=True)
class Ramp(DomainWeighted):
    """mu moves linearly from the natural in-domain share to `mu`, which it reaches at progress `until`."""

    mu: float = 0.6
    until: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.until <= 1:
            raise SettingsError(f"until must be above 0 and at most 1, got {self.until}.")

    def mu_at(self, pool: Pool, progress: float) -> float:
        """Return the point on the line from the natural share to `mu`."""
        natural = float(pool.in_domain.mean())
        return natural + (self.mu - natural) * min(1.0, progress / self.until)

    def settles_at(self, pool: Pool) -> float:
        """Return the progress at which mu stops moving."""
        return self.until


@dataclass(frozen=True)
class DomainRounds(DomainWeighted):
    """The sampler of Striebel et al. 2024, as their code ran it.

    A round is exactly `batches` batches, and reshuffles every domain. A sentence that is not
    in-domain comes from one of the other domains, chosen uniformly. Their pools never ran dry;
    one that does here is reshuffled.
    """

    batches: int = 25

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batches < 1:
            raise SettingsError(f"batches must be at least 1, got {self.batches}.")

    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield one round of batches."""
        costs, budget = pool.batching.budget(pool.lengths)
        others = np.unique(pool.domains[~pool.in_domain])
        members = [np.flatnonzero(pool.in_domain), *(np.flatnonzero(pool.domains == d) for d in others)]
        left: list[list[int]] = [[] for _ in members]
        for _ in range(self.batches):
            filled = 0
            batch: list[int] = []
            while not batch or filled < budget:
                source = 0 if epoch.rng.random() < self.mu else 1 + int(epoch.rng.integers(len(others)))
                left[source] = left[source] or epoch.rng.permutation(members[source]).tolist()
                batch.append(left[source].pop())
                filled += costs[batch[-1]]
            yield np.array(batch)
