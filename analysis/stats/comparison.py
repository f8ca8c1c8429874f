"""Comparing conditions on the sentences they share, and choosing between them on dev."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from treeshift.analysis.records.conditions import Condition, RunScore
from treeshift.analysis.records.tables import Columns
from treeshift.analysis.stats.bootstrap import RESAMPLES, Block, Difference, difference, score_interval
from treeshift.parser.scoring.alignment import align
from treeshift.parser.sentence import Sentence, document_numbers

_ENOUGH_DOCUMENTS = 10
_LARGEST_DOCUMENT = 0.25  # its share of the sentences


@lru_cache(maxsize=4096)
def counts_of(score: RunScore, split: str) -> dict[str, np.ndarray]:
    """Return a run's counts by sentence, as arrays."""
    return {key: np.array(column) for key, column in score.run.sentences(score.key, split).items()}


def _by_test_set(scores: Iterable[RunScore]) -> dict[str, list[RunScore]]:
    groups = defaultdict(list)
    for score in scores:
        groups[score.target.evaluation].append(score)
    return groups


def compare(
    first: Iterable[RunScore],
    second: Iterable[RunScore],
    split: str,
    *,
    unit: str = "sentence",
    resamples: int = RESAMPLES,
) -> Difference | None:
    """Return the second minus the first, on the test sets that both were scored on; or None if there is none."""
    left, right, blocks = _by_test_set(first), _by_test_set(second), []
    for key in sorted(left.keys() & right.keys()):
        shared = counts_of(left[key][0], split)
        before, after = (
            np.array([counts_of(score, split)["labelled"] for score in side[key]]) for side in (left, right)
        )
        # Documents are numbered across a whole collection, so one that spans two folds stays one unit.
        blocks.append(Block(shared["words"], before, after, shared["document"] if unit == "document" else None))
    return difference(blocks, resamples=resamples) if blocks else None


def gain_over(baseline: Condition | None, condition: Condition | None) -> Difference | None:
    """Return a condition's gain over a baseline on test, or None unless there are two to compare."""
    if baseline is None or condition is None or baseline is condition:
        return None
    return compare(baseline.scores, condition.scores, "test", unit=unit_for(condition))


def best_of(conditions: Sequence[Condition], split: str = "dev") -> Condition:
    """Return the condition with the highest LAS.

    Where the conditions have finished different folds, each fold's difficulty is taken out.
    """
    conditions = sorted(
        conditions, key=lambda condition: (condition.factors.w or 0, condition.factors.mu or 0)
    )  # for ties
    if len({frozenset(score.fold for score in condition.scores) for condition in conditions}) == 1:
        return max(conditions, key=lambda condition: condition.las(split))

    def las(score: RunScore) -> float:
        return score.on(split).las

    groups = _by_test_set(score for condition in conditions for score in condition.scores)
    usual = {key: statistics.fmean(map(las, scores)) for key, scores in groups.items()}
    return max(conditions, key=lambda c: statistics.fmean(las(s) - usual[s.target.evaluation] for s in c.scores))


def has_documents(condition: Condition, split: str) -> bool:
    """Return whether any two sentences of a split share a document."""
    documents = [counts_of(score, split)["document"] for score in condition.scores]
    return any(len(set(each.tolist())) < len(each) for each in documents)


def are_enough(documents: Sequence[int]) -> bool:
    """Return whether a test set, given as each sentence's document, has enough documents to resample them.

    None may be very large, as when a stray `# newdoc` makes one document of the rest of a file.
    """
    sizes = Counter(documents).values()
    return len(sizes) >= _ENOUGH_DOCUMENTS and 1 < max(sizes) <= _LARGEST_DOCUMENT * len(documents)


def unit_for(condition: Condition, split: str = "test") -> str:
    """Return what to resample: "document" if the folds keep documents together or there are enough, else "sentence"."""
    if condition.traits.folds == "document" or condition.scores[0].target.fold is not None:
        return "document"
    test_sets = [scores[0] for scores in _by_test_set(condition.scores).values()]
    documents = [number for score in test_sets for number in counts_of(score, split)["document"].tolist()]
    return "document" if are_enough(documents) else "sentence"


def interval_of(counts: Columns) -> tuple[float, float, float]:
    """Return one run's score and its 95% interval, from its counts by sentence."""
    documents = np.array(counts["document"]) if are_enough(counts["document"]) else None
    return score_interval(np.array(counts["words"]), np.array(counts["labelled"]), documents)


def compare_outputs(
    gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], measure: str, *, unit: str = "sentence"
) -> Difference:
    """Return the second system's F1 minus the first's, whatever their tokenisations."""
    words, sides = np.array([len(sentence) for sentence in gold]), []
    for alignment in (align(gold, system) for system in systems):
        right, mean = np.array(alignment.right(measure)), (words + alignment.system_words()) / 2
        # F1 has a denominator of its own. These counts give the same score over the gold words, and each sentence
        # has the same influence on it. With the gold tokenisation they are the plain counts.
        f1 = right.sum() / mean.sum()
        sides.append((f1 * words + (right - f1 * mean) * words.sum() / mean.sum())[None])
    documents = np.array(document_numbers(gold)) if unit == "document" else None
    return difference([Block(words, sides[0], sides[1], documents)])
