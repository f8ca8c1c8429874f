"""`treeshift data corrected`: trees on their way back from an annotation tool."""

from collections.abc import Sequence
from pathlib import Path

from treeshift.experiments.display import counted
from treeshift.experiments.workflows.corrections import correct


def mark_and_add(places: Sequence[Path], trees: Path | None, *, everything: bool) -> None:
    """Mark the checked trees, add them to `trees`, and say what was done."""
    outcome = correct(places, trees, everything=everything)
    for path, count in outcome.marked.items():
        if count or len(outcome.marked) == 1:
            print(f"{path}: {counted(count, 'tree')} marked as corrected.")
    if trees:
        replaced = f" and {outcome.replaced:,} replaced" if outcome.replaced else ""
        print(f"{trees}: {counted(outcome.added, 'tree')} added{replaced}, which makes {outcome.total:,}.")
    if outcome.unchecked:
        print(f"Left out {counted(outcome.unchecked, 'unchecked parse')}. If you have checked those too, add --all.")
    for place in outcome.kept:
        print(f"{place}: you have written or edited this tree, so it is kept. The corrected version differs from it.")
