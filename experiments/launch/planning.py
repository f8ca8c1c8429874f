"""From a grid to its distinct runs, with every problem found before anything trains."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.conf.schema import Config
from treeshift.experiments.config.choices import choose
from treeshift.experiments.config.identity import canonical, model_settings, settings_hash
from treeshift.experiments.config.models import start_of
from treeshift.experiments.config.overrides import key_of
from treeshift.experiments.config.validation import checked
from treeshift.experiments.data.hub import model_identity, require_model
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.launch import unknown_scripts
from treeshift.experiments.launch.grid import Point
from treeshift.experiments.runs.metrics import check_metrics
from treeshift.experiments.runs.spec import RunSpec, resolve
from treeshift.experiments.runs.stored import StoredRuns
from treeshift.experiments.trackers.tracking import missing_extra, tracker_of
from treeshift.parser.errors import MissingDataError, TreeshiftError


@dataclass(frozen=True, eq=False)
class Planned:
    """One distinct run of a sweep. `done` is its result, if it has one already."""

    point: Point
    spec: RunSpec
    directory: Path  # where it is, or is to be done
    done: Run | None = None
    after: Path | None = None  # the pending run whose model it scores

    @property
    def trains(self) -> bool:
        """Return whether the run still needs to train a network."""
        return not self.done and not self.spec.scored_on


@dataclass
class Plan:
    """A plan has a sweep's distinct runs. Its `problems`, `missing` and `notices` are ordered sets of lines."""

    points: int = 0
    runs: list[Planned] = field(default_factory=list)
    without_data: set[str] = field(default_factory=set)  # runs whose data is missing
    problems: dict[str, None] = field(default_factory=dict)
    missing: dict[str, None] = field(default_factory=dict)
    notices: dict[str, None] = field(default_factory=dict)

    @property
    def pending(self) -> list[Planned]:
        """Return the runs that are not done."""
        return [planned for planned in self.runs if not planned.done]

    @property
    def evaluations(self) -> int:
        """Return the number of runs that only score another run's model."""
        return sum(bool(planned.spec.scored_on) for planned in self.runs)

    def stages(self) -> list[list[Planned]]:
        """Return the pending runs that can start now, and then those that wait for their models."""
        pending = self.pending
        return [[each for each in pending if not each.after], [each for each in pending if each.after]]

    def require_sound(self) -> None:
        """Raise if any setting is invalid, or any data is missing."""
        if self.problems or self.missing:
            raise TreeshiftError("\n".join([*self.problems, *self.missing]))


def make_plan(points: Sequence[Point], pairings: Pairings, *, in_sweep: bool) -> Plan:
    """Find the distinct runs of these points, which of them are done, and every problem."""
    plan = Plan(points=len(points))
    by_training = defaultdict[Path, list[tuple[Point, RunSpec]]](list)
    for point in points:
        try:
            config = checked(point.config)
            if point.auto_precision and config.precision == "auto":
                config = replace(config, precision=point.auto_precision)
            spec = resolve(config, pairings, in_sweep=in_sweep)
            check_metrics(spec)
            if unknown_scripts.is_unreadable(spec, downloads=pairings.downloads):
                plan.notices[unknown_scripts.notice_of(spec)] = None
        except MissingDataError as error:
            plan.missing |= dict.fromkeys(str(error).splitlines())
            plan.without_data |= _runs_without_data(config)
            continue
        except TreeshiftError as error:
            plan.problems |= dict.fromkeys(str(error).splitlines())
            continue
        plan.notices |= dict.fromkeys([*spec.notices, *_unread_overrides(point, spec)])
        by_training[spec.directory].append((point, spec))
    stored = StoredRuns()
    for alike in by_training.values():
        plan.runs += _runs_in_either_precision(alike, stored, by_training.keys())
    _check_needs(plan, downloads=pairings.downloads)
    return plan


def _runs_in_either_precision(
    alike: Sequence[tuple[Point, RunSpec]], stored: StoredRuns, asked_for: Collection[Path]
) -> list[Planned]:
    """Return the points' runs.

    With `precision=auto`, a run that finished in the other precision, or began in float32, is reused.
    """
    runs, spec = _runs_of(alike, stored), alike[0][1]
    if runs[0].done or any(point.config["precision"] != "auto" for point, _ in alike) or not stored.may_have(spec):
        return runs
    other = "fp32" if spec.settings["precision"] == "bf16" else "bf16"
    twins = [(point, replace(each, config=replace(each.config, precision=other))) for point, each in alike]
    if twins[0][1].directory in asked_for:
        return runs
    found = _runs_of(twins, stored)
    is_begun = other == "fp32" and stored.is_begun(twins[0][1]) and not stored.is_begun(spec)
    return found if found[0].done or is_begun else runs


def _runs_of(alike: Sequence[tuple[Point, RunSpec]], stored: StoredRuns) -> list[Planned]:
    """Return the training run that these points share, followed by each run that only evaluates its model."""
    scorings: dict[str, Planned] = {}
    for point, spec in alike:
        if (scoring := spec.scoring_run) and scoring.name not in scorings:
            scorings[scoring.name] = _planned(point, scoring, stored.find(scoring), stored)
    point, spec = max(alike, key=lambda pair: pair[1].keeps_model(single=False))
    if not all(planned.done for planned in scorings.values()):
        done = stored.find_with_model(spec, verified=True)
    elif any(each.config.save_model for _, each in alike):
        done = stored.find_with_model(spec, verified=not spec.in_sweep)
    else:
        done = stored.find(spec)
    training = _planned(point, spec, done, stored)
    after = None if done else training.directory
    return [training, *(replace(planned, after=after) for planned in scorings.values())]


def _planned(point: Point, spec: RunSpec, done: Run | None, stored: StoredRuns) -> Planned:
    if done is None:
        return Planned(point, spec, stored.free_directory(spec))
    return Planned(point, spec, spec.directory if done.exported else done.path, done)


def _unread_overrides(point: Point, spec: RunSpec) -> Iterator[str]:
    for key in point.inapplicable:
        group = key.partition(".")[0]
        option = point.config[group].get("name") or "+".join(k for k, v in point.config[group].items() if v) or "none"
        yield f"{key} has no effect with {group}={option}, which has no such argument."
    for key in map(key_of, point.given):
        if key in spec.unread:
            yield f"{key} has no effect with {spec.unread[key]}."
        elif (
            key.startswith("recipe.by_size.")
            and getattr(spec.config.recipe, name := key.split(".")[2], None) is not None
        ):
            yield f"{key} has no effect while recipe.{name} is set. Add recipe.{name}=null."
    if spec.recipe.name == "striebel2024" and spec.config.embedding.transformer != "finetuned":
        yield "recipe=striebel2024 has learning rates for embedding=bert; an LSTM learns slowly at them."


def _needs_hub(config: Config) -> bool:
    start = start_of(config)
    return bool(config.embedding.transformer) and not (start and start.shape.encoder)


def _check_needs(plan: Plan, *, downloads: bool) -> None:
    """Add the problems of missing transformers, packages and folders."""
    configs = [planned.spec.config for planned in plan.pending]
    for model in sorted({str(config.embedding.model) for config in configs if _needs_hub(config)}):
        try:
            require_model(model, downloads=downloads)
        except MissingDataError as error:
            plan.missing[str(error)] = None
    extras = {tracker_of(planned.spec.config): planned.spec.config for planned in plan.runs}.values()
    plan.problems |= dict.fromkeys(filter(None, map(missing_extra, extras)))
    for out_dir in sorted({config.out_dir for config in configs}):
        path = Path(out_dir).expanduser().absolute()
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            plan.problems[f"out_dir: {nearest} is not a folder that can be written to."] = None


def _runs_without_data(config: Config) -> set[str]:
    """Return a key for each run of a config whose data is missing, for counting distinct runs."""
    choices = choose(config)
    trains_on, pairing = choices.method.trains_on, config.pairing
    data = {"choice": repr((config.domain, config.fold, config.folds, config.leak, config.subset))}
    if trains_on != "small":
        data["large"] = repr((pairing.large, pairing.extra, pairing.sources, config.size))
    settings = model_settings(config, choices, config.embedding.tags, model_identity(config.embedding))
    small = {"small": repr((pairing.small, pairing.sources, config.small_size))}
    keys = {settings_hash(canonical(settings | data | small))}
    if trains_on in ("large", "sources"):  # its training serves every small treebank
        keys.add(settings_hash(canonical(settings | data)))
    return keys
