"""Removed runs. Each removal is a folder in the `.trash` of the runs' own folder, so that it can be undone."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from treeshift.experiments.runs.rundir import LOCK, LOG, TICKET, BusyError, RunDirectory
from treeshift.parser.errors import DataError

TRASH = ".trash"
_OF_THE_NEXT_ATTEMPT = (LOCK, LOG, TICKET, ".hydra", "resume")


def _new_removal() -> str:
    return datetime.now().astimezone().strftime("%Y-%m-%dT%H-%M-%S.%f")


def remove(directories: Sequence[Path]) -> list[Path]:
    """Move run directories into the trash, and return those that were skipped because they are being trained."""
    removal, busy = _new_removal(), []
    for directory in directories:
        try:
            with RunDirectory(directory).claim():
                (folder := directory.parent / TRASH / removal).mkdir(parents=True, exist_ok=True)
                directory.rename(folder / directory.name)
        except BusyError:
            busy.append(directory)
    return busy


def remove_damaged(directory: Path) -> Path:
    """Move the files of a damaged run that this process holds into the trash, and return their new place."""
    (place := directory.parent / TRASH / _new_removal() / directory.name).mkdir(parents=True)
    for path in [path for path in directory.iterdir() if path.name not in _OF_THE_NEXT_ATTEMPT]:
        path.rename(place / path.name)
    return place


def removals(folder: Path) -> list[Path]:
    """Return the removals under a folder, the latest first."""
    found = (removal for depth in ("", "*/", "*/*/") for removal in folder.glob(f"{depth}{TRASH}/*/"))
    return sorted(found, key=lambda removal: removal.name, reverse=True)


def restore(directories: Sequence[Path]) -> None:
    """Move run directories out of the trash. Nothing moves if any of them has been trained again meanwhile."""
    homes = {directory: directory.parents[2] / directory.name for directory in directories}
    if taken := [home for home in homes.values() if home.exists()]:
        raise DataError(f"{taken[0]} has been made again since it was removed. Remove that one first.")
    for directory, home in homes.items():
        directory.rename(home)
        with suppress(OSError):  # they are not empty yet
            directory.parent.rmdir()
            directory.parents[1].rmdir()
