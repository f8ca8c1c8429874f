"""`treeshift rm`: moving runs into the trash, and back."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from treeshift.experiments.commands.options import RUN_HELP, Filters, Within
from treeshift.experiments.display import counted, table_lines
from treeshift.parser.errors import DataError, SettingsError, TreeshiftError

if TYPE_CHECKING:
    from treeshift.experiments.runs.states import Entry, Survey

_MOST_LISTED = 30


def rm(
    runs: Annotated[list[str] | None, Argument(metavar="RUN", help=RUN_HELP)] = None,
    only: Filters = None,
    within: Within = Path("runs"),
    yes: Annotated[bool, Option("-y", "--yes", help="Do not ask.")] = False,
    restore: Annotated[
        bool, Option("--restore", help="Bring these runs back from the trash; by default, those last removed.")
    ] = False,
) -> None:
    """Move runs into the trash, or bring them back."""
    if runs and only:
        raise SettingsError("Give either runs or --only, not both. To name the folder of the runs, use --in DIR.")
    if restore:
        _restore(runs or [], only or [], within)
    elif runs or only:
        _remove(runs or [], only or [], within, ask=not yes)
    else:
        raise SettingsError("Name the runs to remove, or choose them with --only FILTER.")


def _remove(names: Sequence[str], filters: Sequence[str], within: Path, *, ask: bool) -> None:
    from treeshift.analysis.records.filters import terms_of
    from treeshift.experiments.runs import trash
    from treeshift.experiments.runs.states import find_entry, survey

    named = [find_entry(name, within) for name in names]
    if exported := next((entry for entry in named if entry.is_exported), None):
        raise DataError(f"{exported.name} is in the export {exported.path}. Only run directories can be removed.")
    folders = dict.fromkeys([*([within] if filters or within.is_dir() else []), *(each.path.parent for each in named)])
    found, wanted = survey(folders), {entry.path.resolve() for entry in named}
    if absent := found.absent_values([t for text in filters for t in terms_of(text) if t.relation == "!="]):
        raise DataError(f"{absent[0]} With !=, that value would spare no run, so nothing was removed.")
    candidates = found.matching(filters) if filters else [e for e in found.entries if e.path.resolve() in wanted]
    if not (chosen := [entry for entry in candidates if not entry.is_exported]):
        raise DataError(f"No run directory under {within} matches {' or '.join(filters)}.")
    dependents = _dependents(chosen, found)
    for entry in (entry for entry in (*chosen, *dependents) if entry.is_active):
        needs = "" if entry in chosen else ", and needs the model of one of these"
        raise DataError(f"{entry.name} is {entry.state}{needs}, so nothing was removed. Stop its sweep first.")

    print("\n".join(_listing(chosen, found)))
    if dependents:
        print("These runs keep their scores, but need a removed run's model to parse or to be repeated:")
        print("\n".join(f"  {entry.name}" for entry in dependents))
    if ask:
        print(f"Move {counted(len(chosen), 'run')} into the trash? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise TreeshiftError("Nothing was removed. --yes removes them without asking.")
    directories = list(dict.fromkeys(entry.path.absolute() for entry in chosen))
    busy = trash.remove(directories)
    place = chosen[0].path.parent
    undo = "treeshift rm --restore" + ("" if place == Path("runs") else f" --in {place}")
    print(f"Moved {counted(len(directories) - len(busy), 'run')} to {place / trash.TRASH}. `{undo}` undoes that.")
    if busy:
        raise DataError(f"These have just started to train, and were not removed: {', '.join(p.name for p in busy)}")


def _dependents(chosen: Sequence["Entry"], found: "Survey") -> list["Entry"]:
    """Return the other runs that score the model of a chosen run, start from it, or learn from its parses."""
    staying = [entry for entry in found.entries if entry not in set(chosen) and not entry.is_exported]
    return [entry for entry in staying if any(entry.uses_model_of(other) for other in chosen)]


def _listing(entries: Sequence["Entry"], found: "Survey") -> list[str]:
    from treeshift.analysis.records.labels import as_text

    settings = found.differing or ["run"]
    rows = [
        [
            row["hash"],
            row["state"],
            *(None if row.get(k) is None else as_text(row[k]) for k in settings),
            row.get("dev_las"),
        ]
        for row in (entry.row.values for entry in entries[:_MOST_LISTED])
    ]
    more = [f"... and {len(entries) - _MOST_LISTED:,} more"] if entries[_MOST_LISTED:] else []
    return [*table_lines(["hash", "state", *settings, "dev_las"], rows, optional=settings), *more]


def _restore(names: Sequence[str], filters: Sequence[str], within: Path) -> None:
    from treeshift.analysis.records.filters import hash_of
    from treeshift.experiments.runs import trash
    from treeshift.experiments.runs.states import survey

    places = dict.fromkeys([within, *(Path(name).parent for name in names if len(Path(name).parts) > 1)])
    removals = [removal for place in places for removal in trash.removals(place)]
    if not removals:
        raise DataError(f"The trash of {within} is empty.")
    found = survey(removals if names or filters else [each for each in removals if each.name == removals[0].name])
    chosen = [] if names else found.matching(filters)
    for name in (Path(name).name for name in names):
        own = [entry for entry in found.entries if entry.path.name == name or hash_of(entry.name).startswith(name)]
        if len({entry.name for entry in own}) != 1:
            raise DataError(f"{name} fits {counted(len(own), 'run')} in the trash of {within}.")
        chosen += own
    if not chosen:
        raise DataError(f"No run in the trash of {within} matches {' or '.join(filters)}.")
    latest = {entry.path.parents[2] / entry.path.name: entry for entry in reversed(chosen)}
    listing = _listing(list(latest.values()), found)
    trash.restore([entry.path for entry in latest.values()])
    print("\n".join([*listing, f"Restored {counted(len(latest), 'run')}."]))
