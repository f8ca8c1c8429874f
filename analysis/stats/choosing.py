"""Choosing one winner for each target, among all the conditions that were scored on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import value_order
from treeshift.analysis.records.labels import section_label
from treeshift.analysis.stats.selection import CrossValidated, cross_validated, steady_best, with_all_folds


@dataclass(frozen=True)
class Choice:
    """The best condition for one target treebank, with its cross-validated score if it has one."""

    conditions: list[Condition]  # all that were scored on the target's sentences
    candidates: list[Condition]  # those of them that had the most of its trees
    winner: Condition
    validated: CrossValidated | None


def choices(conditions: Sequence[Condition]) -> Iterator[Choice]:
    """Yield the best condition for each target.

    If a target has several test sets, the one with the most runs is used.
    """
    honest = [condition for condition in conditions if condition["role"] == "small" and not condition["leak"]]
    for _, own in sorted(split_by(honest, lambda condition: condition["treebank"]).items()):
        ways = split_by(own, lambda each: tuple(section_label(each.key, key) for key in ("small", "folds"))).values()
        scored = max(ways, key=lambda found: sum(len(condition.scores) for condition in found))
        most = max(filter(None, (condition["small_size"] for condition in scored)), key=value_order, default=None)
        candidates = [condition for condition in scored if condition["small_size"] in (most, None)]
        if whole := with_all_folds(candidates):
            validated = cross_validated(whole)
            yield Choice(scored, whole, validated.winner, validated)
        else:
            yield Choice(scored, candidates, steady_best(candidates), None)
