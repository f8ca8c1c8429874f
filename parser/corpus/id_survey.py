"""Reading a file through before it is parsed, so that its faults show at once."""

import logging
from array import array
from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from treeshift.parser.formats.documents import Document

log = logging.getLogger(__name__)


class IdSurvey:
    """A first pass over a job's files, to find repeated ids. It keeps only each record's line and id hash."""

    def __init__(self) -> None:
        self._hashes, self._lines = array("q"), array("q")
        self._names: list[str] = []
        self._firsts: list[int] = []  # the place of each file's first record

    def measure(self, documents: Iterable[Document], name: str) -> int:
        """Return the total size of a file's documents, and log its records that have no text."""
        self._names.append(name)
        self._firsts.append(len(self._lines))
        total, empty = 0, array("q")
        for document in documents:
            total += document.size
            if document.kind in ("record", "sentence"):
                self._hashes.append(hash(document.id))
                self._lines.append(document.line)
            if document.kind == "record" and not document.text.strip():
                empty.append(document.line)
        if empty:
            log.info("Note: %s has no text in %s of its records, first at line %d.", name, f"{len(empty):,}", empty[0])
        return total

    def _place(self, record: int) -> str:
        return f"{self._names[bisect_right(self._firsts, record) - 1]}, line {self._lines[record]}"

    def repeated_ids(self) -> tuple[set[int], bool]:
        """Return the hashes of the ids that occur more than once, and whether two files have an id in common."""
        hashes = np.asarray(self._hashes)
        distinct, counts = np.unique(hashes, return_counts=True)
        repeated = distinct[counts > 1]
        if len(repeated):
            first, second = map(self._place, np.flatnonzero(hashes == repeated[0])[:2])
            log.info(
                "Note: %s of the ids repeat, as in %s and %s. Each sent_id gets its file or line, to be unique.",
                *(f"{len(hashes) - len(distinct):,}", first, second),
            )
        within_files = sum(len(np.unique(own)) for own in np.split(hashes, self._firsts[1:]))
        return set(repeated.tolist()), within_files > len(distinct)
