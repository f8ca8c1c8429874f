"""From a grid to its distinct runs, with every problem found before anything trains."""

import importlib.util
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from treeshift.experiments.choices import choose
from treeshift.experiments.data.pairings import Pairings
from treeshift.experiments.data.treebanks import MissingDataError
from treeshift.experiments.hub import require_model
from treeshift.experiments.job import work_left
from treeshift.experiments.launch.grid import Point
from treeshift.experiments.rundir import RunDirectory
from treeshift.experiments.schema import Config, from_plain
from treeshift.experiments.spec import RunSpec, canonical, model_settings, resolve, settings_hash
from treeshift.parser.errors import TreeshiftError


@dataclass(frozen=True)
class Planned:
    point: Point
    spec: RunSpec
    work: str | None  # "train", "score", or None if it is done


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
    plan, seen = Plan(), set()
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
        plan.notices |= dict.fromkeys([*spec.notices, *_idle_overrides(point, spec, in_sweep)])
        small = spec.pairing.sides["small"].identity if spec.choices.method.trains_on == "large" else {}
        key = spec.directory, small.get("name"), small.get("version"), small.get("evaluation")
        if key not in seen:
            seen.add(key)
            planned = Planned(point, spec, work_left(spec, RunDirectory(spec.directory)))
            if plan.runs.setdefault(spec.directory, planned) is not planned:
                plan.rescores.append(replace(planned, work=planned.work and "score"))
    _check_needs(plan, downloads=pairings.downloads)
    return plan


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


def _idle_overrides(point: Point, spec: RunSpec, in_sweep: bool) -> list[str]:
    """Notices for overrides of keys that this run never reads."""
    given = [line.lstrip("+").partition("=")[0] for line in point.overrides]
    embedding, recipe, method = spec.config.embedding, spec.recipe, spec.choices.method
    lexical = "word_dim embedding_std sparse_words word_lr_factor lstm_layers lstm_hidden embedding_dropout"
    unread = [
        (method.trains_on == "small", f"method={method.name}", "size"),
        (method.trains_on == "large", f"method={method.name}", "small_size"),
        (all(side.identity["size"] == "full" for side in spec.sides.values()), "full treebanks", "subset"),
        (not embedding.transformer, f"embedding={embedding.name}", "embedding.model pairing.bert"),
        (not embedding.tags, f"embedding={embedding.name}", "recipe.tag_dim"),
        (not embedding.characters, f"embedding={embedding.name}", "recipe.char_dim"),
        (embedding.transformer != "frozen", f"embedding={embedding.name}", "embedding.layers embedding.pieces recipe.frozen_dim"),
        (embedding.transformer != "finetuned", f"embedding={embedding.name}", "recipe.encoder_lr_factor"),
        (
            embedding.transformer == "finetuned",
            f"embedding={embedding.name}",
            "embedding.tags embedding.characters recipe.input_dropout recipe.recurrent_dropout "
            + " ".join(f"recipe.{key}" for key in lexical.split()),
        ),
        (recipe.batching != "buckets", f"recipe.batching={recipe.batching}", "recipe.buckets"),
        (recipe.schedule != "exponential", f"recipe.schedule={recipe.schedule}", "recipe.decay_every"),
        (recipe.schedule == "exponential", f"recipe.schedule={recipe.schedule}", "recipe.warmup"),
        (recipe.schedule == "slanted", f"recipe.schedule={recipe.schedule}", "recipe.decay"),
        (bool(recipe.evaluate_every), "a set recipe.evaluate_every", "recipe.evaluations"),
        (recipe.schedule == "trapezoid" and bool(spec.config.max_updates), "a set max_updates", "recipe.epochs"),
        (not in_sweep, "a single run", "workers per_gpu fail_fast"),
    ]  # fmt: skip
    notices = [
        f"{key} has no effect with {why}."
        for holds, why, keys in unread
        if holds
        for key in keys.split()
        if key in given
    ]
    if recipe.name == "striebel2024" and embedding.transformer != "finetuned":
        notices.append("recipe=striebel2024 has rates for embedding=bert; an LSTM learns slowly at them.")
    return notices
