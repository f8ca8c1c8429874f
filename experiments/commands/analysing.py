"""The commands that read finished runs."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from treeshift.experiments.commands.options import AsJson, ExtraRoots, Measure, OutputFolder
from treeshift.parser.errors import SettingsError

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


def figures(
    folders: Folders,
    output: OutputFolder = Path("figures"),
    split: CurveSplit = "dev",
    only: Only = None,
    measure: Measure = "las",
    published: Published = False,
    publication: Publication = False,
    spec: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the plots and tables that this YAML file lists, and no others.")
    ] = None,
) -> None:
    """Draw every figure and table that the runs support, or those of a specification."""
    from treeshift.analysis.charts.artifacts import Options
    from treeshift.experiments.console import results

    results.figures(folders, only or [], Options(split, published, measure, publication), output, spec)


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """Read `pooled=Pooling` or `w=0.5=Equal`. A display name may hold `=` if a space comes before it."""
    pairs = [re.fullmatch(r"([^=\s]+(?:=[^=\s]+)?)=(.*)", text) for text in texts or ()]
    if not all(pairs):
        raise SettingsError(f"{option} takes NAME=VALUE, as in pooled=Pooling; got {' '.join(texts or ())}.")
    return {pair[1]: pair[2] for pair in pairs if pair}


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
    api.plot(folders, x, output=output, publication=publication, names=_pairs("--name", name), **keys)
    print(output)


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
    api.table(folders, rows, output=output or "-", publication=publication, names=_pairs("--name", name), **keys)
    if output:
        print(output)


def report(
    folders: Folders,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Write this file.")] = Path("report.html"),
    split: CurveSplit = "dev",
    only: Only = None,
    measure: Measure = "las",
    published: Published = False,
) -> None:
    """Write the whole analysis as one HTML page that needs no network."""
    from treeshift.analysis.charts.artifacts import Options
    from treeshift.experiments.console import results

    results.report(folders, only or [], Options(split, published, measure), output)


def export(folders: Folders, output: OutputFolder) -> None:
    """Merge finished runs into a few small files that hold no treebank text."""
    from treeshift.experiments.console import results

    results.export(folders, output)


def compare(
    first: Annotated[
        str, Argument(metavar="A", help="A run, or a folder or quoted glob of runs. With --in, a filter such as w=0.5.")
    ],
    second: Annotated[str, Argument(metavar="B", help="The other side, given in the same way.")],
    within: Annotated[
        Path | None, Option("--in", metavar="DIR", help="Let the filters choose from the runs in this folder.")
    ] = None,
    gold: Annotated[
        str | None,
        Option(metavar="FILE", help="Compare two parsers' CoNLL-U files, A and B, against these gold trees."),
    ] = None,
    extra_roots: ExtraRoots = None,
    measure: Measure = "las",
    treebank: Annotated[str | None, Option(metavar="NAME", help="Compare on this treebank only.")] = None,
    split: Annotated[Literal["dev", "test"], Option(help="Compare on this split.")] = "test",
    by: Annotated[
        Literal["sentence", "document"] | None,
        Option(help="Resample sentences or documents. The default is documents, if there are enough."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how much better B scores than A, with an interval and a p-value."""
    from treeshift.experiments.console.compare import Comparison, print_comparison

    print_comparison(
        Comparison(first, second, within, gold, extra_roots, measure, treebank, split, by), as_json=as_json
    )
