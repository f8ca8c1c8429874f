"""Checks of single settings. All mistakes are reported at once, each by its key."""

import math
import re
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from treeshift.experiments.config.schema import Config, PairingConfig, TreebankConfig
from treeshift.experiments.data.folds import KINDS
from treeshift.parser.errors import SettingsError
from treeshift.parser.training.domain_sampling import check_share

_CHOICES = {
    "subset": ("first", "random"),
    "folds": KINDS,
    "precision": ("auto", "fp32", "bf16"),
    "embedding.tags": ("xpos", "upos"),
    "embedding.transformer": ("frozen", "finetuned"),
    "recipe.init": ("orthogonal", "uniform"),
    "recipe.head": ("dozat", "machamp"),
    "recipe.arc_loss": ("heads", "tree"),
    "recipe.batching": ("words", "sentences", "buckets"),
    "recipe.schedule": ("trapezoid", "exponential", "slanted"),
}
_RANGES: list[tuple[str, Callable[[Any], bool], str]] = [
    (
        "at least 1",
        lambda value: value >= 1,
        "max_updates threads workers per_gpu pairing.sentences pairing.small_train_cap pairing.small_eval_cap "
        "embedding.layers embedding.pieces recipe.word_dim recipe.tag_dim recipe.char_dim recipe.frozen_dim "
        "recipe.lstm_layers recipe.lstm_hidden recipe.arc_dim recipe.label_dim recipe.batch_size recipe.buckets "
        "recipe.decay_every recipe.epochs recipe.updates recipe.evaluate_every recipe.evaluations recipe.patience",
    ),
    (
        "at least 0",
        lambda value: 0 <= value < 2**63,
        "seed fold recipe.frozen_updates recipe.weight_decay recipe.forget_bias recipe.word_dropout",
    ),
    ("at least 4", lambda value: value >= 4, "pairing.n_folds"),
    (
        "above 0",
        lambda value: 0 < value < math.inf,
        "recipe.lr recipe.word_lr_factor recipe.encoder_lr_factor recipe.eps recipe.clip recipe.embedding_std",
    ),
    (
        "at least 0 and below 1",
        lambda value: 0 <= value < 1,
        "recipe.embedding_dropout recipe.input_dropout recipe.dropout recipe.recurrent_dropout "
        "recipe.mlp_dropout recipe.beta1 recipe.beta2 recipe.averaging recipe.warmup recipe.grafts",
    ),
    ("between 0 and 1", lambda value: 0 <= value <= 1, "recipe.decay"),
    ("auto, cpu, cuda or cuda:N", lambda value: bool(re.fullmatch(r"auto|cpu|cuda(:\d+)?", value)), "device"),
]
_CHECKS = [
    *((key, attrgetter(key), " or ".join(options), options.__contains__) for key, options in _CHOICES.items()),
    *((key, attrgetter(key), wanted, holds) for wanted, holds, keys in _RANGES for key in keys.split()),
]


def validate(config: Config) -> None:
    if problems := list(_problems(config)):
        raise SettingsError("\n".join(problems))


def _problems(config: Config) -> Iterator[str]:
    for key, read, wanted, holds in _CHECKS:
        if (value := read(config)) is not None and not holds(value):
            yield f"{key} must be {wanted}, got {value}."
    for key in ("w", "mu"):
        try:
            check_share(key, getattr(config, key) or 0)
        except SettingsError as error:
            yield str(error)
    for key in ("size", "small_size"):
        size = getattr(config, key)
        if not (size == "full" or (type(size) is int and size > 0) or (size is None and key == "small_size")):
            yield f"{key} must be a number of sentences, such as 4000, or full; got {size}."
    if config.embedding.transformer and not config.embedding.model:
        yield "embedding.model must name a hub model or a folder."
    if config.method.trains_on not in ("all", "large", "small"):
        yield f"method.trains_on must be all or large or small, got {config.method.trains_on}."
    yield from _fold_problems(config) if config.pairing.cross_validate else _treebank_problems(config)


def _fold_problems(config: Config) -> Iterator[str]:
    pairing = config.pairing
    if config.fold >= pairing.n_folds:
        yield f"fold must be from 0 to {pairing.n_folds - 1}, got {config.fold}."
    if config.folds == "authors" and not config.folds_dir:
        yield "folds=authors needs folds_dir: the folder of sentence id lists (see docs/data.md)."
    if config.folds_dir and config.folds not in (None, "authors"):
        yield f"folds_dir has no effect with folds={config.folds}."
    if pairing.small_train_cap or pairing.small_eval_cap:
        yield f"The small treebank's caps have no effect on pairing={pairing.name}. Use small_size."
    if config.leak and config.folds != "document":
        yield "leak=true needs folds=document."
    if pairing.extra or TreebankConfig() != pairing.large or TreebankConfig() != pairing.small:
        yield (
            f"pairing={pairing.name} has domains, not large, small or extra treebanks. "
            "A stand-in goes in pairing.sources.NAME.dir."
        )


def _treebank_problems(config: Config) -> Iterator[str]:
    pairing = config.pairing
    given = [key for key in ("domain", "fold", "folds", "folds_dir", "leak") if getattr(config, key)]
    for key in ("sources", "files", "corpus", "keep", "sentences", "comment", "pattern", "n_folds"):
        if getattr(pairing, key) and getattr(pairing, key) != getattr(PairingConfig, key, None):
            given.append(f"pairing.{key}")
    for key in given:
        yield f"{key} has no effect on pairing={pairing.name}; it is for pairing=ewt_gum or pairing=domains."
