"""`treeshift plot`: a measure over any setting."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from treeshift.experiments.commands.analysis_options import (
    Baseline,
    BestOf,
    Caption,
    Chosen,
    DisplayNames,
    Folders,
    Order,
    Publication,
    display_names,
)
from treeshift.experiments.commands.options import Measure


def plot(
    folders: Folders,
    x: Annotated[
        str,
        Option(
            "-x",
            "--x",
            metavar="COLUMN",
            help="The setting on the x axis; or `updates` or `seconds`, for training curves.",
        ),
    ],
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="FILE", help="Write this .png, .pdf or .svg file, with its numbers as .csv."),
    ] = Path("plot.png"),
    y: Annotated[
        str | None, Option("-y", "--y", metavar="COLUMN", help="A second setting, which makes a heat map.")
    ] = None,
    hue: Annotated[str | None, Option(metavar="COLUMNS", help="The settings that give lines their colours.")] = None,
    panel: Annotated[
        str | None, Option(metavar="COLUMNS", help="The settings that make panels. The default is `treebank`.")
    ] = None,
    measure: Measure = "las",
    split: Annotated[Literal["dev", "test"], Option(help="Show this split.")] = "dev",
    only: Chosen = None,
    baseline: Baseline = None,
    best_of: BestOf = None,
    scale: Annotated[
        Literal["linear", "log", "categorical"] | None,
        Option(help="The scale of the x axis. By default its values decide."),
    ] = None,
    name: DisplayNames = None,
    order: Order = None,
    caption: Caption = None,
    publication: Publication = False,
) -> None:
    """Plot a measure over any setting."""
    from treeshift.analysis import api

    keys: dict[str, Any] = {"y": y, "hue": hue, "panel": panel, "measure": measure, "split": split, "only": only}
    keys |= {"baseline": baseline, "best_of": best_of, "scale": scale, "caption": caption}
    keys["order"] = order.split(",") if order else None
    api.plot(folders, x, output=output, publication=publication, names=display_names(name), **keys)
    print(output)
