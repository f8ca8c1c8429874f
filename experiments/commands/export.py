"""`treeshift export`: finished runs as a few files that can be shared."""

import logging

from treeshift.experiments.commands.analysis_options import Folders
from treeshift.experiments.commands.options import OutputFolder
from treeshift.experiments.display import counted

log = logging.getLogger(__name__)


def export(folders: Folders, output: OutputFolder) -> None:
    """Merge finished runs into a few small files that hold no treebank text."""
    from treeshift.analysis.records import export
    from treeshift.analysis.records.runs import finished_under

    found = finished_under(folders)
    for path, fault in found.damaged.items():
        log.info("Damaged, so left out: %s: %s.", path.name, fault)
    added, held = export.export(found.runs, output)
    print(f"{output} holds {counted(held, 'run')}, {added:,} of them new.")
