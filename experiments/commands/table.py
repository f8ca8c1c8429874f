"""`treeshift table`: a measure by any settings."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from treeshift.experiments.commands.analysis_options import (
    Baseline,
    BestOf,
    Caption,
    Chosen,
    DisplayNames,
    Folders,
    Order,
    display_names,
)
from treeshift.experiments.commands.options import Measure


def table(
    folders: Folders,
    rows: Annotated[str, Option(metavar="COLUMNS", help="The settings that make the rows, such as `method,w`.")],
    output: Annotated[
        Path | None,
        Option(
            "-o", "--output", metavar="FILE", help="Write this .md, .tex or .csv file. The default prints Markdown."
        ),
    ] = None,
    columns: Annotated[
        str | None, Option("--columns", metavar="COLUMNS", help="The settings that make columns, within each treebank.")
    ] = None,
    measure: Measure = "las",
    split: Annotated[Literal["dev", "test"], Option(help="Show this split.")] = "test",
    only: Chosen = None,
    baseline: Baseline = None,
    best_of: BestOf = None,
    mean: Annotated[bool, Option("--mean", help="Add the mean over the treebanks.")] = False,
    name: DisplayNames = None,
    order: Order = None,
    caption: Caption = None,
    publication: Annotated[
        bool, Option("--publication", help="Put the settings into words, as LaTeX tables always do.")
    ] = False,
) -> None:
    """Make a table of a measure by any settings."""
    from treeshift.analysis import api

    keys = {"columns": columns, "measure": measure, "split": split, "only": only, "baseline": baseline, "mean": mean}
    keys |= {"best_of": best_of, "caption": caption, "order": order.split(",") if order else None}
    api.table(folders, rows, output=output or "-", publication=publication, names=display_names(name), **keys)
    if output:
        print(output)
