"""The typed config: each setting's one home. Values live in `conf/`; `make docs` writes the reference from here."""

from dataclasses import dataclass, field
from functools import cache, partial
from typing import Annotated, Any

from msgspec import Meta

from treeshift.conf import inactive_settings as unless
from treeshift.conf.declarations import Count, Index, Share, one_of, setting, settings_of
from treeshift.conf.inactive_settings import Situation
from treeshift.conf.recipe_schema import RecipeConfig

_for_domains, _for_treebanks = partial(setting, only_with="domains"), partial(setting, only_with="treebanks")
_operational = partial(setting, hashed=False)


@dataclass
class TreebankConfig:
    """Where one treebank's files are."""

    name: str | None = setting(None, "The name of the treebank in results")
    ud: str | None = setting(
        None, "A treebank [by name](data.md#the-papers-treebanks), such as `isdt` or `UD_Italian-VIT`"
    )
    release: str | None = setting(None, "The UD release to use")
    dir: str | None = setting(None, "A folder that holds its files")
    train: str | None = setting(None, "Its training file; or a folder or pattern of them")
    dev: str | None = setting(None, "Its dev file")
    test: str | None = setting(None, "Its test file")
    file: str | None = setting(None, "One file, which is split into train, dev and test")
    folds: Annotated[int, Meta(ge=3, description="at least 3")] | None = setting(
        None, "[Cross-validate](data.md#cross-validating-a-small-treebank) all its sentences. For `small` only"
    )


@dataclass
class PairingConfig:
    """A pairing is the data of an experiment: treebanks in their roles, or a corpus's domains."""

    name: str = "custom"
    large: TreebankConfig = field(default_factory=TreebankConfig)
    small: TreebankConfig = field(default_factory=TreebankConfig)
    # Of TreebankConfig, which Hydra's + cannot create.
    extra: dict[str, Any] = setting(dict, "[Further treebanks](data.md#more-than-two-treebanks), by name")
    small_train_cap: Count | None = _for_treebanks(
        None,
        "The small treebank's size while `small_size` is unset",
        unless.with_set("small_size"),
        unless.trained_on("large"),
    )
    small_eval_cap: Count | None = _for_treebanks(
        None, "The most sentences in the small treebank's dev set, and in its test set"
    )
    cross_validate: bool = setting(False, "Cross-validate over domains, in place of `large` and `small`")
    sources: dict[str, TreebankConfig] = _for_domains(dict, "Treebanks whose sentences are sorted into domains")
    files: dict[str, str] = _for_domains(dict, "A file for each domain, by its name")
    corpus: list[str] = _for_domains(list, "Files whose sentences are sorted into domains")
    comment: str = _for_domains("sent_id", "The comment that names a domain. It holds for the rest of its document")
    pattern: str = _for_domains("(.+)", "A regular expression whose first group finds the domain in that comment")
    keep: list[str] = _for_domains(list, "The domains to use. The default is all")
    discover: Annotated[int, Meta(ge=2, le=50, description="from 2 to 50")] | None = _for_domains(
        None, "[Find](data.md#finding-domains) this many domains in the corpus, in place of reading their names"
    )
    sentences: Count | None = _for_domains(
        None, "The sentences to take from each domain. The default is all", unless.LISTED_FOLDS
    )
    n_folds: Annotated[int, Meta(ge=4, description="at least 4")] = _for_domains(10, "The number of folds")
    split_seed: int = setting(
        0,
        "The seed of the folds, and of the splits of a treebank that lacks them",
        unless.LISTED_FOLDS,
        unless.NO_SPLIT,
    )
    default_folds: Annotated[str, one_of("sentence", "document")] | None = _for_domains(
        None,
        "How folds are made while `folds` is unset. Unset: by document, if there are documents",
        unless.with_set("folds"),
    )
    default_domain: str | None = _for_domains(None, "The target while `domain` is unset", unless.with_set("domain"))
    bert: str = setting(
        "google-bert/bert-base-multilingual-cased",
        "The default of `embedding.model`",
        unless.NO_TRANSFORMER,
        unless.OWN_MODEL,
    )


@dataclass
class MethodConfig:
    """A method says which treebanks are trained on, and with how many heads."""

    name: str = "pooled"
    trains_on: Annotated[str, one_of("all", "large", "small", "sources")] = setting(
        "all", "The treebanks that it learns from; `sources` is all but the small one"
    )
    head_per_treebank: bool = setting(False, "Give each treebank a task head of its own", unless.ONE_DATASET)
    shared_mlp: bool = setting(True, "Whether the task heads share their MLPs", unless.ONE_HEAD)
    domain_dim: Index = setting(0, "The width of a learned vector per domain")
    sampler: Any = setting(None, "The method's own [sampler](extending.md#samplers)")


@dataclass
class EmbeddingConfig:
    """An embedding says what the network reads of each word."""

    name: str = "word"
    tags: Annotated[str, one_of("xpos", "upos")] | None = setting(
        None,
        "The gold tags that are read. UPOS stands in, with a notice, when a treebank has few XPOS or none",
        unless.TAGS_UNUSED,
    )
    characters: bool = setting(False, "Whether spelling is read", unless.NO_LSTM)
    transformer: Annotated[str, one_of("frozen", "finetuned")] | None = setting(None, "How a transformer is used")
    model: str | None = setting(None, "The transformer's hub name or folder", unless.NO_TRANSFORMER)
    layers: Count = setting(4, "How many of the last layers are mixed into frozen features", unless.NOT_FROZEN)
    pieces: Count = setting(20, "The most subwords of a word that frozen features read", unless.NOT_FROZEN)
    rounded: bool = setting(
        False,
        "Compute frozen features in 8 bits on a CPU and in bf16 on a GPU, which is faster than float32",
        unless.NOT_FROZEN,
        unless.THAWED,
    )
    depth: Annotated[float, Meta(gt=0, le=1, description="above 0 and at most 1")] = setting(
        1.0, "The share of the transformer's layers that are kept, from the bottom", unless.NO_TRANSFORMER
    )
    pooling: Annotated[str, one_of("mean", "first", "ends")] = setting(
        "mean", "The subwords that represent a word: all, the first, or the first and the last", unless.NO_TRANSFORMER
    )
    brings: Any = setting(None, "The recipe that it needs, which is used unless another is chosen")


@dataclass
class PredictConfig:
    """Which columns the network learns to fill."""

    name: str = "trees"
    outputs: list[str] = setting(
        lambda: ["trees"], "The predictors that are trained. The first chooses the checkpoints"
    )
    tokeniser: bool = setting(False, "Whether a saved model gets a [tokeniser](parsing.md#the-tokeniser)")
    brings: Any = setting(None, "The embedding and the recipe that are used unless others are chosen or implied")


@dataclass
class Config:
    """The whole config of one run."""

    pairing: PairingConfig = field(default_factory=PairingConfig)
    method: MethodConfig = field(default_factory=MethodConfig)
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    predict: PredictConfig = field(default_factory=PredictConfig)
    recipe: RecipeConfig = field(default_factory=RecipeConfig)
    loss_weight: dict[str, Any] = field(default_factory=dict)
    sampling_weight: dict[str, Any] = field(default_factory=dict)
    task_schedule: dict[str, Any] = field(default_factory=dict)
    auxiliary: dict[str, Any] = field(default_factory=dict)
    encoder: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)

    w: Share | None = setting(None, "The large treebank's loss weight; the small one has 1 - w. Unset: both have 1")
    mu: Share | None = setting(None, "The probability that a sentence is in-domain. Unset: plain shuffling")
    seed: Index = setting(10, "The seed of the initial weights, the batches and dropout")
    size: Any = setting(
        "full",
        "The number of training sentences from the large treebank, or from the other domains; or `full`",
        unless.trained_on("small"),
    )
    small_size: Any = setting(
        None,
        "Training sentences of the small treebank. The papers' pairings take 1,000; `full` lifts that cap",
        unless.trained_on("large"),
    )
    subset: Annotated[str, one_of("first", "random")] = setting(
        "first",
        "Take the first sentences, or random ones. `seed` draws them, and smaller subsets nest in larger ones",
        unless.WHOLE,
    )
    domain: str | None = _for_domains(None, "The target, in [cross-validation](data.md#domains-and-folds)")
    fold: Any = setting(0, "The fold that is tested. With `pairing.small.folds`, `all` trains on everything")
    folds: Annotated[str, one_of("sentence", "authors", "document")] | None = _for_domains(
        None, "How a corpus is divided into folds"
    )
    folds_dir: str | None = _for_domains(None, "The folder of the authors' sentence ids")
    leak: bool = _for_domains(False, "Let the test documents into training")
    skip_bad: bool = setting(
        False, "Leave out malformed training sentences, and count them. With one `.file`, before it is split"
    )
    extra_roots: Annotated[str, Meta(pattern=r"\A(?!(root|_)\Z)\S+\Z", description="refuse, or a relation")] = setting(
        "refuse", "The relation, such as `parataxis`, that attaches a sentence's further roots to its first"
    )
    partial: bool = _for_treebanks(False, "Also train on trees in which some HEAD or DEPREL is `_`")
    drop_copies: bool = setting(
        True,
        "Leave [duplicates](data.md#leaks) of scored sentences out of training. The papers' presets set it to false",
    )
    hold_out: str | None = _for_treebanks(
        None,
        "A file or folder of trees whose [duplicates](data.md#leaks) are neither trained on nor used as dev sentences",
    )
    init: str | None = setting(None, "A run or model folder [to start from](methods.md#warm-starts)")
    teacher: Any = setting(None, "A run, or a list of them, that [labels](methods.md#unlabelled-text) `unlabelled`")
    unlabelled: str | None = setting(
        None, "A file of target-domain text, for a `teacher` to label or for an auxiliary loss to read"
    )
    unlabelled_format: Annotated[str, one_of("conllu", "raw", "lines", "text", "vertical", "jsonl", "csv")] | None = (
        setting(None, "How the unlabelled text is read, as with `parse --format`", unless.NO_TEXT)
    )
    unlabelled_size: Count | None = setting(None, "Use only the first so many unlabelled sentences", unless.NO_TEXT)
    max_updates: Count | None = setting(
        None, "The number of updates. `fast` fits its schedule to it; the papers' recipes are only cut short"
    )
    precision: Annotated[str, one_of("auto", "fp32", "bf16")] = setting(
        "auto",
        "`auto` trains in bf16 where that is faster, and accepts a finished run of either precision",
    )

    data_dir: str | None = _operational(None, "Where treebanks are. Unset: `$TREESHIFT_DATA`, then the user's cache")
    out_dir: str = _operational("runs", "Where run directories go")
    done_in: str | None = _operational(
        None, "A folder of exports or runs. What it holds counts as done, unless `save_model=true`"
    )
    device: Annotated[str, Meta(pattern=r"\A(auto|cpu|cuda(:\d+)?)\Z", description="auto, cpu, cuda or cuda:N")] = (
        _operational("auto", "Where to train. `auto` is a GPU, if one works")
    )
    threads: Count | None = _operational(
        None,
        "The threads of a run. Unset: 1 for a small network; otherwise the worker's share of cores, at most 8. "
        "A CPU run is reproducible at an equal count",
    )
    save_model: bool | None = _operational(
        None,
        "Keep the model. Unset: in single runs and for `stl_large`. With `true`, a finished run that kept none "
        "is trained again, in a directory beside its own",
    )
    tracker: Annotated[str, one_of("tensorboard", "mlflow", "wandb")] | None = _operational(
        None, "Also log each run's settings, history and scores to this [tracker](inspecting.md#trackers)"
    )
    tensorboard: bool = _operational(False, "The same as `tracker=tensorboard`")
    trust: list[str] = _operational(list, "The modules that the model of a `teacher` may import for its encoder")
    workers: Count = _operational(1, "The number of [runs that train at once](sweeps.md#workers)", unless.SINGLE)
    per_gpu: Count = _operational(1, "The number of workers that share a GPU", unless.SINGLE)
    fail_fast: bool = _operational(False, "Stop a sweep at its first failure", unless.SINGLE)

    @property
    def tunes_transformer(self) -> bool:
        """Return whether training changes a transformer's weights."""
        kind = self.embedding.transformer
        return kind == "finetuned" or bool(kind and self.recipe.tuned_layers)


@cache
def inactive_in(run: Situation) -> dict[str, str]:
    """Return the settings that have no effect on a run, each with the reason."""
    reasons = {
        each.key: [reason for holds in each.about.unread if (reason := holds(run))] for each in settings_of(Config)
    }
    return {key: found[0] for key, found in reasons.items() if found}
