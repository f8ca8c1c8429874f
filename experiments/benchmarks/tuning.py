"""How far below the grid's best each search lands, on the first paper's curves with noise added to each trial."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np

from treeshift.analysis.charts import published
from treeshift.analysis.stats import search
from treeshift.experiments.benchmarks.harness import print_rows

_DRAWS = 2000
_FULL_SIZES = {"gsd": 13.814, "isdt": 13.121}  # thousands of sentences; every small treebank has one thousand
_EVEN = [1, 5, 9, 13, 17]  # w = 0.1, 0.3, 0.5, 0.7, 0.9
Search = Callable[[np.ndarray, search.Prior], int]


def _place(value: float) -> int:
    return int(np.abs(search.GRID - value).argmin())


def _fitted(noisy: np.ndarray, prior: search.Prior) -> int:
    return int(search.fit({w: noisy[_place(w)] for w in search.trial_values("w", 5)}, prior)[0].argmax())


def _parabola(noisy: np.ndarray, prior: search.Prior) -> int:
    return int(np.polyval(np.polyfit(search.GRID[_EVEN], noisy[_EVEN], 2), search.GRID).argmax())


SEARCHES: dict[str, tuple[int, Search]] = {
    "treeshift tune": (5, _fitted),
    "Best of five evenly spaced points": (5, lambda noisy, prior: _EVEN[noisy[_EVEN].argmax()]),
    "A parabola through those five": (5, _parabola),
    "Best of the whole grid": (19, lambda noisy, prior: int(noisy.argmax())),
    "tune's prior alone": (0, lambda noisy, prior: _place(prior.a / (prior.a + prior.b))),
    "Constant w = 0.75": (0, lambda noisy, prior: _place(0.75)),
}


def shortfall(find: Search, large: str, draws: int = _DRAWS) -> float:
    """Return how far a search ends below the best w, on average over noisy copies of the published curves."""
    rng, losses = np.random.default_rng(0), []
    for key, values in published.scores()["by_w"].items():
        first, _, size, scored = key.split()
        if first == large:
            curve, imbalance = np.array(values), _FULL_SIZES[large] if size == "full" else int(size[:-1])
            prior = search.prior_for("w", "large" if scored == large else "small", imbalance)
            noisy = curve + rng.normal(0, search.NOISE, (draws, len(curve)))
            losses += [curve.max() - curve[find(trials, prior)] for trials in noisy]
    return float(np.mean(losses))


def run(options: Namespace, folder: Path) -> None:
    """Print each search's shortfall."""
    rows = (
        (name, runs, *(f"{shortfall(find, large):.3f}" for large in _FULL_SIZES))
        for name, (runs, find) in SEARCHES.items()
    )
    print_rows(("Search", "Runs", "Figure 5 (developed on)", "Figures 6-7 (held out)"), rows)
