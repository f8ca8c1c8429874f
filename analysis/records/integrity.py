"""Whether a finished run's files are still what its record says."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from treeshift.analysis.records.record import Record
from treeshift.analysis.records.tables import HISTORY, predictions_path, table_path, tables_of


def _content(path: Path) -> bytes:
    """Read a file with plain line ends. Git and Windows change those, which is no damage."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def checksums(folder: Path, keys: Iterable[str], *, history: bool) -> dict[str, str]:
    """Return the checksums of these targets' files, for `Record.files`."""
    paths = [table_path(folder, HISTORY)] if history else []
    for key in keys:
        paths += [table_path(folder, name) for _, _, name in tables_of(key)]
        paths += [predictions_path(folder, key, split) for split in ("dev", "test")]
    return {path.relative_to(folder).as_posix(): _checksum(_content(path)) for path in paths if path.exists()}


def is_intact(folder: Path, record: Record, path: Path, rows: int = 0, last: bytes = b"") -> bool:
    """Return whether a run's file is as it was written.

    The first release recorded no checksums. Its files must at least have so many rows, and this last one.
    """
    try:
        content = _content(path)
    except OSError:
        return False
    if expected := record.files.get(str(path)[len(str(folder)) + 1 :]):
        return _checksum(content) == expected
    *lines, rest = content.split(b"\n")
    return not rest and len(lines) > 1 and rows in (0, len(lines) - 1) and lines[-1].startswith(last)


def damaged_tables(folder: Path, record: Record, keys: Iterable[str]) -> list[Path]:
    """Return those of these targets' tables that are missing or have changed."""
    damaged = []
    for key in keys:
        for split, kind, name in tables_of(key):
            path = table_path(folder, name)
            rows = int(record.scores[key][split]["sentences"]) if kind == "sentences" else 0
            if not is_intact(folder, record, path, rows):
                damaged.append(path)
    return damaged


def damage(folder: Path, record: Record) -> str | None:
    """Return what is wrong with a run's tables, if anything.

    Predictions may be deleted, so they are not checked here.
    """
    history, folder = table_path(folder.absolute(), HISTORY), folder.absolute()
    paths = damaged_tables(folder, record, record.scores)
    if not is_intact(folder, record, history, last=b"%d," % record.cost.updates):
        paths.append(history)
    return f"{paths[0].relative_to(folder)} is missing or damaged" if paths else None
