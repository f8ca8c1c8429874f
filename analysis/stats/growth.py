"""Extrapolating a learning curve to more annotated trees."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.stats.comparison import gain_over


@dataclass(frozen=True)
class Growth:
    """A learning curve in which errors fall as a power of the number of trees.

    Each exponent is (estimate, low, high).
    """

    sizes: tuple[float, float]  # the two that were measured
    errors: float  # at the larger, in percent
    exponents: tuple[float, ...]

    def gain(self, trees: float, more: int) -> list[float]:
        """Return the expected LAS gain from adding `more` trees to `trees` trees, and the ends of its interval."""
        size = self.sizes[1]
        return [self.errors * ((size / trees) ** b - (size / (trees + more)) ** b) for b in self.exponents]


def _trees(condition: Condition) -> float:
    return statistics.fmean(score.record.data["small"].sentences for score in condition.scores)


def growth_of(condition: Condition, others: Sequence[Condition]) -> Growth | None:
    """Fit the learning curve from this condition and from the same one trained on about a third of its trees."""

    def others_of(each: Condition) -> dict[str, object]:
        return {key: value for key, value in each.key.items() if key not in ("small_size", "subset")}

    fewer = [each for each in others if others_of(each) == others_of(condition) and each["small_size"]]
    fewer = [c for c in fewer if condition["small_size"] and _trees(c) < 0.8 * _trees(condition)]
    smaller = min(fewer, key=lambda c: abs(math.log(3 * _trees(c) / _trees(condition))), default=None)
    if smaller is None or (found := gain_over(smaller, condition)) is None or found.second == 100:
        return None
    errors, span = 100 - found.second, math.log(_trees(condition) / _trees(smaller))
    gains = (min(max(0.0, gain), found.second) for gain in (found.difference, found.low, found.high))
    return Growth(
        (_trees(smaller), _trees(condition)), errors, tuple(math.log(1 + gain / errors) / span for gain in gains)
    )
