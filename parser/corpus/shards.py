"""Dividing a job among machines that never talk to each other."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from treeshift.parser.corpus.sources import Source
from treeshift.parser.errors import SettingsError

_WORTH_DIVIDING = 1_000_000  # characters
_LARGE = Fraction(1, 10)  # of a shard's work


class Share(NamedTuple):
    """The fraction of one file that a shard parses. 0 is the file's start, and 1 is its end."""

    start: Fraction = Fraction(0)
    stop: Fraction = Fraction(1)

    @property
    def is_whole(self) -> bool:
        """Return whether the share is all of the file."""
        return self.start == 0 and self.stop == 1


class Shard(NamedTuple):
    """One of `total` shards, counted from 1."""

    number: int = 1
    total: int = 1

    @classmethod
    def of(cls, text: str) -> "Shard":
        """Read a shard as it is typed, such as 3/16."""
        found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise SettingsError(f"--shard must be K/N with K from 1 to N, such as 3/16; got {text}.")
        return cls(int(found[1]), int(found[2]))

    def shares(self, sources: Sequence[Source], *, whole_files: bool) -> dict[Source, Share]:
        """Return this shard's share of each file, with all files concatenated and cut into equal parts.

        whole_files: cut only a file that is too large to go whole into one shard, or if there are too few files.
        """
        if self.total == 1:
            return dict.fromkeys(sources, Share())
        edges = [0, *accumulate(source.size for source in sources)]
        largest_whole = 0
        if whole_files and len(sources) >= self.total:
            largest_whole = max(_WORTH_DIVIDING, int(_LARGE * edges[-1] / self.total))
        start = stop = Fraction(0)
        for done in range(self.number):
            start, stop = stop, _cut(edges, stop, self.total - done, largest_whole)
        shares = {}
        for source, edge in zip(sources, edges):
            share = Share(max(Fraction(0), (start - edge) / source.size), min(Fraction(1), (stop - edge) / source.size))
            if share.start < share.stop:
                shares[source] = share
        return shares


def _cut(edges: Sequence[int], start: Fraction, shards_left: int, largest_whole: int) -> Fraction:
    """Return where a shard that begins at `start` ends, so that the rest can be shared evenly."""
    even = start + (edges[-1] - start) / shards_left
    if even == edges[-1]:
        return even
    place = bisect_right(edges, even)
    before, after = edges[place - 1], edges[place]
    if after - before > largest_whole:
        return even
    return Fraction(before if before > start and even - before <= after - even else after)
