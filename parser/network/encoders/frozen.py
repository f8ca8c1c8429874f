"""A frozen transformer's word vectors, computed once and shared through a disk cache."""

import hashlib
import logging
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from treeshift.parser.files import remove_partial, replacing
from treeshift.parser.locks import locked
from treeshift.parser.network.encoders.pretrained import Pretrained

log = logging.getLogger(__name__)

Forms = Sequence[str]
_SHARD = 500  # sentences; an interruption loses at most one shard's work
_GPU_BATCH = 64
# Saved models hold a fingerprint of this sentence's vectors, so neither it nor the function may change.
PROBE = ("The", "parser", "reads", "Straße", "perché", "42", "unheard-of", "words", ".")
_TOLERANCE = 0.02  # relative; rounding and other hardware move a fingerprint far less


def fingerprint(vectors: np.ndarray) -> list[float]:
    """A few numbers of each of `PROBE`'s words, from the last layer."""
    return [round(float(value), 4) for value in vectors[1:, -1, :4].flat]


def _checksum(key: str, vectors: np.ndarray) -> str:
    start = zlib.crc32(f"{key}{vectors.shape}{vectors.dtype}".encode())
    return f"{zlib.crc32(np.ascontiguousarray(vectors).data, start):x}"


class FrozenFeatures:
    """The last `layers` layers, each averaged over a word's first `pieces` pieces, in float16."""

    def __init__(self, model: str, layers: int, pieces: int, device: torch.device) -> None:
        self.model, self.layers, self.pieces, self.device = model, layers, pieces, device
        self.computed = 0

    @cached_property
    def encoder(self) -> Pretrained:
        return Pretrained(self.model, layers=self.layers).to(self.device).eval()

    def release(self) -> None:
        """Free the transformer's memory until it is next needed."""
        self.__dict__.pop("encoder", None)

    def matches(self, expected: Sequence[float]) -> bool:
        """Whether this is the transformer of that fingerprint, however its files have been saved since."""
        difference = np.subtract(fingerprint(self.compute([PROBE])[0]), expected)
        return bool(np.linalg.norm(difference) <= _TOLERANCE * np.linalg.norm(expected))

    @torch.no_grad()
    def compute(self, sentences: Sequence[Forms]) -> list[np.ndarray]:
        """[1 + words, layers, width] per sentence."""
        # Alone, a sentence's last bits do not depend on which run happened to compute it.
        step = 1 if self.device.type == "cpu" else _GPU_BATCH
        features: list[np.ndarray] = []
        for start in range(0, len(sentences), step):
            group = sentences[start : start + step]
            vectors = self.encoder.vectors(group, self.layers, self.pieces).transpose(0, 1)
            rounded = vectors.clamp(-65504, 65504).half().contiguous().cpu().numpy()
            features += np.split(rounded, np.cumsum([len(forms) + 1 for forms in group])[:-1])
        self.computed += len(sentences)
        return features


class FeatureCache:
    """Immutable shards, mapped into memory so that parallel workers share one copy.

    A shard is a file of vectors and, written after it, an index of its sentences' digests, places and checksums.
    `identity` must change whenever the model's weights do.
    """

    def __init__(self, root: Path, features: FrozenFeatures, identity: str) -> None:
        key = hashlib.sha256(f"2 {identity} {features.layers} {features.pieces}".encode()).hexdigest()
        self.folder = root / f"{Path(features.model).name}-{key[:12]}"
        self.features = features

    def get(self, sentences: Sequence[Forms]) -> list[np.ndarray]:
        keys = [hashlib.sha256("\t".join(forms).encode()).hexdigest()[:32] for forms in sentences]
        wanted = dict(zip(keys, sentences))
        found, computed = self._find(wanted), 0
        if len(found) < len(wanted):
            self.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.folder / ".lock"):
                remove_partial(self.folder)
                found = self._find(wanted)  # another worker may have done the work meanwhile
                missing = [key for key in wanted if key not in found]
                for start in range(0, len(missing), _SHARD):
                    log.info("Computing frozen features: %d of %d sentences done.", start, len(missing))
                    self._write({key: wanted[key] for key in missing[start : start + _SHARD]})
                found, computed = self._find(wanted), len(missing)
        log.info("Frozen features: %d sentences computed, %d cached.", computed, len(wanted) - computed)
        return [found[key] for key in keys]

    def _find(self, wanted: dict[str, Forms]) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for index in sorted(self.folder.glob("*.index")):
            try:
                entries = [line.split() for line in index.read_text().splitlines()]
                if entries := [entry for entry in entries if entry[0] in wanted]:
                    vectors = np.asarray(np.load(index.with_suffix(".npy"), mmap_mode="r"))
                    for key, start, stop, checksum in entries:
                        if _checksum(key, own := vectors[int(start) : int(stop)]) == checksum:
                            found[key] = own
            except Exception:  # numpy has many errors for a damaged header
                log.warning("Ignoring the damaged cache shard %s.", index)
        return found

    def _write(self, sentences: dict[str, Forms]) -> None:
        features = self.features.compute(list(sentences.values()))
        stops = np.cumsum([len(vectors) for vectors in features])
        shard = self.folder / hashlib.sha256("".join(sentences).encode()).hexdigest()[:24]
        with replacing(shard.with_suffix(".npy")) as scratch, scratch.open("wb") as file:
            np.save(file, np.concatenate(features))
        with replacing(shard.with_suffix(".index")) as scratch:
            rows = zip(sentences, features, stops)
            scratch.write_text("".join(f"{key} {stop - len(f)} {stop} {_checksum(key, f)}\n" for key, f, stop in rows))
