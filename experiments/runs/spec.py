"""A config and its data, resolved into one run: what it trains on, what it scores, and its name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from treeshift.analysis.records.columns import condition_of
from treeshift.analysis.records.record import Record
from treeshift.analysis.records.runs import record_in
from treeshift.conf.recipe_schema import RecipeConfig
from treeshift.conf.schema import Config
from treeshift.experiments.config.choices import Choices, choose, fixed_weights
from treeshift.experiments.config.identity import identity_of, model_settings, settings_hash
from treeshift.experiments.config.models import start_of, teachers_of
from treeshift.experiments.config.sizing import sized
from treeshift.experiments.config.unused_keys import unread_keys
from treeshift.experiments.data.digests import digest
from treeshift.experiments.data.hub import hub_files, model_identity
from treeshift.experiments.data.pairings import Pairings, is_trained
from treeshift.experiments.data.parts import UNLABELLED, Dataset, Pairing, Part
from treeshift.experiments.data.suitability import (
    nearest_source,
    output_notices,
    require_shared_tags,
    stray_columns,
    tag_column,
)
from treeshift.experiments.data.target_folds import EVERYTHING
from treeshift.experiments.runs.names import stem_of
from treeshift.parser import migrations
from treeshift.parser.errors import DataError, SettingsError
from treeshift.parser.plugins.trust import targets_in
from treeshift.parser.storage.description import Description

_POOLED_TASK, NEAREST = "pooled", "nearest"


@dataclass(frozen=True, eq=False)
class Target:
    """A treebank whose annotation a model can produce, with the head and domain that do so. Most are also scored.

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
    datasets: dict[str, Dataset]  # those that it trains on
    tag_column: str | None
    notices: list[str]
    in_sweep: bool
    start: Description | None = None
    encoder_files: str | None = None  # set if a run with these settings was trained on other files of its hub model
    scored_on: Target | None = None  # set if this run trains nothing, and only scores the model of those settings

    @cached_property
    def tasks(self) -> dict[str, list[Part]]:
        """Return the training data of each head."""
        if self.choices.method.head_per_treebank or len(self.datasets) == 1:
            return {dataset.name: dataset.parts for dataset in self.datasets.values()}
        return {_POOLED_TASK: [part for dataset in self.datasets.values() for part in dataset.parts]}

    @cached_property
    def parts(self) -> list[Part]:
        """Return the domains that the run trains on, in the order of their ids."""
        return [part for parts in self.tasks.values() for part in parts]

    @property
    def in_domain(self) -> str:
        """Return the name of the domain whose share of a batch is mu."""
        if UNLABELLED in self.datasets and "small" not in self.datasets and not self.choices.favour:
            return UNLABELLED
        return self.choices.favour or list(self.pairing.datasets.values())[-1].name  # the small one is last

    @cached_property
    def weights(self) -> dict[str, float] | None:
        """Return each task's loss weight, if the config states them."""
        return fixed_weights(self.choices, list(self.tasks))

    @cached_property
    def recipe(self) -> RecipeConfig:
        """Return the recipe, with its `by_size` values resolved for this run's training data."""
        return sized(self.config.recipe, sum(part.words for part in self.parts))

    @property
    def lora_rank(self) -> int | None:
        """Return the rank of the LoRA adapters, if the run fine-tunes a transformer through them."""
        return self.recipe.lora_rank if self.config.tunes_transformer else None

    @property
    def recorded_recipe(self) -> dict[str, Any]:
        """Return the resolved recipe as plain data, for the run's record."""
        return {key: value for key, value in vars(self.recipe).items() if key not in ("by_size", "brings")}

    @cached_property
    def targets(self) -> list[Target]:
        """Return the treebanks on which this run is scored. With fold=all, the small one has nothing left for that."""
        if self.scored_on:
            return [self.scored_on]
        return [target for target in self.routes if target.part.dev and target is not self.unseen]

    @property
    def has_dev_sets(self) -> bool:
        """Return whether every treebank that the run learns to parse has a dev set for choosing a checkpoint."""
        return all(target.part.dev for target in self.routes if target is not self.unseen)

    @cached_property
    def routes(self) -> list[Target]:
        """Return the treebanks that the model can parse as, each with its head and domain, scored or not.

        1. Each treebank that is trained on has a route. If mu favours a domain, only that domain has one.
        2. A small treebank that is not trained on borrows the head and the checkpoint of the first route.
        3. The small treebank's route gets its cross-validation fold.
        """
        targets = list(self._trained_routes())
        if "small" in self.pairing.datasets and "small" not in self.datasets:
            if not targets:
                raise SettingsError("No treebank with a dev set has any weight, so no checkpoint could be chosen.")
            source, small = targets[0], self.pairing.datasets["small"]
            domains = [part.name for part in self.parts]
            domain = domains.index(UNLABELLED) if self.in_domain == UNLABELLED else source.domain
            targets.append(Target(small.whole, "small", source.task, domain, source.name, small.selection["version"]))
        fold = self.config.fold if self.pairing.tested and self.config.fold != EVERYTHING else None
        return [replace(target, fold=fold) if target.role == "small" else target for target in targets]

    def _trained_routes(self) -> Iterator[Target]:
        domains = [part.name for part in self.parts]
        if favour := self.choices.favour:
            number = domains.index(favour)
            yield Target(self.parts[number], "favoured", 0, number, favour)
            return
        # Under cross-validation by domain, the other domains only add training data to the target's head.
        large_is_background = self.pairing.folds and _POOLED_TASK in self.tasks and "small" in self.datasets
        for task, (role, dataset) in enumerate(self.datasets.items()):
            has_no_weight = self.weights is not None and not self.weights[dataset.name]
            if has_no_weight or role == UNLABELLED or (role == "large" and large_is_background):
                continue
            number = domains.index(dataset.name) if dataset.name in domains else 0
            head = task if self.choices.method.head_per_treebank else 0
            yield Target(dataset.whole, role, head, number, dataset.name, dataset.selection["version"])

    @cached_property
    def recorded_datasets(self) -> dict[str, Dataset]:
        """Return the datasets that its settings name. A run that favours a domain depends on the small treebank too."""
        return self.pairing.datasets if self.choices.favour else self.datasets

    @cached_property
    def unseen(self) -> Target | None:
        """Return the small treebank if the run does not train on it. One model then serves every small treebank."""
        if "small" in self.pairing.datasets and "small" not in self.recorded_datasets:
            return self.routes[-1]
        return None

    @property
    def scoring_run(self) -> "RunSpec | None":
        """Return the run that scores this run's model on the small treebank, if that takes a run of its own."""
        return replace(self, scored_on=self.unseen) if self.unseen and self.unseen.part.dev else None

    @property
    def training_run(self) -> "RunSpec":
        """Return the run that trains the model, which is this one unless it only scores."""
        return replace(self, scored_on=None) if self.scored_on else self

    @cached_property
    def unread(self) -> dict[str, str]:
        """Return the keys that have no effect on this run, each with the reason."""
        whole = all(dataset.selection["size"] == "full" for dataset in self.datasets.values())
        config = replace(self.config, recipe=self.recipe)
        counts = {"heads": len(self.tasks), "datasets": len(self.datasets)}
        return unread_keys(
            config, self.choices, **counts, whole=whole, splits=self.pairing.splits, in_sweep=self.in_sweep
        )

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Return the settings that the run's record stores. They hold no path and nothing about the machine."""
        config = self.config
        settings = model_settings(config, self.choices, self.tag_column, model_identity(config.embedding))
        settings["data"] = {role: dataset.settings for role, dataset in self.recorded_datasets.items()}
        if self.encoder_files:
            settings["embedding"] = settings["embedding"] | {"files": self.encoder_files}
        if stray := stray_columns(config.predict, self.tasks):
            settings["stray_columns"] = stray
        if self.start:
            settings["init"] = self.start.identity
        if text := self.pairing.text:
            settings["auxiliary_text"] = text.selection["version"]
        if self.pairing.folds:
            settings["folds"] = self.pairing.folds
        if target := self.scored_on:
            evaluation = target.part.evaluation
            settings["scored_on"] = {"name": target.name, "version": target.version, "evaluation": evaluation}
        return settings

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Return the settings that act on this run, with digests of its sentences."""
        return identity_of(self.settings, vars(self.recipe), self.unread)

    @property
    def trusted(self) -> list[str]:
        """Return the modules that loaded models may import: that of the run's own encoder, and those in `trust`."""
        return [*self.config.trust, *(target.rpartition(".")[0] for target in targets_in(self.choices.encoder))]

    @property
    def lineage(self) -> dict[str, str]:
        """Return digests of the conditions of the warm-start model and the teachers, which are equal across folds."""
        labels = {"init": self.start.condition} if self.start else {}
        if UNLABELLED in self.datasets:
            text = self.datasets[UNLABELLED].origins[UNLABELLED].files["all"].checksum
            labels[UNLABELLED] = digest([text, *(teacher.condition for teacher in teachers_of(self.config))])
        return labels

    @property
    def condition(self) -> str:
        """Return a digest that is equal for runs that differ only in seed and fold."""
        return settings_hash(condition_of(self.settings, self.recorded_recipe, self.lineage))

    def is_recorded_by(self, record: Record) -> bool:
        """Return whether a stored record is the result of this run, whatever name it was stored under."""
        if _other_encoder(record, self.config):
            return False
        if record.name == self.name:
            return True
        stored = record.settings.whole
        data = migrations.with_unrecorded_digests(stored["data"], self.settings["data"])
        embedding = stored["embedding"] | {"files": self.encoder_files}  # its files have been compared above
        return identity_of(stored | {"data": data, "embedding": embedding}, record.recipe, self.unread) == self.identity

    @cached_property
    def name(self) -> str:
        """Return the name of its directory: its main settings in words, its seed, and the hash of its identity."""
        fold = self.scored_on.fold if self.scored_on else None
        return f"{stem_of(self.settings, fold)}-{settings_hash(self.identity)}"

    def earlier_names(self) -> list[str]:
        """Return the names under which an earlier release may have started this run."""
        origins = {name: origin for each in self.recorded_datasets.values() for name, origin in each.origins.items()}
        split_seed = self.config.pairing.split_seed
        hashes = list(map(settings_hash, migrations.earlier_identities(self.identity)))
        return list(
            migrations.earlier_names(self.name, hashes, self.settings, msgspec.to_builtins(origins), split_seed)
        )

    def keeps_model(self, *, single: bool) -> bool:
        """Return whether training saves the model. `single` is whether the run is launched alone."""
        if self.unseen:  # other runs score it
            return True
        if self.config.save_model is not None:
            return self.config.save_model
        return single or not self.has_dev_sets  # with fold=all, the model is the point

    @cached_property
    def directory(self) -> Path:
        """Return where the run lives."""
        return Path(self.config.out_dir).expanduser() / self.name


def resolve(config: Config, pairings: Pairings, *, in_sweep: bool) -> RunSpec:
    """Return the run of a config, checked against its data.

    A setting without effect is refused in a single run, and ignored in a sweep.
    """
    choices = choose(config)
    if choices.idle and not in_sweep:
        raise SettingsError("\n".join(f"{reason}." for reason in choices.idle))
    trains_on = choices.method.trains_on
    pooled = trains_on == "all" and not choices.method.head_per_treebank and not choices.favour
    pairing = pairings.get(config, trains_on, pooled=pooled)
    datasets = {role: dataset for role, dataset in pairing.datasets.items() if is_trained(role, trains_on)}
    if choices.favour == NEAREST and all(
        part.name != NEAREST for dataset in datasets.values() for part in dataset.parts
    ):
        choices = replace(
            choices, sampling_weight={**(choices.sampling_weight or {}), "favour": nearest_source(pairing)}
        )
    if choices.favour:
        datasets.pop("small", None)
        names = [part.name for dataset in datasets.values() for part in dataset.parts if part.train and part.dev]
        if choices.favour not in names or len(names) < 2:
            raise SettingsError(
                "sampling_weight.favour must be one of at least two domains other than the target "
                f"(here: {', '.join(names)}), got {choices.favour!r}."
            )
    notices = [*pairing.notices, *(f"{reason}: merged with the run without it." for reason in choices.idle)]
    start = start_of(config)
    column = tag_column(config.embedding, pairing, notices, may_change=start is None)
    if column and "small" in pairing.datasets.keys() - datasets.keys() and UNLABELLED not in datasets and start is None:
        require_shared_tags(pairing, column)
    if (
        config.recipe.select_by is None
        and config.recipe.subtypes
        and any(c.needs_subtypes for c in pairing.conventions)
    ):
        notices.append("There are labels such as comp:obj, so checkpoints are chosen by LAS with subtypes.")
        config = replace(config, recipe=replace(config.recipe, select_by="las_subtypes"))
    if column and pairing.text and not any(sentence.has_tags(column) for sentence in pairing.text.whole.train):
        raise DataError(
            f"This run reads {column.upper()} tags, which {config.unlabelled} lacks. Use embedding=word_char."
        )
    if start and start.vocabulary.tag_column not in (None, column):
        raise DataError(f"init: that model reads {start.vocabulary.tag_column} tags, and this run would read {column}.")
    spec = RunSpec(config, choices, pairing, datasets, column, notices, in_sweep, start)
    _ = spec.weights, spec.recipe, spec.targets, spec.name  # these raise on settings that do not fit the data
    recipe = spec.recipe
    open_ended = recipe.patience and not (recipe.updates or config.max_updates or recipe.schedule == "trapezoid")
    if open_ended and config.fold == EVERYTHING:
        raise SettingsError(f"recipe={recipe.name} stops by a dev score, which fold=all lacks. Set max_updates.")
    notices += output_notices(config.predict, [dataset for role, dataset in datasets.items() if role != UNLABELLED])
    if config.embedding.transformer and _other_encoder(record_in(spec.directory), config):
        notices.append(f"{config.embedding.model} has changed since these settings were trained, so this is a new run.")
        return replace(spec, encoder_files=hub_files(config.embedding))
    return spec


def _other_encoder(record: Record | None, config: Config) -> bool:
    """Return whether the hub model's files have changed since a run was trained."""
    return bool(record and record.encoder_files and hub_files(config.embedding) not in (None, record.encoder_files))
