"""The options of the commands that draw or export finished runs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from treeshift.parser.errors import SettingsError

if TYPE_CHECKING:
    from treeshift.analysis.charts.artifacts import Options
    from treeshift.analysis.records.runs import Found

Folders = Annotated[list[Path], Argument(metavar="DIR", help="Folders to search for runs and exports.")]
CurveSplit = Annotated[Literal["dev", "test"], Option(help="Draw the curves over size and w on this split.")]
Only = Annotated[
    list[str] | None,
    Option(
        metavar="FILTER",
        help="Show only the runs that match a filter such as 'embedding=word size=1000', and their baselines. It can "
        "be given several times.",
    ),
]
Published = Annotated[bool, Option("--published", help="Also draw the scores that the papers report.")]
Publication = Annotated[
    bool, Option("--publication", help="Draw at the widths of an ACL paper, and put the captions into LaTeX files.")
]
Chosen = Annotated[
    list[str] | None,
    Option(
        "--only",
        metavar="FILTER",
        help="Show only the runs that match a filter such as 'size=1000 w>0.5', or any of several.",
    ),
]
Baseline = Annotated[
    str | None,
    Option(
        metavar="FILTER",
        help="Show gains over the runs that match this filter, such as method=pooled, with paired intervals. "
        "`strongest` means the plain method that is best on dev.",
    ),
]
BestOf = Annotated[
    str | None, Option(metavar="COLUMNS", help="Keep only the value of these settings that is best on dev.")
]
DisplayNames = Annotated[
    list[str] | None,
    Option(
        "--name",
        metavar="NAME=TEXT",
        help="A display name for a value or a column, such as pooled=Pooling. It can be repeated.",
    ),
]
Order = Annotated[str | None, Option(metavar="VALUES", help="The values that come first, such as `pooled,mtl_shared`.")]
Caption = Annotated[str | None, Option(metavar="TEXT", help="The caption. Notes on the runs are added to it.")]


def display_names(texts: list[str] | None) -> dict[str, str]:
    """Read `pooled=Pooling` or `w=0.5=Equal`. A display name may hold `=` if a space comes before it."""
    pairs = [re.fullmatch(r"([^=\s]+(?:=[^=\s]+)?)=(.*)", text) for text in texts or ()]
    if not all(pairs):
        raise SettingsError(f"--name takes NAME=VALUE, as in pooled=Pooling; got {' '.join(texts or ())}.")
    return {pair[1]: pair[2] for pair in pairs if pair}


def chosen_runs(folders: Sequence[Path], filters: Sequence[str] | None, options: "Options") -> "Found":
    """Return the finished runs that match any of the filters, with their baselines."""
    from treeshift.analysis.records.filters import with_baselines
    from treeshift.analysis.records.runs import finished_under

    if options.published and options.measure != "las":
        raise SettingsError("--published overlays the papers' LAS, so it cannot go with another --measure.")
    found = finished_under(folders)
    return replace(found, runs=with_baselines(found.runs, filters)) if filters else found
