"""From a pairing's settings to the sentences that a run trains on and is scored on."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from treeshift.analysis.records.record import Origin
from treeshift.conf.schema import Config, TreebankConfig
from treeshift.experiments.config.models import described, teachers_of
from treeshift.experiments.config.plug_ins import named_nodes
from treeshift.experiments.data import unlabelled
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.catalogue import CATALOGUE
from treeshift.experiments.data.corpus_folds import CorpusFolds
from treeshift.experiments.data.digests import shuffled
from treeshift.experiments.data.domains import collect
from treeshift.experiments.data.held_out import HeldOut
from treeshift.experiments.data.leaks import LeakCheck
from treeshift.experiments.data.locating import short_name
from treeshift.experiments.data.parts import UNLABELLED, Dataset, Pairing, Part
from treeshift.experiments.data.sample import SIZES
from treeshift.experiments.data.target_folds import EVERYTHING, TargetFolds
from treeshift.experiments.data.texts import Allowed, Texts, raise_together
from treeshift.experiments.data.treebanks import Library, Treebank
from treeshift.parser.errors import DataError, SettingsError, TreeshiftError
from treeshift.parser.storage.description import Description

T = TypeVar("T")
OTHERS = "others"  # the large dataset of a cross-validated pairing
_NAME = re.compile(r"[^/\\\x00-\x1f]{1,60}")


class Pairings:
    """Builds pairings, remembering everything that a sweep's runs have in common."""

    def __init__(self, *, downloads: bool) -> None:
        self.downloads = downloads
        self._memory: dict[Any, Any] = {}
        self._check = LeakCheck()

    def _once(self, key: Any, build: Callable[[], T]) -> T:
        if key not in self._memory:
            try:
                self._memory[key] = build()
            except TreeshiftError as error:
                self._memory[key] = error
        if isinstance(self._memory[key], TreeshiftError):
            raise self._memory[key].with_traceback(None)
        return self._memory[key]

    def get(self, config: Config, trains_on: str = "all", *, pooled: bool = False) -> Pairing:
        """Return a config's sentences, without leaks.

        trains_on: if it is "small", the other treebanks need not exist.
        pooled: whether one head learns all domains. In a corpus's folds, only the target domain is then scored.
        """
        pairing = self._annotated(config, trains_on == "small")
        teachers = teachers_of(config)
        if has_text := bool(config.unlabelled and (teachers or any(named_nodes("auxiliary", config.auxiliary)))):
            pairing = self._with_text(config, pairing, teachers)
        models = dict.fromkeys(teachers, "teacher")
        if config.init is not None:
            models[described("init", config.init)] = "init"
        # CorpusFolds by document are never a paper's, so they are checked in its pairing too.
        checked = config.drop_copies or (pairing.folds or {}).get("kind") == "document"
        roles = tuple(
            role for role in pairing.datasets if role == UNLABELLED or (checked and is_trained(role, trains_on))
        )
        scored = ("small",) if pairing.folds and pooled else tuple(pairing.datasets)
        pairing = self._once((pairing, roles, scored, *models), partial(self._check, pairing, roles, scored, models))
        if has_text:
            return self._once((pairing, "text"), partial(_with_kept_text, pairing, str(config.unlabelled), teachers))
        return pairing

    def _with_text(self, config: Config, pairing: Pairing, teachers: list[Description]) -> Pairing:
        path = str(config.unlabelled)
        options = (config.unlabelled_format, config.unlabelled_size, config.embedding.tags, config.hold_out)

        def read() -> Dataset:
            text = unlabelled.read_text(config, teachers)
            held_out = self._held_out(config)
            return unlabelled.dataset_of(held_out.from_text(text) if held_out else text, path, teachers)

        dataset = self._once((path, *teachers, *options), read)
        datasets = dict(
            sorted((pairing.datasets | {UNLABELLED: dataset}).items(), key=lambda entry: entry[0] == "small")
        )
        _check_names([part.name for each in datasets.values() for part in each.parts])
        return self._once((pairing, dataset), lambda: replace(pairing, datasets=datasets))

    def _held_out(self, config: Config) -> HeldOut | None:
        if config.hold_out is None:
            return None
        allowed = Allowed.of(config)
        return self._once(("hold_out", config.hold_out, allowed), partial(HeldOut, config.hold_out, Texts(), allowed))

    def _annotated(self, config: Config, small_only: bool) -> Pairing:
        root = data_root(config.data_dir)
        library = self._once(root, lambda: Library(root, downloads=self.downloads))
        source = (root, msgspec.json.encode(config.pairing), Allowed.of(config), config.hold_out)
        seed = config.seed if config.subset == "random" else None
        choice = (config.domain, config.fold, config.folds, config.folds_dir, config.leak)
        key = (source, choice, config.size, config.small_size, seed, small_only)
        if config.pairing.cross_validate:
            return self._once(key, lambda: self._cross_validated(config, library, source, seed))
        return self._once(key, lambda: self._treebanks(config, library, source, seed, small_only))

    def _treebanks(self, config: Config, library: Library, source: Any, seed: int | None, alone: bool) -> Pairing:
        """Return the pairing of separate treebanks. `alone` says that only the small one is trained on.

        For each role:
        1. Read its treebank. Errors are collected, so that one message names them all.
        2. Remove duplicates of the `hold_out` sentences.
        3. Take the treebank's own splits, or one fold of its cross-validation.
        4. Cut the training sentences to `size` or `small_size`.
        """
        settings = config.pairing
        roles = {"large": settings.large, **{f"extra.{k}": v for k, v in sorted(settings.extra.items())}}
        datasets, errors, conventions, drawn = {}, [], [], False
        notices, tested = list[str](), None
        for role, place in {**roles, "small": settings.small}.items():
            if role == "small" and place == TreebankConfig() and config.method.trains_on in ("large", "sources"):
                continue  # there are no trees of the target
            unused = alone and role != "small"
            if unused and (place == TreebankConfig() or (_is_stock(place) and _is_stock(settings.small))):
                continue
            options: dict[str, Any] = {"allowed": Allowed.of(config), "seed": settings.split_seed}
            try:
                treebank = self._once((source, role), partial(library.treebank, place, f"pairing.{role}", **options))
            except DataError as error:
                errors += [] if unused else [error]
                continue
            conventions.append(treebank.conventions)  # also an unused treebank's, so that baselines compare
            if unused:
                continue
            if held_out := self._held_out(config):
                treebank = self._once((treebank, held_out), partial(held_out.from_treebank, treebank))
            if place.folds:
                folds = self._once((source, "folds"), partial(TargetFolds, treebank, place.folds, settings.split_seed))
                tested = self._once((folds, EVERYTHING), partial(folds.part, EVERYTHING))
                part = self._once((folds, config.fold), partial(folds.part, config.fold))
                notices += folds.notices
                selection = {"version": folds.version, "fold": config.fold}
            else:
                part = _given_splits(treebank, settings.small_eval_cap if role == "small" else None)
                selection = {"version": treebank.version}
            key, size = "size", config.size if role == "large" else "full"
            if role == "small":
                capped = min(settings.small_train_cap or len(part.train), len(part.train))
                key, size = "small_size", config.small_size or capped
            train, sample = _subset(part.train, size, seed, key, part.name, notices)
            part = part if train is part.train else replace(part, train=train)
            datasets[role] = Dataset(part.name, [part], sample | selection, {part.name: treebank.origin})
            notices += [*_origin_notices(datasets[role].origins), *treebank.notices]
            drawn |= treebank.drawn or bool(place.folds)
        raise_together(errors)
        _check_names([dataset.name for dataset in datasets.values()])
        return Pairing(datasets, conventions, drawn, None, notices, tested)

    def _cross_validated(self, config: Config, library: Library, source: Any, seed: int | None) -> Pairing:
        settings = config.pairing
        collection = self._once(source, lambda: collect(settings, library, Allowed.of(config)))
        kind = config.folds or ("authors" if config.folds_dir else settings.default_folds)
        if kind is None:
            collection, kind = self._once((source, "default folds"), partial(collection.for_folds, settings.n_folds))
        lists = Path(config.folds_dir).expanduser() if config.folds_dir else None
        sizes = {"count": settings.n_folds, "size": settings.sentences, "seed": settings.split_seed}
        folds = self._once((collection, kind, lists), lambda: CorpusFolds(collection, kind, lists=lists, **sizes))  # type: ignore[arg-type]
        _check_names([*collection.domains, OTHERS])
        target = config.domain or settings.default_domain
        if target is None or target not in collection.domains:
            raise SettingsError(f"domain must be one of {', '.join(collection.domains)}, got {target!r}.")
        notices = _origin_notices(collection.origins)

        def part(name: str, train: list[int]) -> Part:
            domain = collection.domains[name]
            return replace(folds.fold(name, config.fold), train=train).part(name, domain.sentences, domain.documents)

        trains = {name: folds.fold(name, config.fold).train for name in collection.domains}
        if config.leak:
            trains[target] = folds.leaky_train(target, config.fold)
        own, small = _subset(trains.pop(target), config.small_size or "full", seed, "small_size", target, notices)
        large: dict[str, Any] = {"size": "full"}
        if config.size == "full":  # the same parts serve every target of this fold
            others = [self._once((folds, name, config.fold), partial(part, name, trains[name])) for name in trains]
        else:  # the other domains take turns, so that they stay balanced
            turns = sorted((place, name, index) for name in trains for place, index in enumerate(trains[name]))
            taken, large = _subset(turns, config.size, seed, "size", "the other domains", notices)
            others = [part(name, [index for _, owner, index in taken if owner == name]) for name in trains]
        if own is folds.fold(target, config.fold).train:
            target_part = self._once((folds, target, config.fold), partial(part, target, own))
        else:
            target_part = part(target, own)
        shared = {"version": folds.version}
        small |= shared
        if config.leak:
            small["leak"] = True
        datasets = {
            "large": Dataset(OTHERS, others, large | {"without": target, **shared}, collection.origins),
            "small": Dataset(target, [target_part], small, collection.origins),
        }
        conventions = [collection.domains[name].conventions for name in (*trains, target)]
        return Pairing(datasets, conventions, True, {"kind": kind, "fold": config.fold}, notices)


def _given_splits(treebank: Treebank, cap: int | None) -> Part:
    dev, test = treebank.splits["dev"][:cap], treebank.splits["test"][:cap]
    documents = {split: treebank.documents[split][:cap] for split in ("dev", "test")}
    return Part(
        treebank.name, treebank.splits["train"], dev, test, documents, treebank.train_file, treebank.given_splits
    )


def _with_kept_text(pairing: Pairing, path: str, teachers: list[Description]) -> Pairing:
    """Return the pairing with its unlabelled text identified by the sentences that remain after leak removal."""
    checked = pairing.datasets[UNLABELLED]
    text = checked.whole
    dataset = unlabelled.dataset_of(text.train, path, teachers, checked.origins[UNLABELLED].copies)
    if not teachers:
        datasets = {role: each for role, each in pairing.datasets.items() if role != UNLABELLED}
        return replace(pairing, datasets=datasets, text=dataset)
    notice = f"{path} gives {len(text.train):,} sentences of {text.words:,} words, to be model-labelled."
    return replace(pairing, datasets=pairing.datasets | {UNLABELLED: dataset}, notices=[*pairing.notices, notice])


def is_trained(role: str, trains_on: str) -> bool:
    """Return whether a method that `trains_on` those treebanks learns from the one in this role."""
    return trains_on in ("all", role) or role == UNLABELLED or (trains_on == "sources" and role != "small")


def _is_stock(place: TreebankConfig) -> bool:
    """Return whether a treebank is in the catalogue.

    Those share their conventions, so an unused one need not be read.
    """
    return short_name(place.ud) in (*CATALOGUE, *SIZES, "tweede")


def _subset(
    items: list[T], size: Any, seed: int | None, key: str, name: str, notices: list[str]
) -> tuple[list[T], dict[str, Any]]:
    """Return the first `size` items, after a shuffle if there is a seed.

    A smaller subset is part of every larger one.
    """
    if size == "full" or size >= len(items):
        if size != "full" and size > len(items):
            notices.append(f"{key}={size} is more than the {len(items):,} training sentences of {name}: using full.")
        return items, {"size": "full"}
    if seed is None:
        return items[:size], {"size": size}
    chosen = sorted(shuffled(len(items), "subset", seed)[:size])
    return [items[index] for index in chosen], {"size": size, "subset": "random"}


def _origin_notices(origins: dict[str, Origin]) -> list[str]:
    notices = []
    for name, origin in origins.items():
        if origin.stand_in:
            notices.append(f"{name} is a stand-in ({origin.stand_in}); results will say so.")
        if origin.skipped:
            notices.append(f"Skipped {origin.skipped:,} bad sentences of {name}; `treeshift data check` lists them.")
    return notices


def _check_names(names: list[str]) -> None:
    for name in names:
        if not _NAME.fullmatch(name) or name == "joint":
            raise SettingsError(f"{name!r} cannot name a treebank: use up to 60 characters, no slash, not 'joint'.")
    if len({name.lower() for name in names}) < len(names):
        raise SettingsError(f"Treebanks need distinct names, got {', '.join(names)}. Set pairing.small.name.")
