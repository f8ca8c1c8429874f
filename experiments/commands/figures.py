"""`treeshift figures`: every plot and table that the runs support."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from treeshift.experiments.commands.analysis_options import (
    CurveSplit,
    Folders,
    Only,
    Publication,
    Published,
    chosen_runs,
)
from treeshift.experiments.commands.options import Measure, OutputFolder
from treeshift.experiments.display import counted
from treeshift.parser.system.garbage_collection import collector_paused

log = logging.getLogger(__name__)

_MOST_NOTES = 10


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
    from treeshift.analysis.charts.specs import read_specs
    from treeshift.analysis.views.figures import write_figures
    from treeshift.experiments import machine
    from treeshift.parser.formats.textfile import text_blocks
    from treeshift.parser.system.overwriting import places

    options = Options(split, published, measure, publication)
    specs = read_specs("".join(text_blocks(spec)), spec) if spec else None
    with collector_paused(all_kept=True):
        found = chosen_runs(folders, only, options)
    written, notes = write_figures(found, output, options, places(folders), specs, machine.cores())
    for note in notes[:_MOST_NOTES]:
        log.info("%s", note)
    if len(notes) > _MOST_NOTES:
        log.info("... and %d more, in %s.", len(notes) - _MOST_NOTES, output / "notes.md")
    print(f"From {counted(len(found.runs), 'run')} (figures also as PDF, tables as LaTeX, all with their CSV):")
    for path in written:
        if path.suffix in (".png", ".md", ".html") or path.name == "runs.csv":
            print(f"  {path}")
