"""Whether a finished run's files are still what its record says."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from treeshift.analysis.records.record import Record
from treeshift.analysis.records.tables import HISTORY, predictions_path, table_file, table_path, tables_of
from treeshift.parser import migrations


def _content(path: str | Path) -> bytes:
    """Read a file with plain line ends. Git and Windows change those, which is no damage."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a sweep checks tens of thousands of small files)
        return file.read().replace(b"\r\n", b"\n")


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def checksums(folder: Path, treebanks: Iterable[str]) -> dict[str, str]:
    """Return the checksums of a run's history and of its files on these treebanks, for `Record.files`."""
    paths = [table_path(folder, HISTORY)]
    for treebank in treebanks:
        paths += [table_path(folder, name) for _, _, name in tables_of(treebank)]
        paths += [predictions_path(folder, treebank, split) for split in ("dev", "test")]
    return {path.relative_to(folder).as_posix(): _checksum(_content(path)) for path in paths if path.exists()}


def is_intact(folder: Path, record: Record, file: str, rows: int = 0, last: bytes = b"") -> bool:
    """Return whether a run's file, given by its path within the folder, is as it was written.

    Without a checksum, it must at least have so many rows, and a last one that starts so.
    """
    try:
        content = _content(f"{folder}/{file}")
    except OSError:
        return False
    if expected := record.files.get(file):
        return _checksum(content) == expected
    return migrations.looks_whole(content, rows, last)


def damage(folder: Path, record: Record) -> str | None:
    """Return what is wrong with a run's tables, if anything is. Predictions may be deleted, so they are not checked."""
    for treebank, scores in record.scores.items():
        for split, kind, name in tables_of(record.stored_name(treebank)):
            rows = int(scores[split]["sentences"]) if kind == "sentences" else 0
            if not is_intact(folder, record, table_file(name), rows):
                return f"{table_file(name)} is missing or damaged"
    if not is_intact(folder, record, table_file(HISTORY), last=b"%d," % record.cost.updates):
        return f"{HISTORY}.csv is missing or damaged"
    return None
