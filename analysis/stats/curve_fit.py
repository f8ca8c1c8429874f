"""Where a whole grid's curve peaks, and the selection bias of its highest point.

The curve is that of `search`, fitted by least squares with no prior.
"""

from collections.abc import Sequence

import numpy as np

from treeshift.analysis.stats.search import GRID, basis

_DRAWS = 2000
_PARAMETERS = 3


def fitted(values: Sequence[float], las: np.ndarray, at: Sequence[float] | np.ndarray = GRID) -> np.ndarray:
    """Return the fitted curve at the values `at`.

    las: [..., runs], one run for each of `values`, which lie between 0 and 1 and may repeat.
    """
    return las @ np.linalg.pinv(basis(values).T) @ basis(at).T


def peak(values: Sequence[float], las: np.ndarray) -> np.ndarray:
    """Return the value of the grid at which the fitted curve is highest."""
    return GRID[fitted(values, las).argmax(-1)]


def residuals(values: Sequence[float], las: np.ndarray) -> np.ndarray:
    """Return each run's residual from the fitted curve, scaled up to correct for the degrees of freedom of the fit."""
    return (las - fitted(values, las, values)) * np.sqrt(len(values) / (len(values) - _PARAMETERS))


def resampled_peaks(values: Sequence[float], words: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the peaks of many resampled curves. `right` is [runs, sentences].

    Curves on one test set draw the same sentences, so their peaks can be subtracted. Both the sentences and the runs'
    residuals are resampled. That counts some noise twice, and errs on the wide side.
    """
    drawn = np.random.default_rng(0).multinomial(len(words), np.full(len(words), 1 / len(words)), _DRAWS)
    las = 100 * (drawn @ right.T) / (drawn @ words)[:, None]
    noise = residuals(values, 100 * right.sum(1) / words.sum())
    return peak(values, las + np.random.default_rng(int(right.sum())).choice(noise, las.shape))


def selection_bias(curve: np.ndarray, noise: float) -> float:
    """How far the highest of these scores is expected to lie above its true value, when each has this much noise."""
    errors = np.random.default_rng(0).normal(0, noise, (10 * _DRAWS, len(curve)))
    return float(errors[np.arange(len(errors)), (curve + errors).argmax(1)].mean())
