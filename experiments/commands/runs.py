"""`treeshift runs`: a table of runs, with the settings in which they differ."""

import json
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from treeshift.experiments.commands.options import AsJson, Filters, Measure
from treeshift.parser.system.garbage_collection import collector_paused

if TYPE_CHECKING:
    from treeshift.experiments.inspection.run_table import RunTable

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 2


def runs(
    folders: Annotated[
        list[Path] | None, Argument(metavar="DIR", help="Folders of runs and exports. The default is `runs`.")
    ] = None,
    within: Annotated[
        Path | None, Option("--in", metavar="DIR", help="A folder, named as in the other commands.")
    ] = None,
    only: Filters = None,
    sort: Annotated[
        str | None, Option(metavar="COLUMN", help="Sort by this column. Scores go best first, and `las` is dev LAS.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", min=1, help="Show the first N on each test set; by default, the best on dev.")
    ] = None,
    columns: Annotated[
        str | None, Option("--columns", metavar="A,B", help="Show these columns in place of the settings that differ.")
    ] = None,
    measure: Measure = "las",
    mean: Annotated[bool, Option("--mean", help="Show the mean over seeds and folds.")] = False,
    watch: Annotated[bool, Option("--watch", help="Keep the table up to date until nothing is running.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV in place of text.")] = False,
    as_json: AsJson = False,
) -> None:
    """List runs with their scores and the settings in which they differ."""
    from treeshift.analysis.records.csv_files import csv_of
    from treeshift.experiments.inspection.run_table import run_table

    def table() -> "RunTable":
        wanted = [name.strip() for name in (columns or "").split(",") if name.strip()]
        named = [*(folders or []), *filter(None, [within])]
        return run_table(named or [Path("runs")], only or [], wanted, measure, sort=sort, top=top, mean=mean)

    if watch and not (as_csv or as_json):
        _watch(table)
        return
    with collector_paused(all_kept=True):
        found = table()
    for note in found.notes:
        log.info("%s", note)
    if as_json:
        print(json.dumps(found.objects(), indent=1))
    elif as_csv:
        text = csv_of(found.named_columns, (row.values() for row in found.objects()))
        sys.stdout.write(text.removeprefix("\ufeff"))
    else:
        print("\n".join(found.lines()))
        log.info("%s", found.summary)


def _watch(table: Callable[[], "RunTable"]) -> None:
    """On a terminal the table is redrawn in place. In a pipe it is printed whenever it has changed."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, last = Console(), None
    if not console.is_terminal:
        while True:
            found = table()
            if (lines := found.lines()) != last:
                print("\n".join([*(last := lines), found.summary, ""]), flush=True)
            if not found.is_active:
                return
            time.sleep(_REFRESH_SECONDS)
    with Live(console=console, auto_refresh=False) as live:
        while True:
            found = table()
            lines = found.lines()[: console.height - 2] if found.is_active else found.lines()
            live.update(Text("\n".join([*lines, found.summary]), no_wrap=True), refresh=True)
            if not found.is_active:
                return
            time.sleep(_REFRESH_SECONDS)
