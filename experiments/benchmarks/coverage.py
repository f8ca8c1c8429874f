"""How often the 95% interval holds the true difference, in simulated experiments where that is known."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, softmax

from treeshift.analysis.stats.bootstrap import Block, Difference, difference
from treeshift.experiments.benchmarks.harness import Row, print_rows

_TRUE_GAIN, _HIGH_NOISE = 1.0, 1.5  # LAS
_LEAST_COVERAGE = 0.94


def coverage_and_width(found: Sequence[Difference], truth: float) -> tuple[float, float]:
    """Return the share of intervals that contain the true value, and their width relative to an ideal one."""
    needed = 2 * np.quantile([abs(each.difference - truth) for each in found], 0.95)
    held = np.mean([each.low <= truth <= each.high for each in found])
    return float(held), float(np.mean([each.high - each.low for each in found]) / needed)


@dataclass(frozen=True)
class World:
    """A simulation of two parsers. Sentences, documents and runs vary in difficulty and in the second parser's gain."""

    seeds: int = 1
    folds: int = 1
    sentences: int = 150
    run_noise: float = 0.0  # LAS, shared by all of a run's sentences
    document_noise: float = 0.0  # LAS, shared by the ten sentences of a document
    by_document: bool = False

    def block(self, rng: np.random.Generator) -> Block:
        """Return one simulated test set, with both systems' runs on it."""
        words = 3 + rng.poisson(rng.gamma(3, 6, self.sentences))
        accuracy = rng.uniform(0.65, 0.85, self.sentences)
        documents = np.arange(self.sentences) // 10
        suits = rng.normal(0, 2, self.sentences) + rng.normal(0, self.document_noise, documents[-1] + 1)[documents]
        sides = [
            rng.binomial(words, (accuracy + (gain + rng.normal(0, self.run_noise, (self.seeds, 1))) / 100).clip(0, 1))
            for gain in (0, _TRUE_GAIN + suits)
        ]
        return Block(words, sides[0], sides[1], documents if self.by_document else None)

    def outcome(self, experiments: int) -> tuple[float, float]:
        """Return the intervals' coverage in this simulation, and their width relative to an ideal one."""
        rng = np.random.default_rng(0)
        found = [difference([self.block(rng) for _ in range(self.folds)], resamples=300) for _ in range(experiments)]
        return coverage_and_width(found, _TRUE_GAIN)

    def narrowest(self) -> float:
        """Return a lower bound on the relative width of any interval that also has 94% coverage when seeds vary a lot.

        A rule gives a margin for each spread of the runs, and errors are taken to be normal. The best one is wide only
        at spreads that are likelier among noisy runs, and Lagrange's method gives it.
        """
        rng, calm = np.random.default_rng(0), replace(self, run_noise=0)
        gains = [difference([calm.block(rng) for _ in range(self.folds)], resamples=2).difference for _ in range(2000)]
        freedom, per_noise = max(self.folds - 1, 2 * (self.seeds - 1)), 2 / (self.folds * self.seeds)
        own, noisy = (np.var(gains) + per_noise * noise**2 for noise in (self.run_noise, _HIGH_NOISE))
        spreads = np.geomspace(1e-7, 200, 4000)
        own_probabilities, noisy_probabilities = (
            softmax(freedom / 2 * (np.log(spreads) - spreads / variance)) for variance in (own, noisy)
        )
        log_odds = freedom / 2 * spreads * (1 / own - 1 / noisy)

        def margins(multiplier: float) -> np.ndarray:
            return np.sqrt(2 * noisy * (log_odds + multiplier).clip(min=0))

        def coverage_to_spare(multiplier: float) -> float:
            return noisy_probabilities @ (2 * ndtr(margins(multiplier) / np.sqrt(noisy)) - 1) - _LEAST_COVERAGE

        best = margins(brentq(coverage_to_spare, -100, 100))
        at_known_noise = ndtri((1 + _LEAST_COVERAGE) / 2)  # no rule that covers here as well is narrower
        return float(max(own_probabilities @ best / np.sqrt(own), at_known_noise) / ndtri(0.975))


WORLDS = {
    "One run a side, no training noise": World(),
    "Three seeds, no training noise": World(seeds=3),
    "Three seeds, training noise 0.3": World(seeds=3, run_noise=0.3),
    "Three seeds, training noise 1.5": World(seeds=3, run_noise=1.5),
    "Ten folds, training noise 0.3": World(folds=10, sentences=100, run_noise=0.3),
    "Ten folds, training noise 1.5": World(folds=10, sentences=100, run_noise=1.5),
    "Five folds of 60 sentences, training noise 0.3": World(folds=5, sentences=60, run_noise=0.3),
    "Five folds of 60 sentences, training noise 1.5": World(folds=5, sentences=60, run_noise=1.5),
    "Five folds of 20 sentences, training noise 1.5": World(folds=5, sentences=20, run_noise=1.5),
    "Three folds, training noise 0.3": World(folds=3, sentences=100, run_noise=0.3),
    "Three folds, training noise 1.5": World(folds=3, sentences=100, run_noise=1.5),
    "Two folds, training noise 1.5": World(folds=2, sentences=100, run_noise=1.5),
    "Two seeds, training noise 0.3": World(seeds=2, run_noise=0.3),
    "Two seeds, training noise 1.5": World(seeds=2, run_noise=1.5),
    "Documents differ by 3, resampled by document": World(document_noise=3, by_document=True),
    "Misuse: documents differ by 3, resampled by sentence": World(document_noise=3),
    "Misuse: one run a side, training noise 1.5": World(run_noise=1.5),
}


def _row(name: str, world: World) -> Row:
    held, width = world.outcome(2000)
    is_calm = world.seeds * world.folds > 1 and world.run_noise < _HIGH_NOISE
    return name, f"{held:.1%}", f"{width:.2f}x", f"{world.narrowest():.2f}x" if is_calm else ""


def run(options: Namespace, folder: Path) -> None:
    """Print the coverage and the width in each simulated world."""
    header = "2,000 experiments", "Coverage", "Width, over what is needed", "No rule is below"
    print_rows(header, (_row(name, world) for name, world in WORLDS.items()))
