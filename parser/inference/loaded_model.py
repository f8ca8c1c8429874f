"""One trained network, ready to parse as one of its treebanks is annotated."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from treeshift.parser.errors import DataError, ModelError, SettingsError
from treeshift.parser.inference.tag_check import require_known_tags
from treeshift.parser.network.encoders.feature_cache import FeatureCache
from treeshift.parser.network.encoders.frozen import FrozenFeatures
from treeshift.parser.network.encoders.pretrained import Pretrained, transformer_in
from treeshift.parser.network.encoders.spelling import remember_spellings
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.sentence import Sentence
from treeshift.parser.storage.description import Route
from treeshift.parser.storage.saved_model import SavedModel
from treeshift.parser.system.devices import pick_device

log = logging.getLogger(__name__)

Features = dict[str, list[np.ndarray]]  # each sentence's frozen vectors, by the key of the transformer that gave them


class Model:
    """A model is one network, with the route that picks its head and its domain.

    encoder: where its frozen transformer is now, if that has moved.
    any_tags: whether it accepts tags from another tag set than its own.
    """

    def __init__(self, network: Network, route: Route, *, encoder: str | Path | None, any_tags: bool) -> None:
        self.network, self.route, self.any_tags = network, route, any_tags
        self._has_warned = False
        self.frozen: FrozenFeatures | None = None
        self.cache: FeatureCache | None = None  # if set, the frozen features come from there
        if network.shape.frozen_model:
            self.frozen = FrozenFeatures.of(network.shape, network.device, str(encoder) if encoder else None)
            if not self.frozen.matches(network.shape):
                raise ModelError(
                    f"{self.frozen.model} is not the transformer that this model was trained with: its word "
                    "vectors differ. Say where the original is with --encoder (in Python, encoder=)."
                )

    @classmethod
    def load(
        cls,
        saved: SavedModel,
        task: str | None,
        *,
        device: str,
        joint: bool,
        quantised: bool,
        any_tags: bool,
        encoder: str | Path | None = None,
        trust: Sequence[str] = (),
    ) -> "Model":
        """Load a saved model's network. `Parser.load` explains the options."""
        route = saved.routes.get(task or saved.default)
        if route is None:
            raise SettingsError(f"This model has no task {task!r}. It has: {', '.join(saved.routes)}.")
        if quantised and device not in ("auto", "cpu"):
            raise SettingsError(f"Quantised parsing runs on the CPU, not on {device}.")
        if encoder and not saved.shape.frozen_model:
            raise SettingsError("This model has no frozen transformer, so `encoder` has no effect.")
        network = saved.network(saved.joint if joint else route.checkpoint, trust)
        network.to(pick_device("cpu" if quantised else device))
        if quantised:
            from treeshift.parser.network.quantised import quantise  # it needs the compiler

            quantise(network, saved.shape.frozen_layers if saved.shape.thawed else 1)
        if network.device.type == "cpu":
            remember_spellings(network)
        return cls(network, route, encoder=encoder, any_tags=any_tags)

    @property
    def tag_column(self) -> str | None:
        """Return the column that the input must fill: "xpos", "upos", or None if it reads no tags."""
        return self.network.vocabulary.tag_column

    @property
    def is_small(self) -> bool:
        """Return whether the network is too small to gain from several threads."""
        return self.network.shape.is_small and not self.network.shape.has_transformer

    def warn_if_uncalibrated(self) -> None:
        """Warn once if the model's confidence has not been calibrated on a dev set."""
        if not self.route.calibration and not self._has_warned:
            self._has_warned = True
            log.warning("Warning: this model was saved without a calibration, so its confidence may be too high.")

    def transformer(self) -> Pretrained:
        """Return the model's transformer, frozen or not."""
        return self.frozen.encoder if self.frozen else transformer_in(self.network)

    def examples(self, sentences: Sequence[Sentence], done: int, features: Features) -> list[Example]:
        """Return the sentences as the network reads them.

        done: how many sentences of the input came before, for messages.
        features: the vectors that other models have computed for these sentences. This model's are added.
        """
        self._require_tags(sentences, done)
        examples = [self.network.vocabulary.encode(each, self.route.task, self.route.domain) for each in sentences]
        if self.frozen:
            key = f"{self.frozen.key} {self.network.vocabulary.reads_plainly}"
            if key not in features:
                compute = self.cache.get if self.cache else self.frozen.compute
                features[key] = compute([example.forms for example in examples])
            for example, vectors in zip(examples, features[key]):
                example.features = vectors
        return examples

    def _require_tags(self, sentences: Sequence[Sentence], done: int) -> None:
        """Raise if the input lacks the tags that the model reads. Gaps are allowed if its training data had them."""
        column, known = self.tag_column, self.network.vocabulary.tags
        if column is None:
            return
        bare = [number for number, sentence in enumerate(sentences) if not sentence.has_tags(column)]
        if bare and ("_" not in known or (len(bare) == len(sentences) and not done)):
            line = sentences[bare[0]].line
            raise DataError(
                f"This model needs {column.upper()} tags, and sentence {done + bare[0] + 1}"
                f"{f' (line {line})' if line else ''} has none. Tag the input first, or train a model without "
                "tags (embedding=word, word_char or bert)."
            )
        if not self.any_tags:
            require_known_tags(sentences, column, known)
