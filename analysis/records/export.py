"""Finished runs as compact files that hold no treebank text and no paths."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.csv_files import csv_of
from treeshift.analysis.records.record import record_text
from treeshift.analysis.records.results import results_frame
from treeshift.analysis.records.runs import EXPORT_DETAILS, EXPORT_RUNS, Run, distinct, is_same_run, read_export
from treeshift.parser.errors import SettingsError
from treeshift.parser.system.files import replacing, write_text
from treeshift.parser.system.json_checksums import sealed
from treeshift.parser.system.overwriting import Outputs, Stamp

_SCORES, _STAMP = "scores.csv", Stamp(command="export", inputs=[])
_RELABELLED = ("large", "small", "extra", "folds", "setup", "embedding", "method", "variant")  # these vary by release


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"


def _require_own_files(folder: Path) -> None:
    if (folder / EXPORT_RUNS).exists():
        return  # reading it shows whether it is an export's
    for name in (EXPORT_DETAILS, _SCORES):
        if (folder / name).exists():
            raise SettingsError(
                f"{folder} has a {name} that is not an export's, and would be replaced. Choose another."
            )
    write_text(folder / EXPORT_RUNS, "")  # so that an interrupted first export is known for one


def export(runs: Sequence[Run], folder: Path) -> tuple[int, int]:
    """Merge runs into `folder`, one sorted line each. Returns how many are new, and how many it holds."""
    folder.mkdir(parents=True, exist_ok=True)
    outputs = Outputs(folder)
    with outputs.lock(_SCORES):
        _require_own_files(folder)
        old = read_export(folder)
        if not outputs.is_untouched(_SCORES) and _is_table_of(folder / _SCORES, old):  # as after a git clone
            outputs.adopt(_SCORES, _STAMP)
        given = [run for run in runs if not (run.exported and run.path.resolve() == folder.resolve())]
        merged = distinct([*_with_updates(old, given), *given])
        # Details first: lines there that the runs file does not name yet are never read.
        with replacing(folder / EXPORT_DETAILS) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(_line(sealed({"name": run.name, **run.details()})) for run in merged)
        records = [run.record.without_paths() for run in merged]
        write_text(folder / EXPORT_RUNS, "".join(record_text(record, one_line=True) for record in records))
        table = results_frame(conditions_of([Run(record, folder, exported=True) for record in records]))
        with outputs.writing(_SCORES, _STAMP, is_locked=True) as scores:
            scores.write(csv_of(list(table), table.itertuples(index=False)).encode())
    return len(merged) - len(old), len(merged)


def _with_updates(old: Sequence[Run], given: Sequence[Run]) -> list[Run]:
    """Return an export's existing runs, each replaced by its newly given copy, which may have gained a metric."""
    by_name = {run.name: run for run in given}
    return [by_name[run.name] if run.name in by_name and is_same_run(run, by_name[run.name]) else run for run in old]


def _is_table_of(path: Path, runs: Sequence[Run]) -> bool:
    """Return whether an existing scores.csv has exactly the rows of these runs, with no edits by the user."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.DictReader(file))
    table = results_frame(conditions_of(runs))
    ours = csv.DictReader(io.StringIO(csv_of(list(table), table.itertuples(index=False)).removeprefix("\ufeff")))
    known = {(row["run"], row["treebank"], row["split"]): row for row in ours}
    for row in rows:
        own = known.get((row.get("run"), row.get("treebank"), row.get("split")), {})
        if any(own.get(column) != value for column, value in row.items() if column not in _RELABELLED):
            return False
    return len(rows) == len(known)
