"""Digests of texts, and shuffles. Stored runs are matched by the data that these identify and choose."""

import hashlib
import random
from collections.abc import Iterable


def digest(parts: Iterable[str]) -> str:
    """Return a short checksum of some texts, in their order."""
    return hashlib.sha256(b"\n\n".join(map(str.encode, parts))).hexdigest()[:16]


def shuffled(size: int, *seed: object) -> list[int]:
    """Return a permutation that is the same in every release of Python and NumPy."""
    draw = random.Random(digest(map(str, seed))).random
    return sorted(range(size), key=lambda _: draw())
