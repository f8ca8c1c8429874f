"""Allowing for the variance between seeds, when only a few runs show it.

Two or three runs say little of how large that noise is. So the interval averages over every size that they leave
likely, under a half-Cauchy prior, as is done in meta-analyses of few studies (Röver 2018).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax, stdtr, stdtrit

# The prior's median, in LAS for one run. With less, the coverage benchmark falls below 94% in its noisy cases.
_USUAL_NOISE = 1.5
_NOISES = np.geomspace(0.01, 200, 120)  # the sizes of training noise that are averaged over
_LOG_PRIOR = np.log(_NOISES / (1 + (_NOISES / _USUAL_NOISE) ** 2))  # on that logarithmic grid


class Spread(NamedTuple):
    """An estimate of the variance of a mean gain between seeds, from the spread of the runs."""

    observed: float
    explained: float  # by the sampling of the sentences
    freedom: float
    per_noise: float  # what training noise with a variance of 1 would add


class Errors(NamedTuple):
    """The distribution of a measured gain's error, as a mixture of t distributions."""

    probabilities: np.ndarray
    scales: np.ndarray
    freedoms: np.ndarray

    @classmethod
    def of(cls, sampled: float, units: int, spread: Spread | None) -> "Errors":
        """Return the error distribution, from a bootstrap variance and any variance between seeds."""
        added, probabilities = np.zeros(1), np.ones(1)
        if spread:
            added = spread.per_noise * _NOISES**2
            expected = spread.explained + added
            probabilities = softmax(_LOG_PRIOR - spread.freedom / 2 * (np.log(expected) + spread.observed / expected))
        variances = sampled + added
        return cls(probabilities, np.sqrt(variances), (units - 1) * (variances / max(sampled, 1e-12)) ** 2)

    def tail_probability(self, distance: float) -> float:
        """Return the two-sided probability of an error larger than the given one."""
        return float(self.probabilities @ (2 * stdtr(self.freedoms, -distance / self.scales)))

    def margin(self, level: float) -> float:
        """Return the half-width of the interval that holds the error with the given probability."""
        if len(self.probabilities) == 1:
            return float(self.scales[0] * stdtrit(self.freedoms[0], (1 + level) / 2))
        from scipy.optimize import brentq  # slow to import

        return float(brentq(lambda distance: self.tail_probability(distance) - (1 - level), 0, 1e5, xtol=1e-6))
