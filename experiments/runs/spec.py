"""A config and its data, resolved into one run: what it trains on, what it scores, and its name."""

import json
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import inspect
from treeshift.experiments.config.choices import Choices, choose, fixed_weights
from treeshift.experiments.config.identity import canonical, model_settings, settings_hash
from treeshift.experiments.config.models import start_of, teachers_of
from treeshift.experiments.config.recipe import RecipeConfig
from treeshift.experiments.config.schema import Config
from treeshift.experiments.config.sizing import sized
from treeshift.experiments.config.unread import unread_keys
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.hub import has_local_attention, hub_files, model_identity
from treeshift.experiments.data.pairings import Pairings, is_trained
from treeshift.experiments.data.parts import UNLABELLED, Pairing, Part, Side
from treeshift.experiments.data.suitability import (
    nearest_source,
    output_notices,
    require_shared_tags,
    stray_columns,
    tag_column,
)
from treeshift.experiments.data.target_folds import EVERYTHING
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.storage.description import Description

_POOLED_TASK, NEAREST = "pooled", "nearest"


@dataclass(frozen=True, eq=False)
class Target:
    """A target is a treebank that a model has a route for.

    `selected_on` names the dev set that picks its checkpoint.
    """

    part: Part
    role: str
    task: int
    domain: int
    selected_on: str
    version: str | None = None
    fold: int | None = None  # of a cross-validated small treebank

    @property
    def name(self) -> str:
        """Return the treebank's name."""
        return self.part.name


@dataclass(frozen=True, eq=False)
class RunSpec:
    """A spec says what one run trains on, what it is scored on, and what it is called."""

    config: Config
    choices: Choices
    pairing: Pairing
    sides: dict[str, Side]  # those that it trains on
    tag_column: str | None
    notices: list[str]
    in_sweep: bool
    start: Description | None = None
    encoder_files: str | None = None  # set if another version of its hub model has taken its plain name

    @cached_property
    def tasks(self) -> dict[str, list[Part]]:
        """Return the training data of each head."""
        if self.choices.method.head_per_treebank or len(self.sides) == 1:
            return {side.name: side.parts for side in self.sides.values()}
        return {_POOLED_TASK: [part for side in self.sides.values() for part in side.parts]}

    @cached_property
    def parts(self) -> list[Part]:
        """Return the domains that it trains on, in the order of their numbers."""
        return [part for parts in self.tasks.values() for part in parts]

    @property
    def in_domain(self) -> str:
        """Return the name of the domain that mu is the share of."""
        if UNLABELLED in self.sides and "small" not in self.sides and not self.choices.favour:
            return UNLABELLED
        return self.choices.favour or list(self.pairing.sides.values())[-1].name

    @cached_property
    def weights(self) -> dict[str, float] | None:
        """Return each task's loss weight, if the config states them."""
        return fixed_weights(self.choices, list(self.tasks))

    @cached_property
    def recipe(self) -> RecipeConfig:
        """Return the recipe, sized for this much training data."""
        return sized(self.config.recipe, sum(part.words for part in self.parts))

    @cached_property
    def targets(self) -> list[Target]:
        """Return the treebanks on which this run is scored. With fold=all, the small one has nothing left for that."""
        return [target for target in self.routes if target.part.dev]

    @cached_property
    def routes(self) -> list[Target]:
        """Return the treebanks that its model can be asked to parse like, whether or not they are scored."""
        method, domains = self.choices.method, [part.name for part in self.parts]
        targets = []
        if favour := self.choices.favour:
            number = domains.index(favour)
            targets.append(Target(self.parts[number], "favoured", 0, number, favour))
        for task, (role, side) in enumerate({} if favour else self.sides.items()):
            untrained = self.weights is not None and not self.weights[side.name]
            background = self.pairing.folds and role == "large" and _POOLED_TASK in self.tasks and "small" in self.sides
            if not untrained and not background and role != UNLABELLED:
                number = domains.index(side.name) if side.name in domains else 0
                head = task if method.head_per_treebank else 0
                targets.append(Target(side.whole, role, head, number, side.name, side.identity["version"]))
        if "small" in self.pairing.sides and "small" not in self.sides:
            # It is scored without being seen, by the checkpoint of the nearest thing.
            if not targets:
                raise SettingsError("No treebank with a dev set has any weight, so no checkpoint could be chosen.")
            source, small = targets[0], self.pairing.sides["small"]
            domain = domains.index(UNLABELLED) if self.in_domain == UNLABELLED else source.domain
            targets.append(Target(small.whole, "small", source.task, domain, source.name, small.identity["version"]))
        fold = self.config.fold if self.pairing.tested and self.config.fold != EVERYTHING else None
        return [replace(target, fold=fold) if target.role == "small" else target for target in targets]

    @cached_property
    def identifying(self) -> dict[str, Side]:
        """Return the sides that its hash covers."""
        return self.pairing.sides if self.choices.favour else self.sides

    @cached_property
    def guests(self) -> list[Target]:
        """Return the targets that its hash does not cover. One run serves all of them, through its saved model."""
        return [target for target in self.targets if target.role in self.pairing.sides.keys() - self.identifying.keys()]

    @cached_property
    def unread(self) -> dict[str, str]:
        """Return the keys that have no effect on this run, each with the reason."""
        whole = all(side.identity["size"] == "full" for side in self.sides.values())
        config = replace(self.config, recipe=self.recipe)
        counts = {"heads": len(self.tasks), "sides": len(self.sides)}
        return unread_keys(
            config, self.choices, **counts, whole=whole, splits=self.pairing.splits, in_sweep=self.in_sweep
        )

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Return everything that changes the result, and nothing else."""
        data = {role: side.identity for role, side in self.identifying.items()}
        settings = model_settings(self.config, self.choices, self.tag_column, model_identity(self.config.embedding))
        settings["embedding"] |= {
            "files": self.encoder_files,
            "unpacked": has_local_attention(self.config.embedding) or None,
        }
        if stray := stray_columns(self.config.predict, self.tasks):
            settings["stray_columns"] = stray
        return canonical(
            {**settings, "init": self.start and self.start.identity, "data": data, "folds": self.pairing.folds}
        )

    @cached_property
    def lineage(self) -> dict[str, str]:
        """Return its start and its model-labelled text, by names that a small treebank's folds share."""
        found = {"init": self.start.family} if self.start else {}
        if UNLABELLED in self.sides:
            text = self.sides[UNLABELLED].origins[UNLABELLED].files["all"].checksum
            found[UNLABELLED] = digest([text, *(teacher.family for teacher in teachers_of(self.config))])
        return found

    @property
    def family(self) -> str:
        """Return its hash without its fold of the small treebank."""
        data = {role: across_folds(side) for role, side in self.settings["data"].items() if role != UNLABELLED}
        return settings_hash(self.settings | {"data": data} | self.lineage)

    @cached_property
    def essence(self) -> str:
        """Return a text that is equal for runs that differ only in what they never read, or in how a value came about.

        The hash tells such runs apart, so this is how a finished run is found under another name.
        """
        return self._essence(self.settings, vars(self.recipe))

    def _essence(self, settings: dict[str, Any], recipe: dict[str, Any]) -> str:
        whole_recipe = vars(RecipeConfig()) | recipe  # a stored recipe lacks the keys that were added since
        whole_recipe |= {"by_size": None, "brings": None}  # these only lead to values that are filled in by now
        full = settings | {"recipe": whole_recipe}
        full["drop_copies"] = None  # version 0.1 hashed this option too, though the data's digests show its effect
        for section in ("recipe", "method", "embedding"):
            full[section] = {
                key: value for key, value in full[section].items() if f"{section}.{key}" not in self.unread
            }
        return json.dumps(canonical(full), sort_keys=True)

    def made(self, record: Record) -> bool:
        """Return whether training this would only repeat that record."""
        same = record.name == self.name or self._essence(record.settings.hashed, record.recipe) == self.essence
        return same and not _other_encoder(record, self.config)

    @cached_property
    def name(self) -> str:
        """Return the name of its directory: its main settings in words, its seed, and its hash."""
        settings = self.settings
        treebanks = []
        for side in settings["data"].values():
            treebanks.append(side["name"] if side["size"] == "full" else f"{side['name']}{side['size']}")
        words = ["+".join(treebanks), self.choices.method.name, self.config.embedding.name, self.config.recipe.name]
        if "predict" in settings:
            words.append(self.config.predict.name)
        if "init" in settings:
            words.append("warm")
        if "loss_weight" in settings:
            words.append(settings["loss_weight"]["name"])
        if "task_schedule" in settings:  # it has a `proportional`, as loss_weight does
            words.append(settings["task_schedule"]["name"] + "_schedule")
        sampler = settings.get("sampling_weight", {}).get("name")
        if sampler not in (None, "paper"):
            words.append(sampler)
        words += [f"{key}{settings[key]}" for key in ("w", "mu") if key in settings]
        if self.pairing.folds or "fold" in settings["data"].get("small", ()):
            words.append(f"fold{self.config.fold}")
        in_ascii = unicodedata.normalize("NFKD", "-".join(words)).encode("ascii", "ignore").decode()
        readable = re.sub(r"[^\w.+-]+", "_", in_ascii).lstrip("._+-")[:120]
        return f"{readable}-seed{self.config.seed}-{settings_hash(settings)}"

    def keeps_model(self, *, single: bool) -> bool:
        """Return whether training saves the model. `single` is whether the run is launched alone."""
        if self.guests:  # later treebanks will be scored by it too
            return True
        if self.config.save_model is not None:
            return self.config.save_model
        return single or self.routes != self.targets  # with fold=all, the model is the point

    @property
    def directory(self) -> Path:
        """Return where the run lives."""
        return Path(self.config.out_dir).expanduser() / self.name


def across_folds(side: dict[str, Any]) -> dict[str, Any]:
    """Return what all folds and seeds share of a side's identity."""
    return {key: value for key, value in side.items() if key not in ("without_copies", "without_seen")} | {"fold": None}


def resolve(config: Config, pairings: Pairings, *, in_sweep: bool) -> RunSpec:
    """Check a config against its data. In a sweep, a setting without effect is folded, not refused."""
    choices = choose(config)
    if choices.idle and not in_sweep:
        raise SettingsError("\n".join(f"{reason}." for reason in choices.idle))
    trains_on = choices.method.trains_on
    pooled = trains_on == "all" and not choices.method.head_per_treebank and not choices.favour
    pairing = pairings.get(config, trains_on, pooled=pooled)
    sides = {role: side for role, side in pairing.sides.items() if is_trained(role, trains_on)}
    if choices.favour == NEAREST and all(part.name != NEAREST for side in sides.values() for part in side.parts):
        choices = replace(
            choices, sampling_weight={**(choices.sampling_weight or {}), "favour": nearest_source(pairing)}
        )
    if choices.favour:
        sides.pop("small", None)
        names = [part.name for side in sides.values() for part in side.parts if part.train and part.dev]
        if choices.favour not in names or len(names) < 2:
            raise SettingsError(
                "sampling_weight.favour must be one of at least two domains other than the target "
                f"(here: {', '.join(names)}), got {choices.favour!r}."
            )
    notices = [*pairing.notices, *(f"{reason}: folded into the run without it." for reason in choices.idle)]
    start = start_of(config)
    column = tag_column(config.embedding, pairing, notices, may_change=start is None)
    if column and "small" in pairing.sides.keys() - sides.keys() and UNLABELLED not in sides and start is None:
        require_shared_tags(pairing, column)
    if (
        config.recipe.select_by is None
        and config.recipe.subtypes
        and any(c.needs_subtypes for c in pairing.conventions)
    ):
        notices.append("There are labels such as comp:obj, so checkpoints are chosen by LAS with subtypes.")
        config = replace(config, recipe=replace(config.recipe, select_by="las_subtypes"))
    if start and start.vocabulary.tag_column not in (None, column):
        raise DataError(f"init: that model reads {start.vocabulary.tag_column} tags, and this run would read {column}.")
    spec = RunSpec(config, choices, pairing, sides, column, notices, in_sweep, start)
    _ = spec.weights, spec.recipe, spec.targets, spec.name  # these raise on settings that do not fit the data
    recipe = spec.recipe
    open_ended = recipe.patience and not (recipe.updates or config.max_updates or recipe.schedule == "trapezoid")
    if open_ended and config.fold == EVERYTHING:
        raise SettingsError(f"recipe={recipe.name} stops by a dev score, which fold=all lacks. Set max_updates.")
    notices += output_notices(config.predict, [side for role, side in sides.items() if role != UNLABELLED])
    if config.embedding.transformer and _other_encoder(inspect(spec.directory, tables=False)[0], config):
        notices.append(f"{config.embedding.model} has changed since these settings were trained, so this is a new run.")
        return replace(spec, encoder_files=hub_files(config.embedding))
    return spec


def _other_encoder(record: Record | None, config: Config) -> bool:
    """The first release did not record its hub models' files, so its runs match any."""
    return bool(record and record.encoder_files and hub_files(config.embedding) not in (None, record.encoder_files))
