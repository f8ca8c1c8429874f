"""The table of `treeshift runs`."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from treeshift.analysis.records.columns import Values
from treeshift.analysis.records.conditions import conditions_of, split_by
from treeshift.analysis.records.filters import require_columns
from treeshift.analysis.records.grouping import on_shared_test_sets, value_order
from treeshift.analysis.records.labels import as_text
from treeshift.analysis.records.listing import differing_settings, target_of
from treeshift.analysis.records.measures import COSTS
from treeshift.experiments.display import counted, table_lines
from treeshift.experiments.runs.queue import Sweep, seconds_left
from treeshift.experiments.runs.states import STATES, Entry, survey
from treeshift.parser.errors import SettingsError
from treeshift.parser.system.time_left import duration

_STATE_ORDER = ("running", "failed", "damaged", "interrupted", "done", "queued")
_SPLITS = ("dev", "test")


@dataclass
class RunTable:
    """The table of `treeshift runs`. On a narrow terminal, the last of the columns in `settings` are left out."""

    columns: list[str]
    settings: list[str]
    rows: list[Values]
    summary: str
    notes: list[str]
    is_active: bool

    @property
    def named_columns(self) -> list[str]:
        """Return the columns for CSV and JSON, which also name each run."""
        return list(dict.fromkeys([*self.columns, *(["run"] if "hash" in self.columns else [])]))

    def objects(self) -> list[dict[str, Any]]:
        """Return each row as a dictionary of the table's columns, for JSON."""
        columns = self.named_columns
        return [{column: row.get(column) for column in columns} for row in self.rows]

    def lines(self) -> list[str]:
        """Return the run table as aligned text."""

        def cell(column: str, value: Any) -> Any:
            if value is None or column.startswith(("dev_", "test_", "runs")) or isinstance(value, str):
                return value
            return duration(value) if column == "seconds" else as_text(value)

        header = ["time" if column == "seconds" else column for column in self.columns]
        cells = [[cell(column, row.get(column)) for column in self.columns] for row in self.rows]
        return table_lines(header, cells, optional=[*self.settings, "cause"]) if cells else []


def summary_of(states: Sequence[str], sweeps: Sequence[Sweep], *, always: Sequence[str] = ()) -> str:
    """Return how many runs are in each state, and the time that their sweeps have left."""
    counts = Counter(states)
    tally = ", ".join(f"{counts[state]:,} {state}" for state in STATES if counts[state] or state in always)
    left = f" About {duration(seconds)} left." if (seconds := seconds_left(sweeps)) else ""
    return counted(len(states), "run") + (f": {tally}." if tally else ".") + left


def run_table(
    folders: Sequence[Path],
    filters: Sequence[str],
    wanted: Sequence[str],
    measure: str,
    *,
    sort: str | None,
    top: int | None,
    mean: bool,
) -> RunTable:
    """Return the runs that match any of the filters. `wanted` are the columns to show in place of those that differ."""
    found = survey(folders)
    entries, notes = found.matching(filters), list[str]()
    differing = differing_settings([entry.row for entry in entries]) if filters and entries[1:] else found.differing
    scores = [measure] if measure in COSTS else [f"{split}_{measure}" for split in _SPLITS]
    aliases = {"dev": scores[0], "test": scores[-1], "time": "seconds"}
    wanted, sort = [aliases.get(name, name) for name in wanted], sort and aliases.get(sort, sort)
    rows = [entry.row.values for entry in entries]
    if any(entry.run for entry in found.entries):
        every_row = [entry.row.values for entry in found.entries]
        require_columns([*wanted, *filter(None, [sort]), scores[0]], every_row, found.differing)
    settings = list(wanted or differing)
    if mean:
        rows = _means(entries, measure, notes)
        settings = [column for column in settings if column not in ("seed", "fold")]
        spreads = [name for score in scores for name in (score, f"{score}_sd")]
        first, last = [], ["runs", *spreads, "seconds"]
    else:
        is_unfinished = any(not entry.run for entry in entries)
        first = ["hash", "state"]
        last = [*["updates"] * is_unfinished, *scores, "seconds", *["cause"] * any(each.cause for each in entries)]
    if len({row.get("treebank") for row in rows} - {None}) > 1 and not wanted:
        settings.append("treebank")

    rows.sort(key=lambda row: (_STATE_ORDER.index(row["state"]), [value_order(row.get(key)) for key in settings]))
    if sort or top:
        rows = _ranked(rows, sort or scores[0], top, notes)
    summary = summary_of([entry.state for entry in entries], found.sweeps)
    columns = list(dict.fromkeys([*first, *settings, *last]))
    return RunTable(columns, settings, rows, summary, notes, any(entry.is_active for entry in entries))


def _means(entries: Sequence[Entry], measure: str, notes: list[str]) -> list[Values]:
    """Return a row for each condition on its target treebank, over the folds that comparable conditions share."""
    by_run = {entry.run: entry for entry in entries if entry.run}
    conditions = [
        condition
        for condition in conditions_of(list(by_run), measure)
        if (target := target_of(condition.record)) and target.name == condition["treebank"]
    ]
    by_treebank = split_by(conditions, lambda condition: condition["treebank"]).values()
    sets = [own for each in by_treebank for own in on_shared_test_sets(each)]
    rows: list[Values] = []
    for number, condition in ((number, condition) for number, own in enumerate(sets) for condition in own):
        own: list[Any] = [by_run[score.run].row.values for score in condition.scores]
        row = own[0] | {"runs": len(own), "test_set": number}
        for key, value in own[0].items():
            if key in COSTS or key.startswith(("dev_", "test_")) or key in condition.scores[0].on("dev"):
                row[key] = statistics.fmean(each.get(key, value) for each in own) if key != "test_set" else number
        for split in _SPLITS:
            spread, name = condition.spread(split), measure if measure in COSTS else f"{split}_{measure}"
            row |= {name: spread[measure], f"{name}_sd": spread["sd"]}
        rows.append(row | {measure: condition.mean("dev")})
    if left_out := len(entries) - sum(row["runs"] for row in rows):
        notes.append(f"Left out of the means: {counted(left_out, 'run')}, unfinished or on folds that others lack.")
    return rows


def _ranked(rows: list[Values], column: str, top: int | None, notes: list[str]) -> list[Values]:
    """Sort by a column. Scores are ranked within each test set, since those of different sentences do not compare."""
    is_score = column.startswith(("dev_", "test_")) or any(f"dev_{column}" in row for row in rows)
    if column.startswith("test_"):
        if top:
            raise SettingsError(f"--top with --sort {column} would choose on test. Sort by dev_{column[5:]}.")
        notes.append("Choosing by test score adds selection bias. Choose by dev, and report test.")
    present = [row for row in rows if row.get(column) is not None]
    present.sort(key=lambda row: value_order(row[column]), reverse=is_score)
    if not is_score:
        return [*present, *(row for row in rows if row.get(column) is None)][:top]
    if top:  # neither an unfinished run, nor a source-only training whose scores on the target are a run of their own
        present = [row for row in present if row["state"] == "done"]
        present = [row for row in present if row.get("role") == "small"] or present
    groups = split_by(present, lambda row: (row["state"] != "done", row.get("role") != "small", row.get("test_set")))
    if (count := sum(not is_unfinished for is_unfinished, _, _ in groups)) > 1:
        notes.append(f"These runs were scored on {count} different test sets, each of which is ranked by itself.")
    ordered = sorted(groups, key=lambda key: (*key[:2], str(groups[key][0].get("treebank")), str(key[2])))
    ranked = [row for key in ordered for row in groups[key][:top]]
    return ranked if top else [*ranked, *(row for row in rows if row.get(column) is None)]
