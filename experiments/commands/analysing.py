"""The commands that read finished runs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from treeshift.experiments.commands.options import AsJson, ExtraRoots, Measure, OutputFolder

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


def figures(
    folders: Folders,
    output: OutputFolder = Path("figures"),
    split: CurveSplit = "dev",
    only: Only = None,
    measure: Measure = "las",
    published: Published = False,
    publication: Annotated[
        bool, Option("--publication", help="Draw at the widths of an ACL paper, and put the captions into LaTeX files.")
    ] = False,
) -> None:
    """Draw every figure and table that the runs support."""
    from treeshift.analysis.views.artifacts import Options
    from treeshift.experiments.console import results

    results.figures(folders, only or [], Options(split, published, measure, publication), output)


def report(
    folders: Folders,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Write this file.")] = Path("report.html"),
    split: CurveSplit = "dev",
    only: Only = None,
    measure: Measure = "las",
    published: Published = False,
) -> None:
    """Write the whole analysis as one HTML page that needs no network."""
    from treeshift.analysis.views.artifacts import Options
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
