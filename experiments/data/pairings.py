"""From a pairing's settings to the sentences that a run trains on and is scored on."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import structs

from treeshift.analysis.records.record import Origin
from treeshift.experiments.config.models import teachers_of
from treeshift.experiments.config.schema import Config, TreebankConfig
from treeshift.experiments.data import unlabelled
from treeshift.experiments.data.caches import data_root
from treeshift.experiments.data.digests import digest, shuffled
from treeshift.experiments.data.domains import collect
from treeshift.experiments.data.folds import Folds
from treeshift.experiments.data.overlap import HeldOut
from treeshift.experiments.data.parts import UNLABELLED, Pairing, Part, Side
from treeshift.experiments.data.target_folds import EVERYTHING, TargetFolds
from treeshift.experiments.data.texts import Allowed, raise_together
from treeshift.experiments.data.treebanks import Library, Treebank
from treeshift.parser.errors import DataError, SettingsError, TreeshiftError

T = TypeVar("T")
OTHERS = "others"  # the large side of a cross-validated pairing
_DROPPED = "Dropped {:,} training sentences of {}, which match dev or test sentences."
_NAME = re.compile(r"[^/\\\x00-\x1f]{1,60}")


class Pairings:
    """Builds pairings, remembering everything that a sweep's runs have in common."""

    def __init__(self, *, downloads: bool) -> None:
        self.downloads = downloads
        self._memory: dict[Any, Any] = {}

    def _once(self, key: Any, build: Callable[[], T]) -> T:
        if key not in self._memory:
            try:
                self._memory[key] = build()
            except TreeshiftError as error:
                self._memory[key] = error
        if isinstance(self._memory[key], TreeshiftError):
            raise self._memory[key].with_traceback(None)
        return self._memory[key]

    def get(self, config: Config, *, small_only: bool = False) -> Pairing:
        """With `small_only`, the other treebanks need not exist."""
        pairing = self._annotated(config, small_only)
        if config.drop_copies:
            pairing = self._once((pairing, "copies"), partial(_without_copies, pairing, self._held_out(pairing)))
        return self._taught(config, pairing) if config.teacher else pairing

    def _held_out(self, pairing: Pairing) -> HeldOut:
        """A cross-validated treebank counts whole, so that all its folds share their other data."""
        parts = [
            part for role, side in pairing.sides.items() for part in side.parts if role != "small" or not pairing.tested
        ]
        scored = [
            *(s for part in parts for s in (*part.dev, *part.test)),
            *(pairing.tested.train if pairing.tested else ()),
        ]
        return self._once((pairing.tested, *(part.evaluation for part in parts)), lambda: HeldOut(scored))

    def _taught(self, config: Config, pairing: Pairing) -> Pairing:
        teachers, path, held_out = teachers_of(config), str(config.unlabelled), self._held_out(pairing)
        key = (path, *teachers, config.unlabelled_format, config.unlabelled_size, config.embedding.tags)
        text = self._once(key, lambda: unlabelled.read_text(config, teachers))
        side = self._once((key, held_out), lambda: unlabelled.side_of(text, path, teachers, held_out))
        sides = dict(sorted((pairing.sides | {UNLABELLED: side}).items(), key=lambda entry: entry[0] == "small"))
        _check_names([part.name for each in sides.values() for part in each.parts])
        notice = (
            f"{path} gives {len(side.whole.train):,} sentences of {side.whole.words:,} words, to be model-labelled."
        )
        return replace(pairing, sides=sides, notices=[*pairing.notices, notice, *_origin_notices(side.origins)])

    def _annotated(self, config: Config, small_only: bool) -> Pairing:
        root = data_root(config.data_dir)
        library = self._once(root, lambda: Library(root, downloads=self.downloads))
        source = (root, repr(config.pairing), Allowed.of(config))
        seed = config.seed if config.subset == "random" else None
        choice = (config.domain, config.fold, config.folds, config.folds_dir, config.leak)
        key = (source, choice, config.size, config.small_size, seed, small_only)
        if config.pairing.cross_validate:
            return self._once(key, lambda: self._cross_validated(config, library, source, seed))
        return self._once(key, lambda: self._treebanks(config, library, source, seed, small_only))

    def _treebanks(self, config: Config, library: Library, source: Any, seed: int | None, alone: bool) -> Pairing:
        settings = config.pairing
        roles = {"large": settings.large, **{f"extra.{k}": v for k, v in sorted(settings.extra.items())}}
        sides, errors, filled, drawn = {}, [], {"xpos": 1.0, "upos": 1.0}, False
        notices, tested = list[str](), None
        for role, place in {**roles, "small": settings.small}.items():
            if role == "small" and place == TreebankConfig() and config.method.trains_on in ("large", "sources"):
                continue  # there are no trees of the target
            unused = alone and role != "small"
            if unused and (place.ud or not (place.train or place.file or place.dir)):
                continue
            options: dict[str, Any] = {
                "allowed": Allowed.of(config),
                "seed": settings.split_seed,
                "repeats": settings.group_repeats,
            }
            try:
                treebank = self._once((source, role), partial(library.treebank, place, f"pairing.{role}", **options))
            except DataError as error:
                errors += [] if unused else [error]
                continue
            # Also of a user's unused treebank, so that baselines compare.
            filled = {column: min(share, treebank.filled[column]) for column, share in filled.items()}
            if unused:
                continue
            if place.folds:
                folds = self._once((source, "folds"), partial(TargetFolds, treebank, place.folds, settings.split_seed))
                tested = self._once((folds, EVERYTHING), partial(folds.part, EVERYTHING))
                part = self._once((folds, config.fold), partial(folds.part, config.fold))
                notices += folds.notices
                identity = {"version": folds.version, "fold": config.fold}
            else:
                part = _given_splits(treebank, settings.small_eval_cap if role == "small" else None)
                identity = {"version": treebank.version, "evaluation": part.evaluation}
            key, size = "size", config.size if role == "large" else "full"
            if role == "small":
                key, size = (
                    "small_size",
                    config.small_size or min(settings.small_train_cap or len(part.train), len(part.train)),
                )
            train, sample = _subset(part.train, size, seed, key, part.name, notices)
            part = part if train is part.train else replace(part, train=train)
            sides[role] = Side(part.name, [part], sample | {"name": part.name} | identity, {part.name: treebank.origin})
            notices += [*_origin_notices(sides[role].origins), *treebank.notices]
            drawn |= treebank.drawn or bool(place.folds)
        raise_together(errors)
        _check_names([side.name for side in sides.values()])
        return Pairing(sides, filled, drawn, None, notices, tested)

    def _cross_validated(self, config: Config, library: Library, source: Any, seed: int | None) -> Pairing:
        settings, kind = config.pairing, config.folds or ("authors" if config.folds_dir else "sentence")
        collection = self._once(source, lambda: collect(settings, library, Allowed.of(config)))
        lists = Path(config.folds_dir).expanduser() if config.folds_dir else None
        sizes = {"count": settings.n_folds, "size": settings.sentences, "seed": settings.split_seed}
        folds = self._once((source, kind, lists), lambda: Folds(collection, kind, lists=lists, **sizes))  # type: ignore[arg-type]
        _check_names([*collection.domains, OTHERS])
        target = config.domain or settings.default_domain
        if target is None or target not in collection.domains:
            raise SettingsError(f"domain must be one of {', '.join(collection.domains)}, got {target!r}.")
        notices = _origin_notices(collection.origins)

        def part(name: str, train: list[int]) -> Part:
            domain, fold = collection.domains[name], folds.fold(name, config.fold)
            chosen = ([domain.sentences[index] for index in split] for split in (train, fold.dev, fold.test))
            documents = {s: [domain.documents[index] for index in getattr(fold, s)] for s in ("dev", "test")}
            return Part(name, *chosen, documents)  # type: ignore[call-arg,arg-type]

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
        shared = {"version": folds.version}
        small |= {"name": target, **shared} | ({"leak": True} if config.leak else {})
        sides = {
            "large": Side(OTHERS, others, large | {"name": OTHERS, "without": target, **shared}, collection.origins),
            "small": Side(target, [part(target, own)], small, collection.origins),
        }
        return Pairing(sides, collection.filled, True, {"kind": kind, "fold": config.fold}, notices)


def _given_splits(treebank: Treebank, cap: int | None) -> Part:
    dev, test = treebank.splits["dev"][:cap], treebank.splits["test"][:cap]
    documents = {split: treebank.documents[split][:cap] for split in ("dev", "test")}
    return Part(treebank.name, treebank.splits["train"], dev, test, documents)


def _without_copies(pairing: Pairing, held_out: HeldOut) -> Pairing:
    sides, notices = dict(pairing.sides), list(pairing.notices)
    for role, side in pairing.sides.items():
        if role == "small" and pairing.tested:  # its folds keep copies together
            continue
        parts = [replace(part, train=held_out.others(part.train)) for part in side.parts]
        if not any(part.train for part in parts):
            raise DataError(f"Every training sentence of {side.name} matches a dev or test sentence.")
        if copies := len(side.whole.train) - sum(len(part.train) for part in parts):
            kept = digest(sentence.text for part in parts for sentence in part.train)
            origins = {n: structs.replace(o, copies=copies * (n == side.name)) for n, o in side.origins.items()}
            sides[role] = Side(side.name, parts, side.identity | {"without_copies": kept}, origins)
            notices.append(_DROPPED.format(copies, side.name))
    return replace(pairing, sides=sides, notices=notices)


def _subset(
    items: list[T], size: Any, seed: int | None, key: str, name: str, notices: list[str]
) -> tuple[list[T], dict[str, Any]]:
    """The first `size` items, or with a seed the first of one permutation, so that sizes nest."""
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
        if origin.copies:
            notices.append(_DROPPED.format(origin.copies, name))
        if origin.skipped:
            notices.append(f"Skipped {origin.skipped:,} bad sentences of {name}; `treeshift data check` lists them.")
    return notices


def _check_names(names: list[str]) -> None:
    for name in names:
        if not _NAME.fullmatch(name) or name == "joint":
            raise SettingsError(f"{name!r} cannot name a treebank: use up to 60 characters, no slash, not 'joint'.")
    if len({name.lower() for name in names}) < len(names):
        raise SettingsError(f"Treebanks need distinct names, got {', '.join(names)}. Set pairing.small.name.")
