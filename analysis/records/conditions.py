"""The results table: a row for each run and treebank, grouped into conditions.

A *condition* is the runs that differ only in seed and fold, scored on one treebank. Only those are ever averaged.
"""

import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from treeshift.analysis.records.columns import (
    BY_SIZE,
    COMPONENTS,
    DATA_OPTIONS,
    Values,
    columns_of,
    without_constant_details,
)
from treeshift.analysis.records.labels import setup_label, variant_label
from treeshift.analysis.records.measures import COSTS, SIZES, label_of, value_of
from treeshift.analysis.records.record import Measures, Method, Record, TargetRecord
from treeshift.analysis.records.runs import Run
from treeshift.parser.errors import DataError

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

COLLAPSE = 30  # LAS below a run's peers; Dakota et al. 2021, footnote 5
_NEAR = 0.01
_FIRST_PAPER = (
    Method("stl_large", trains_on="large"),
    Method("stl_small", trains_on="small"),
    Method("mtl_shared", head_per_treebank=True),
    Method("mtl_unshared", head_per_treebank=True, shared_mlp=False),
)


def split_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items in lists, by their key."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True, eq=False)
class Score:
    """One run on one treebank, under one measure. `columns` has its settings."""

    run: Run
    treebank: str
    columns: Values
    measure: str = "las"

    @property
    def record(self) -> Record:
        """Return the run's record."""
        return self.run.record

    @property
    def seed(self) -> int:
        """Return the run's seed."""
        return self.record.settings.seed

    @property
    def fold(self) -> int | None:
        """Return the score's fold of a corpus or of the small treebank, if it is cross-validated."""
        return self.columns["fold"]

    @property
    def target(self) -> TargetRecord:
        """Return the run's record of this treebank, such as its role, its fold and its test set's digest."""
        return self.record.targets[self.treebank]

    @property
    def test_set(self) -> str:
        """Return the digest of its dev and test sentences."""
        return self.target.evaluation

    def on(self, split: str, *, joint: bool = False) -> Measures:
        """Return all scores on "dev" or "test", from the treebank's own best checkpoint or from the joint one."""
        return (self.record.joint if joint else self.record).scores[self.treebank][split]

    def value(self, split: str, *, joint: bool = False) -> float:
        """Return the value of the measure, such as LAS, on a split."""
        joint_value = self.on(split, joint=True).get(self.measure) if joint else None
        found = value_of(self.record, self.treebank, split, self.measure) if joint_value is None else joint_value
        assert found is not None
        return found


@dataclass(frozen=True, eq=False)
class Condition:
    """The scores of the runs that differ only in seed and fold. `condition["recipe.lr"]` gives a column.

    key: what identifies it among the conditions that it was loaded with.
    """

    key: Values
    scores: list[Score]

    def __getitem__(self, column: str) -> Any:
        return self.scores[0].columns.get(column)

    def accepts(self, column: str, value: Any) -> bool:
        """Return whether an identifying column has this value.

        A value from `recipe.by_size` also equals the number that it resolved to.
        """
        own = self.key.get(column)
        return bool(own == value or (own == BY_SIZE and self[column] == value))

    def only(self, scores: Iterable[Score]) -> "Condition":
        """Return the condition with just these scores."""
        return self if (kept := list(scores)) == self.scores else replace(self, scores=kept)

    @property
    def record(self) -> Record:
        """Return the first run's record, for reading the settings that all the runs share."""
        return self.scores[0].record

    @property
    def measure(self) -> str:
        """Return the name of the score or cost that this condition averages, such as "las"."""
        return self.scores[0].measure

    @property
    def label(self) -> str:
        """Return the display name of the condition's measure."""
        return label_of(self.measure)

    @cached_property
    def test_sets(self) -> frozenset[str]:
        """Return the digests of the sentences that it is scored on, one for each fold."""
        return frozenset(score.test_set for score in self.scores)

    @property
    def approach(self) -> str:
        """Return a label of the method and its additions, such as a sampler or a warm start, without w and mu."""
        return ", ".join(filter(None, (self["method"], self["variant"])))

    @property
    def borrows(self) -> bool:
        """Return whether the condition learns from another model, as a start or as a teacher."""
        return bool(self["init"] or self["unlabelled"])

    @property
    def single_task(self) -> bool:
        """Return whether the condition learns from one treebank alone."""
        return self.record.settings.method.trains_on != "all" and not self.borrows

    @property
    def multi_task(self) -> bool:
        """Return whether the condition has a head for each treebank."""
        return self.record.settings.method.head_per_treebank

    @property
    def is_baseline(self) -> bool:
        """Return whether the method runs with no loss weights, sampling weights, plug-ins or unlabelled text.

        As in Striebel et al. 2024, a constant mu that equals the target's share of the data is no weight.
        """
        if self["sampling_weight"] in ("paper", "rounds") and not self["sampling_weight.favour"]:
            unweighted = abs(self["mu"] - statistics.fmean(s.record.natural_share for s in self.scores)) < _NEAR
        else:
            unweighted = not self["sampling_weight"]
        added = [self[column] for column in (*COMPONENTS, "unlabelled", "leak") if column != "sampling_weight"]
        if sampler := self.record.settings.whole["method"].get("sampler"):  # as `method=recommended` has
            added.append(sampler["_target_"] != "FineTuning")
        return unweighted and self["w"] is None and not any(added)

    @property
    def paper_method(self) -> str | None:
        """Return which of the four methods of Dakota et al. 2021 this is, or None if more than w was added to it."""
        return self["method"] if self.record.settings.method in _FIRST_PAPER and not self["variant"] else None

    def mean(self, split: str, *, joint: bool = False) -> float:
        """Return the mean of its measure over the seeds. A score is pooled over the words of the folds."""
        folds = split_by(self.scores, lambda score: score.fold).values()
        means = [statistics.fmean(score.value(split, joint=joint) for score in fold) for fold in folds]
        return statistics.fmean(means, None if self.measure in COSTS else [fold[0].on(split).words for fold in folds])

    def by(self, measure: str) -> "Condition":
        """Return the condition under another measure."""
        return replace(self, scores=[replace(score, measure=measure) for score in self.scores])

    def spread(self, split: str, *, joint: bool = False) -> dict[str, Any]:
        """Return the condition's mean, with the standard deviation, the range and the number of its runs."""
        values = [score.value(split, joint=joint) for score in self.scores]
        deviation = statistics.stdev(values) if len(values) > 1 else None
        summary = {self.measure: self.mean(split, joint=joint), "sd": deviation, "min": min(values), "max": max(values)}
        return {"split": split, **summary, "runs": len(values), "collapsed": len(self.collapsed())}

    def collapsed(self) -> list[Score]:
        """Return the runs whose dev LAS is over 30 points below that of the condition's best run."""
        best = max(score.on("dev").las for score in self.scores)
        return [score for score in self.scores if score.on("dev").las < best - COLLAPSE]

    def mean_seconds(self, *, cpu: bool = True) -> float:
        """Return a run's mean time, in CPU seconds or by the clock."""
        costs = [score.record.cost for score in self.scores]
        return statistics.fmean(cost.cpu_seconds if cpu else cost.seconds for cost in costs)


def conditions_of(runs: Sequence[Run], measure: str = "las") -> list[Condition]:
    """Group the runs that have a measure into conditions. A run with fold=all has no test set, and is left out."""
    if len({run.record.metrics.get(measure) for run in runs} - {None}) > 1:
        raise DataError(
            f"The metric {measure} was computed by different code or arguments in these runs. Repeat their commands "
            "with one definition of it, which trains nothing."
        )
    grouped: dict[frozenset[tuple[str, Any]], list[Score]] = defaultdict(list)
    for run in (run for run in runs if not run.record.trained_on_all_folds):
        values, identity = columns_of(run.record)
        for treebank, target in run.record.targets.items():
            own: Values = {"treebank": treebank, "role": target.role}
            if target.role == "small" and target.fold is None and not values["folds"]:
                own["small.test_set"] = target.evaluation[:6]
            fold = {"fold": target.fold} if values["fold"] is None else {}
            if value_of(run.record, treebank, "test", measure) is not None:
                grouped[frozenset((identity | own).items())].append(Score(run, treebank, values | own | fold, measure))
    if runs and not grouped and measure != "las":
        raise DataError(f"None of these runs has the measure {measure}. They have: {', '.join(measures_of(runs))}.")
    conditions = _separated([Condition(dict(key), scores) for key, scores in grouped.items()])
    keys = without_constant_details([condition.key for condition in conditions])
    conditions = [Condition(key, condition.scores) for key, condition in zip(keys, conditions)]
    for condition in conditions:
        key, sampler = condition.key, condition["sampling_weight"]
        derived = {column: value for column, value in key.items() if column.startswith("recipe.by_size.")}
        derived |= {"setup": setup_label(key), "variant": variant_label(key, sampler)}
        for score in condition.scores:
            score.columns.update(derived)
    return conditions


def measures_of(runs: Iterable[Run]) -> list[str]:
    """Return the measures that any of these runs has."""
    names = {name: None for run in runs for splits in run.scores.values() for name in splits.test if name not in SIZES}
    return [*names, "joint_las", *COSTS]


def _draw(score: Score) -> tuple[Any, ...]:
    """Return the fold and a random subset's seed, which may change the training data within a condition."""
    return score.fold, score.seed if score.columns.get("subset") == "random" else None


def _training_sets(score: Score) -> tuple[Any, ...]:
    return tuple(dataset.get("training") for dataset in score.record.settings.whole["data"].values())


def _has_dropped_duplicates(condition: Condition) -> bool:
    return any(origin.copies for score in condition.scores for origin in score.record.origins.values())


def _split(condition: Condition, column: str) -> list[Condition]:
    """Split a condition by a non-identifying column, such as `precision`, into one condition for each value.

    Formats 1 and 2 do not record the options for reading data, so such runs join the other runs of their condition.
    The exception is a run that kept duplicates which another has dropped.
    """
    is_recorded = column not in DATA_OPTIONS or (column == "drop_copies" and _has_dropped_duplicates(condition))
    known = {score: score.columns.get(column) for score in condition.scores if is_recorded or score.record.launch}
    if not known:
        return [condition]
    first = next(iter(known.values()))
    by_value = split_by(condition.scores, lambda score: known.get(score, first))
    return [Condition(condition.key | {column: value}, scores) for value, scores in by_value.items()]


def _is_mixed(condition: Condition) -> bool:
    """Return whether its runs differ in more than seed and fold, although their identifying columns are equal."""
    scores = condition.scores
    if len({(score.seed, score.fold) for score in scores}) < len(scores):
        return True
    if _has_dropped_duplicates(condition) and any(
        score.record.launch and not score.columns["drop_copies"] for score in scores
    ):
        return True
    known = {(_draw(score), digests) for score in scores if all(digests := _training_sets(score))}
    return len(known) > len({draw for draw, _ in known})


def _separated(conditions: list[Condition]) -> list[Condition]:
    """Split the conditions whose runs differ in more than seed and fold, by data options or precision.

    So a sweep that went on in another precision stays whole, and a sweep over `precision` is kept apart. Runs that no
    column tells apart, such as two of one name from different machines, are numbered in the column `replicate`.
    """
    for column in (*DATA_OPTIONS, "precision", "replicate"):
        if not (mixed := list(filter(_is_mixed, conditions))):
            break
        if column == "replicate":
            for condition in conditions:
                _number_replicates(condition, condition in mixed)
        if column == "precision" and not _is_precision_swept(conditions):
            continue
        if any(len(_split(condition, column)) > 1 for condition in mixed):
            conditions = [part for condition in conditions for part in _split(condition, column)]
    return conditions


def _is_precision_swept(conditions: Sequence[Condition]) -> bool:
    """Return whether most runs of the rarer precision were also trained in the other one.

    A sweep that continues in another precision may repeat a few runs too, such as a source-only run for its model.
    """
    trained = defaultdict(set)
    for number, condition in enumerate(conditions):
        for score in condition.scores:
            trained[score.columns["precision"]].add((number, score.seed, score.fold))
    return 2 * len(set.intersection(*trained.values())) > min(map(len, trained.values()))


def _number_replicates(condition: Condition, is_mixed: bool) -> None:
    versions: dict[Any, list[Any]] = defaultdict(list)
    taken = set()
    for score in sorted(condition.scores, key=lambda score: score.record.finished):
        if (digests := _training_sets(score)) not in (known := versions[_draw(score)]):
            known.append(digests)
        number = 1 + is_mixed * known.index(digests)
        while (number, score.seed, score.fold) in taken:
            number += 1
        taken.add((number, score.seed, score.fold))
        score.columns["replicate"] = number
