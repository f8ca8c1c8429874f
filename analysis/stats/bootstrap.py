"""The difference in LAS between two systems, with an interval that counts every source of noise seen.

A paired bootstrap over sentences (or documents) measures the variance that is due to the test set. Folds test
different sentences, so they are pooled into one test set (Bayle et al. 2020). With several seeds or folds, their spread
beyond what the bootstrap explains estimates the variance between seeds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from treeshift.analysis.stats.training_noise import Errors, Spread

RESAMPLES = 2000
_CELLS_AT_ONCE, _MOST_CELLS_CACHED = 2_000_000, 10_000_000


@dataclass(frozen=True)
class Block:
    """Two systems' counts on one test set, by resampling unit. A unit is a sentence or a document.

    words: [units].
    first, second: [runs, units], the words with the right head and label.
    """

    words: np.ndarray
    first: np.ndarray
    second: np.ndarray
    names: np.ndarray | None = None  # [units]; units of one name, in any blocks, are resampled together


@dataclass(frozen=True)
class Difference:
    """The second score minus the first, in LAS points, with its interval and its p-value."""

    first: float
    second: float
    low: float
    high: float
    p: float
    units: int
    runs: tuple[int, int]

    @property
    def difference(self) -> float:
        """Return the second score minus the first."""
        return self.second - self.first

    def within_reach(self) -> "Difference":
        """Return a copy with the interval clipped, so that the second score stays between 0 and 100."""
        return replace(self, low=max(self.low, -self.first), high=min(self.high, 100 - self.first))

    def reversed(self) -> "Difference":
        """Return the first score minus the second."""
        return Difference(self.second, self.first, -self.high, -self.low, self.p, self.units, self.runs[::-1])

    def __str__(self) -> str:
        interval = "" if np.isnan(self.low) else f" [{self.low:+.2f}, {self.high:+.2f}]"
        return f"{self.difference:+.2f}{interval}"


def _draws(units: int, resamples: int) -> Iterator[np.ndarray]:
    """Yield how often each unit is drawn, as [resamples, units] in several parts."""
    rng, step = np.random.default_rng(0), max(1, _CELLS_AT_ONCE // units)
    for start in range(0, resamples, step):
        count = min(step, resamples - start)
        drawn = rng.integers(units, size=(count, units)) + units * np.arange(count)[:, None]
        yield np.bincount(drawn.ravel(), minlength=count * units).reshape(count, units).astype(np.uint8)


@lru_cache(maxsize=32)
def _cached_draws(units: int, resamples: int) -> list[np.ndarray]:
    return list(_draws(units, resamples))


def _resampled_variance(words: np.ndarray, series: np.ndarray, resamples: int) -> np.ndarray:
    """Return for each row of `series` [rows, units] the bootstrap variance of 100 * sum(row) / sum(words)."""
    units, values = len(words), np.vstack([words, series]).T.astype(float)
    draws = (_cached_draws if units * resamples <= _MOST_CELLS_CACHED else _draws)(units, resamples)
    sums = np.concatenate([part @ values for part in draws])
    return (100 * sums[:, 1:] / sums[:, :1]).var(0, ddof=1) * units / max(1, units - 1)


def _between_folds(blocks: Sequence[Block], sampled: float) -> Spread:
    words = np.array([block.words.sum() for block in blocks])
    gains = np.array([(block.second.mean(0) - block.first.mean(0)).sum() for block in blocks])
    shares, count = words / words.sum(), len(blocks)
    residuals = 100 * (gains - shares * gains.sum()) / words.sum()
    return Spread((residuals**2).sum() * count / (count - 1), sampled, count - 1, 2 * (shares**2).sum())


def _between_seeds(sides: Sequence[np.ndarray], explained: Sequence[float], scale: float) -> Spread | None:
    """Estimate the variance between seeds.

    `explained` has the test-set (bootstrap) variance of each run on each side, and each side's counts are [runs,
    units].
    """
    if not sides:
        return None
    counts = np.array([len(runs) for runs in sides])
    observed = sum((scale * runs.sum(1)).var(ddof=1) / len(runs) for runs in sides)
    per_noise = (1 / counts).sum()
    freedom = per_noise**2 / (1 / (counts**2 * (counts - 1))).sum()  # Satterthwaite's
    return Spread(observed, (explained / np.repeat(counts * (counts - 1), counts)).sum(), freedom, per_noise)


def difference(blocks: Sequence[Block], *, level: float = 0.95, resamples: int = RESAMPLES) -> Difference:
    """Return the difference between two systems over these test sets, as the module's docstring describes."""
    words = np.concatenate([block.words for block in blocks])
    first, second = (np.concatenate([getattr(b, side).mean(0) for b in blocks]) for side in ("first", "second"))
    scale, gains = 100 / words.sum(), second - first
    # With one test set, each run's deviation from its side's mean is resampled as well.
    sides = [runs for runs in (blocks[0].first, blocks[0].second) if len(runs) > 1] if len(blocks) == 1 else []
    table = np.vstack([words, gains, *(runs - runs.mean(0) for runs in sides)])
    if names := [block.names for block in blocks if block.names is not None]:
        merged = np.unique(np.concatenate(names), return_inverse=True)[1]
        table = np.array([np.bincount(merged, row) for row in table])
    units = table.shape[1]
    sampled, *explained = _resampled_variance(table[0], table[1:], resamples)

    spread = _between_folds(blocks, sampled) if len(blocks) > 1 else _between_seeds(sides, explained, scale)
    gain, margin = scale * gains.sum(), 0.0
    p = float(abs(gain) < 1e-9)
    is_itself = all(np.array_equal(block.first, block.second) for block in blocks)
    if units < 2:
        margin, p = np.inf, 1.0
    elif sampled + (spread.observed if spread else 0) > 1e-18 and not is_itself:
        errors = Errors.of(sampled, units, spread)
        margin, p = errors.margin(level), errors.tail_probability(abs(gain))
    runs_used = sum(len(block.first) for block in blocks), sum(len(block.second) for block in blocks)
    scores = float(scale * first.sum()), float(scale * second.sum())
    return Difference(*scores, float(gain - margin), float(gain + margin), float(p), units, runs_used).within_reach()


def score_interval(words: np.ndarray, right: np.ndarray, units: np.ndarray | None = None) -> tuple[float, float, float]:
    """Return one system's score and its 95% bootstrap interval."""
    found = difference([Block(words, np.zeros((1, len(right))), right[None], units)])
    return found.second, max(0.0, found.low), found.high


def between_groups(first: Sequence[float], second: Sequence[float], *, level: float = 0.95) -> Difference:
    """Return Welch's interval, for two unpaired groups of scores or gains."""
    from scipy.stats import ttest_ind  # slow to import

    test = ttest_ind(second, first, equal_var=False)
    low, high = map(float, test.confidence_interval(level))
    means, counts = (float(np.mean(first)), float(np.mean(second))), (len(first), len(second))
    return Difference(*means, low, high, float(test.pvalue), sum(counts), counts)


def between_pairs(first: Sequence[float], second: Sequence[float], *, are_percent: bool = True) -> Difference:
    """Return the mean of second minus first, with its paired t interval.

    Each pair of scores is an independent trial.
    """
    gains, count = np.subtract(second, first), len(first)
    means = float(np.mean(first)), float(np.mean(second))
    gain, margin = float(gains.mean()), 0.0
    p = float(abs(gain) < 1e-9)
    if gains.var() > 1e-18:
        errors = Errors.of(float(gains.var(ddof=1)) / count, count, None)
        margin, p = errors.margin(0.95), errors.tail_probability(abs(gain))
    found = Difference(*means, gain - margin, gain + margin, p, count, (count, count))
    return found.within_reach() if are_percent else found


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values after Holm's step-down correction for their number."""
    adjusted, worst = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        worst = adjusted[index] = max(worst, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
