"""The keys of a recipe. As in the rest of the schema, never change a default."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from treeshift.experiments.config import situations as unless
from treeshift.experiments.config.setting import Amount, Count, Index, Positive, Rate, Share, one_of, setting
from treeshift.experiments.config.situations import NO_LSTM, WARM, with_schedule, with_set


@dataclass
class RecipeConfig:
    """A recipe has the network's sizes and the way that it is trained.

    A key that shares its name with a field of `Architecture` or `TrainingSettings` reaches that field by itself.
    """

    name: str = "fast"
    brings: Any = setting(None, "The embedding that it was made for, which is used unless another is chosen")
    subtypes: bool = setting(True, "Whether labels keep their subtypes")
    # Network
    word_dim: Count = setting(300, "The width of word vectors", NO_LSTM, WARM)
    tag_dim: Count = setting(100, "The width of tag vectors", unless.NO_TAGS, NO_LSTM, WARM)
    char_dim: Count = setting(100, "The width of a word's spelling", unless.NO_SPELLING, NO_LSTM, WARM)
    char_window: Annotated[int, Meta(ge=3, le=15, description="from 3 to 15")] = setting(
        3, "The characters that its convolution sees at once", unless.NO_SPELLING, NO_LSTM, WARM
    )
    affix_dim: Index = setting(0, "The width of its hashed starts, ends and shape", unless.NO_SPELLING, NO_LSTM, WARM)
    frozen_dim: Count = setting(100, "The width that frozen features are projected to", unless.NOT_FROZEN, WARM)
    standardise: bool = setting(
        False, "Scale each of their units by its mean and spread in training", unless.NOT_FROZEN, WARM
    )
    frozen_dropout: Rate = setting(0.0, "On them, before the projection", unless.NOT_FROZEN)
    tuned_layers: Count | None = setting(
        None,
        "The transformer's top layers that learn, whatever the embedding. Unset: all of `bert`, none of a frozen one",
        unless.NO_TRANSFORMER,
    )
    embedding_std: Positive = setting(1.0, "The spread of the input vectors' random start", NO_LSTM, WARM)
    sparse_words: bool = setting(False, "Update only the vectors of a batch's words", NO_LSTM)
    lstm_layers: Count | None = setting(3, "BiLSTM layers", NO_LSTM, WARM)
    lstm_hidden: Count | None = setting(
        None, "Their width each way; on a CPU, fastest as a multiple of 16", NO_LSTM, WARM
    )
    residual: bool = setting(False, "Each layer after the first adds to its input", NO_LSTM, WARM)
    skip: bool = setting(False, "The predictors also see the BiLSTM's input", NO_LSTM, WARM)
    forget_bias: Amount = setting(0.0, "Where the forget gates start", NO_LSTM, WARM)
    init: Annotated[str, one_of("orthogonal", "uniform")] = setting(
        "orthogonal", "The start of the LSTM and the MLPs", WARM
    )
    head: Annotated[str, one_of("dozat", "machamp")] = setting(
        "dozat", "The first paper's scorers, or the second's", WARM
    )
    arc_loss: Annotated[str, one_of("heads", "tree")] = setting(
        "heads", "Each word picks its head alone, as in the papers; or the gold tree competes with all trees"
    )
    arc_dim: Count | None = setting(None, "The width of the arc MLPs", WARM)
    label_dim: Count | None = setting(None, "The width of the label MLPs", WARM)
    distances: bool = setting(False, "Each end of an arc also scores its length and direction", WARM)
    tagger_dim: Count = setting(128, "The hidden width of each tag and lemma predictor", unless.TREES_ONLY, WARM)
    tagger_weight: Positive = setting(1.0, "The weight of each one's loss; the trees have 1", unless.TREES_ONLY)
    tagger_dropout: Rate = setting(0.0, "On those hidden layers", unless.TREES_ONLY)
    embedding_dropout: Rate = setting(0.0, "On whole input vectors", NO_LSTM)
    input_dropout: Rate = setting(0.0, "On the first layer's input", NO_LSTM)
    dropout: Rate | None = setting(None, "On later layers' input, and the encoder's output")
    recurrent_dropout: Rate = setting(0.0, "On the LSTM's state", NO_LSTM)
    mlp_dropout: Rate | None = setting(None, "On the MLPs")
    # Batches
    grafts: Rate = setting(0.0, "[Subtree swaps](methods.md#recipes) tried per word")
    word_dropout: Amount = setting(0.0, "a, where a word seen n times is unknown with chance a / (a + n)", NO_LSTM)
    batching: Annotated[str, one_of("words", "sentences", "buckets")] = setting("words", "What makes a batch")
    batch_size: Count | None = setting(None, "In words or sentences; for length buckets, a ceiling in tokens")
    batch_weight: Share = setting(0.0, "A batch's loss is scaled by its size over the usual one, to this power")
    buckets: Count = setting(32, "Length buckets a treebank", unless.NO_BUCKETS)
    # Optimiser
    lr: Positive | None = setting(None, "The peak rate")
    warm_lr_factor: Positive = setting(0.5, "Its multiple in a run with `init`", unless.COLD)
    word_lr_factor: Positive = setting(1.0, "Its multiple for word vectors", NO_LSTM)
    encoder_lr_factor: Positive = setting(0.01, "Its multiple for a fine-tuned encoder", unless.NOT_FINETUNED)
    cpu_bf16: bool = setting(False, "`precision=auto` is bf16 on a CPU with instructions for it", unless.NOT_FINETUNED)
    beta1: Rate = setting(0.9, "AdamW's memory of the gradient")
    beta2: Rate = setting(0.999, "AdamW's memory of its square")
    eps: Positive = setting(1e-8, "AdamW's floor under the divisor")
    weight_decay: Amount = setting(0.0, "Decoupled")
    bias_correction: bool = setting(True, "Adam's correction of its first steps")
    clip: Positive = setting(5.0, "The most that the gradient's norm may be")
    averaging: Rate = setting(0.0, "Evaluate a moving average over about this share of the updates so far")
    # Schedule and stopping
    schedule: Annotated[str, one_of("trapezoid", "exponential", "slanted")] = setting("trapezoid", "The rate's course")
    warmup: Rate = setting(0.0, "The share of the run in which it rises", with_schedule("exponential"))
    decay: Share = setting(0.0, "The share in which it falls; or the exponential factor", with_schedule("slanted"))
    decay_every: Count = setting(5000, "Updates to each such factor", with_schedule("trapezoid", "slanted"))
    frozen_updates: Index = setting(0, "Updates before a fine-tuned encoder starts to learn", unless.NOTHING_RESTS)
    epochs: Count | None = setting(
        None,
        "The planned length. An epoch is the updates that plain shuffling takes, whatever the sampler",
        unless.FIXED_LENGTH,
        unless.OPEN_ENDED,
    )
    updates: Count | None = setting(None, "The length in updates, in place of `epochs`", unless.FIXED_LENGTH)
    evaluate_every: Count | None = setting(None, "Updates between evaluations; by default an epoch")
    evaluations: Count | None = setting(None, "Or their number", with_set("recipe.evaluate_every"))
    patience: Count | None = setting(None, "Evaluations without a gain before stopping")
    select_by: Annotated[str, one_of("las", "las_subtypes")] | None = setting(
        None, "The dev score that chooses checkpoints. Unset: with subtypes for labels such as SUD's `comp:obj`"
    )
    by_size: Any = setting(None, "Values for unset keys, interpolated by the number of training `words`")
