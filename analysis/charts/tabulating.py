"""The one function that makes a table of any settings."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from treeshift.analysis.charts.artifacts import Mean, Row, Table, Value, mark_best
from treeshift.analysis.charts.caveats import caveats, run_counts
from treeshift.analysis.charts.names import CHOSEN, Names
from treeshift.analysis.charts.selection import (
    STRONGEST,
    Selection,
    hidden_columns,
    in_order,
    select,
    settings_of,
    shown_value,
)
from treeshift.analysis.charts.specs import TableSpec
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import gaps, on_shared_test_sets, partition
from treeshift.analysis.records.measures import COSTS
from treeshift.analysis.stats.bootstrap import Difference, between_pairs

Place = tuple[tuple[str, Any], ...]  # the settings of a row or of a column
Cells = dict[tuple[Place, Place], tuple[Mean, Difference | None]]
_TEST_SET, _MEAN = "test set", "mean"
_FEWEST_FOR_AN_INTERVAL = 3  # treebanks


def table_of(conditions: Sequence[Condition], spec: TableSpec) -> Table:
    """Return the table of a specification. Settings that vary and that it does not name get further rows."""
    has_treebank = {"treebank", "domain"} & {*spec.rows, *spec.columns}
    columns = spec.columns if has_treebank else ["treebank", *spec.columns]
    selection = select(conditions, spec, [*spec.rows, *columns])
    by_treebank = split_by(selection.conditions, lambda condition: condition["treebank"]).values()
    sets = [(number, own) for each in by_treebank for number, own in enumerate(on_shared_test_sets(each))]
    cells = _cells(sets, spec, columns, selection)
    shown = [condition for _, own in sets for condition in own]
    for _, own in sets:
        _mark_best(cells, own, lowest=spec.measure in COSTS)
    if spec.mean:
        _add_means(cells, lowest=spec.measure in COSTS)

    def ordered(side: int) -> list[Place]:
        places = dict.fromkeys(cell[side] for cell in cells)
        return sorted(places, key=lambda place: (_MEAN in dict(place).values(), in_order(spec, dict(place).values())))

    raw = Names()
    headings = {raw.settings(place) or spec.measure: (list(place), "") for place in ordered(1)}
    rows: list[Row] = [{column: Value(column, value) for column, value in place} for place in ordered(0)]
    for place, (key, (settings, _)) in zip(ordered(1), list(headings.items())):
        for row, row_place in zip(rows, ordered(0)):
            row[key], row[f"{key} gain"] = cells.get((row_place, place), (None, None))
        headings[f"{key} gain"] = ([], "gain") if len(cells) else (settings, "gain")
    names = Names(spec.names)
    notes = [f"{run_counts(shown, 'cell')}.", *selection.notes, *_baseline_notes(selection, spec), *caveats(shown)]
    labelled = {tuple(map(raw.settings, cell)): mean.condition for cell, (mean, _) in cells.items() if mean.condition}
    whole = {id(condition.key): condition for condition in selection.conditions}
    return Table(
        f"{spec.split.capitalize()} {names.measure(spec.measure)}",
        "",
        notes,
        rows,
        headings={key: value for key, value in headings.items() if value != ([], "")},
        conditions=[baseline for condition in shown if (baseline := selection.baseline_of(condition))],
        missing=list(gaps({(row, column): whole[id(each.key)] for (row, column), each in labelled.items()})),
        own_caption=spec.caption,
        own_names=spec.names,
    )


def _cells(
    sets: Sequence[tuple[int, list[Condition]]], spec: TableSpec, columns: Sequence[str], selection: Selection
) -> Cells:
    """Return the table's conditions by row and column.

    A baseline that lacks the column setting is repeated in every column.
    """
    hidden = hidden_columns((own for _, own in sets), [*spec.rows, *columns])
    has_several = any(number for number, _ in sets)
    cells: Cells = {}
    for number, own in sets:
        extra = ((_TEST_SET, number + 1),) if has_several else ()
        places = {each: tuple((column, shown_value(each, column)) for column in columns) for each in own}
        whole = [place for place in places.values() if all(value is not None for _, value in place)]
        for group in partition(own, hidden):
            for each in group.conditions:
                row = (*((column, shown_value(each, column)) for column in spec.rows), *settings_of(group))
                lacking = [column for column, value in places[each] if value is None and column not in each.key]
                fitting = [p for p in whole if all(a == b or a[0] in lacking for a, b in zip(places[each], p))]
                mean, gain = Mean.of(each, spec.split), selection.difference(each, spec.split)
                mean.detail = tuple((key, each[key]) for key, value in each.key.items() if value == CHOSEN)
                for place in fitting or [places[each]]:
                    cells[row, place + extra] = mean, gain
    return cells


def _mark_best(cells: Cells, comparable: list[Condition], *, lowest: bool) -> None:
    """Mark the best score on one test set; or, if the columns are amounts of data, the best in each column."""
    own = {cell: mean for cell, (mean, _) in cells.items() if mean.condition in comparable}
    by_amount = split_by(own, lambda cell: tuple(pair for pair in cell[1] if pair[0] in ("size", "small_size")))
    for group in by_amount.values():
        mark_best({id(own[cell]): own[cell] for cell in group}.values(), lowest=lowest)


def _add_means(cells: Cells, *, lowest: bool) -> None:
    """Add the mean over the treebanks, wherever all of them have a score. Each treebank counts as one trial."""
    treebanks = {dict((*row, *column)).get("treebank") for row, column in cells}
    groups = defaultdict(list)
    for cell, found in cells.items():
        row, column = (tuple((key, _MEAN if key == "treebank" else value) for key, value in side) for side in cell)
        groups[row, column].append(found)
    means = []
    for cell, own in ((cell, own) for cell, own in groups.items() if len(own) == len(treebanks) > 1):
        mean, gain = Mean(statistics.fmean(score for score, _ in own)), None
        firsts = [score if each is None else each.first for score, each in own]
        if any(each for _, each in own) and len(own) >= _FEWEST_FOR_AN_INTERVAL:
            gain = between_pairs(firsts, [score for score, _ in own], are_percent=not lowest)
        cells[cell] = mean, gain
        means.append(mean)
    mark_best(means, lowest=lowest)


def _baseline_notes(selection: Selection, spec: TableSpec) -> list[str]:
    if not spec.baseline:
        return []
    lacking = sum(selection.baseline_of(condition) is None for condition in selection.conditions)
    return [f"Gains are over {baseline_name(selection, spec.baseline, Names())}."] + (
        [f"{lacking} cells have no baseline with their settings."] if lacking else []
    )


def baseline_name(selection: Selection, text: str, names: Names) -> str:
    """Return what a caption calls the baseline."""
    if text == STRONGEST:
        methods = sorted({baseline.approach for baseline in selection.baselines.values()})
        return f"the baseline that is strongest on dev ({' or '.join(methods)})"
    return names.text(text.replace("method=", "").replace("=null", " unset"))
