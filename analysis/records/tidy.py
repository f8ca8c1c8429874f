"""From runs to labelled conditions, and from those to the tidy table."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from treeshift.analysis.records.conditions import Condition, Factors, RunScore, Traits
from treeshift.analysis.records.frames import frame
from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import Run, finished_under
from treeshift.parser.scoring.columns import COLUMN_OF

log = logging.getLogger(__name__)

_SECTIONS = ("method", "embedding", "recipe", "loss_weight", "sampling_weight", "task_schedule")
_SHOWN = {*_SECTIONS, "w", "mu", "seed", "data", "folds", "init", "stray_columns", "scored_on"}
_ALWAYS_SHOWN = {"favour", "weights", "max_updates"}


class _Thing(NamedTuple):
    kind: str
    name: str
    details: dict[str, Any]


class _Labels:
    """A label is a thing's name, followed by only those details in which things of that kind and name differ."""

    def __init__(self, things: Iterable[_Thing]) -> None:
        variants: dict[tuple[str, str], dict[str, dict[str, Any]]] = defaultdict(dict)
        for kind, name, details in things:
            variants[kind, name][json.dumps(details, sort_keys=True)] = details
        self._differing = {
            name: sorted(
                key
                for key in {key for details in group.values() for key in details}
                if key in _ALWAYS_SHOWN or len({json.dumps(d.get(key), sort_keys=True) for d in group.values()}) > 1
            )
            for name, group in variants.items()
        }

    def __call__(self, kind: str, name: str, details: dict[str, Any]) -> str:
        shown = [f"{key}={_brief(details[key])}" for key in self._differing[kind, name] if key in details]
        return f"{name} ({', '.join(shown)})" if shown else name


def _brief(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True).replace('"', "")


def _things(record: Record) -> dict[str, _Thing]:
    """Return everything that gets a label, by its place in the factors."""
    settings, whole, things = record.settings, record.settings.whole, {}
    for section in (section for section in _SECTIONS if section in whole):
        details = {key: value for key, value in whole[section].items() if key not in ("name", "mu")}
        things[section] = _Thing(section, whole[section].get("name", section), details)
    for key in whole.keys() - _SHOWN:
        things["recipe"].details[key] = whole[key]
    if whole["predict"]["outputs"] == ["trees"] and not whole["predict"]["tokeniser"]:  # this goes without saying
        del things["recipe"].details["predict"]
    if settings.init:
        start = {"init": record.lineage.get("init", settings.init)[-6:]}
        things["method"] = _Thing("method", f"{settings.method.name} warm-started", things["method"].details | start)
    datasets = [
        (role, role, dataset.name, dataset.version, dataset.evaluation if dataset.fold is None else None)
        for role, dataset in settings.data.items()
    ]
    datasets += [
        (f"scored {key}", t.role, t.name, t.version or "", t.evaluation if t.fold is None else None)
        for key, t in record.targets.items()
        if t.role == "small"
    ]
    for place, role, name, version, evaluation in datasets:
        version = record.lineage.get(role, version)
        details = {"data": version[:6]}
        if settings.folds:
            things["folds"] = _Thing("folds", f"{settings.folds.kind} folds", details)
            details = {}
        else:  # the same treebank has other dev and test sentences in the other role
            details["split"] = (evaluation or "")[:6]
        things[place] = _Thing(role, name, details)
    return things


def conditions_of(runs: Sequence[Run]) -> list[Condition]:
    """Group runs into conditions. A run with fold=all is a model to use, and no evidence, so it is left out.

    So is one that a fix has made anew: of two with the same settings, the one without leaks counts, or the later.
    """
    runs = [run for run in runs if not run.record.trained_on_all_folds]
    things = [_things(run.record) for run in runs]
    label = _Labels(thing for each in things for thing in each.values())
    rows = []
    for run, each in zip(runs, things):
        for key, traits, factors in _factors(run.record, {place: label(*thing) for place, thing in each.items()}):
            score = RunScore(run, key)
            trained = sum(size.sentences for size in run.record.data.values())  # fewer, if copies were left out
            rows.append((factors, traits, score, score.seed, score.fold, trained, run.record.finished))
    table = pd.DataFrame(rows, columns=["factors", "traits", "score", "seed", "fold", "trained", "finished"])
    by_precedence = table.sort_values(["trained", "finished"], ascending=[False, True])
    counted = by_precedence.drop_duplicates(["factors", "seed", "fold"], keep="last").sort_index()
    return [
        Condition(factors, group["traits"].iloc[0], list(group["score"]))
        for factors, group in counted.groupby("factors", sort=False)
    ]


def _factors(record: Record, names: dict[str, str]) -> Iterator[tuple[str, Traits, Factors]]:
    data = record.settings.data
    nouns = {"loss_weight": "weights", "task_schedule": "schedule", "sampling_weight": "sampler"}
    variant = [f"{names[key]} {noun}" for key, noun in nouns.items() if key in names]
    variant += [names["unlabelled"].replace("unlabelled", "model-labelled text", 1)] if "unlabelled" in data else []
    extra = "+".join(names[role] for role in data if role.startswith("extra"))
    for key, target in record.targets.items():
        traits = Traits.of(record.settings, target)
        yield key, traits, Factors(
            large=names.get("large"),
            small=names.get("small") or names.get(f"scored {key}") or traits.small,
            size=traits.size,
            small_size=data["small"].size if "small" in data else None,
            subset=max((dataset.subset for dataset in data.values() if dataset.size != "full"), default=None),
            extra=extra if record.settings.method.trains_on in ("all", "sources") else None,
            folds=names.get("folds", ""),
            setup=names["recipe"],
            embedding=names["embedding"],
            method=names["method"],
            variant=", ".join([*variant, "test documents in training"] if traits.leak else variant),
            w=traits.w,
            mu=traits.mu,
            treebank=traits.treebank,
            role=traits.role,
        )  # fmt: skip


def tidy_table(conditions: Sequence[Condition]) -> pd.DataFrame:
    """Return a row for each run, treebank and split."""
    rows = []
    reported = {name for condition in conditions for score in condition.scores for name in score.on("dev")}
    measures = ["las", "uas", "clas", *(name for name in COLUMN_OF if name in reported), "words"]
    for condition in conditions:
        factors, collapsed = asdict(condition.factors), condition.collapsed()
        for score in condition.scores:
            record = score.record
            stand_ins = "; ".join(f"{name}: {o.stand_in}" for name, o in record.origins.items() if o.stand_in)
            rows += [
                {
                    "run": record.name,
                    **factors,
                    "seed": score.seed,
                    "fold": score.fold,
                    "split": split,
                    **{key: score.on(split).get(key) for key in measures},
                    "joint_las": score.on(split, joint=True).las,
                    "sentences_to_best": score.target.sentences_to_best,
                    "sentences_to_stop": record.cost.sentences,
                    "cpu_seconds": record.cost.cpu_seconds,
                    "collapsed": score in collapsed,
                    "stand_ins": stand_ins,
                }
                for split in ("dev", "test")
            ]
    return frame(rows)


def load_results(folders: str | Path | Iterable[str | Path]) -> pd.DataFrame:
    """Return the finished runs and exports under one folder or several, as a row for each run, treebank and split.

    The columns are those of the runs.csv that `treeshift figures` writes. A damaged run is left out with a warning.
    """
    places = [folders] if isinstance(folders, str | Path) else folders
    found = finished_under([Path(place).expanduser() for place in places])
    for path, fault in found.damaged.items():
        log.warning("Damaged, so left out: %s: %s.", path.name, fault)
    return tidy_table(conditions_of(found.runs)).infer_objects()
