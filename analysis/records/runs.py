"""Finished runs, read from run directories and from exports alike."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from treeshift.analysis.records.integrity import damage, is_intact
from treeshift.analysis.records.metrics import counts_by_sentence, with_metrics
from treeshift.analysis.records.record import NewerFormatError, Record, Splits, read_records
from treeshift.analysis.records.tables import (
    HISTORY,
    Columns,
    gold_path,
    predictions_path,
    probabilities_path,
    read_table,
    table_name,
    table_path,
    tables_of,
)
from treeshift.parser.errors import DataError
from treeshift.parser.sentence import Tree
from treeshift.parser.system.json_checksums import json_checksum, unsealed

RESULT, EXPORT_RUNS, EXPORT_DETAILS = "result.json", "runs.jsonl", "details.jsonl"
NAMESAKE = "~"  # in a name, it stands before what tells a run from another of that name
_RUN_MARKS = {RESULT, "train.log", ".lock", ".hydra", "failure.txt", "slurm-job.txt", "plan.json"}


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A finished run. Its `path` is its directory, or the export that holds it."""

    record: Record
    path: Path
    exported: bool = False
    stored_as: str | None = None  # its name in its export, if it has been renamed

    @property
    def name(self) -> str:
        """Return the run's readable name, which ends in a hash of its settings."""
        return self.record.name

    @property
    def scores(self) -> dict[str, Splits]:
        """Return the run's scores by treebank, as in `run.scores["twittiro"].test.las`."""
        return self.record.scores

    def __repr__(self) -> str:
        return f"<Run {self.name}>"

    def history(self) -> Columns:
        """Return the run's table with a row for each evaluation."""
        return self._table(HISTORY)

    def sentences(self, key: str, split: str) -> Columns:
        """Return one treebank's counts by sentence: `document`, `words`, `attached` and `labelled`."""
        table, stated = self._counts(key, split, "sentences"), self.record.scores[key][split]
        with suppress(KeyError, TypeError, ZeroDivisionError):
            words = sum(table["words"])
            if words == stated.words and abs(100 * sum(table["labelled"]) / words - stated.las) < 1e-6:
                return table
        raise DataError(f"The {split} counts of {self.name} in {self.path} are damaged: they do not give its LAS.")

    def relations(self, key: str, split: str) -> Columns:
        """Return one treebank's counts by relation: `relation`, `gold`, `system` and `correct`."""
        return self._counts(key, split, "relations")

    def predictions(self, key: str, split: str) -> Path | None:
        """Return the file of its parses of one split, if that is there and intact."""
        file = predictions_path(Path(), self.record.stored_name(key), split)
        return self.path.absolute() / file if is_intact(self.path, self.record, file.as_posix()) else None

    def gold_trees(self, key: str) -> list[Tree] | None:
        """Return the gold trees of a test set, if the run has them. Exports have none."""
        with suppress(OSError, ValueError, TypeError):
            lines = gold_path(self.path, self.record.stored_name(key)).read_bytes().splitlines()
            trees = [Tree(*json.loads(line)) for line in lines]
            if [len(tree.heads) for tree in trees] == self._counts(key, "test", "sentences")["words"]:
                return trees
        return None

    def gold_probabilities(self, key: str) -> list[list[float]] | None:
        """Return the probability that the model gave to each gold arc of a test fold, if the run stored those."""
        with suppress(OSError, ValueError, TypeError):
            lines = probabilities_path(self.path, self.record.stored_name(key)).read_bytes().splitlines()
            probabilities = [list(map(float, json.loads(line))) for line in lines]
            if list(map(len, probabilities)) == self._counts(key, "test", "sentences")["words"]:
                return probabilities
        return None

    def hydra_config(self) -> dict[str, Any] | None:
        """Return the config that its directory holds. Exports have none."""
        import yaml  # slow to import

        with suppress(OSError, yaml.YAMLError, TypeError, ValueError):
            return dict(yaml.safe_load((self.path / ".hydra" / "config.yaml").read_bytes()))
        return None

    def details(self) -> dict[str, Columns]:
        """Return every table of the run, by its name."""
        counts = {name: self._counts(key, s, kind) for key in self.record.scores for s, kind, name in tables_of(key)}
        return {HISTORY: self.history(), **counts}

    def _counts(self, key: str, split: str, kind: str) -> Columns:
        table = self._table(table_name(self.record.stored_name(key), split, kind))
        if kind == "sentences" and self.record.metrics and not self.exported:
            return table | counts_by_sentence(self.path, self.record, key, split)
        return table

    def _table(self, table: str) -> Columns:
        path = self.path / EXPORT_DETAILS if self.exported else table_path(self.path, table)
        try:
            if self.exported:
                name = self.record.tables.run if self.record.tables else self.stored_as or self.name
                return _exported_details(path, path.stat().st_mtime_ns, name)[table]
            return read_table(self.path, table)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DataError(f"{path} is missing or damaged, for the run {self.name} ({error!r:.200}).") from None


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
        return unsealed(json.loads(lines.readline()))


def walk(root: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each run directory and export anywhere under `root`, and whether it is an export."""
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
    """The finished, the unfinished and the damaged runs under some folders."""

    runs: list[Run] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)
    damaged: dict[Path, str] = field(default_factory=dict)


def find_runs(*roots: Path) -> Found:
    """Find each run under these folders once.

    Of several copies, a run directory is preferred to an export, and then the first one found.
    """
    found = Found()
    copies: list[Run] = []
    for root in roots:
        for path, exported in walk(root):
            runs, fault = (read_export(path), None) if exported else inspect(path)
            copies += runs
            if fault:
                found.damaged[path] = fault
            elif not runs and not exported:
                found.unfinished.append(path)
    found.runs = distinct(sorted(copies, key=lambda run: (run.name, run.exported)))
    return found


def distinct(runs: Iterable[Run]) -> list[Run]:
    """Return the first copy of each run, in the order of their names.

    Two runs can have one name and other scores, as when they were trained on different machines. Both are kept, and
    all but the first get a digest of their scores after the name.
    """
    kept: dict[str, list[Run]] = {}
    for run in runs:
        namesakes = kept.setdefault(run.name.partition(NAMESAKE)[0], [])
        if not namesakes:
            namesakes.append(run)
        elif not any(is_same_run(run, other) for other in namesakes):
            namesakes.append(_renamed(run) if any(other.name == run.name for other in namesakes) else run)
    return [run for _, namesakes in sorted(kept.items()) for run in namesakes]


def is_same_run(run: Run, other: Run) -> bool:
    """Return whether two runs with one name are copies of each other.

    A run that was retrained only to save its model counts as a copy.
    """

    def scores(each: Run) -> dict[str, tuple[float, float]]:
        return {treebank: (splits.dev.las, splits.test.las) for treebank, splits in each.scores.items()}

    return scores(run) == scores(other) or run.path == other.path.with_name(other.path.name + "+model")


def _renamed(run: Run) -> Run:
    digest = json_checksum(msgspec.to_builtins(run.scores))
    record = structs.replace(run.record, name=f"{run.name}{NAMESAKE}{digest}")
    return replace(run, record=record, stored_as=run.stored_as or run.name)


def finished_under(folders: Sequence[Path]) -> Found:
    """Return what `find_runs` finds, or raise if no run there is finished."""
    found = find_runs(*folders)
    if not found.runs:
        hint = " `treeshift status` shows the unfinished and damaged ones." if found.unfinished or found.damaged else ""
        raise DataError(f"There are no finished runs under {', '.join(map(str, folders))}.{hint}")
    return found


def read_export(folder: Path) -> list[Run]:
    """Return the runs of an export."""
    path = folder / EXPORT_RUNS
    records = []
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                records += read_records(line, f"{path}, line {number}")
    return [Run(record, folder, exported=True) for record in records]


def inspect(folder: Path) -> tuple[list[Run], str | None]:
    """Return a directory's runs if they are finished and intact, and a description of any damage."""
    try:
        records = read_records((folder / RESULT).read_bytes(), folder)
    except NewerFormatError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        lost = (folder / "counts").exists() and not any((folder / name).exists() for name in ("resume", "failure.txt"))
        return [], f"{RESULT} is missing" if lost else None
    except (OSError, DataError):
        return [], f"{RESULT} is damaged"
    for record in records:
        if fault := damage(folder, record):
            return [], fault
    return [Run(with_metrics(folder, record), folder) for record in records], None


def record_in(folder: Path) -> Record | None:
    """Return a run directory's record, if the run is finished and whole."""
    runs, _ = inspect(folder)
    return runs[0].record if runs else None
