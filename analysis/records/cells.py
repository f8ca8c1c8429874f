"""A cell: one condition, scored on one treebank, over its seeds and folds.

Every view works on cells, so runs that differ in anything else cannot be averaged together.
"""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from treeshift.analysis.records.measures import LABELS
from treeshift.analysis.records.record import Measures, Method, Record, Settings, Target
from treeshift.analysis.records.runs import Run

COLLAPSE = 30  # LAS below a run's peers; Dakota et al. 2021, footnote 5
_FIRST_PAPER = (
    Method("stl_large", trains_on="large"),
    Method("stl_small", trains_on="small"),
    Method("mtl_shared", head_per_treebank=True),
    Method("mtl_unshared", head_per_treebank=True, shared_mlp=False),
)


@dataclass(frozen=True)
class Factors:
    """What a cell's runs share, as labels. None in the first group means that the runs do not depend on it."""

    large: str | None
    small: str | None
    size: int | str | None
    small_size: int | str | None
    subset: str | None
    extra: str | None

    folds: str  # empty unless cross-validated
    setup: str  # the recipe, and whatever else differs between runs
    embedding: str
    method: str
    variant: str  # the weighting, task schedule and sampler
    w: float | None
    mu: float | None
    treebank: str
    role: str

    @property
    def approach(self) -> str:
        return ", ".join(filter(None, (self.method, self.variant)))


@dataclass(frozen=True)
class Traits:
    """A cell's settings by their plain names. Views choose by these; `Factors` only groups and labels."""

    large: str | None
    small: str | None
    size: int | str | None
    treebank: str
    role: str
    method: str
    embedding: str
    folds: str | None
    weighting: str | None
    schedule: str | None
    sampler: str | None
    favour: str | None
    leak: bool
    w: float | None
    mu: float | None

    @classmethod
    def of(cls, settings: Settings, target: Target) -> "Traits":
        large, small = settings.data.get("large"), settings.data.get("small")
        scored = target.name if target.role == "small" else large.without if large else None
        weighting, schedule, sampler = (
            (node.name or "unnamed") if node else None
            for node in (settings.loss_weight, settings.task_schedule, settings.sampling_weight)
        )
        return cls(
            large=large.name if large else None,
            small=small.name if small else scored,
            size=large.size if large else None,
            treebank=target.name,
            role=target.role,
            method=settings.method.name,
            embedding=settings.embedding.name,
            folds=settings.folds.kind if settings.folds else None,
            weighting=weighting,
            schedule=schedule,
            sampler=sampler,
            favour=settings.sampling_weight.favour if settings.sampling_weight else None,
            leak=bool(small and small.leak),
            w=settings.w,
            mu=settings.mu,
        )


@dataclass(frozen=True, eq=False)
class Score:
    """One run on one treebank. `key` is that treebank's name within the run."""

    run: Run
    key: str

    @property
    def record(self) -> Record:
        return self.run.record

    @property
    def seed(self) -> int:
        return self.record.settings.seed

    @property
    def fold(self) -> int | None:
        folds, small = self.record.settings.folds, self.record.settings.data.get("small")
        return folds.fold if folds else small.fold if small and isinstance(small.fold, int) else self.target.fold

    @property
    def target(self) -> Target:
        return self.record.targets[self.key]

    def on(self, split: str, *, joint: bool = False) -> Measures:
        return (self.record.joint if joint else self.record).scores[self.key][split]


@dataclass(eq=False)
class Cell:
    factors: Factors
    traits: Traits
    scores: list[Score] = field(default_factory=list)

    @property
    def record(self) -> Record:
        """Any one run's record, for what all of them share."""
        return self.scores[0].record

    @property
    def label(self) -> str:
        """Of the measure that `las` gives."""
        return LABELS[self.scores[0].run.measure]

    @property
    def single_task(self) -> bool:
        return self.record.settings.method.trains_on != "all" and not self.borrows

    @property
    def multi_task(self) -> bool:
        return self.record.settings.method.head_per_treebank

    @property
    def source_only(self) -> bool:
        return self.traits.role == "small" and self.record.settings.method.trains_on in ("large", "sources")

    @property
    def borrows(self) -> bool:
        """Whether it learns from another model, as a start or as a teacher."""
        return bool(self.record.settings.init or "unlabelled" in self.record.settings.data)

    @property
    def paper_method(self) -> str | None:
        """Which of the first paper's four methods this is, if nothing but w was added to it."""
        traits = self.traits
        added = traits.weighting or traits.schedule or traits.sampler or traits.leak or self.borrows
        return traits.method if self.record.settings.method in _FIRST_PAPER and not added else None

    def las(self, split: str, *, joint: bool = False) -> float:
        """The mean over seeds, pooled over the words of the folds."""
        folds = defaultdict(list)
        for score in self.scores:
            folds[score.fold].append(score.on(split, joint=joint))
        means = [statistics.fmean(entry.las for entry in fold) for fold in folds.values()]
        return statistics.fmean(means, [fold[0].words for fold in folds.values()])

    def uas(self, split: str) -> float:
        found = [score.on(split) for score in self.scores]
        return statistics.fmean([each["uas"] for each in found], [each.words for each in found])

    def spread(self, split: str, *, joint: bool = False) -> dict[str, Any]:
        values = [score.on(split, joint=joint).las for score in self.scores]
        deviation = statistics.stdev(values) if len(values) > 1 else None
        summary = {"las": self.las(split, joint=joint), "sd": deviation, "min": min(values), "max": max(values)}
        return {"split": split, **summary, "runs": len(values), "collapsed": len(self.collapsed())}

    def collapsed(self) -> list[Score]:
        best = max(score.on("dev").las for score in self.scores)
        return [score for score in self.scores if score.on("dev").las < best - COLLAPSE]

    def mean_seconds(self, *, cpu: bool = True) -> float:
        costs = [score.record.cost for score in self.scores]
        return statistics.fmean(cost.cpu_seconds if cpu else cost.seconds for cost in costs)
