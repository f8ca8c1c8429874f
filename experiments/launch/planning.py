"""From a grid to its distinct runs, with every problem found before anything trains."""

import importlib.util
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.experiments.config.choices import choose
from treeshift.experiments.config.identity import canonical, model_settings, settings_hash
from treeshift.experiments.config.models import start_of
from treeshift.experiments.config.schema import Config
from treeshift.experiments.config.validation import checked
from treeshift.experiments.data.hub import model_identity, require_model
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch.finished import Finished
from treeshift.experiments.launch.grid import Point
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.spec import RunSpec, resolve
from treeshift.experiments.runs.steps import Step, Train, goals, steps_left
from treeshift.parser.errors import MissingDataError, TreeshiftError


@dataclass(frozen=True, eq=False)
class Planned:
    """This is one job: the steps that it does, and the jobs that do the other steps it needs."""

    point: Point
    spec: RunSpec
    steps: list[Step]  # none, if it is done
    after: list["Planned"] = field(default_factory=list)
    elsewhere: Run | None = None  # what makes it done, if that is an equivalent run or one in `done_in`
    shelf: str | None = None  # `done_in`, if that is where

    @property
    def trains(self) -> bool:
        """Return whether it trains a network, and does not just score a saved one."""
        return any(isinstance(step, Train) for step in self.steps)


@dataclass
class Plan:
    """A plan has a sweep's distinct runs. Its `problems`, `missing` and `notices` are ordered sets of lines."""

    points: int = 0
    runs: dict[Path, Planned] = field(default_factory=dict)  # each run's first job
    pending: list[Planned] = field(default_factory=list)
    unplaced: set[str] = field(default_factory=set)  # runs whose data is missing
    problems: dict[str, None] = field(default_factory=dict)
    missing: dict[str, None] = field(default_factory=dict)
    notices: dict[str, None] = field(default_factory=dict)

    def stages(self) -> Iterator[tuple[Planned, ...]]:
        """Yield the pending jobs, in groups that need only those before them."""
        order = TopologicalSorter({planned: planned.after for planned in self.pending})
        order.prepare()
        while stage := order.get_ready():
            yield stage
            order.done(*stage)

    def require_sound(self) -> None:
        """Raise if any setting is wrong, or any data is missing."""
        if self.problems or self.missing:
            raise TreeshiftError("\n".join([*self.problems, *self.missing]))


def make_plan(points: Sequence[Point], pairings: Pairings, *, in_sweep: bool) -> Plan:
    """Find the distinct runs of these points, what is left to do of each, and every problem."""
    plan, seen, finished = Plan(), set(), Finished()
    owners: dict[Hashable, Planned] = {}
    firsts: dict[tuple[Path, str], RunSpec] = {}
    for point in points:
        plan.points += 1
        try:
            config = checked(point.config)
            spec = resolve(config, pairings, in_sweep=in_sweep)
        except MissingDataError as error:
            plan.missing |= dict.fromkeys(str(error).splitlines())
            plan.unplaced.add(_identity_without_data(config))
            continue
        except TreeshiftError as error:
            plan.problems |= dict.fromkeys(str(error).splitlines())
            continue
        plan.notices |= dict.fromkeys([*spec.notices, *_unread_overrides(point, spec)])
        first = firsts.setdefault((spec.directory.parent, spec.essence), spec)
        if first.name != spec.name and not spec.guests:
            continue
        if (key := tuple(step.key for step in goals(spec))) not in seen:
            seen.add(key)
            planned = _planned(point, spec, owners, finished)
            plan.runs.setdefault(spec.directory, planned)
            if planned.steps:
                plan.pending.append(planned)
            owners |= {step.key: planned for step in planned.steps}
    if _check_needs(plan, downloads=pairings.downloads):
        return make_plan(points, pairings, in_sweep=in_sweep)  # a transformer's config has a say in the name
    return plan


def _unread_overrides(point: Point, spec: RunSpec) -> Iterator[str]:
    for key in (line.lstrip("+").partition("=")[0] for line in point.given):
        if key in spec.unread:
            yield f"{key} has no effect with {spec.unread[key]}."
        elif (
            key.startswith("recipe.by_size.")
            and getattr(spec.config.recipe, name := key.split(".")[2], None) is not None
        ):
            yield f"{key} has no effect while recipe.{name} is set. Add recipe.{name}=null."
    if spec.recipe.name == "striebel2024" and spec.config.embedding.transformer != "finetuned":
        yield "recipe=striebel2024 has rates for embedding=bert; an LSTM learns slowly at them."


def _planned(point: Point, spec: RunSpec, owners: Mapping[Hashable, Planned], finished: Finished) -> Planned:
    steps = steps_left(spec, lambda each: RunDirectory(each.directory).state(verified=not each.in_sweep))
    if steps and (found := finished.find(spec)):
        return Planned(point, spec, [], [], *found)
    own = [step for step in steps if step.key not in owners]
    return Planned(point, spec, own, [owners[step.key] for step in steps if step.key in owners])


def _needs_hub(config: Config) -> bool:
    start = start_of(config)
    return bool(config.embedding.transformer) and not (start and start.shape.encoder)


def _check_needs(plan: Plan, *, downloads: bool) -> bool:
    """Add the problems of missing transformers, packages and folders, and return whether anything was downloaded."""
    configs, fetched = [planned.spec.config for planned in plan.pending], False
    for model in sorted({str(config.embedding.model) for config in configs if _needs_hub(config)}):
        try:
            fetched |= require_model(model, downloads=downloads)
        except MissingDataError as error:
            plan.missing[str(error)] = None
    if any(config.tensorboard for config in configs) and not importlib.util.find_spec("tensorboard"):
        plan.problems["tensorboard=true needs the extra: pip install '.[tensorboard]' in treeshift's folder."] = None
    for out_dir in sorted({config.out_dir for config in configs}):
        path = Path(out_dir).expanduser().absolute()
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            plan.problems[f"out_dir: {nearest} is not a folder that can be written to."] = None
    return fetched


def _identity_without_data(config: Config) -> str:
    choices = choose(config)
    trains_on, pairing = choices.method.trains_on, config.pairing
    data = {"choice": repr((config.domain, config.fold, config.folds, config.leak, config.subset))}
    if trains_on != "small":
        data["large"] = repr((pairing.large, pairing.extra, pairing.sources, config.size))
    if trains_on not in ("large", "sources"):
        data["small"] = repr((pairing.small, pairing.sources, config.small_size))
    return settings_hash(
        canonical({**model_settings(config, choices, config.embedding.tags, model_identity(config.embedding)), **data})
    )
