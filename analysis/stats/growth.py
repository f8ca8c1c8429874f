"""What more trees would bring, from runs on fewer."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from treeshift.analysis.records.cells import Cell
from treeshift.analysis.stats.comparison import gain_over


@dataclass(frozen=True)
class Growth:
    """Errors are taken to fall as a power of the number of trees. Each exponent is (estimate, low, high)."""

    sizes: tuple[float, float]  # the two that were measured
    errors: float  # at the larger, in percent
    exponents: tuple[float, ...]

    def gain(self, trees: float, more: int) -> list[float]:
        """Return what `more` trees would add in LAS to so many `trees`: the estimate, and the ends of its interval."""
        size = self.sizes[1]
        return [self.errors * ((size / trees) ** b - (size / (trees + more)) ** b) for b in self.exponents]


def _trees(cell: Cell) -> float:
    return statistics.fmean(score.record.data["small"].sentences for score in cell.scores)


def growth_of(cell: Cell, others: Sequence[Cell]) -> Growth | None:
    """Estimate the growth from the cell that differs from this one only in having fewer trees, nearest to a third."""
    alike = replace(cell.factors, small_size=None, subset=None)
    fewer = [c for c in others if replace(c.factors, small_size=None, subset=None) == alike and c.factors.small_size]
    fewer = [c for c in fewer if cell.factors.small_size and _trees(c) < 0.8 * _trees(cell)]
    smaller = min(fewer, key=lambda c: abs(math.log(3 * _trees(c) / _trees(cell))), default=None)
    if smaller is None or (found := gain_over(smaller, cell)) is None or found.second == 100:
        return None
    errors, span = 100 - found.second, math.log(_trees(cell) / _trees(smaller))
    gains = (min(max(0.0, gain), found.second) for gain in (found.difference, found.low, found.high))
    return Growth((_trees(smaller), _trees(cell)), errors, tuple(math.log(1 + gain / errors) / span for gain in gains))
