"""How often the 95% interval holds the true difference, in simulated experiments where that is known."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treeshift.analysis.stats.bootstrap import Block, difference
from treeshift.experiments.benchmarks.harness import print_rows

_TRUE_GAIN = 1.0  # LAS


@dataclass(frozen=True)
class World:
    """Sentences differ in difficulty and in how much the second system suits them; so may documents and runs."""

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
        """Return how often the interval holds the true difference, and its mean width over what their spread needs."""
        rng = np.random.default_rng(0)
        found = [difference([self.block(rng) for _ in range(self.folds)], resamples=300) for _ in range(experiments)]
        needed = 2 * np.quantile([abs(each.difference - _TRUE_GAIN) for each in found], 0.95)
        held = np.mean([each.low <= _TRUE_GAIN <= each.high for each in found])
        return float(held), float(np.mean([each.high - each.low for each in found]) / needed)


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


def run(options: Namespace, folder: Path) -> None:
    """Print the coverage and the width in each simulated world."""
    found = ((name, *world.outcome(2000)) for name, world in WORLDS.items())
    rows = ((name, f"{held:.1%}", f"{width:.2f}x") for name, held, width in found)
    print_rows(("2,000 experiments", "Coverage", "Width, over what is needed"), rows)
