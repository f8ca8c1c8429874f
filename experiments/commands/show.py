"""`treeshift show`: everything about one run."""

import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from treeshift.experiments.commands.options import AsJson, OneRun, Within
from treeshift.parser.errors import DataError

if TYPE_CHECKING:
    from treeshift.experiments.runs.states import Entry

_POLL_SECONDS = 0.5


def show(
    run: OneRun,
    within: Within = Path("runs"),
    log: Annotated[bool, Option("--log", help="Print its log, and follow that while it is queued or running.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run's settings, data, scores, cost, training curve and files, and the command that repeats it."""
    from treeshift.experiments.inspection.description import describe, draw_curves, text_of
    from treeshift.experiments.runs.states import find_entry

    entry = find_entry(run, within)
    if log:
        _follow_log(entry)
        return
    draw_curves(entry)
    description = describe(entry)
    print(json.dumps(description, indent=1) if as_json else text_of(entry, description))


def _follow_log(entry: "Entry") -> None:
    from treeshift.experiments.runs.rundir import LOG
    from treeshift.experiments.runs.states import current_state

    if entry.is_exported:
        raise DataError(f"{entry.name} is in an export, which holds no logs.")
    path, position = entry.path / LOG, 0
    while True:
        is_active = current_state(entry.path).is_active
        if path.exists():
            with path.open("rb") as file:
                file.seek(position)
                position += sys.stdout.buffer.write(file.read())
            sys.stdout.flush()
        if not is_active:
            return
        time.sleep(_POLL_SECONDS)
