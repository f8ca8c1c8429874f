"""Finished runs, read from run directories and from exports alike."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from treeshift.analysis.records.record import NewerFormatError, Record, read_record
from treeshift.analysis.records.tables import HISTORY, Columns, read_table, table_name, table_path
from treeshift.parser.errors import DataError

RESULT, EXPORT_RUNS, EXPORT_DETAILS = "result.json", "runs.jsonl", "details.jsonl"
_RUN_MARKS = {RESULT, "train.log", ".lock", ".hydra", "failure.txt", "slurm-job.txt"}


@dataclass(frozen=True, eq=False)
class Run:
    record: Record
    path: Path
    exported: bool = False

    @property
    def name(self) -> str:
        return self.record.name

    def history(self) -> Columns:
        return self._table(HISTORY)

    def sentences(self, key: str, split: str) -> Columns:
        """document, words, attached, labelled: one entry per sentence."""
        return self._table(table_name(key, split, "sentences"))

    def relations(self, key: str, split: str) -> Columns:
        """relation, gold, system, correct: one entry per relation."""
        return self._table(table_name(key, split, "relations"))

    def details(self) -> dict[str, Columns]:
        """Every table of the run."""
        kinds = [(split, kind) for split in ("dev", "test") for kind in ("sentences", "relations")]
        tables = [HISTORY, *(table_name(key, *kind) for key in self.record.scores for kind in kinds)]
        return {table: self._table(table) for table in tables}

    def _table(self, table: str) -> Columns:
        path = self.path / EXPORT_DETAILS if self.exported else table_path(self.path, table)
        try:
            if self.exported:
                return _exported_details(path, path.stat().st_mtime_ns, self.name)[table]
            return read_table(self.path, table)
        except (OSError, ValueError, KeyError) as error:
            raise DataError(f"{path} is missing or damaged, for the run {self.name} ({error!r}).") from None


@lru_cache(maxsize=32)
def _offsets(path: Path, modified: int) -> dict[str, int]:
    offsets, at = {}, 0
    with path.open("rb") as lines:
        for line in lines:
            if line.strip():
                offsets[json.loads(line)["name"]] = at
            at += len(line)
    return offsets


@lru_cache(maxsize=8)
def _exported_details(path: Path, modified: int, name: str) -> dict[str, Columns]:
    with path.open("rb") as lines:
        lines.seek(_offsets(path, modified)[name])
        return json.loads(lines.readline())


def walk(root: Path) -> Iterator[tuple[Path, bool]]:
    """Each run directory and export anywhere under `root`, and whether it is an export."""
    if not root.is_dir():
        raise DataError(f"{root} is not a folder.")
    seen = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        path, status = Path(folder), Path(folder).stat()
        if (status.st_dev, status.st_ino) in seen:
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        if (_RUN_MARKS.intersection(files + folders) and "-seed" in path.name) or _is_moved_run(files, folders):
            folders.clear()
            yield path, False
        elif EXPORT_RUNS in files:
            yield path, True
        folders[:] = sorted(name for name in folders if not name.startswith("."))


def _is_moved_run(files: list[str], folders: list[str]) -> bool:
    return RESULT in files and ("counts" in folders or "history.csv" in files)


@dataclass
class Found:
    runs: list[Run] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)


def find_runs(*roots: Path) -> Found:
    """Each run once. Of two copies, the one with more scores wins, and then the one with a directory."""
    found = Found()
    best: dict[str, tuple[tuple[int, bool], Run]] = {}
    for path, exported in (entry for root in roots for entry in walk(root)):
        runs = read_export(path) if exported else [Run(record, path)] if (record := record_in(path)) else []
        if not runs and not exported:
            found.unfinished.append(path)
        for run in runs:
            rank = len(run.record.scores), not run.exported
            if run.name not in best or rank > best[run.name][0]:
                best[run.name] = rank, run
    found.runs = [run for _, (_, run) in sorted(best.items())]
    return found


def read_export(folder: Path) -> list[Run]:
    with (path := folder / EXPORT_RUNS).open("rb") as lines:
        records = [read_record(line, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]
    return [Run(record, folder, exported=True) for record in records]


def record_in(folder: Path) -> Record | None:
    """A run directory's result, if it has a whole one."""
    try:
        return read_record((folder / RESULT).read_bytes(), folder)
    except NewerFormatError:
        raise
    except (OSError, DataError):
        return None
