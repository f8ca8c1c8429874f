"""Reading a file through before it is parsed, so that its faults show at once."""

import logging
from array import array
from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from treeshift.parser.formats.documents import Document

log = logging.getLogger(__name__)


class Survey:
    """A survey reads files of one job. Of each record it keeps only a hash of the id, and the line."""

    def __init__(self) -> None:
        self._hashes, self._lines = array("q"), array("q")
        self._names: list[str] = []
        self._firsts: list[int] = []  # the place of each file's first record

    def measure(self, documents: Iterable[Document], name: str) -> int:
        """Return the size of all a file's documents, and tell of its records that have no text."""
        self._names.append(name)
        self._firsts.append(len(self._lines))
        total, empty = 0, array("q")
        for document in documents:
            total += document.size
            if document.kind == "record":
                self._hashes.append(hash(document.id))
                self._lines.append(document.line)
                if not document.text.strip():
                    empty.append(document.line)
        if empty:
            log.info("Note: %s has no text in %s of its records, first at line %d.", name, f"{len(empty):,}", empty[0])
        return total

    def _place(self, record: int) -> str:
        return f"{self._names[bisect_right(self._firsts, record) - 1]}, line {self._lines[record]}"

    def warn_of_repeated_ids(self) -> None:
        """Tell of ids that several records have, within a file or across them."""
        ordered = np.sort(self._hashes)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        if len(repeated):
            first, second = map(self._place, np.flatnonzero(np.asarray(self._hashes) == repeated[0])[:2])
            log.warning(
                "Warning: %s of the records repeat an id, as in %s and %s, so their sentences' ids repeat too. "
                "--line-ids numbers the records instead.",
                *(f"{len(repeated):,}", first, second),
            )
