"""Every run under some folders, finished or not, with its state; and finding one by its name or its hash."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from treeshift.analysis.records.filters import Term, absent_values, hash_of, matching_rows, terms_of
from treeshift.analysis.records.listing import Listed, differing_settings, listed
from treeshift.analysis.records.record import RunPlan
from treeshift.analysis.records.runs import Run, distinct, inspect, read_export, walk
from treeshift.analysis.records.tables import HISTORY, Columns, read_table
from treeshift.experiments.runs.queue import Sweep, live_sweeps
from treeshift.experiments.runs.rundir import RunDirectory
from treeshift.experiments.runs.squeue import Queue
from treeshift.parser.errors import DataError
from treeshift.parser.storage.description import WITH_MODEL

log = logging.getLogger(__name__)

STATES = ("done", "running", "queued", "failed", "interrupted", "damaged")
_DEV = "dev_las/"
_MOST_NAMED = 8


@dataclass(eq=False)
class Entry:
    """One run in any state. `path` is its directory, which a queued run may not have yet, or its export."""

    name: str
    path: Path
    state: str
    run: Run | None = None  # if it is done
    plan: RunPlan | None = None  # if it is not, and has said what it is to be
    cause: str | None = None  # of a failure or of damage

    @property
    def is_exported(self) -> bool:
        """Return whether the run comes from an export."""
        return bool(self.run and self.run.exported)

    @property
    def is_active(self) -> bool:
        """Return whether the run is running or queued."""
        return self.state in ("running", "queued")

    def uses_model_of(self, other: "Entry") -> bool:
        """Return whether the run scores the other run's model, starts from it, or learns from its parses."""
        name = other.name.removesuffix(WITH_MODEL)
        if self.run:
            return name in (self.run.record.model, *self.run.record.models_behind)
        if self.plan is None:
            return False
        settings, teacher = self.plan.settings, self.plan.launch.inputs.get("teacher", [])
        scored = (
            {key: value for key, value in settings.items() if key != "scored_on"} if "scored_on" in settings else {}
        )
        theirs = other.run.record.settings.whole if other.run else other.plan and other.plan.settings
        return name == settings.get("init") or name in str(teacher) or scored == theirs

    @cached_property
    def history(self) -> Columns:
        """Return the run's table with a row for each evaluation so far."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return self.run.history() if self.run else read_table(self.path, HISTORY)
        return {}

    @property
    def updates(self) -> int | None:
        """Return the number of updates that the run has made."""
        if self.run:
            return self.run.record.cost.updates
        return int(self.history["updates"][-1]) if self.history.get("updates") else None

    @property
    def best_dev(self) -> dict[str, float]:
        """Return the run's best dev LAS so far on each treebank."""
        return {key.removeprefix(_DEV): max(own) for key, own in self.history.items() if key.startswith(_DEV) and own}

    @cached_property
    def row(self) -> Listed:
        """Return the run's columns. An unfinished run has its best dev LAS so far."""
        if self.run:
            row = listed(self.run.record)
        else:
            row = listed(self.plan) if self.plan else Listed({"run": self.name, "hash": hash_of(self.name)}, {})
            best = self.best_dev
            las = best.get(row.values.get("treebank", ""), next(reversed(best.values()), None))
            seconds = (self.history.get("seconds") or [None])[-1]
            row.values.update(dev_las=las, las=las, updates=self.updates, seconds=seconds, cause=self.cause)
        row.values["state"] = self.state
        return row


@dataclass
class Survey:
    """The runs under some folders, and the sweeps that are running there."""

    entries: list[Entry]
    sweeps: list[Sweep]

    @cached_property
    def differing(self) -> list[str]:
        """Return the settings in which the runs differ."""
        return differing_settings([entry.row for entry in self.entries])

    def absent_values(self, terms: Sequence[Term]) -> list[str]:
        """Return a warning for each filter value that no run has. An unknown `state` raises an error."""
        if unknown := {value for term in terms if term.column == "state" for value in term.values} - set(STATES):
            raise DataError(f"There is no state {min(unknown)}. The states are {', '.join(STATES)}.")
        return absent_values(
            (term for term in terms if term.column != "state"), [each.row.values for each in self.entries]
        )

    def matching(self, filters: Sequence[str]) -> list[Entry]:
        """Return the runs that match any of the filters, or all of them if there is none."""
        if not filters:
            return self.entries
        matches = matching_rows([entry.row.values for entry in self.entries], filters, self.differing)
        for sentence in self.absent_values([term for text in filters for term in terms_of(text)]):
            log.warning("Warning: %s", sentence)
        return [entry for entry, is_match in zip(self.entries, matches) if is_match]


def survey(folders: Iterable[Path]) -> Survey:
    """Return each run directory, each queued run, and each exported run that has no directory here."""
    queue, entries, exported, out_dirs = Queue(), list[Entry](), list[Run](), dict[Path, None]()
    for folder in folders:
        out_dirs[folder] = None
        for path, is_export in walk(folder):
            if is_export:
                exported += read_export(path)
            else:
                entries += entries_in(path, queue)
                out_dirs[path.parent] = None
    entries = list({(entry.path.absolute(), entry.name): entry for entry in entries}.values())
    if exported:
        kept = distinct([*(entry.run for entry in entries if entry.run), *exported])
        entries += [Entry(run.name, run.path, "done", run) for run in kept if run.exported]
    sweeps = {out_dir: live_sweeps(out_dir) for out_dir in out_dirs}
    _add_queued(entries, sweeps)
    return Survey(entries, [sweep for own in sweeps.values() for sweep in own])


def _add_queued(entries: list[Entry], sweeps: dict[Path, Sequence[Sweep]]) -> None:
    """Add the runs that a live sweep has yet to start, as queued, except those that have failed in it."""
    by_path = {entry.path: entry for entry in entries} if any(sweeps.values()) else {}
    for out_dir, sweep in ((out_dir, sweep) for out_dir, own in sweeps.items() for sweep in own):
        for name, plan in sweep.runs.items():
            if (entry := by_path.get(out_dir / name)) is None:
                entries.append(by_path.setdefault(out_dir / name, Entry(name, out_dir / name, "queued", plan=plan)))
            elif entry.state not in ("done", "running"):
                entry.plan = plan
                if not RunDirectory(entry.path).has_failed_since(sweep.started):
                    entry.state, entry.cause = "queued", None


def entries_in(path: Path, queue: Queue) -> list[Entry]:
    """Return the run in a directory. A directory of format 1 may hold several."""
    directory, (runs, fault) = RunDirectory(path), inspect(path)
    is_held = not runs and directory.is_held()
    if not runs and not is_held:  # it may have finished as we looked
        runs, fault = inspect(path)
    if runs:
        return [Entry(run.name, path, "done", run) for run in runs]
    state, cause = "running", None
    if fault and not is_held:
        state, cause = "damaged", f"{fault}; its command trains it again"
    elif not is_held and (ticket := directory.ticket()) and ticket in queue:
        state = "queued"
    elif not is_held:
        state = "failed" if (cause := directory.failure()) else "interrupted"
    return [Entry(path.name, path, state, plan=directory.plan(), cause=cause)]


def current_state(path: Path) -> Entry:
    """Return the run of a directory as it is now. A queued run may have no directory yet."""
    entries = entries_in(path, Queue())[-1:] if path.exists() else []
    _add_queued(entries, {path.parent: live_sweeps(path.parent)})
    return next((entry for entry in entries if entry.path == path), Entry(path.name, path, "interrupted"))


def find_entry(given: str, within: Path) -> Entry:
    """Return the run that a directory, a name or the start of a hash stands for. Names are looked up `within`."""
    path = Path(given).expanduser()
    if path.is_dir() and next(walk(path), None) == (path, False):
        return current_state(path)
    if not within.is_dir():
        raise DataError(f"{given} is no run directory, and there is no folder {within} to look in. Name one with --in.")
    found = {entry.name.removesuffix(WITH_MODEL): entry for entry in reversed(list(_named(given, within)))}
    if given in found or len(found) == 1:
        return found.get(given) or found.popitem()[1]
    if not found:
        raise DataError(f"There is no run {given} in the folder {within}. To look in another folder, add --in DIR.")
    listing = "".join(f"\n  {name}" for name in sorted(found)[:_MOST_NAMED])
    raise DataError(f"{len(found):,} runs have a hash that starts with {given}. Give more of it.{listing}")


def _named(given: str, within: Path) -> Iterator[Entry]:
    """Yield the runs that fit a name or the start of a hash: directories first, then exports and queued runs."""

    def fits(name: str) -> bool:
        return bool(given) and (name == given or hash_of(name).startswith(given))

    places = sorted(walk(within), key=lambda place: place[1])
    for path, is_export in places:
        if is_export:
            yield from (Entry(run.name, path, "done", run) for run in read_export(path) if fits(run.name))
        elif fits(path.name):
            yield current_state(path)
    for sweep in live_sweeps(within):
        yield from (Entry(name, within / name, "queued", plan=plan) for name, plan in sweep.runs.items() if fits(name))
