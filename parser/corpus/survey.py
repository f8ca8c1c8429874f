"""Reading a file through before it is parsed, so that its faults show at once."""

import logging
from array import array
from collections.abc import Iterable

import numpy as np

from treeshift.parser.formats.documents import Document

log = logging.getLogger(__name__)


def survey(documents: Iterable[Document], name: str) -> int:
    """Return the size of all a file's documents, and tell of records that have no text or repeat an id."""
    total, hashes, lines, empty = 0, array("q"), array("q"), array("q")
    for document in documents:
        total += document.size
        if document.kind == "record":
            hashes.append(hash(document.id))
            lines.append(document.line)
            if not document.text.strip():
                empty.append(document.line)
    if empty:
        log.info("Note: %s has no text in %s of its records, first at line %d.", name, f"{len(empty):,}", empty[0])
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        first, second = np.flatnonzero(np.asarray(hashes) == repeated[0])[:2]
        log.warning(
            "Warning: in %s, %s of the records repeat an id, as at lines %d and %d, so their sentences' ids repeat "
            "too. With --line-ids they do not.",
            *(name, f"{len(repeated):,}", lines[first], lines[second]),
        )
    return total
