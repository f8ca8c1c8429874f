"""The commands that fetch and check data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def fetch(
    words: Annotated[
        list[str] | None,
        Argument(metavar="WORD", help="Names of treebanks, or settings such as pairing=isdt_twittiro."),
    ] = None,
) -> None:
    """Download treebanks, and show where they are. The word `fetch` can be left out."""
    from treeshift.experiments.console import data

    data.fetch(words or [])


def check(files: Annotated[list[str], Argument(metavar="FILE", help="CoNLL-U files, or folders of them.")]) -> None:
    """Check your own files, and show their sizes, their labels and the sentences that they share."""
    from treeshift.experiments.console import data

    data.check(files)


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
    from treeshift.experiments.console.corrections import mark_and_add

    mark_and_add(files, add_to, everything=everything)


def similar(
    items: Annotated[
        list[str], Argument(metavar="ITEM", help="Your sample, and then the files or the pairing to rank.")
    ],
) -> None:
    """Rank possible source treebanks by how like your own text they are."""
    from treeshift.experiments.console import data

    data.similar(items)


def cache(
    clear: Annotated[
        bool, Option("--clear", help="Delete all that can be computed again. Downloaded treebanks are kept.")
    ] = False,
) -> None:
    """Show the size of the caches."""
    from treeshift.experiments.console import data

    data.cache(clear=clear)
