"""Whether w and mu help on several pairings, each of which is one trial of the method."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import SETTING, groups_of
from treeshift.analysis.stats.bootstrap import Difference, between_pairs
from treeshift.analysis.stats.comparison import compare, strongest_baseline, unit_for
from treeshift.analysis.stats.selection import steady_best

WEIGHTS = ("w", "mu")
WARM_START = "finetune"
_PAPERS_METHOD = {"w": "mtl_shared", "mu": "pooled"}
_FEWEST_FOR_A_MEAN = 3  # pairings

Curve = dict[float, Condition]  # by the value of w or mu


@dataclass(frozen=True, eq=False)
class PairingScores:
    """One pairing's conditions at one size, scored on the small treebank."""

    name: str
    conditions: list[Condition]
    curves: dict[str, Curve]  # by "w" or "mu"

    def plain(self, method: str) -> Condition | None:
        """Return the condition of that method with no weight and no variant, if it has run."""
        return next((each for each in self.conditions if each.approach == method and each.is_baseline), None)

    def chosen(self, weight: str) -> Condition:
        """Return the condition at the value of w or mu that is best on dev."""
        return steady_best(list(self.curves[weight].values()))

    def baseline(self, weight: str) -> Condition | None:
        """Return the condition that has the curve's method without its weight."""
        return self.plain(self.chosen(weight)["method"])


@dataclass(frozen=True)
class Gains:
    """The gains on test of one choice over another: in each pairing, and on average if there are enough."""

    by_pairing: dict[str, Difference]
    mean: Difference | None

    @classmethod
    def of(cls, pairs: Mapping[str, tuple[Condition | None, Condition | None]]) -> "Gains":
        """Return the gain of each pairing's second condition over its first, wherever both have run."""
        gains = {}
        for name, (first, second) in pairs.items():
            if first and second and (gain := compare(first.scores, second.scores, "test", unit=unit_for(second))):
                gains[name] = gain
        if len(gains) < _FEWEST_FOR_A_MEAN:
            return cls(gains, None)
        firsts, seconds = [gain.first for gain in gains.values()], [gain.second for gain in gains.values()]
        return cls(gains, between_pairs(firsts, seconds))

    def beyond(self, other: "Gains") -> Difference | None:
        """Return the mean difference between these gains and the `other` gains, if enough pairings have both."""
        shared = [name for name in self.by_pairing if name in other.by_pairing]
        if len(shared) < _FEWEST_FOR_A_MEAN:
            return None
        # A gain is the step from one score to another. Both steps start here from the same score, to stay in range.
        theirs = [other.by_pairing[name].second for name in shared]
        ours = [other.by_pairing[name].first + self.by_pairing[name].difference for name in shared]
        return between_pairs(theirs, ours)


@dataclass(frozen=True)
class PairingSet:
    """The scores of several pairings, all with one recipe and one embedding."""

    setup: str
    embedding: str
    trials: list[PairingScores]

    def with_curve(self, weight: str) -> list[PairingScores]:
        """Return the pairings that were run at several values of this weight, "w" or "mu"."""
        return [trial for trial in self.trials if weight in trial.curves]

    def over_baseline(self, weight: str) -> Gains:
        """Return what the value chosen on dev gains over the same method without a weight."""
        return Gains.of({t.name: (t.baseline(weight), t.chosen(weight)) for t in self.with_curve(weight)})

    def over_strongest(self, weight: str) -> Gains:
        """Return what the value chosen on dev gains over the baseline that is strongest on dev."""
        pairs = {
            t.name: (strongest_baseline(t.chosen(weight), t.conditions), t.chosen(weight))
            for t in self.with_curve(weight)
        }
        return Gains.of(pairs)

    def over_warm_start(self, weight: str) -> Gains:
        """Return what the value chosen on dev gains over training on the large treebank and then on the small one."""
        return Gains.of({t.name: (t.plain(WARM_START), t.chosen(weight)) for t in self.with_curve(weight)})

    def borrowed_values(self, weight: str) -> dict[PairingScores, float]:
        """Return for each pairing the value of w or mu that is best on the dev sets of all the other pairings."""
        trials = self.with_curve(weight)
        if len(trials) < _FEWEST_FOR_A_MEAN or not (values := _shared_values(trials, weight)):
            return {}
        return {own: _best_value([trial for trial in trials if trial is not own], weight, values) for own in trials}

    def borrowed_over_own(self, weight: str) -> Gains:
        """Return each pairing's gain from the value chosen on the other pairings, over its own best value."""
        borrowed = self.borrowed_values(weight)
        return Gains.of({t.name: (t.chosen(weight), t.curves[weight][value]) for t, value in borrowed.items()})

    def borrowed_over_baseline(self, weight: str) -> Gains:
        """Return each pairing's gain from the value chosen on the other pairings, over no weight."""
        borrowed = self.borrowed_values(weight)
        return Gains.of({t.name: (t.baseline(weight), t.curves[weight][value]) for t, value in borrowed.items()})


def _shared_values(trials: Sequence[PairingScores], weight: str) -> list[float]:
    return sorted(set.intersection(*(set(trial.curves[weight]) for trial in trials)))


def _best_value(trials: Sequence[PairingScores], weight: str, values: Sequence[float]) -> float:
    return max(values, key=lambda value: fmean(trial.curves[weight][value].mean("dev") for trial in trials))


def surveys(conditions: Sequence[Condition], *, fewest_values: int = 2) -> Iterator[PairingSet]:
    """Yield the pairings' scores for each recipe and embedding under which at least two have a curve over w or mu.

    A pairing that has run at several sizes counts once, at the size with the most weighted runs.
    fewest_values: how many values of w or mu make a curve.
    """
    scored = [condition for condition in conditions if condition["role"] == "small" and not condition["folds"]]
    families = split_by(scored, lambda condition: (condition["setup"], condition["embedding"]))
    for (setup, embedding), family in families.items():
        approaches = {weight: _usual_approach(family, weight) for weight in WEIGHTS}
        candidates = []
        for setting in groups_of(family, SETTING):
            curves = {weight: _curve(setting.conditions, weight, approaches[weight]) for weight in WEIGHTS}
            if curves := {weight: curve for weight, curve in curves.items() if len(curve) >= fewest_values}:
                name = "{large} + {small}".format_map(setting.shared)
                candidates.append(PairingScores(name, setting.conditions, curves))
        trials = [max(sizes, key=_weighted_runs) for sizes in split_by(candidates, lambda trial: trial.name).values()]
        if len(trials) > 1:
            yield PairingSet(setup, embedding, trials)


def _has_only(condition: Condition, weight: str) -> bool:
    return [each for each in WEIGHTS if condition[each] is not None] == [weight]


def _usual_approach(conditions: Sequence[Condition], weight: str) -> str | None:
    """Return the method variant with which w or mu was tried most often, so that a curve does not mix variants.

    In a tie, the method of the weight's own paper wins.
    """
    tried = Counter(each.approach for each in conditions if _has_only(each, weight))
    return max(sorted(tried), key=lambda each: (tried[each], each.startswith(_PAPERS_METHOD[weight])), default=None)


def _curve(conditions: Sequence[Condition], weight: str, approach: str | None) -> Curve:
    by_value = {each[weight]: each for each in conditions if each.approach == approach and _has_only(each, weight)}
    return {value: by_value[value] for value in sorted(by_value)}


def _weighted_runs(trial: PairingScores) -> int:
    return sum(len(condition.scores) for curve in trial.curves.values() for condition in curve.values())
