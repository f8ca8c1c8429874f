"""Choosing among conditions on noisy scores, and correcting the chosen score for selection bias."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.tables import Columns
from treeshift.analysis.stats.bootstrap import Block, Difference, difference, score_interval
from treeshift.analysis.stats.comparison import best_of, counts_of

_ENOUGH_RUNS, _RESAMPLES = 3, 1000
_BEHIND_LEVEL = 0.8  # of the interval that stops a candidate; one that is stopped by chance was hardly better
_LEAST_SPREAD, _SPREADS = 0.5, 3.0  # LAS between seeds; and how many such spreads noise can give the best of many


def _trusted(conditions: Sequence[Condition], split: str, runs: Callable[[Condition], int]) -> list[Condition]:
    """Return the conditions with enough runs, plus those with fewer runs that are significantly ahead of them."""
    enough = min(_ENOUGH_RUNS, max(map(runs, conditions)))
    tried = [condition for condition in conditions if runs(condition) >= enough]
    safe, seeded = (
        best_of(tried, split),
        [condition for condition in tried if len({score.fold for score in condition.scores}) == 1],
    )
    spread = max(_LEAST_SPREAD, statistics.median([condition.spread(split)["sd"] or 0 for condition in seeded] or [0]))

    def clearly_ahead(condition: Condition) -> bool:
        shared = {score.fold for score in condition.scores} & {score.fold for score in safe.scores}
        own, other = ([s.on(split).las for s in each.scores if s.fold in shared] for each in (condition, safe))
        margin = _SPREADS * spread * math.sqrt(1 / runs(condition) + 1 / runs(safe))
        return bool(shared) and statistics.fmean(own) - statistics.fmean(other) > margin

    return [condition for condition in conditions if condition in tried or clearly_ahead(condition)]


def steady_best(conditions: Sequence[Condition]) -> Condition:
    """Return the best condition on dev. One with few runs wins only if it is significantly ahead."""
    return best_of(_trusted(conditions, "dev", lambda condition: len(condition.scores)))


def hopeless(candidates: Sequence[Sequence[Columns]]) -> list[bool]:
    """Return for each candidate whether it is significantly behind the best.

    The counts are by sentence, on shared folds.
    """
    words = np.concatenate([fold["words"] for fold in candidates[0]])
    right = [np.concatenate([fold["labelled"] for fold in folds]) for folds in candidates]
    best = max(right, key=np.sum)
    return [difference([Block(words, own[None], best[None])], level=_BEHIND_LEVEL).low > 0 for own in right]


def best_and_optimism(words: np.ndarray, right: np.ndarray, units: np.ndarray) -> tuple[int, float]:
    """Return the best candidate, and the selection bias of its score. `right` is [candidates, sentences].

    The choice is repeated on resamples, and scored on the units that each leaves out (Tsamardinos et al. 2018).
    """
    merged = np.unique(units, return_inverse=True)[1]
    table, rng = np.array([np.bincount(merged, row) for row in right]), np.random.default_rng(0)
    count, best = table.shape[1], int(table.sum(1).argmax())
    kept, times = np.zeros(count), np.zeros(count)
    for _ in range(_RESAMPLES):
        drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        winner = (table @ drawn).argmax()
        left_out = drawn == 0
        kept[left_out] += table[winner, left_out]
        times[left_out] += 1
    return best, max(0.0, 100 * (table[best] - kept / times).sum() / words.sum())


@dataclass(frozen=True)
class CrossValidated:
    """The best candidate's score, corrected for selection bias."""

    winner: Condition
    optimism: float
    las: float
    interval: tuple[float, float]
    sentences: int

    def corrected(self, gain: Difference) -> Difference:
        """Return the winner's gain over another candidate, corrected for selection bias."""
        return replace(
            gain, **{key: getattr(gain, key) - self.optimism for key in ("second", "low", "high")}
        ).within_reach()


def _by_fold(condition: Condition) -> list[np.ndarray]:
    folds = sorted({score.fold or 0 for score in condition.scores})
    return [np.mean([counts_of(s, "test")["right"] for s in condition.scores if s.fold == fold], 0) for fold in folds]


def with_all_folds(conditions: Sequence[Condition]) -> list[Condition]:
    """Return the conditions that were run on all folds of the small treebank, if it has at least three folds."""
    folds = [{score.target.fold for score in condition.scores} - {None} for condition in conditions]
    every = set().union(*folds)
    whole = [condition for condition, own in zip(conditions, folds) if own == every and len(every) >= _ENOUGH_RUNS]
    # A warm start that has seen some of the sentences is scored on fewer, so it cannot be set beside the others.
    by_sentences = split_by(whole, lambda condition: frozenset(score.test_set for score in condition.scores))
    return max(by_sentences.values(), key=len, default=[])


def cross_validated(conditions: Sequence[Condition]) -> CrossValidated:
    """Choose the best candidate on the test sentences of all folds, and correct its score for selection bias.

    `conditions` must come from `with_all_folds`.
    """
    conditions = _trusted(conditions, "test", lambda condition: len({score.seed for score in condition.scores}))
    right = np.array([np.concatenate(_by_fold(condition)) for condition in conditions])
    tables = [counts_of(score, "test") for _, score in sorted({s.fold or 0: s for s in conditions[0].scores}.items())]
    words, units = (np.concatenate([table[column] for table in tables]) for column in ("words", "document"))
    best, optimism = best_and_optimism(words, right, units)
    las, low, high = (value - optimism for value in score_interval(words, right[best], units))
    return CrossValidated(conditions[best], optimism, las, (max(0.0, low), high), len(words))
