"""`treeshift data corrected`: trees on their way back from an annotation tool."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from treeshift.experiments.display import counted


def corrected(
    files: Annotated[list[Path], Argument(metavar="FILE", help="The files, or a tool's export, to change in place.")],
    add_to: Annotated[
        Path | None,
        Option(
            metavar="TREES",
            help="Also add the corrected trees to this file or folder. A later version replaces the one added before.",
        ),
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Take every tree as checked, also one that is unmarked or unchanged.")
    ] = False,
) -> None:
    """Mark the parses that you have checked as corrected, so that they count as gold."""
    from treeshift.experiments.workflows.corrections import correct

    outcome = correct(files, add_to, everything=everything)
    for path, count in outcome.marked.items():
        if count or len(outcome.marked) == 1:
            print(f"{path}: {counted(count, 'tree')} marked as corrected.")
    if add_to:
        replaced = f" and {outcome.replaced:,} replaced" if outcome.replaced else ""
        print(f"{add_to}: {counted(outcome.added, 'tree')} added{replaced}, which makes {outcome.total:,}.")
    if outcome.unchecked:
        print(f"Left out {counted(outcome.unchecked, 'unchecked parse')}. If you have checked those too, add --all.")
    for place in outcome.kept:
        print(f"{place}: you have written or edited this tree, so it is kept. The corrected version differs from it.")
