"""Frozen features on disk, computed once for all the runs that need them."""

import hashlib
import logging
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from treeshift.parser.network.encoders.frozen import Forms, FrozenFeatures
from treeshift.parser.system.files import remove_partial, replacing
from treeshift.parser.system.locks import locked
from treeshift.parser.system.time_left import with_time_left

log = logging.getLogger(__name__)

_SHARD = 500  # sentences; an interruption loses at most one shard's work


def _checksum(key: str, vectors: np.ndarray) -> str:
    start = zlib.crc32(f"{key}{vectors.shape}{vectors.dtype}".encode())
    return f"{zlib.crc32(np.ascontiguousarray(vectors).data, start):x}"


class FeatureCache:
    """The cache is made of immutable shards, mapped into memory so that parallel workers share one copy.

    A shard is a file of vectors and, written after it, an index of its sentences' digests, places and checksums.
    `identity` must change whenever the model's weights do.
    """

    def __init__(self, root: Path, features: FrozenFeatures, identity: str) -> None:
        key = hashlib.sha256(f"3 {identity} {features.settings}".encode()).hexdigest()
        self.folder = root / f"{Path(features.model).name}-{key[:12]}"
        self.features = features

    def get(self, sentences: Sequence[Forms]) -> list[np.ndarray]:
        """Return each sentence's vectors [1 + words, layers, width], after computing those that are missing."""
        keys = [hashlib.sha256("\t".join(forms).encode()).hexdigest()[:32] for forms in sentences]
        wanted = dict(zip(keys, sentences))
        found, computed = self._find(wanted), 0
        if len(found) < len(wanted):
            self.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.folder / ".lock"):
                remove_partial(self.folder)
                found = self._find(wanted)  # another worker may have done the work meanwhile
                missing = [key for key in wanted if key not in found]
                self._compute({key: wanted[key] for key in missing})
                found, computed = self._find(wanted), len(missing)
        log.debug("Sentences with frozen features: %d computed, %d cached.", computed, len(wanted) - computed)
        return [found[key] for key in keys]

    def _compute(self, sentences: dict[str, Forms]) -> None:
        if not sentences:
            return
        words = sum(map(len, sentences.values()))
        log.info("Computing frozen features for %s words, in %s.", f"{words:,}", self.features.arithmetic)
        items = list(sentences.items())
        in_order = [items[index] for index in self.features.by_length(list(sentences.values()))]
        shards = [dict(in_order[start : start + _SHARD]) for start in range(0, len(in_order), _SHARD)]
        for shard in with_time_left("Frozen features", shards, [sum(map(len, each.values())) for each in shards]):
            self._write(shard)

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
