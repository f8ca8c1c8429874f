"""What one checkpoint gives both treebanks, as w moves from one to the other."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.artifacts import Options, Plot, Row
from treeshift.analysis.charts.caveats import caveats, run_counts
from treeshift.analysis.charts.point_labels import label_point
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import SCENE, Group, comparable, groups_of, values_of
from treeshift.analysis.records.results import documented
from treeshift.analysis.views.items import Item, stem_of

_MOST_LABELS = 7
Pair = tuple[Condition, Condition]


def single_task(conditions: Sequence[Condition], role: str) -> Condition | None:
    """Return the condition that trained on the treebank in that role alone, if there is one."""
    return next(
        (c for c in conditions if c.record.settings.method.trains_on == c["role"] == role and not c.borrows), None
    )


def pairs_by_w(conditions: Sequence[Condition]) -> dict[float, Pair]:
    """Return the large treebank's condition and the small one's, for each w that trains both heads."""
    found = split_by(comparable([each for each in conditions if each["w"] is not None]), lambda each: each["w"])
    ordered = {w: sorted(both, key=lambda condition: condition["role"]) for w, both in sorted(found.items())}
    return {w: (both[0], both[1]) for w, both in ordered.items() if len(both) == 2}


def best_for_both(pairs: dict[float, Pair]) -> float:
    """Return the w whose joint checkpoint has the highest mean of the two dev scores."""
    return max(pairs, key=lambda w: sum(condition.mean("dev", joint=True) for condition in pairs[w]))


def items(conditions: Sequence[Condition], options: Options) -> Iterator[Item]:
    """Yield a figure for each pairing and method that was run at several values of w."""
    relevant = [condition for condition in conditions if condition["w"] is not None or condition.single_task]
    for scene in groups_of(relevant, (*SCENE, "embedding", "small_size")):
        weighted = [condition for condition in scene.conditions if condition["w"] is not None]
        baselines = [condition for condition in scene.conditions if condition["w"] is None]
        for (approach, mu), own in split_by(weighted, lambda each: (each.approach, each["mu"])).items():
            by_size = {size: pairs_by_w(Group({}, own).where(size=size)) for size in values_of(own, "size")}
            if by_size := {size: pairs for size, pairs in by_size.items() if len(pairs) > 1}:
                subject = f"{scene.title}, {approach}" + ("" if mu is None else f", mu={mu:g}")
                make = partial(_plot, subject, by_size, baselines, options)
                yield Item(stem_of("tradeoff", subject), [*own, *baselines], make)


def _plot(subject: str, by_size: dict[Any, dict[float, Pair]], baselines: list[Condition], options: Options) -> Plot:
    figure, all_axes = drawing.panels(len(by_size), 2, options)
    rows = []
    for axes, (size, pairs) in zip(all_axes, by_size.items()):
        rows += _panel(axes, pairs, [each for each in baselines if each["size"] in (size, None)], options)
        axes.set_title(options.names.setting("size", size))
    shown = [condition for pairs in by_size.values() for pair in pairs.values() for condition in pair]
    notes = [f"Each point is one checkpoint scored on both treebanks, labelled by w. {run_counts(shown)}."]
    return drawing.finish(Plot("Trade-off", subject, [*notes, *caveats(shown)], rows, figure), options)


def _panel(axes: Axes, pairs: dict[float, Pair], baselines: list[Condition], options: Options) -> list[Row]:
    split, measure, rows = options.split, options.measure, []
    points = {w: [condition.spread(split, joint=True) for condition in pair] for w, pair in pairs.items()}
    axes.plot(*zip(*((x[measure], y[measure]) for x, y in points.values())), "o-", color=drawing.GREEN, label="one w")
    for w, (x, y) in points.items():
        axes.hlines(y[measure], x["min"], x["max"], color=drawing.GREEN, alpha=0.4)
        axes.vlines(x[measure], y["min"], y["max"], color=drawing.GREEN, alpha=0.4)
        rows += [documented(each.scores[0].columns) | spread for each, spread in zip(pairs[w], (x, y))]
    best = best_for_both(pairs)
    for w in dict.fromkeys([best, *list(points)[:: math.ceil(len(points) / _MOST_LABELS)]]):
        label_point(axes, f"{w:g}", (points[w][0][measure], points[w][1][measure]))
    diamond: dict[str, Any] = {"markersize": 9, "markerfacecolor": "none", "color": "black"}
    axes.plot(*([each[measure]] for each in points[best]), "D", label="best for both on dev", **diamond)
    for role, draw in (("large", axes.axvline), ("small", axes.axhline)):
        if baseline := single_task(baselines, role):
            colour = drawing.METHOD_COLOURS[f"stl_{role}"]
            draw(baseline.mean(split), color=colour, linestyle="--", linewidth=0.8, label=baseline["method"])
    axes.margins(0.12)
    axes.locator_params(axis="x", nbins=5)
    xlabel, ylabel = (f"{condition['treebank']}, {split} {options.label}" for condition in pairs[best])
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return rows
