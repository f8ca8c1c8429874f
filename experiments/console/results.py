"""`treeshift figures`, `report` and `export`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.charts.specs import read_specs
from treeshift.analysis.records.runs import Found, finished_under
from treeshift.experiments import machine
from treeshift.experiments.display import counted
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output, require_suffix
from treeshift.parser.formats.textfile import text_blocks
from treeshift.parser.system.garbage_collection import collector_paused
from treeshift.parser.system.overwriting import Stamp, places

log = logging.getLogger(__name__)

_MOST_NOTES = 10


def _chosen(folders: Sequence[Path], filters: Sequence[str], options: Options) -> Found:
    from treeshift.analysis.records.filters import with_baselines

    if options.published and options.measure != "las":
        raise SettingsError("--published overlays the papers' LAS, so it cannot go with another --measure.")
    found = finished_under(folders)
    return replace(found, runs=with_baselines(found.runs, filters)) if filters else found


def figures(folders: Sequence[Path], filters: Sequence[str], options: Options, output: Path, spec: Path | None) -> None:
    """Draw every figure and table, and list the files."""
    from treeshift.analysis.views.figures import write_figures

    specs = read_specs("".join(text_blocks(spec)), spec) if spec else None
    with collector_paused(all_kept=True):
        found = _chosen(folders, filters, options)
    written, notes = write_figures(found, output, options, places(folders), specs, machine.cores())
    for note in notes[:_MOST_NOTES]:
        log.info("%s", note)
    if len(notes) > _MOST_NOTES:
        log.info("... and %d more, in %s.", len(notes) - _MOST_NOTES, output / "notes.md")
    print(f"From {counted(len(found.runs), 'run')} (figures also as PDF, tables as LaTeX, all with their CSV):")
    for path in written:
        if path.suffix in (".png", ".md", ".html") or path.name == "runs.csv":
            print(f"  {path}")


def report(folders: Sequence[Path], filters: Sequence[str], options: Options, output: Path) -> None:
    """Write the report as one page."""
    from treeshift.analysis.views.report import render
    from treeshift.experiments.runs.repeating import command_of

    require_suffix(output, ["html", "htm"])
    page = render(_chosen(folders, filters, options), options, command_of, workers=machine.cores())
    with open_output(output, Stamp(command="report", inputs=places(folders))) as file:
        file.write(page.encode())
    if output.is_file() and output.parts[:2] != ("/", "dev"):
        print(output)


def export(folders: Sequence[Path], output: Path) -> None:
    """Merge the finished runs into an export."""
    from treeshift.analysis.records import export

    found = finished_under(folders)
    for path, fault in found.damaged.items():
        log.info("Damaged, so left out: %s: %s.", path.name, fault)
    added, held = export.export(found.runs, output)
    print(f"{output} holds {counted(held, 'run')}, {added:,} of them new.")
