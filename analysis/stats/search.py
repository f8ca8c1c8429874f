"""Finding the best w or mu from a few trials, by a Bayesian fit of a curve with one maximum.

    LAS(x) = c + a log x + b log(1 - x) + a little roughness

which peaks at a / (a + b). The priors on a and b for w were fitted to Figure 5 of Dakota et
al. 2021 (German) and to nothing else. Trials sit at fixed places, so they can run in parallel.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

GRID = np.arange(1, 20) / 20
NOISE = 0.3  # LAS, between runs that differ only in their seed
_ROUGHNESS = 0.15
# These values did about as well as each language's own best, so `adapt` tries no others. mu is `method=recommended`'s.
ADVISED = {"mu": 0.3, "w": 0.7}
_PLACES = {"w": (0.3, 0.5, 0.7, 0.85, 0.95), "mu": (0.1, 0.25, 0.4, 0.6, 0.85)}


def basis(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return the design matrix [values, 3] of the fitted curve, for its coefficients c, a and b."""
    places = np.asarray(values)
    return np.stack([np.ones_like(places), np.log(places), np.log(1 - places)], 1)


_BASIS = basis(GRID)


@dataclass(frozen=True)
class Prior:
    """The prior mean and spread of the curve's coefficients a and b."""

    a: float
    b: float
    a_spread: float = 0.4
    b_spread: float = 0.25


@dataclass(frozen=True)
class Estimate:
    """The best value by the fitted curve, with its dev LAS there."""

    value: float
    low: float  # the central 90% of where the peak may be
    high: float
    las: float
    shortfall: float  # expected, from the best value on the grid


def prior_for(key: str, objective: str, imbalance: float) -> Prior:
    """Return the prior for "w" or "mu". `imbalance` is the large treebank's sentences over the small one's."""
    if key == "mu":  # a peak near 0.35, one LAS above mu = 0.1, as in Striebel et al. 2024; held loosely
        large, small = Prior(0.1, 1.5, 0.8, 1.2), Prior(1.2, 2.0, 0.8, 1.2)
    else:
        scale = math.log(min(max(imbalance, 1), 16))
        large = Prior(0.92 + 0.43 * scale, max(0.05, 0.54 - 0.19 * scale))
        small = Prior(0.77 + 0.05 * scale, max(0.25, 1.19 - 0.46 * scale))
    both = Prior((large.a + small.a) / 2, (large.b + small.b) / 2, small.a_spread, small.b_spread)
    return {"large": large, "small": small, "both": both}[objective]


def trial_values(key: str, count: int) -> list[float]:
    """Return `count` distinct values of w or mu to try, spread over the grid like the five default values."""
    places, free, chosen = _PLACES[key], GRID.tolist(), []
    for wanted in np.interp(np.linspace(0, 1, min(count, len(GRID))), np.linspace(0, 1, len(places)), places):
        chosen.append(free.pop(int(np.abs(np.array(free) - wanted).argmin())))
    return sorted(chosen)


def fit(trials: Mapping[float, float], prior: Prior, noise: float = NOISE) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean and covariance of dev LAS on the grid. Trials that fit badly widen the covariance."""
    seen = [int(np.abs(GRID - value).argmin()) for value in trials]
    expected = _BASIS @ [0, prior.a, prior.b]
    residuals = np.array(list(trials.values())) - expected[seen]
    covariance = _BASIS @ np.diag([100, prior.a_spread**2, prior.b_spread**2]) @ _BASIS.T
    covariance += _ROUGHNESS**2 * np.eye(len(GRID))
    observed = covariance[np.ix_(seen, seen)] + noise**2 * np.eye(len(seen))
    gain, level = np.linalg.solve(observed, covariance[seen]).T, residuals.mean()
    residuals -= level
    misfit = max(1.0, residuals @ np.linalg.solve(observed, residuals) / max(1, len(seen) - 1))
    return expected + level + gain @ residuals, misfit * (covariance - gain @ covariance[seen])


def estimate(trials: Mapping[float, float], prior: Prior, noise: float = NOISE) -> Estimate:
    """Return the best value, from the dev LAS of the values that were tried."""
    mean, covariance = fit(trials, prior, noise)
    curves = np.random.default_rng(0).multivariate_normal(mean, covariance, 4000, check_valid="ignore")
    best = int(mean.argmax())
    low, high = np.quantile(GRID[curves.argmax(1)], (0.05, 0.95), method="nearest")
    shortfall = (curves.max(1) - curves[:, best]).mean()
    return Estimate(*map(float, (GRID[best], min(low, GRID[best]), max(high, GRID[best]), mean[best], shortfall)))
