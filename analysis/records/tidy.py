"""Runs as cells: one condition, scored on one treebank, over its seeds and folds.

Every view works on cells, so runs that differ in anything else cannot be averaged together.
"""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from treeshift.analysis.records.runs import Run
from treeshift.analysis.views.artifacts import frame

COLLAPSE = 30  # LAS below a run's peers; Dakota et al. 2021, footnote 5
_SECTIONS = ("method", "embedding", "recipe", "loss_weight", "sampling_weight", "task_schedule")
_SHOWN = {*_SECTIONS, "w", "mu", "seed", "data", "folds"}
_ALWAYS_SHOWN = {"favour", "weights", "max_updates"}


@dataclass(frozen=True)
class Factors:
    """What a cell's runs share. None in the first group means that the runs do not depend on it."""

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


@dataclass(frozen=True, eq=False)
class Score:
    """One run on one treebank. `key` is that treebank's name within the run."""

    run: Run
    key: str

    @property
    def seed(self) -> int:
        return self.run.result["settings"]["seed"]

    @property
    def fold(self) -> int | None:
        return self.run.result["settings"].get("folds", {}).get("fold")

    @property
    def target(self) -> dict[str, Any]:
        return self.run.result["targets"][self.key]

    def on(self, split: str, *, joint: bool = False) -> dict[str, float]:
        return (self.run.result["joint"] if joint else self.run.result)["scores"][self.key][split]


@dataclass(eq=False)
class Cell:
    factors: Factors
    scores: list[Score] = field(default_factory=list)

    @property
    def result(self) -> dict[str, Any]:
        """Any one run's result, for what all of them share."""
        return self.scores[0].run.result

    @property
    def method(self) -> str:
        return self.result["settings"]["method"]["name"]

    def las(self, split: str, *, joint: bool = False) -> float:
        """The mean over seeds, pooled over the words of the folds."""
        folds = defaultdict(list)
        for score in self.scores:
            folds[score.fold].append(score.on(split, joint=joint))
        means = [statistics.fmean(entry["las"] for entry in fold) for fold in folds.values()]
        return statistics.fmean(means, [fold[0]["words"] for fold in folds.values()])

    def spread(self, split: str, *, joint: bool = False) -> dict[str, Any]:
        values = [score.on(split, joint=joint)["las"] for score in self.scores]
        deviation = statistics.stdev(values) if len(values) > 1 else None
        summary = {
            "las": self.las(split, joint=joint),
            "sd": deviation,
            "min": min(values),
            "max": max(values),
        }
        return {"split": split, **summary, "runs": len(values), "collapsed": len(self.collapsed())}

    def collapsed(self) -> list[Score]:
        best = max(score.on("dev")["las"] for score in self.scores)
        return [score for score in self.scores if score.on("dev")["las"] < best - COLLAPSE]

    def mean_cost(self, key: str) -> float:
        return statistics.fmean(score.run.result["cost"][key] for score in self.scores)


class _Labels:
    """A thing's name, followed by only those details in which things of that name differ."""

    def __init__(self, things: Iterable[tuple[str, dict[str, Any]]]) -> None:
        variants = defaultdict(dict)  # type: ignore[var-annotated]
        for name, details in things:
            variants[name][json.dumps(details, sort_keys=True)] = details
        self._differing = {
            name: sorted(
                key
                for key in {key for details in group.values() for key in details}
                if key in _ALWAYS_SHOWN or len({json.dumps(d.get(key), sort_keys=True) for d in group.values()}) > 1
            )
            for name, group in variants.items()
        }

    def __call__(self, name: str, details: dict[str, Any]) -> str:
        shown = [f"{key}={_brief(details[key])}" for key in self._differing[name] if key in details]
        return f"{name} ({', '.join(shown)})" if shown else name


def _brief(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True).replace('"', "")


def _things(run: Run) -> dict[str, tuple[str, dict[str, Any]]]:
    """Everything that gets a label, by its place in the factors."""
    settings, things = run.result["settings"], {}
    for section in (section for section in _SECTIONS if section in settings):
        details = {key: value for key, value in settings[section].items() if key not in ("name", "mu")}
        things[section] = settings[section].get("name", section), details
    things["recipe"][1].update({key: value for key, value in settings.items() if key not in _SHOWN})
    sides = dict(settings["data"])
    sides |= {f"scored {key}": target for key, target in run.result["targets"].items() if target["role"] == "small"}
    for place, side in sides.items():
        details = {"data": side["version"][:6]}
        if "folds" in settings:
            things["folds"] = f"{settings['folds']['kind']} folds", details
            details = {}
        else:  # the same treebank has other dev and test sentences in the other role
            details["split"] = side["evaluation"][:6]
        role = "small" if place.startswith("scored") else place
        things[place] = f"{role}\t{side['name']}", details
    return things


def cells_of(runs: Sequence[Run]) -> list[Cell]:
    things = [_things(run) for run in runs]
    kind = {section: f"{section}\t" for section in _SECTIONS}
    label = _Labels((kind.get(place, "") + name, d) for each in things for place, (name, d) in each.items())
    cells: dict[Factors, Cell] = {}
    for run, each in zip(runs, things):
        names = {p: label(kind.get(p, "") + name, d).rpartition("\t")[2] for p, (name, d) in each.items()}
        for key, factors in _factors(run, names):
            cells.setdefault(factors, Cell(factors)).scores.append(Score(run, key))
    return list(cells.values())


def _factors(run: Run, names: dict[str, str]) -> Iterator[tuple[str, Factors]]:
    settings = run.result["settings"]
    data, trains_on = settings["data"], settings["method"].get("trains_on")
    subsets = {side.get("subset", "first") for side in data.values() if side["size"] != "full"}
    variant = [f"{names[key]} weights" for key in ("loss_weight",) if key in names]
    variant += [f"{names[key]} schedule" for key in ("task_schedule",) if key in names]
    variant += [f"{names[key]} sampler" for key in ("sampling_weight",) if key in names]
    variant += ["test documents in training"] if data.get("small", {}).get("leak") else []
    for key, target in run.result["targets"].items():
        small = names.get("small") or names.get(f"scored {key}")
        yield key, Factors(
            large=names.get("large"),
            small=small or data["large"].get("without"),
            size=data.get("large", {}).get("size"),
            small_size=data.get("small", {}).get("size"),
            subset=max(subsets, default=None),
            extra=None if trains_on else "+".join(name for place, name in names.items() if place.startswith("extra")),
            folds=names.get("folds", ""),
            setup=names["recipe"],
            embedding=names["embedding"],
            method=names["method"],
            variant=", ".join(variant),
            w=settings.get("w"),
            mu=settings.get("mu"),
            treebank=target["name"],
            role=target["role"],
        )  # fmt: skip


def tidy_table(cells: Sequence[Cell]) -> pd.DataFrame:
    """A row for each run, treebank and split."""
    rows = []
    for cell in cells:
        factors, collapsed = asdict(cell.factors), cell.collapsed()
        for score in cell.scores:
            result = score.run.result
            stand_ins = "; ".join(f"{n}: {o['stand_in']}" for n, o in result["origins"].items() if o["stand_in"])
            rows += [
                {
                    "run": score.run.name,
                    **factors,
                    "seed": score.seed,
                    "fold": score.fold,
                    "split": split,
                    **{key: score.on(split)[key] for key in ("las", "uas", "clas", "words")},
                    "joint_las": score.on(split, joint=True)["las"],
                    "sentences_to_best": score.target["sentences_to_best"],
                    "sentences_to_stop": result["cost"]["sentences"],
                    "cpu_seconds": result["cost"]["cpu_seconds"],
                    "collapsed": score in collapsed,
                    "stand_ins": stand_ins,
                }
                for split in ("dev", "test")
            ]
    return frame(rows)
