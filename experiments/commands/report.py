"""`treeshift report`: the analysis and a run browser, as one HTML page."""

from pathlib import Path
from typing import Annotated

from typer import Option

from treeshift.experiments.commands.analysis_options import CurveSplit, Folders, Only, Published, chosen_runs
from treeshift.experiments.commands.options import Measure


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
    from treeshift.analysis.views.report import render
    from treeshift.experiments import machine
    from treeshift.experiments.runs.repeating import command_of
    from treeshift.parser.formats.output import open_output, require_suffix
    from treeshift.parser.system.overwriting import Stamp, places

    options = Options(split, published, measure)
    require_suffix(output, ["html", "htm"])
    page = render(chosen_runs(folders, only, options), options, command_of, workers=machine.cores())
    with open_output(output, Stamp(command="report", inputs=places(folders))) as file:
        file.write(page.encode())
    if output.is_file() and output.parts[:2] != ("/", "dev"):
        print(output)
