"""`treeshift figures`, `report` and `export`."""

import logging
from argparse import Namespace
from dataclasses import replace

from treeshift.analysis.records.runs import Found, finished_under
from treeshift.analysis.views.artifacts import Options
from treeshift.experiments.display import counted
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import open_output

log = logging.getLogger(__name__)

_MOST_NOTES = 10


def _chosen(options: Namespace) -> Found:
    from treeshift.analysis.records.filters import only

    found = finished_under(options.folders)
    return replace(found, runs=only(found.runs, options.only)) if options.only else found


def _view(options: Namespace) -> Options:
    if options.published and options.measure != "las":
        raise SettingsError("--published overlays the papers' LAS, so it cannot go with another --measure.")
    return Options(options.split, options.published, options.measure, getattr(options, "publication", False))


def figures(options: Namespace) -> None:
    """Draw every figure and table, and list the files."""
    from treeshift.analysis.views.figures import write_figures

    found = _chosen(options)
    written, notes = write_figures(found, options.output, _view(options))
    for note in notes[:_MOST_NOTES]:
        log.info("%s", note)
    if len(notes) > _MOST_NOTES:
        log.info("... and %d more, in %s.", len(notes) - _MOST_NOTES, options.output / "notes.md")
    print(f"From {counted(len(found.runs), 'run')} (figures also as PDF, tables as LaTeX, all with their CSV):")
    for path in written:
        if path.suffix in (".png", ".md") or path.name == "runs.csv":
            print(f"  {path}")


def report(options: Namespace) -> None:
    """Write the report as one page."""
    from treeshift.analysis.views.report import render

    page = render(_chosen(options), _view(options))
    with open_output(options.output) as output:
        output.write(page.encode())
    if options.output.is_file() and options.output.parts[:2] != ("/", "dev"):
        print(options.output)


def export(options: Namespace) -> None:
    """Merge the finished runs into an export."""
    from treeshift.analysis.records import export

    found = finished_under(options.folders)
    for path, fault in found.damaged.items():
        log.info("Damaged, so left out: %s: %s.", path.name, fault)
    added, held = export.export(found.runs, options.output)
    print(f"{options.output} holds {counted(held, 'run')}, {added:,} of them new.")
