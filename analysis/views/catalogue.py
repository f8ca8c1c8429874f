"""Every built-in figure and table that a set of runs supports, and the notes on the runs that they leave out."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from treeshift.analysis.charts.artifacts import Options
from treeshift.analysis.records.conditions import COLLAPSE, Condition
from treeshift.analysis.records.runs import Found
from treeshift.analysis.views import histories, methods, pairings, papers, sampling, swept, trade_off, weight_tables
from treeshift.analysis.views.items import Item, Shown

_BUILT_IN = (
    swept.curves,
    trade_off.items,
    weight_tables.items,
    sampling.items,
    methods.items,
    pairings.items,
    histories.items,
)


def built_in_items(conditions: Sequence[Condition], options: Options) -> list[Item]:
    """Return the papers' figures, the other built-in ones, and then a plot over each further setting."""
    items = [item for build in _BUILT_IN for item in build(conditions, options)]
    curves = (item for item in items if item.is_plot and not item.stem.startswith(("moving", "tradeoff")))
    plotted = {score.run.name for item in curves for condition in item.conditions for score in condition.scores}
    unique: dict[str, Item] = {}
    for item in (*papers.items(conditions, options), *items, *swept.other_settings(conditions, plotted, options)):
        if item.stem.lower() in unique:
            shared = sorted(set.intersection(*({*map(str, each.key.items())} for each in item.conditions)))
            item = replace(
                item, stem=f"{item.stem}-{hashlib.sha256(f'{shared}{len(unique)}'.encode()).hexdigest()[:6]}"
            )
        unique[item.stem.lower()] = item
    return list(unique.values())


def notes_on(found: Found, conditions: Sequence[Condition], shown: Iterable[Shown], measure: str) -> list[str]:
    """Return notes on damaged, collapsed and unfinished runs, missing points, and runs that no figure shows."""
    lines = [f"Damaged, so left out: {path.name}: {fault}." for path, fault in found.damaged.items()]
    lines += [
        f"Collapsed, but included: {score.run.name} has dev LAS {score.on('dev').las:.2f} on {condition['treebank']}, "
        f"over {COLLAPSE} below the best of its seeds."
        for condition in conditions
        for score in condition.collapsed()
    ]
    lines += [f"Unfinished, so left out: {path.name}" for path in found.unfinished]
    drawn = set()
    for each in shown:
        lines += [f"Missing from {each.stem}: {gap}" for gap in each.missing]
        drawn.update(each.runs)
    tabled = {score.run.name for condition in conditions for score in condition.scores}
    for run in (run for run in found.runs if run.name not in drawn):
        if run.name in tabled:
            lines.append(
                f"In no figure or table but the list of runs: {run.name}: nothing here compares it with others."
            )
        elif run.record.trained_on_all_folds:
            lines.append(f"Left out: {run.name}: it trained on every fold, so it has no score on the small treebank.")
        else:
            lines.append(f"Left out: {run.name}: it has no {measure}.")
    return lines
