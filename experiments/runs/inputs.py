"""A run's sentences as what its network reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from treeshift.experiments.data.caches import cache_root
from treeshift.experiments.data.hub import hub_files, hub_revision, model_identity
from treeshift.experiments.runs.spec import RunSpec, Target
from treeshift.parser.network.encoders.feature_cache import FeatureCache
from treeshift.parser.network.encoders.frozen import PROBE, FrozenFeatures
from treeshift.parser.network.vocabulary import Example, Vocabulary
from treeshift.parser.sentence import Sentence


class Inputs:
    """A converter of sentences to network examples, with frozen transformer features if the embedding has them."""

    def __init__(self, spec: RunSpec, vocabulary: Vocabulary, device: torch.device) -> None:
        self.vocabulary, self.cache = vocabulary, cache_of(spec, device)

    @property
    def computed(self) -> int:
        """Return the number of sentences whose features were not in the cache."""
        return self.cache.features.computed if self.cache else 0

    def prepare(self, sentences: Sequence[Sentence]) -> None:
        """Compute the features of all these sentences at once, so that batches are full and the time left is known."""
        if self.cache:
            self.cache.get(list(map(self.vocabulary.forms_of, sentences)))

    def add_features(self, examples: Sequence[Example]) -> None:
        """Give each example its frozen features, if the network reads any."""
        if self.cache:
            for example, features in zip(examples, self.cache.get([example.forms for example in examples])):
                example.features = features

    def of_target(self, target: Target, sentences: Sequence[Sentence]) -> list[Example]:
        """Return the examples of a target's sentences, for its head and its domain."""
        examples = [self.vocabulary.encode(sentence, target.task, target.domain) for sentence in sentences]
        self.add_features(examples)
        return examples


def cache_of(spec: RunSpec, device: torch.device) -> FeatureCache | None:
    """Return the cache of a run's frozen features, if it has any."""
    embedding = spec.config.embedding
    if not embedding.transformer or spec.config.tunes_transformer:
        return None
    return _cached(spec, features_of(spec, device))


def exact_probe(spec: RunSpec) -> np.ndarray:
    """Return the transformer's float32 vectors for a fixed probe sentence, by which a saved model recognises it."""
    features = features_of(spec, torch.device("cpu"))
    features.rounded = False
    return _cached(spec, features).get([PROBE])[0]


def _cached(spec: RunSpec, features: FrozenFeatures) -> FeatureCache:
    embedding = spec.config.embedding
    if features.revision in (None, hub_revision(features.model)):
        if not Path(features.model).is_dir() and not hub_files(embedding):
            _ = features.encoder  # downloads it
        version = hub_files(embedding)
    else:  # a warm start's transformer, whose name has moved on
        version = features.revision
    return FeatureCache(cache_root() / "features", features, f"{model_identity(embedding)} {version}")


def features_of(spec: RunSpec, device: torch.device) -> FrozenFeatures:
    """Return the frozen features that a run's embedding describes."""
    embedding = spec.config.embedding
    options: dict[str, Any] = {key: getattr(embedding, key) for key in ("depth", "pooling")}
    if spec.start and spec.start.shape.frozen_model == model_of(spec):
        options["revision"] = spec.start.shape.frozen_revision
    rounded = embedding.rounded and not spec.config.tunes_transformer
    return FrozenFeatures(model_of(spec), embedding.layers, embedding.pieces, device, rounded=rounded, **options)


def model_of(spec: RunSpec) -> str:
    """Return a run's transformer, as an absolute folder or a hub name."""
    folder = Path(str(spec.config.embedding.model)).expanduser()
    return str(folder.absolute()) if folder.is_dir() else str(spec.config.embedding.model)
