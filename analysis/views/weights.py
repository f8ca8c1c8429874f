"""LAS over w (Figures 5-7 of Dakota et al. 2021), and the trade-off between the two treebanks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from matplotlib.axes import Axes

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import (
    SCENE,
    Group,
    caveats,
    gaps,
    groups_of,
    run_counts,
    size_label,
    sizes_of,
    split_by,
)
from treeshift.analysis.stats.comparison import best_of
from treeshift.analysis.views import drawing, published
from treeshift.analysis.views.artifacts import Options, Plot
from treeshift.analysis.views.point_labels import label_point

_STYLES: dict[str, dict[str, Any]] = {
    "large": {"marker": "o"},
    "small": {"marker": "s", "linestyle": "--", "markerfacecolor": "white"},
}
_MOST_LABELS = 7
Pair = tuple[Condition, Condition]


def single_task(conditions: Sequence[Condition], role: str) -> Condition | None:
    """Return the condition that trained on the treebank in that role alone, if there is one."""
    return next(
        (c for c in conditions if c.record.settings.method.trains_on == c.traits.role == role and not c.borrows), None
    )


def pairs_by_w(conditions: Sequence[Condition]) -> dict[float, Pair]:
    """Return the large treebank's condition and the small one's, for each w that trains both heads."""
    found = split_by(
        (condition for condition in conditions if condition.factors.w is not None),
        lambda condition: condition.factors.w or 0.0,
    )
    ordered = {w: sorted(both, key=lambda condition: condition.factors.role) for w, both in sorted(found.items())}
    return {w: (both[0], both[1]) for w, both in ordered.items() if len(both) == 2}


def best_for_both(pairs: dict[float, Pair]) -> float:
    """Return the w whose joint checkpoint has the highest mean of the two dev scores."""
    return max(pairs, key=lambda w: sum(condition.las("dev", joint=True) for condition in pairs[w]))


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Plot]:
    """Yield the curves over w, and the trade-off between the two treebanks."""
    relevant = [condition for condition in conditions if condition.factors.w is not None or condition.single_task]
    for scene in groups_of(relevant, (*SCENE, "embedding", "small_size")):
        weighted = [condition for condition in scene.conditions if condition.factors.w is not None]
        baselines = [condition for condition in scene.conditions if condition.factors.w is None]
        for approach, chosen in split_by(weighted, lambda condition: condition.factors.approach).items():
            group = Group({**scene.shared, "approach": approach}, chosen, scene.distinctive)
            by_size = {
                size: (
                    group.where(size=size),
                    [condition for condition in baselines if condition.factors.size in (size, None)],
                )
                for size in sizes_of(chosen, "size")
            }
            if lines := {size: found for size, found in by_size.items() if len(sizes_of(found[0], "w")) > 1}:
                yield _curves(group, lines, options)
            if any(len(pairs_by_w(own)) > 1 for own, _ in by_size.values()):
                yield _trade_off(group, by_size, options)


def _curves(group: Group, by_size: dict[Any, tuple[list[Condition], list[Condition]]], options: Options) -> Plot:
    figure, all_axes = drawing.panels(len(by_size), 2)
    rows = []
    for axes, (size, (own, baselines)) in zip(all_axes, by_size.items()):
        axes.axvline(0.5, color=drawing.GREY, linestyle=":", linewidth=1)
        for role, line in sorted(split_by(own, lambda condition: condition.factors.role).items()):
            rows += _line(axes, sorted(line, key=lambda c: c.factors.w or 0), single_task(baselines, role), options)
        axes.set(title=f"{group.shared['large']}: {size_label(size)}", xlim=(-0.03, 1.03))
        axes.set(xlabel=f"w, the weight of {group.shared['large']}", ylabel=f"{options.split} {options.label}")
    notes = [f"{run_counts(group.conditions)}; bars span the lowest to the highest. Dotted lines: equal weights."]
    notes += caveats(group.conditions)
    if any(row["split"] == "published dev" for row in rows):
        notes.append("Faint lines: Dakota et al. 2021, with their network and UD 2.7.")
    found = {
        (condition.factors.size, condition.factors.w): condition for own, _ in by_size.values() for condition in own
    }
    missing = list(gaps({"size": list(by_size), "w": sizes_of(group.conditions, "w")}, found))
    shown = [condition for own, _ in by_size.values() for condition in own]
    return Plot("weights", group.title, "Loss weights", notes, rows, figure, missing, conditions=shown)


def _line(axes: Axes, line: list[Condition], baseline: Condition | None, options: Options) -> list[dict[str, Any]]:
    split, factors = options.split, line[0].factors
    style, weights = (
        drawing.style_of(line[0]) | _STYLES.get(factors.role, {}),
        [condition.factors.w or 0.0 for condition in line],
    )
    drawing.curve(axes, weights, line, split, label=f" {factors.treebank}", **style)
    if 0.5 in weights:
        axes.axhline(line[weights.index(0.5)].las(split), color=style["color"], linestyle=":", linewidth=1)
    if baseline:
        label = f" {factors.treebank}: single-task"
        axes.axhline(
            baseline.las(split), color=drawing.RED, linestyle=style.get("linestyle", "-"), linewidth=0.8, label=label
        )
    best = best_of(line)
    diamond: dict[str, Any] = {"markersize": 9, "markerfacecolor": "none", "color": "black"}
    axes.plot([weights[line.index(best)]], [best.las(split)], "D", label=" best on dev", **diamond)
    rows = [
        {**asdict(condition.factors), **condition.spread(split)} for condition in (*line, *filter(None, [baseline]))
    ]
    if options.published and split == "dev" and (theirs := published.by_w(line[0])):
        axes.plot(list(theirs), list(theirs.values()), color=style["color"], alpha=0.3, linewidth=3)
        rows += [{**asdict(factors), "w": w, "split": "published dev", "las": las} for w, las in theirs.items()]
    return rows


def _trade_off(group: Group, by_size: dict[Any, tuple[list[Condition], list[Condition]]], options: Options) -> Plot:
    by_size = {size: found for size, found in by_size.items() if len(pairs_by_w(found[0])) > 1}
    figure, all_axes = drawing.panels(len(by_size), 2)
    split, rows = options.split, []
    for axes, (size, (own, baselines)) in zip(all_axes, by_size.items()):
        pairs, colour = pairs_by_w(own), drawing.style_of(own[0])["color"]
        points = {w: [condition.spread(split, joint=True) for condition in pair] for w, pair in pairs.items()}
        axes.plot(
            *zip(*((x["las"], y["las"]) for x, y in points.values())),
            "o-",
            color=colour,
            label=" one w",
        )
        for w, (x, y) in points.items():
            axes.hlines(y["las"], x["min"], x["max"], color=colour, alpha=0.4)
            axes.vlines(x["las"], y["min"], y["max"], color=colour, alpha=0.4)
            rows += [{**asdict(condition.factors), **spread} for condition, spread in zip(pairs[w], (x, y))]
        best = best_for_both(pairs)
        for w in dict.fromkeys([best, *list(points)[:: math.ceil(len(points) / _MOST_LABELS)]]):
            label_point(axes, f"{w:g}", (points[w][0]["las"], points[w][1]["las"]))
        x, y = points[best]
        axes.plot(
            x["las"],
            y["las"],
            "D",
            markersize=10,
            markerfacecolor="none",
            color="black",
            label=" best for both, on dev",
        )
        for role, draw in (("large", axes.axvline), ("small", axes.axhline)):
            if baseline := single_task(baselines, role):
                draw(
                    baseline.las(split),
                    color=drawing.RED,
                    linestyle="-.",
                    linewidth=0.8,
                    label=" single-task",
                )
        axes.margins(0.12)
        axes.locator_params(axis="x", nbins=5)
        axes.set(title=f"{group.shared['large']}: {size_label(size)}")
        axes.set(
            xlabel=f"{group.shared['large']}, {split} {options.label}",
            ylabel=f"{group.shared['small']}, {split} {options.label}",
        )
    notes = [f"Each point is one checkpoint scored on both treebanks, labelled by w. {run_counts(group.conditions)}."]
    notes += caveats(group.conditions)
    return Plot("tradeoff", group.title, "Trade-off", notes, rows, figure)
