"""A condition is one combination of settings, scored on one treebank, over its seeds and folds.

Every view works on these, so runs that differ in anything else cannot be averaged together.
"""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from treeshift.analysis.records.measures import LABELS
from treeshift.analysis.records.record import Measures, Method, Record, Settings, TargetRecord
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
    """These labels are what a condition's runs share. None in the first group means that they do not depend on it."""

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
        """Return the method with its weighting, task schedule and sampler."""
        return ", ".join(filter(None, (self.method, self.variant)))


@dataclass(frozen=True)
class Traits:
    """These are a condition's settings by their plain names. Views choose by them; `Factors` groups and labels."""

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
    def of(cls, settings: Settings, target: TargetRecord) -> "Traits":
        """Return the traits of a run on one of its targets."""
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
class RunScore:
    """This is one run on one treebank. `key` is that treebank's name within the run."""

    run: Run
    key: str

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
        """Return its fold of a corpus or of the small treebank, if it is cross-validated."""
        settings = self.record.settings
        if settings.folds:
            return settings.folds.fold
        small = settings.data.get("small")
        if small and isinstance(small.fold, int):
            return small.fold
        return self.target.fold

    @property
    def target(self) -> TargetRecord:
        """Return what the run recorded of this treebank."""
        return self.record.targets[self.key]

    def on(self, split: str, *, joint: bool = False) -> Measures:
        """Return the scores on "dev" or "test", from the treebank's own best checkpoint or from the joint one."""
        return (self.record.joint if joint else self.record).scores[self.key][split]


@dataclass(eq=False)
class Condition:
    """A condition holds the scores of the runs that differ only in their seeds and folds."""

    factors: Factors
    traits: Traits
    scores: list[RunScore] = field(default_factory=list)

    @property
    def record(self) -> Record:
        """Return any one run's record, for what all of them share."""
        return self.scores[0].record

    @property
    def label(self) -> str:
        """Return the name of the measure that `las` gives."""
        return LABELS[self.scores[0].run.measure]

    @property
    def single_task(self) -> bool:
        """Return whether it learns from one treebank alone."""
        return self.record.settings.method.trains_on != "all" and not self.borrows

    @property
    def multi_task(self) -> bool:
        """Return whether it has a head for each treebank."""
        return self.record.settings.method.head_per_treebank

    @property
    def source_only(self) -> bool:
        """Return whether it is scored on the small treebank without having trained on it."""
        return self.traits.role == "small" and self.record.settings.method.trains_on in ("large", "sources")

    @property
    def borrows(self) -> bool:
        """Return whether it learns from another model, as a start or as a teacher."""
        return bool(self.record.settings.init or "unlabelled" in self.record.settings.data)

    @property
    def paper_method(self) -> str | None:
        """Return which of the first paper's four methods this is, if nothing but w was added to it."""
        traits = self.traits
        added = traits.weighting or traits.schedule or traits.sampler or traits.leak or self.borrows
        return traits.method if self.record.settings.method in _FIRST_PAPER and not added else None

    def las(self, split: str, *, joint: bool = False) -> float:
        """Return the mean LAS over the seeds, pooled over the words of the folds."""
        folds = defaultdict(list)
        for score in self.scores:
            folds[score.fold].append(score.on(split, joint=joint))
        means = [statistics.fmean(entry.las for entry in fold) for fold in folds.values()]
        return statistics.fmean(means, [fold[0].words for fold in folds.values()])

    def uas(self, split: str) -> float:
        """Return the UAS over all its runs' words."""
        found = [score.on(split) for score in self.scores]
        return statistics.fmean([each["uas"] for each in found], [each.words for each in found])

    def spread(self, split: str, *, joint: bool = False) -> dict[str, Any]:
        """Return its LAS, with the deviation, the range and the number of its runs."""
        values = [score.on(split, joint=joint).las for score in self.scores]
        deviation = statistics.stdev(values) if len(values) > 1 else None
        summary = {"las": self.las(split, joint=joint), "sd": deviation, "min": min(values), "max": max(values)}
        return {"split": split, **summary, "runs": len(values), "collapsed": len(self.collapsed())}

    def collapsed(self) -> list[RunScore]:
        """Return the runs that are far below the best of them on dev."""
        best = max(score.on("dev").las for score in self.scores)
        return [score for score in self.scores if score.on("dev").las < best - COLLAPSE]

    def mean_seconds(self, *, cpu: bool = True) -> float:
        """Return a run's mean time, in CPU seconds or by the clock."""
        costs = [score.record.cost for score in self.scores]
        return statistics.fmean(cost.cpu_seconds if cpu else cost.seconds for cost in costs)
