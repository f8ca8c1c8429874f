"""Finished runs as compact files that hold no treebank text and no paths."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from treeshift.analysis.records.runs import EXPORT_DETAILS, EXPORT_RUNS, Run, read_export
from treeshift.analysis.records.tidy import cells_of, tidy_table
from treeshift.analysis.views.artifacts import csv_of
from treeshift.parser.files import replacing, write_text


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"


def _merged(old: Run, new: Run) -> tuple[dict[str, Any], dict[str, Any]]:
    """The new record; or, if it lacks scores of the old one, the old with what the new one adds.

    The second is a source-only run, scored on another small treebank. It may have been trained again on other
    hardware, which must not move some of the exported scores and leave the rest.
    """
    if old.result["scores"].keys() <= new.result["scores"].keys():
        return dict(new.result), new.details()
    result = dict(old.result)
    for key in ("scores", "targets", "origins"):
        result[key] = _extended(result[key], new.result[key])
    joint = result["joint"]
    result["joint"] = {**joint, "scores": _extended(joint["scores"], new.result["joint"]["scores"])}
    return result, _extended(old.details(), new.details())


def _extended(kept: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return kept | {key: value for key, value in more.items() if key not in kept}


def export(runs: Sequence[Run], folder: Path) -> tuple[int, int]:
    """Merge runs into `folder`, one sorted line each. Returns how many are new, and how many it holds."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".export-lock"):
        old = {run.name: run for run in read_export(folder)} if (folder / EXPORT_RUNS).exists() else {}
        new = {run.name: run for run in runs}
        results = []
        # Details first: lines there that the runs file does not name yet are never read.
        with replacing(folder / EXPORT_DETAILS) as scratch, scratch.open("w", encoding="utf-8") as file:
            for name, run in sorted((old | new).items()):
                result, details = _merged(old.get(name, run), run)
                file.write(_line({"name": name, **details}))
                results.append(result)
        write_text(folder / EXPORT_RUNS, "".join(map(_line, results)))
        write_text(folder / "scores.csv", csv_of(tidy_table(cells_of([Run(r, folder, True) for r in results]))))
    return len(new.keys() - old.keys()), len(results)
