"""The shape of a network, as plain data."""

from dataclasses import dataclass
from typing import Any

MAX_LAYER_CACHE_BYTES = 2 << 30  # for the cached output of a fine-tuned transformer's frozen layers
_LEAST_THREADED_WIDTH = 320


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The shape of a network. A size of 0 leaves that input out.

    With `encoder` there are no lexical inputs and no LSTM, unless it is `thawed`.
    """

    word_dim: int = 0
    tag_dim: int = 0
    char_dim: int = 0
    char_window: int = 3
    affix_dim: int = 0
    domain_dim: int = 0
    embedding_std: float = 1.0
    embedding_dropout: float = 0.0
    sparse_words: bool = False  # update only the rows of the words in a batch

    frozen_model: str | None = None
    frozen_layers: int = 4
    frozen_pieces: int = 20
    frozen_width: int = 0
    frozen_dim: int = 0
    frozen_fingerprint: list[float] | None = None
    frozen_dropout: float = 0.0
    standardise: bool = (
        False  # each unit of the frozen features, by its mean and standard deviation on the training data
    )
    rounded: bool = False
    exact_fingerprint: bool = False  # it was taken in float32, even if the features are rounded
    frozen_revision: str | None = None  # the commit of a hub model

    encoder: str | None = None
    thawed: bool = False  # `encoder` gives the frozen features, and learns
    tuned_layers: int | None = None  # from the top; by default everything learns
    depth: float = 1.0  # the share of either kind of transformer's layers that are kept
    pooling: str = "mean"

    own_encoder: dict[str, Any] | None = None  # the `_target_` and the arguments of a user's class

    lstm_layers: int = 2
    lstm_hidden: int = 128
    input_dropout: float = 0.0  # the first LSTM layer's input
    dropout: float = 0.0  # later layers' inputs and the encoder's output
    recurrent_dropout: float = 0.0
    forget_bias: float = 0.0  # where the forget gates start
    residual: bool = False  # later layers add to their input
    skip: bool = False  # the encoder's output also has the first layer's input
    init: str = "orthogonal"  # of the LSTM and the MLPs; or "uniform", torch's default

    head: str = "dozat"  # or "machamp"
    arc_loss: str = "heads"  # or "tree"
    arc_dim: int = 128
    label_dim: int = 48
    distances: bool = False  # each end of an arc also scores its length and direction
    mlp_dropout: float = 0.0
    shared_mlp: bool = True

    tagger_dim: int = 128
    tagger_dropout: float = 0.0
    tagger_weight: float = 1.0

    @property
    def has_transformer(self) -> bool:
        """Return whether parsing runs a transformer, frozen or not."""
        return bool(self.encoder or self.frozen_model)

    @property
    def is_small(self) -> bool:
        """Return whether the network's matrix products are too small to gain from several threads."""
        return not self.encoder and self.lstm_hidden < _LEAST_THREADED_WIDTH
