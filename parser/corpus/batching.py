"""Cutting a job's files into the batches that are parsed at once.

Rounding can make a parse depend on the rest of its batch. So batches depend on the inputs alone: a job that needs only
some documents of one, as a shard or a resumed job may, parses it all and keeps those.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from treeshift.parser.corpus.shards import Share
from treeshift.parser.corpus.sources import Source
from treeshift.parser.errors import DataError
from treeshift.parser.formats.documents import Document

_BATCHES_A_GROUP = 4
Read = Callable[[Source, Callable[[int], None]], Iterable[Document | None]]  # a None is a pause in a live input


class Span(NamedTuple):
    """A range of consecutive documents in a file, counted from 0. `stop` is None if it reaches the file's end."""

    first: int
    stop: int | None


@dataclass
class Portion:
    """A portion is what one batch holds of one file."""

    source: Source
    first: int  # the place of its first document in the file
    documents: list[Document] = field(default_factory=list)
    own: list[int] = field(default_factory=list)  # the places in `documents` that are this shard's
    size: float = 0  # how much of this shard's work it is, in the units of `Source.size`
    ends_file: bool = False
    error: DataError | None = None  # the file cannot be read further

    def span(self, share: Share | None) -> Span | None:
        """Return the range of these documents that this shard parses, if any.

        An empty file belongs to its first shard.
        """
        if not self.own:
            is_empty_file = self.ends_file and not self.first and not self.documents
            return Span(0, None) if is_empty_file and share and share.start == 0 else None
        reaches_end = self.ends_file and self.own[-1] == len(self.documents) - 1
        return Span(self.first + self.own[0], None if reaches_end else self.first + self.own[-1] + 1)


def groups(sources: Sequence[Source], batch_size: int) -> Iterator[list[Source]]:
    """Yield the files in groups that share their batches. A large file is alone."""
    group: list[Source] = []
    size = 0
    for source in sources:
        if group and size + source.size > _BATCHES_A_GROUP * batch_size:
            yield group
            group, size = [], 0
        group.append(source)
        size += source.size
    if group:
        yield group


class Batcher:
    """A batcher reads files into batches.

    shares: what this shard is to parse of each file.
    totals: the size of all the documents together, for each file that it shares with other shards.
    """

    def __init__(self, read: Read, size: int, shares: Mapping[Source, Share], totals: Mapping[Source, int]) -> None:
        self.read, self.size, self.shares, self.totals = read, size, shares, totals
        self._batch: list[Portion] = []
        self._filled = self._bytes_read = 0

    def batches(self, group: Sequence[Source]) -> Iterator[list[Portion]]:
        """Yield the batches of one group of files."""
        for source in group:
            yield from self._add(source)
        yield self._taken()

    def _taken(self) -> list[Portion]:
        batch, self._batch, self._filled = self._batch, [], 0
        return batch

    def _note_bytes(self, count: int) -> None:
        self._bytes_read = count

    def _own_work(self, source: Source, reached: float) -> float:
        """Return the size of this shard's share of a file up to the fraction `reached` of it."""
        start, stop = map(float, self.shares.get(source, (0, 0)))
        return source.size * (min(max(reached, start), stop) - start)

    def _add(self, source: Source) -> Iterator[list[Portion]]:
        """Add a file's documents to the batch, and yield each batch that they fill."""
        low, high = self._own_sizes(source)
        portion, self._bytes_read = Portion(source, 0), 0
        passed, counted = 0, 0.0
        try:
            for document in self.read(source, self._note_bytes):
                if document is None or self._filled >= self.size:
                    portion.size = self._own_work(source, self._bytes_read / (source.bytes or 1)) - counted
                    counted += portion.size
                    yield [*self._taken(), portion]
                    if passed >= high > 0:
                        return  # the rest is for later shards
                    portion = Portion(source, portion.first + len(portion.documents))
                if document is None:
                    continue
                size = document.size
                if low <= passed + size / 2 < high:
                    portion.own.append(len(portion.documents))
                portion.documents.append(document)
                passed += size
                self._filled += size
        except DataError as error:
            portion.error = error
        portion.size, portion.ends_file = self._own_work(source, 1) - counted, True
        self._batch.append(portion)

    def _own_sizes(self, source: Source) -> tuple[float, float]:
        """Return the range of offsets in a file that this shard parses. A document belongs to it if its middle does."""
        if (share := self.shares.get(source)) is None:
            return 0, 0
        total = self.totals.get(source, 0)
        return float(share.start * total), float("inf") if share.stop == 1 else float(share.stop * total)
