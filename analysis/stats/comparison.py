"""Comparing conditions on the sentences they share, and choosing between them on dev."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from treeshift.analysis.records.conditions import Condition, Score, split_by
from treeshift.analysis.records.measures import COSTS
from treeshift.analysis.stats.bootstrap import RESAMPLES, Block, Difference, between_pairs, difference, score_interval
from treeshift.parser.scoring.alignment import align
from treeshift.parser.sentence import Sentence, document_numbers

_ENOUGH_DOCUMENTS = 10
_LARGEST_DOCUMENT = 0.25  # its share of the sentences
_COLUMNS = {"las": "labelled", "uas": "attached"}  # the counts of other measures have their names


def _per_word(right: np.ndarray, totals: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Restate a ratio whose denominator depends on the parse, such as an F1 score, as counts out of the gold words.

    They give the same score, and each sentence has the same influence on it.
    """
    ratio, scale = (total / max(totals.sum(), 1e-12) for total in (right.sum(), words.sum()))
    return ratio * words + (right - ratio * totals) * scale


@lru_cache(maxsize=4096)
def counts_of(score: Score, split: str) -> dict[str, np.ndarray]:
    """Return each sentence's `document` and `words`.

    If the measure is counted by sentence, `right` has its correct words.
    """
    table = {key: np.array(column) for key, column in score.run.sentences(score.treebank, split).items()}
    counts = {"document": table["document"], "words": table.get(f"{score.measure}_scored", table["words"])}
    if (right := table.get(_COLUMNS.get(score.measure, score.measure))) is not None:
        totals = table.get(f"{score.measure}_total")
        counts["right"] = right if totals is None else _per_word(right, totals, counts["words"])
    return counts


def _by_test_set(scores: Iterable[Score]) -> dict[str, list[Score]]:
    return split_by(scores, lambda score: score.test_set)


def compare(
    first: Iterable[Score], second: Iterable[Score], split: str, *, unit: str = "sentence", resamples: int = RESAMPLES
) -> Difference | None:
    """Return the second minus the first, on the test sets that both were scored on; or None if there is none."""
    left, right, blocks = _by_test_set(first), _by_test_set(second), []
    shared = sorted(left.keys() & right.keys())
    sides = [[score for key in shared for score in side[key]] for side in (left, right)]
    if not shared:
        return None
    if not all("right" in counts_of(score, split) for side in sides for score in side):
        return _between_runs(sides[0], sides[1], split)
    for key in shared:
        counts = counts_of(left[key][0], split)
        before, after = (np.array([counts_of(score, split)["right"] for score in side[key]]) for side in (left, right))
        # Documents are numbered across a whole collection, so one that spans two folds stays one unit.
        blocks.append(Block(counts["words"], before, after, counts["document"] if unit == "document" else None))
    return difference(blocks, resamples=resamples)


def _between_runs(first: list[Score], second: list[Score], split: str) -> Difference:
    """Compare a measure that has no counts by sentence. Runs are paired by their seed and fold."""
    means = [Condition({}, side).mean(split) for side in (first, second)]
    before, after = ({(s.seed, s.test_set): s.value(split) for s in side} for side in (first, second))
    low = high = p = math.nan
    if len(pairs := sorted(before.keys() & after.keys())) > 1:
        found = between_pairs([before[pair] for pair in pairs], [after[pair] for pair in pairs], are_percent=False)
        low, high = (end - found.difference + means[1] - means[0] for end in (found.low, found.high))
        p = found.p
    return Difference(means[0], means[1], low, high, p, len(pairs), (len(first), len(second)))


def gain_over(baseline: Condition | None, condition: Condition | None, split: str = "test") -> Difference | None:
    """Return a condition's gain over a baseline, or None unless there are two to compare."""
    if baseline is None or condition is None or baseline.scores == condition.scores:
        return None
    return compare(baseline.scores, condition.scores, split, unit=unit_for(condition, split))


def best_of(conditions: Sequence[Condition], split: str = "dev") -> Condition:
    """Return the condition with the highest score. If the measure is a cost, such as time, LAS decides instead.

    Only the seeds that all conditions have count, if there are any: the best of several single runs would otherwise
    beat a mean of seeds by chance. Where the conditions have finished different folds, each fold's difficulty is taken
    out.
    """
    ordered = sorted(conditions, key=lambda condition: (condition["w"] or 0, condition["mu"] or 0))  # for ties
    scored = {each: each.by("las") if each.measure in COSTS else each for each in ordered}
    if seeds := set.intersection(*({score.seed for score in condition.scores} for condition in ordered)):
        scored = {each: own.only(s for s in own.scores if s.seed in seeds) for each, own in scored.items()}
    if len({frozenset(score.fold for score in condition.scores) for condition in scored.values()}) == 1:
        return max(ordered, key=lambda condition: scored[condition].mean(split))
    groups = _by_test_set(score for condition in scored.values() for score in condition.scores)
    usual = {key: statistics.fmean(score.value(split) for score in scores) for key, scores in groups.items()}
    return max(ordered, key=lambda c: statistics.fmean(s.value(split) - usual[s.test_set] for s in scored[c].scores))


def strongest_baseline(condition: Condition, others: Iterable[Condition], split: str = "dev") -> Condition | None:
    """Return the best baseline with a condition's test sentences, other than the condition's own unweighted method."""
    baselines = [each for each in others if each.is_baseline and each.test_sets & condition.test_sets]
    if condition.is_baseline:
        baselines = [each for each in baselines if each.approach != condition.approach]
    return best_of(baselines, split) if baselines else None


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
    if condition["folds"] == "document" or condition.scores[0].target.fold is not None:
        return "document"
    test_sets = [scores[0] for scores in _by_test_set(condition.scores).values()]
    documents = [number for score in test_sets for number in counts_of(score, split)["document"].tolist()]
    return "document" if are_enough(documents) else "sentence"


def interval_of(score: Score, split: str = "test") -> tuple[float, float, float] | None:
    """Return one run's score and its 95% interval, or None if its measure is not counted by sentence."""
    counts = counts_of(score, split)
    documents = counts["document"] if are_enough(counts["document"].tolist()) else None
    return score_interval(counts["words"], counts["right"], documents) if "right" in counts else None


def compare_outputs(
    gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], measure: str, *, unit: str = "sentence"
) -> Difference:
    """Return the second system's F1 minus the first's, whatever their tokenisations."""
    words, sides = np.array([len(sentence) for sentence in gold]), []
    for alignment in (align(gold, system) for system in systems):
        right, mean = np.array(alignment.right(measure)), (words + alignment.system_words()) / 2
        sides.append(_per_word(right, mean, words)[None])
    documents = np.array(document_numbers(gold)) if unit == "document" else None
    return difference([Block(words, sides[0], sides[1], documents)])
