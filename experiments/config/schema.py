"""The typed config. Values live in `conf/`; docs/configuration.md explains each key.

The defaults below are part of every run's identity: a setting at its default is left out of the
hash, so that adding a setting keeps old hashes. Never change one; change the YAML instead.
"""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore

from treeshift.parser.errors import SettingsError


@dataclass
class TreebankConfig:
    name: str | None = None
    ud: str | None = None  # a treebank of the catalogue
    release: str | None = None
    dir: str | None = None
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    file: str | None = None  # one file, to be split


@dataclass
class PairingConfig:
    name: str = "custom"
    large: TreebankConfig = field(default_factory=TreebankConfig)
    small: TreebankConfig = field(default_factory=TreebankConfig)
    extra: dict[str, Any] = field(default_factory=dict)  # of TreebankConfig, which Hydra's + cannot create
    small_train_cap: int | None = None
    small_eval_cap: int | None = None
    # Cross-validation over domains, in place of `large` and `small`.
    cross_validate: bool = False
    sources: dict[str, TreebankConfig] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    corpus: list[str] = field(default_factory=list)
    comment: str = "sent_id"
    pattern: str = "(.+)"
    keep: list[str] = field(default_factory=list)
    sentences: int | None = None
    n_folds: int = 10
    split_seed: int = 0
    default_domain: str | None = None
    bert: str = "google-bert/bert-base-multilingual-cased"


@dataclass
class MethodConfig:
    name: str = "pooled"
    trains_on: str = "all"  # all, large or small
    head_per_treebank: bool = False
    shared_mlp: bool = True
    domain_dim: int = 0
    sampler: Any = None


@dataclass
class EmbeddingConfig:
    name: str = "word"
    tags: str | None = None  # xpos or upos
    characters: bool = False
    transformer: str | None = None  # frozen or finetuned
    model: str | None = None
    layers: int = 4
    pieces: int = 20


@dataclass
class RecipeConfig:
    name: str = "fast"
    subtypes: bool = True
    # Network
    word_dim: int = 300
    tag_dim: int = 100
    char_dim: int = 100
    frozen_dim: int = 100
    embedding_std: float = 1.0
    sparse_words: bool = False
    lstm_layers: int = 3
    lstm_hidden: int | None = None
    forget_bias: float = 0.0
    init: str = "orthogonal"
    head: str = "dozat"
    arc_loss: str = "heads"  # heads or tree
    arc_dim: int | None = None
    label_dim: int | None = None
    embedding_dropout: float = 0.0
    input_dropout: float = 0.0
    dropout: float | None = None
    recurrent_dropout: float = 0.0
    mlp_dropout: float | None = None
    # Batches
    grafts: float = 0.0
    word_dropout: float = 0.0
    batching: str = "words"  # words, sentences or buckets
    batch_size: int | None = None
    buckets: int = 32
    # Optimiser
    lr: float | None = None
    word_lr_factor: float = 1.0
    encoder_lr_factor: float = 0.01
    beta1: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8
    weight_decay: float = 0.0
    bias_correction: bool = True
    clip: float = 5.0
    averaging: float = 0.0
    # Schedule and stopping
    schedule: str = "trapezoid"  # trapezoid, exponential or slanted
    warmup: float = 0.0
    decay: float = 0.0
    decay_every: int = 5000
    frozen_updates: int = 0
    epochs: int | None = None
    updates: int | None = None
    evaluate_every: int | None = None
    evaluations: int | None = None
    patience: int | None = None
    # Values for the settings above that are null, by the number of training words
    by_size: Any = None


@dataclass
class Config:
    pairing: PairingConfig = field(default_factory=PairingConfig)
    method: MethodConfig = field(default_factory=MethodConfig)
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    recipe: RecipeConfig = field(default_factory=RecipeConfig)
    loss_weight: dict[str, Any] = field(default_factory=dict)
    sampling_weight: dict[str, Any] = field(default_factory=dict)
    task_schedule: dict[str, Any] = field(default_factory=dict)

    w: float | None = None
    mu: float | None = None
    seed: int = 10
    size: Any = "full"
    small_size: Any = None
    subset: str = "first"
    domain: str | None = None
    fold: int = 0
    folds: str | None = None
    folds_dir: str | None = None
    leak: bool = False
    skip_bad: bool = False
    max_updates: int | None = None
    precision: str = "auto"

    data_dir: str | None = None
    out_dir: str = "runs"
    done_in: str | None = None
    device: str = "auto"
    threads: int | None = None
    save_model: bool | None = None
    tensorboard: bool = False
    workers: int = 1
    per_gpu: int = 1
    fail_fast: bool = False


def register() -> None:
    ConfigStore.instance().store(name="treeshift_schema", node=Config)


def _treebank(key: str, plain: Any) -> TreebankConfig:
    known = TreebankConfig.__dataclass_fields__
    if not isinstance(plain, dict) or not plain.keys() <= known.keys():
        raise SettingsError(f"{key} takes the keys {', '.join(known)}; got {plain}.")
    return TreebankConfig(**{name: None if value is None else str(value) for name, value in plain.items()})


def from_plain(plain: dict[str, Any]) -> Config:
    """A resolved config, already checked against this schema, as dataclasses."""
    pairing = dict(plain["pairing"])
    for key in ("large", "small"):
        pairing[key] = TreebankConfig(**pairing[key])
    for key in ("extra", "sources"):
        pairing[key] = {name: _treebank(f"pairing.{key}.{name}", source) for name, source in pairing[key].items()}
    sections = {
        "pairing": PairingConfig(**pairing),
        "method": MethodConfig(**plain["method"]),
        "embedding": EmbeddingConfig(**plain["embedding"]),
        "recipe": RecipeConfig(**plain["recipe"]),
    }
    return Config(**{**plain, **sections})
