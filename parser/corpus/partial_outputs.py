"""The pieces of an output: keeping them until all are there, and joining them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO

from treeshift.parser.corpus.batching import Span
from treeshift.parser.corpus.sources import Source
from treeshift.parser.system.files import replacing

# The sentences of running text are numbered through their file, which no worker or shard sees whole. Workers still
# write the text, since one process could not keep up with them. This mark precedes each number until the
# parts are joined.
NUMBER_MARK = hashlib.sha256(b"a running number").hexdigest()[:24]
_MARKED_NUMBER = re.compile(NUMBER_MARK.encode() + rb"[0-9]+")
_PART_NAME = re.compile(r"([0-9]+)-([0-9]+|end)")


class Joiner:
    """A writer of partial outputs in order, which numbers the sentences of running text consecutively."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self._source: Source | None = None
        self._numbers: Iterator[int] = count(1)

    def write(self, source: Source, content: bytes) -> None:
        """Write the next partial output."""
        if source is not self._source:
            self._source, self._numbers = source, count(1)
        numbers = defaultdict[bytes, int](self._numbers.__next__)
        self.file.write(_MARKED_NUMBER.sub(lambda found: b"%d" % numbers[found[0]], content))


class Parts:
    """The partial outputs of one input file, kept in a folder of their own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, span: Span) -> Path:
        """Return where the output of some documents is kept."""
        return self.folder / f"{span.first}-{'end' if span.stop is None else span.stop}"

    def has(self, span: Span) -> bool:
        """Return whether the output of just these documents has been kept."""
        return self.path(span).exists()

    def save(self, span: Span, content: bytes) -> None:
        """Keep the output of some documents, whole or not at all."""
        with replacing(self.path(span)) as scratch:
            scratch.write_bytes(content)

    def whole(self) -> list[Path] | None:
        """Return partial outputs that cover the file from start to end, or None if there is a gap."""
        names = filter(None, (_PART_NAME.fullmatch(path.name) for path in self.folder.glob("*")))
        spans = [Span(int(name[1]), None if name[2] == "end" else int(name[2])) for name in names]
        leading_to: dict[int | None, Span | None] = {0: None}
        for span in sorted(spans, key=lambda span: span.first):
            if span.first in leading_to:
                leading_to.setdefault(span.stop, span)
        chain: list[Path] = []
        last = leading_to.get(None)
        while last is not None:
            chain.append(self.path(last))
            last = leading_to[last.first]
        return chain[::-1] or None
