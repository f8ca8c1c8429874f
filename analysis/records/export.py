"""Finished runs as compact files that hold no treebank text and no paths."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treeshift.analysis.records.frames import csv_of
from treeshift.analysis.records.record import record_text
from treeshift.analysis.records.runs import EXPORT_DETAILS, EXPORT_RUNS, Run, read_export
from treeshift.analysis.records.tidy import conditions_of, tidy_table
from treeshift.parser.errors import SettingsError
from treeshift.parser.files import replacing, write_text
from treeshift.parser.locks import locked
from treeshift.parser.seals import sealed

_SCORES = "scores.csv"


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
    with locked(folder / ".export-lock"):
        _require_own_files(folder)
        old = {run.name: run for run in read_export(folder)} if (folder / EXPORT_RUNS).exists() else {}
        new = {run.name: run for run in runs}
        results = []
        # Details first: lines there that the runs file does not name yet are never read.
        with replacing(folder / EXPORT_DETAILS) as scratch, scratch.open("w", encoding="utf-8") as file:
            for name, run in sorted((old | new).items()):
                file.write(_line(sealed({"name": name, **run.details()})))
                results.append(run.record)
        write_text(folder / EXPORT_RUNS, "".join(record_text(r.without_paths(), one_line=True) for r in results))
        write_text(folder / _SCORES, csv_of(tidy_table(conditions_of([Run(r, folder, True) for r in results]))))
    return len(new.keys() - old.keys()), len(results)
