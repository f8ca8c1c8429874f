"""The keys of a recipe. A default is what a recipe gets if its YAML file does not name the key."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from treeshift.conf import inactive_settings as unless
from treeshift.conf.declarations import Amount, Count, Index, Positive, Rate, Share, one_of, setting
from treeshift.conf.inactive_settings import NO_LSTM, WARM, with_schedule, with_set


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
        3, "The kernel width of the character convolution", unless.NO_SPELLING, NO_LSTM, WARM
    )
    affix_dim: Index = setting(
        0, "The width of the vector for a word's prefixes, suffixes and shape", unless.NO_SPELLING, NO_LSTM, WARM
    )
    frozen_dim: Count = setting(100, "The width that frozen features are projected to", unless.NOT_FROZEN, WARM)
    standardise: bool = setting(
        False,
        "Scale each unit of the frozen features by its mean and standard deviation on the training data",
        unless.NOT_FROZEN,
        WARM,
    )
    frozen_dropout: Rate = setting(0.0, "The dropout on frozen features, before they are projected", unless.NOT_FROZEN)
    tuned_layers: Count | None = setting(
        None,
        "The transformer's top layers that learn, whatever the embedding. Unset: all of `bert`, none of a frozen one",
        unless.NO_TRANSFORMER,
    )
    lora_rank: Count | None = setting(
        None,
        "The rank of LoRA adapters, which then learn in place of the layers' weights",
        unless.NOT_FINETUNED,
    )
    embedding_std: Positive = setting(1.0, "The standard deviation of the initial embeddings", NO_LSTM, WARM)
    sparse_words: bool = setting(False, "Update only the vectors of a batch's words", NO_LSTM)
    lstm_layers: Count | None = setting(3, "The number of BiLSTM layers", NO_LSTM, WARM)
    lstm_hidden: Count | None = setting(
        None, "The BiLSTM's width in each direction. A multiple of 16 is fastest on a CPU", NO_LSTM, WARM
    )
    residual: bool = setting(False, "Add the input of each BiLSTM layer after the first to its output", NO_LSTM, WARM)
    skip: bool = setting(False, "Let the predictors also read the BiLSTM's input", NO_LSTM, WARM)
    forget_bias: Amount = setting(0.0, "The initial bias of the LSTM's forget gates", NO_LSTM, WARM)
    init: Annotated[str, one_of("orthogonal", "uniform")] = setting(
        "orthogonal", "How the weights of the LSTM and the MLPs are initialised", WARM
    )
    head: Annotated[str, one_of("dozat", "machamp")] = setting(
        "dozat", "The biaffine scorers: `dozat` as in the first paper, or `machamp` as in the second", WARM
    )
    arc_loss: Annotated[str, one_of("heads", "tree")] = setting(
        "heads", "`heads` is a softmax over each word's heads, as in the papers. `tree` normalises over all trees"
    )
    arc_dim: Count | None = setting(None, "The width of the arc MLPs", WARM)
    label_dim: Count | None = setting(None, "The width of the label MLPs", WARM)
    distances: bool = setting(False, "Also score the length and direction of each arc", WARM)
    tagger_dim: Count = setting(128, "The hidden width of each tag and lemma predictor", unless.TREES_ONLY, WARM)
    tagger_weight: Positive = setting(
        1.0, "The loss weight of each tag and lemma predictor. The trees have 1", unless.TREES_ONLY
    )
    tagger_dropout: Rate = setting(0.0, "The dropout in the tag and lemma predictors", unless.TREES_ONLY)
    embedding_dropout: Rate = setting(0.0, "The probability that a whole input vector is dropped", NO_LSTM)
    input_dropout: Rate = setting(0.0, "The dropout on the first BiLSTM layer's input", NO_LSTM)
    dropout: Rate | None = setting(None, "The dropout on the later layers' input and the encoder's output")
    recurrent_dropout: Rate = setting(0.0, "The dropout on the LSTM's recurrent state", NO_LSTM)
    mlp_dropout: Rate | None = setting(None, "The dropout in the arc and label MLPs")
    # Batches
    grafts: Rate = setting(0.0, "The number of [subtree swaps](methods.md#recipes) tried per word")
    word_dropout: Amount = setting(
        0.0, "With the value a, a word seen n times is unknown with probability a / (a + n)", NO_LSTM
    )
    batching: Annotated[str, one_of("words", "sentences", "buckets")] = setting(
        "words", "Fill batches by words, by sentences, or from buckets of similar length"
    )
    batch_size: Count | None = setting(None, "The words or sentences in a batch. For buckets it is the most tokens")
    batch_weight: Share = setting(0.0, "Scale a batch's loss by (its words / the mean words per batch) to this power")
    buckets: Count = setting(32, "The number of length buckets for each treebank", unless.NO_BUCKETS)
    # Optimiser
    lr: Positive | None = setting(None, "The peak learning rate")
    warm_lr_factor: Positive = setting(0.5, "The factor on the learning rate in a warm start", unless.COLD)
    word_lr_factor: Positive = setting(1.0, "The factor on the learning rate for word vectors", NO_LSTM)
    encoder_lr_factor: Positive = setting(
        0.01, "The factor on the learning rate for a fine-tuned transformer", unless.NOT_FINETUNED
    )
    cpu_bf16: bool = setting(True, "Whether `precision=auto` is bf16 on a CPU that is faster in it")
    beta1: Rate = setting(0.9, "AdamW's decay rate for the mean gradient")
    beta2: Rate = setting(0.999, "AdamW's decay rate for the mean squared gradient")
    eps: Positive = setting(1e-8, "The epsilon that AdamW adds to its denominator")
    weight_decay: Amount = setting(0.0, "The weight decay, which is decoupled from the gradient as in AdamW")
    bias_correction: bool = setting(True, "Apply Adam's bias correction")
    clip: Positive = setting(5.0, "The norm at which gradients are clipped")
    averaging: Rate = setting(
        0.0, "Evaluate a moving average of the weights over about this share of the updates so far"
    )
    # Schedule and stopping
    schedule: Annotated[str, one_of("trapezoid", "exponential", "slanted")] = setting(
        "trapezoid", "How the learning rate changes during training"
    )
    warmup: Rate = setting(0.0, "The share of the updates that warm up the learning rate", with_schedule("exponential"))
    decay: Share = setting(
        0.0,
        "The share of the updates in which the learning rate decays, or the factor of an exponential schedule",
        with_schedule("slanted"),
    )
    decay_every: Count = setting(
        5000, "The updates in which an exponential schedule falls by that factor", with_schedule("trapezoid", "slanted")
    )
    frozen_updates: Index = setting(
        0, "The updates before a fine-tuned transformer starts to learn", unless.NOTHING_RESTS
    )
    epochs: Count | None = setting(
        None,
        "The planned number of epochs. An epoch is the updates that plain shuffling takes, whatever the sampler",
        unless.FIXED_LENGTH,
        unless.OPEN_ENDED,
    )
    updates: Count | None = setting(None, "The length in updates, in place of `epochs`", unless.FIXED_LENGTH)
    evaluate_every: Count | None = setting(None, "The updates between evaluations. The default is an epoch")
    evaluations: Count | None = setting(
        None, "The number of evaluations, in place of `evaluate_every`", with_set("recipe.evaluate_every")
    )
    patience: Count | None = setting(None, "Stop after so many evaluations without a gain")
    select_by: Annotated[str, one_of("las", "las_subtypes")] | None = setting(
        None, "The dev score that chooses checkpoints. Unset: with subtypes for labels such as SUD's `comp:obj`"
    )
    by_size: Any = setting(None, "Values for unset keys, interpolated by the number of training `words`")
