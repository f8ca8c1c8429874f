"""`treeshift status`: the state of every run under a folder."""

import csv
import json
from argparse import Namespace
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from treeshift.analysis.records.runs import walk
from treeshift.experiments.display import counted, print_table
from treeshift.experiments.runs.rundir import RunDirectory

STATES = ("done", "running", "failed", "interrupted")
_DEV = "dev_las/"


def _describe(path: Path) -> dict[str, Any]:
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
    held = (result := directory.result()) is None and directory.is_held()
    if not held and (result := result or directory.result()):  # it may have finished as we looked
        scores = {name: {split: s["las"] for split, s in splits.items()} for name, splits in result["scores"].items()}
        return row | {"state": "done", "updates": result["cost"]["updates"], "scores": scores}
    with suppress(OSError, ValueError, LookupError, TypeError, csv.Error):
        history = list(csv.DictReader((path / "history.csv").read_text("utf-8").splitlines()))
        row["updates"] = int(history[-1]["updates"])
        scored = [key for key in history[-1] if key.startswith(_DEV)]
        row["best_dev"] = {key.removeprefix(_DEV): max(float(line[key]) for line in history) for key in scored}
    cause = None if held else directory.failure()
    return row | {"state": "running" if held else "failed" if cause else "interrupted", "cause": cause}


def run(options: Namespace) -> None:
    rows = [_describe(path) for path, exported in walk(options.folder) if not exported]
    if options.json:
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
    print(f"{counted(len(rows), 'run')}: " + ", ".join(f"{counts[state]:,} {state}" for state in STATES) + ".")
