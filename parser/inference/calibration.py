"""From a network's own belief in a word's head and relation to the probability that they are right (Platt 1999)."""

from collections.abc import Sequence

import numpy as np

UNCALIBRATED = (1.0, 0.0)  # a slope and a shift of the log-odds
_EDGE, _BINS = 1e-6, 15


def _log_odds(beliefs: np.ndarray) -> np.ndarray:
    beliefs = np.clip(beliefs, _EDGE, 1 - _EDGE)
    return np.log(beliefs / (1 - beliefs))


def calibrated(beliefs: np.ndarray, calibration: Sequence[float]) -> np.ndarray:
    """Return calibrated probabilities for raw ones. `calibration` is the slope and intercept of Platt scaling."""
    slope, shift = calibration
    return (1 + np.tanh((slope * _log_odds(beliefs) + shift) / 2)) / 2


def fit(beliefs: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """Fit Platt scaling to the model's raw probabilities and to whether each word was parsed correctly.

    It is a logistic regression, drawn towards no change so that a few words, or only right ones, give a sane result.
    """
    from scipy.optimize import minimize  # slow to import

    odds, signs = _log_odds(beliefs), 2.0 * right - 1

    def loss(values: np.ndarray) -> float:
        return np.logaddexp(0, -signs * (values[0] * odds + values[1])).sum() + ((values - UNCALIBRATED) ** 2).sum()

    slope, shift = minimize(loss, UNCALIBRATED, bounds=[(0.01, None), (None, None)]).x
    return round(float(slope), 4), round(float(shift), 4)


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    """Return the mean gap between probability and accuracy, over 15 bins of equal width (Guo et al. 2017)."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(probabilities))
