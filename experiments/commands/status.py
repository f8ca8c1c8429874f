"""`treeshift status`: the state of every run under a folder."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from treeshift.experiments.commands.options import AsJson
from treeshift.experiments.display import print_table
from treeshift.parser.system.garbage_collection import collector_paused

if TYPE_CHECKING:
    from treeshift.experiments.runs.states import Entry


def status(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of the runs.")] = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Show whether each run is done, running, queued, failed or interrupted."""
    from treeshift.analysis.records.conditions import split_by
    from treeshift.experiments.inspection.run_table import summary_of
    from treeshift.experiments.runs.states import STATES, survey

    with collector_paused(all_kept=True):
        found = survey([folder])
    by_place = split_by(found.entries, lambda entry: (entry.path, entry.is_exported and entry.name))
    rows = list(map(_row, by_place.values()))
    if as_json:
        print(json.dumps(rows, indent=1))
        return

    def detail(row: dict[str, Any]) -> str:
        scores = {name: las["dev"] for name, las in (row["scores"] or {}).items()} or row["best_dev"] or {}
        return row["cause"] or ", ".join(f"{name} {las:.2f}" for name, las in scores.items())

    rows.sort(key=lambda row: STATES.index(row["state"]))
    if rows:
        header = ("state", "updates", "run", "dev LAS, or cause")
        print_table(header, [(row["state"], row["updates"], row["run"], detail(row)) for row in rows])
    print(summary_of([row["state"] for row in rows], found.sweeps, always=("done", "running", "failed", "interrupted")))


def _row(entries: list["Entry"]) -> dict[str, Any]:
    """Describe one directory. One of format 1 holds several runs."""
    entry = entries[0]
    scores = {
        name: {"dev": splits.dev.las, "test": splits.test.las}
        for each in entries
        for name, splits in (each.run.scores if each.run else {}).items()
    }
    return {
        "run": entry.name if entry.is_exported else entry.path.name,
        "directory": str(entry.path),
        "state": entry.state,
        "updates": entry.updates,
        "scores": scores if entry.run else None,
        "best_dev": None if entry.run else entry.best_dev or None,
        "cause": entry.cause,
    }
