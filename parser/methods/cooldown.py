"""Cooldown (Li et al. 2025, "Upsample or Upweight? Balanced Training on Heavily Imbalanced Datasets")."""

from dataclasses import dataclass

from treeshift.parser.training.domain_sampling import DomainWeighted, check_share
from treeshift.parser.training.sampling import Pool


@dataclass(frozen=True)
class Cooldown(DomainWeighted):
    """The target is upsampled to the share `mu` until the progress `until`, and then has its natural share."""

    mu: float = 0.8
    until: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("until", self.until)

    def mu_at(self, pool: Pool, progress: float) -> float:
        """Return the probability that a sentence is in-domain."""
        return self.mu if progress < self.until else float(pool.in_domain.mean())

    def settles_at(self, pool: Pool) -> float:
        """Return the progress before which training does not stop early."""
        return self.until
