"""A frozen transformer's word vectors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from treeshift.parser import migrations
from treeshift.parser.kernels.eight_bits import quantising_gains
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.system.devices import has_bfloat16

Forms = Sequence[str]
_GPU_BATCH, _CPU_WORDS = 64, 6000
# Saved models hold a fingerprint of this sentence's vectors, so neither it nor the function may change.
PROBE = ("The", "parser", "reads", "Straße", "perché", "42", "unheard-of", "words", ".")
_TOLERANCE = 0.02  # relative; other hardware moves a fingerprint in float32 far less


def fingerprint(vectors: np.ndarray) -> list[float]:
    """Return a few numbers of each of `PROBE`'s words, from the last layer of its [1 + words, layers, width]."""
    return [round(float(value), 4) for value in vectors[1:, -1, :4].flat]


def _distance(found: Sequence[float], expected: Sequence[float]) -> float:
    if len(found) != len(expected):
        return np.inf
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected))


class FrozenFeatures:
    """Frozen features are the last `layers` layers, each pooled over a word's first `pieces` subwords, in float16.

    If `rounded`, they are computed in 8 bits on a CPU that gains by it, and in bfloat16 on a GPU.
    """

    def __init__(
        self,
        model: str,
        layers: int,
        pieces: int,
        device: torch.device,
        *,
        depth: float = 1,
        pooling: str = "mean",
        rounded: bool = False,
        revision: str | None = None,
    ) -> None:
        self.model, self.layers, self.pieces, self.device = model, layers, pieces, device
        self.depth, self.pooling, self.rounded = depth, pooling, rounded
        self.revision = revision
        self.computed = 0
        self._exact_fingerprint: list[float] = []

    @classmethod
    def of(cls, shape: Architecture, device: torch.device, model: str | None = None) -> "FrozenFeatures":
        """Return the features that a network reads. `model` is where the transformer is now, if it has moved."""
        sizes = shape.frozen_layers, shape.frozen_pieces
        source = model or str(shape.frozen_model)
        revision = shape.frozen_revision if source == shape.frozen_model else None
        return cls(
            source, *sizes, device, depth=shape.depth, pooling=shape.pooling, rounded=shape.rounded, revision=revision
        )

    @property
    def arithmetic(self) -> str:
        """Return the precision to compute in. A transformer that is inaccurate in 8 bits still stays in float32."""
        if self.device.type == "cpu":
            return "8 bits" if self.rounded and quantising_gains() else "float32"
        return "bfloat16" if self.rounded and has_bfloat16(self.device) else "float32"

    @property
    def settings(self) -> str:
        """Return a text with all that determines the features, apart from the transformer's weights."""
        return f"{self.layers} {self.pieces} {self.depth:g} {self.pooling} {self.rounded} {self.arithmetic}"

    @property
    def key(self) -> str:
        """Return a text that is equal for features with the same vectors."""
        return f"{self.model} {self.revision} {self.settings}"

    @cached_property
    def encoder(self) -> Pretrained:
        """Return the transformer, which is loaded at its first use."""
        encoder = Pretrained(
            self.model, layers=self.layers, depth=self.depth, pooling=self.pooling, revision=self.revision
        )
        encoder.by_length = self.device.type == "cpu"
        with torch.no_grad():
            probe = encoder.vectors([PROBE], self.layers, self.pieces)
        self._exact_fingerprint = fingerprint(probe.transpose(0, 1).numpy())
        if self.arithmetic == "8 bits":
            encoder.quantise(self.layers)
        return encoder.to(self.device).eval()

    def release(self) -> None:
        """Free the transformer's memory until it is next needed."""
        self.__dict__.pop("encoder", None)

    def matches(self, shape: Architecture, exact: Sequence[float] | None = None) -> bool:
        """Return whether this is the transformer that a model was trained with, however it has been saved since.

        `exact` is this transformer's fingerprint in float32, if the caller has it.
        """
        if not shape.frozen_fingerprint:
            return True
        if exact is None:
            _ = self.encoder
            exact = self._exact_fingerprint
        distance = _distance(exact, shape.frozen_fingerprint)
        if shape.exact_fingerprint or not shape.rounded:
            return distance <= _TOLERANCE
        rounding = _distance(fingerprint(self.compute([PROBE])[0]), exact)
        return distance <= migrations.fingerprint_tolerance(rounding, _TOLERANCE)

    def by_length(self, sentences: Sequence[Forms]) -> list[int]:
        """Return the sentences' indices, sorted by their number of subwords."""
        split = self.encoder.splitter.pieces
        sizes = [sum(min(len(word), self.pieces) for word in split(forms)) for forms in sentences]
        return sorted(range(len(sentences)), key=sizes.__getitem__)

    def _groups(self, sentences: Sequence[Forms]) -> list[np.ndarray]:
        order = np.array(self.by_length(sentences))
        if self.device.type != "cpu":
            return np.split(order, range(_GPU_BATCH, len(order), _GPU_BATCH))
        filled = np.cumsum([len(sentences[index]) for index in order]) // _CPU_WORDS
        return np.split(order, np.flatnonzero(np.diff(filled)) + 1)

    @torch.no_grad()
    def compute(self, sentences: Sequence[Forms]) -> list[np.ndarray]:
        """Return each sentence's vectors, as [1 + words, layers, width]."""
        features: dict[int, np.ndarray] = {}
        for members in self._groups(sentences) if sentences else []:
            group = [sentences[index] for index in members]
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.arithmetic == "bfloat16"):
                vectors = self.encoder.vectors(group, self.layers, self.pieces).transpose(0, 1)
            halves = vectors.clamp(-65504, 65504).half().contiguous().cpu().numpy()
            features.update(zip(members.tolist(), np.split(halves, np.cumsum([len(f) + 1 for f in group])[:-1])))
        self.computed += len(sentences)
        return [features[index] for index in range(len(sentences))]
