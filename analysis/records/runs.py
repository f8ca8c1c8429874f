"""Finished runs, read from run directories and from exports alike."""

import csv
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from treeshift.analysis.records.escaping import from_csv_text
from treeshift.parser.errors import DataError

FORMAT = 1  # of result.json, and of an export's lines
EXPORT_RUNS, EXPORT_DETAILS = "runs.jsonl", "details.jsonl"
_RUN_MARKS = {"result.json", "train.log", ".lock", ".hydra", "failure.txt", "slurm-job.txt"}

Columns = dict[str, list[Any]]


@dataclass(frozen=True, eq=False)
class Run:
    """`result` is result.json without its file paths."""

    result: dict[str, Any]
    path: Path
    exported: bool = False

    @property
    def name(self) -> str:
        return self.result["name"]

    def history(self) -> Columns:
        return self._table("history", "history.csv")

    def sentences(self, treebank: str, split: str) -> Columns:
        """document, words, attached, labelled: one entry per sentence."""
        return self._table(f"{treebank}-{split}-sentences")

    def relations(self, treebank: str, split: str) -> Columns:
        """relation, gold, system, correct: one entry per relation."""
        return self._table(f"{treebank}-{split}-relations")

    def details(self) -> dict[str, Columns]:
        """Every table of the run."""
        keys = [
            f"{treebank}-{split}-{kind}"
            for treebank, splits in self.result["scores"].items()
            for split in splits
            for kind in ("sentences", "relations")
        ]
        return {"history": self.history(), **{key: self._table(key) for key in keys}}

    def _table(self, key: str, file: str | None = None) -> Columns:
        path = self.path / (EXPORT_DETAILS if self.exported else file or f"counts/{key}.csv")
        try:
            if self.exported:
                return _exported_details(path, path.stat().st_mtime_ns, self.name)[key]
            with path.open(encoding="utf-8", newline="") as lines:
                header, *rows = csv.reader(lines)
            columns = zip(header, zip(*rows, strict=True), strict=True)
            return {name: _values(name, column) for name, column in columns}
        except (OSError, ValueError, KeyError) as error:
            raise DataError(f"{path} is missing or damaged, for the run {self.name} ({error!r}).") from None


def _values(name: str, column: tuple[str, ...]) -> list[Any]:
    if name == "relation":
        return [from_csv_text(text) for text in column]
    return [int(text) if text.isdigit() else float(text) if text else None for text in column]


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
    return "result.json" in files and ("counts" in folders or "history.csv" in files)


@dataclass
class Found:
    runs: list[Run] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)


def find_runs(*roots: Path) -> Found:
    """Each run once. Of two copies, the one with more scores wins, and then the one with a directory."""
    found = Found()
    best: dict[str, tuple[tuple[int, bool], Run]] = {}
    for path, exported in (entry for root in roots for entry in walk(root)):
        runs = read_export(path) if exported else _read_directory(path)
        if not runs and not exported:
            found.unfinished.append(path)
        for run in runs:
            rank = len(run.result["scores"]), not run.exported
            if run.name not in best or rank > best[run.name][0]:
                best[run.name] = rank, run
    found.runs = [run for _, (_, run) in sorted(best.items())]
    return found


def read_export(folder: Path) -> list[Run]:
    runs, path = [], folder / EXPORT_RUNS
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                runs += [Run(_checked(json.loads(line), path), folder, exported=True)] if line.strip() else []
            except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
                raise DataError(f"{path}, line {number}: this is not a run's record.") from None
    return runs


def _read_directory(folder: Path) -> list[Run]:
    try:
        return [Run(_checked(json.loads((folder / "result.json").read_bytes()), folder), folder)]
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        return []


def _checked(result: dict[str, Any], place: Path) -> dict[str, Any]:
    if result["format"] > FORMAT:
        raise DataError(f"{place} has format {result['format']}, newer than this release reads. Upgrade treeshift.")
    for origin in result["origins"].values():
        for file in origin["files"].values():
            file.pop("path", None)
    _ = result["name"], result["settings"], result["scores"], result["targets"]
    return result
