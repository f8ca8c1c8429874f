"""From a grid to its distinct runs, with every problem found before anything trains."""

import importlib.util
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from treeshift.analysis.records.runs import Run, find_runs
from treeshift.experiments.config.choices import choose
from treeshift.experiments.config.schema import Config, from_plain
from treeshift.experiments.config.unread import unread_overrides
from treeshift.experiments.data.hub import require_model
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.data.treebanks import MissingDataError
from treeshift.experiments.launch.grid import Point
from treeshift.experiments.runs.job import answers, work_left
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec, canonical, model_settings, resolve, settings_hash
from treeshift.parser.errors import SettingsError, TreeshiftError


@dataclass(frozen=True)
class Planned:
    point: Point
    spec: RunSpec
    work: str | None  # "train", "score", or None if it is done
    elsewhere: Run | None = None  # its result in `done_in`, if that is what makes it done


@dataclass
class Plan:
    """`problems`, `missing` and `notices` are ordered sets of lines."""

    points: int = 0
    runs: dict[Path, Planned] = field(default_factory=dict)
    rescores: list[Planned] = field(default_factory=list)  # source-only runs, for a further small treebank
    unplaced: set[str] = field(default_factory=set)  # runs whose data is missing
    problems: dict[str, None] = field(default_factory=dict)
    missing: dict[str, None] = field(default_factory=dict)
    notices: dict[str, None] = field(default_factory=dict)

    @property
    def pending(self) -> list[Planned]:
        return [planned for planned in (*self.runs.values(), *self.rescores) if planned.work]

    def require_sound(self) -> None:
        if self.problems or self.missing:
            raise TreeshiftError("\n".join([*self.problems, *self.missing]))


def make_plan(points: Iterable[Point], pairings: Pairings, *, in_sweep: bool) -> Plan:
    plan, seen, shelf = Plan(), set(), cache(_runs_in)
    for point in points:
        plan.points += 1
        config = from_plain(point.config)
        try:
            spec = resolve(config, pairings, in_sweep=in_sweep)
        except MissingDataError as error:
            plan.missing |= dict.fromkeys(str(error).splitlines())
            plan.unplaced.add(_identity_without_data(config))
            continue
        except TreeshiftError as error:
            plan.problems |= dict.fromkeys(str(error).splitlines())
            continue
        plan.notices |= dict.fromkeys([*spec.notices, *unread_overrides(point.overrides, spec, in_sweep=in_sweep)])
        small = spec.pairing.sides["small"].identity if spec.choices.method.trains_on == "large" else {}
        key = spec.directory, small.get("name"), small.get("version"), small.get("evaluation")
        if key not in seen:
            seen.add(key)
            planned = _planned(point, spec, shelf)
            if plan.runs.setdefault(spec.directory, planned) is not planned:
                plan.rescores.append(replace(planned, work=planned.work and "score"))
    _check_needs(plan, downloads=pairings.downloads)
    return plan


def _runs_in(folder: str) -> dict[str, Run]:
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise SettingsError(f"done_in: {folder} is not a folder.")
    return {run.name: run for run in find_runs(path).runs}


def _planned(point: Point, spec: RunSpec, shelf: Callable[[str], Mapping[str, Run]]) -> Planned:
    work, config = work_left(spec, RunDirectory(spec.directory)), spec.config
    found = shelf(config.done_in).get(spec.name) if config.done_in else None
    if work and found and answers(found.result, spec) and not config.save_model:
        return Planned(point, spec, None, found)
    return Planned(point, spec, work)


def _check_needs(plan: Plan, *, downloads: bool) -> None:
    configs = [planned.spec.config for planned in plan.pending]
    for model in sorted({str(config.embedding.model) for config in configs if config.embedding.transformer}):
        try:
            require_model(model, downloads=downloads)
        except MissingDataError as error:
            plan.missing[str(error)] = None
    if any(config.tensorboard for config in configs) and not importlib.util.find_spec("tensorboard"):
        plan.problems["tensorboard=true needs the extra: pip install '.[tensorboard]' in treeshift's folder."] = None
    for out_dir in sorted({config.out_dir for config in configs}):
        path = Path(out_dir).expanduser().absolute()
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            plan.problems[f"out_dir: {nearest} is not a folder that can be written to."] = None


def _identity_without_data(config: Config) -> str:
    choices = choose(config)
    trains_on, pairing = choices.method.trains_on, config.pairing
    data = {"choice": repr((config.domain, config.fold, config.folds, config.leak, config.subset))}
    if trains_on != "small":
        data["large"] = repr((pairing.large, pairing.extra, pairing.sources, config.size))
    if trains_on != "large":
        data["small"] = repr((pairing.small, pairing.sources, config.small_size))
    return settings_hash(canonical({**model_settings(config, choices, config.embedding.tags), **data}))
