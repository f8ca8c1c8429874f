"""The selection bias of the score that `adapt` reports, in simulated experiments where the truth is known."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treeshift.analysis.stats.bootstrap import score_interval
from treeshift.analysis.stats.selection import best_and_optimism
from treeshift.experiments.benchmarks.harness import print_rows

_LAS, _FOLDS = 78.0, 5


class Bias(NamedTuple):
    """How far the reported score lies from the truth, on average."""

    bias: float  # against the true score of what was chosen
    naive_bias: float  # of the winner's own cross-validated score
    coverage: float


@dataclass(frozen=True)
class World:
    """A simulation of choosing among several parsers.

    Sentence difficulty is shared, and each parser adds independent errors.
    """

    gaps: tuple[float, ...]  # each candidate's true LAS below the best
    sentences: int = 300
    run_noise: float = 0.3  # LAS, shared by all of a run's sentences

    def _experiment(self, rng: np.random.Generator) -> tuple[float, float, bool]:
        truths, shape = _LAS - np.array(self.gaps), (_FOLDS, 1, self.sentences // _FOLDS)
        words = 3 + rng.poisson(rng.gamma(3, 6, shape))
        runs = truths[:, None] + rng.normal(0, self.run_noise, (_FOLDS, len(truths), 1))
        right = rng.binomial(words, (runs + rng.uniform(-18, 18, shape)).clip(0, 100) / 100)
        words, right = words.ravel(), right.transpose(1, 0, 2).reshape(len(truths), -1)
        best, optimism = best_and_optimism(words, right, np.arange(len(words)))
        own, low, high = np.array(score_interval(words, right[best])) - truths[best]
        return own - optimism, own, low <= optimism <= high

    def outcome(self, experiments: int) -> Bias:
        """Return the mean bias and coverage over many simulated experiments."""
        rng = np.random.default_rng(0)
        return Bias(*np.mean([self._experiment(rng) for _ in range(experiments)], 0).tolist())


WORLDS = {
    "Six equal candidates": World((0,) * 6),
    "Twenty equal candidates": World((0,) * 20),
    "Six, from 0 to 8 LAS apart": World((0, 0.3, 0.6, 1, 4, 8)),
    "Six equal ones, on 100 sentences": World((0,) * 6, sentences=100),
    "Six equal ones, training noise 1": World((0,) * 6, run_noise=1),
}


def run(options: Namespace, folder: Path) -> None:
    """Print the bias and the coverage in each simulated world."""
    found = ((name, world.outcome(1000)) for name, world in WORLDS.items())
    rows = ((name, f"{each.naive_bias:+.2f}", f"{each.bias:+.2f}", f"{each.coverage:.1%}") for name, each in found)
    print_rows(("1,000 experiments", "Bias of the winner's own score", "Bias of ours", "Coverage"), rows)
