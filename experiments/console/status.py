"""`treeshift status`: the state of every run under a folder."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from treeshift.analysis.records.runs import inspect, walk
from treeshift.analysis.records.tables import HISTORY, read_table
from treeshift.experiments.display import counted, print_table
from treeshift.experiments.launch.squeue import Queue
from treeshift.experiments.runs.rundir import RunDirectory

STATES = ("done", "running", "queued", "failed", "interrupted", "damaged")
_DEV = "dev_las/"


def _describe(path: Path, queued: Callable[[], Queue]) -> dict[str, Any]:
    directory = RunDirectory(path)
    row: dict[str, Any] = {
        "run": path.name,
        "directory": str(path),
        "state": "",
        "updates": None,
        "scores": None,
        "best_dev": None,
        "cause": None,
    }
    runs, fault = inspect(path)
    held = not runs and directory.is_held()
    if not runs and not held:  # it may have finished as we looked
        runs, fault = inspect(path)
    if fault and not held:
        return row | {"state": "damaged", "cause": f"{fault}; its command trains it again"}
    if runs:
        scores = {
            name: {"dev": splits.dev.las, "test": splits.test.las}
            for run in runs
            for name, splits in run.scores.items()
        }
        return row | {"state": "done", "updates": runs[0].record.cost.updates, "scores": scores}
    with suppress(OSError, ValueError, LookupError, TypeError):
        history = read_table(path, HISTORY)
        row["updates"] = int(history["updates"][-1])
        row["best_dev"] = {key.removeprefix(_DEV): float(max(history[key])) for key in history if key.startswith(_DEV)}
    if not held and (ticket := directory.ticket()) and ticket in queued():
        return row | {"state": "queued"}
    if held:
        return row | {"state": "running"}
    cause = directory.failure()
    return row | {"state": "failed" if cause else "interrupted", "cause": cause}


def print_status(folder: Path, *, as_json: bool) -> None:
    """Print a row for each run, and how many are in each state."""
    queued = cache(Queue)
    rows = [_describe(path, queued) for path, exported in walk(folder) if not exported]
    if as_json:
        print(json.dumps(rows, indent=1))
        return

    def detail(row: dict[str, Any]) -> str:
        scores = {name: las["dev"] for name, las in (row["scores"] or {}).items()} or row["best_dev"] or {}
        return row["cause"] or ", ".join(f"{name} {las:.2f}" for name, las in scores.items())

    rows.sort(key=lambda row: STATES.index(row["state"]))
    if rows:
        header = ("state", "updates", "run", "dev LAS, or cause")
        print_table(header, ((row["state"], row["updates"], row["run"], detail(row)) for row in rows))
    counts = Counter(row["state"] for row in rows)
    shown = [state for state in STATES if state not in ("queued", "damaged") or counts[state]]
    print(f"{counted(len(rows), 'run')}: " + ", ".join(f"{counts[state]:,} {state}" for state in shown) + ".")
