"""Learning curves: Figures 2-4 and 8 of Dakota et al. 2021, and the same over the small treebank's size."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1 import make_axes_locatable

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

_NAMES = {
    "stl_large": "single-task",
    "stl_small": "single-task",
    "mtl_unshared": "unshared MLPs",
    "mtl_shared": "shared MLPs",
}
_PAIR = ("large", "small", "extra")


def _line_of(condition: Condition) -> str:
    """Return the name of the curve that a condition lies on. Runs with w or mu have curves of their own."""
    tuned = [f"{key} chosen on dev" for key in ("w", "mu") if getattr(condition.factors, key) is not None]
    return ", ".join([condition.factors.approach, *tuned])


def _at_chosen_values(conditions: Sequence[Condition]) -> list[Condition]:
    """Keep the w or mu that is best on dev, for each size and treebank, as the first paper does."""
    rivals = split_by(conditions, lambda condition: (replace(condition.factors, w=None, mu=None), _line_of(condition)))
    return [best_of(found) for found in rivals.values()]


def build(conditions: Sequence[Condition], options: Options) -> Iterator[Plot]:
    """Yield the curves over the large treebank's size, over the small one's, and by pairing."""
    chosen = _at_chosen_values(conditions)
    for group in groups_of(chosen, (*SCENE, "small_size")):
        if len(sizes_of(group.conditions, "size")) > 1:
            yield _plot("sizes", "Learning curves", group, _by_embedding(group, "size"), "size", options)
    for group in groups_of(chosen, (*SCENE, "size")):
        if len(sizes_of(group.conditions, "small_size")) > 1:
            yield _plot(
                "annotation", "How much to annotate", group, _by_embedding(group, "small_size"), "small_size", options
            )
    for group in groups_of(chosen, ("folds", "subset", "setup", "embedding")):
        pairs = [
            pair
            for pair in groups_of(group.conditions, (*_PAIR, "small_size"))
            if len(sizes_of(pair.conditions, "size")) > 1
        ]
        if len({tuple(pair.shared[key] for key in _PAIR) for pair in pairs}) > 1:
            yield _plot("pairs", "Learning curves by pairing", group, {p.title: p for p in pairs}, "size", options)


def _by_embedding(group: Group, axis: str) -> dict[str, Group]:
    found = split_by(group.conditions, lambda condition: condition.factors.embedding)
    shown = [name for name, conditions in found.items() if len(sizes_of(conditions, axis)) > 1] or found
    return {name: Group(group.shared, found[name], ()) for name in sorted(shown)}


def _curves_only(conditions: list[Condition], axis: str) -> list[Condition]:
    """Further methods that were tried at one size only are left to the figure of gains."""
    lines = split_by(conditions, _line_of)
    kept = [
        condition
        for line in lines.values()
        if line[0].paper_method or len(sizes_of(line, axis)) > 1
        for condition in line
    ]
    return kept or conditions


def _plot(kind: str, heading: str, group: Group, panels: dict[str, Group], axis: str, options: Options) -> Plot:
    figure, all_axes = drawing.panels(len(panels), 3)
    figure.set_figheight(1.25 * figure.get_figheight())  # two treebanks' curves, whose gaps are small
    panels = {name: replace(panel, conditions=_curves_only(panel.conditions, axis)) for name, panel in panels.items()}
    conditions = [condition for panel in panels.values() for condition in panel.conditions]
    rows, missing = [], []
    for axes, (name, panel) in zip(all_axes, panels.items()):
        scope = panel.conditions if kind == "pairs" else conditions
        rows += _panel(axes, panel, axis, sizes_of(scope, axis), options, by_role=kind == "pairs")
        axes.set_title(name)
        sized = {_line_of(c) for c in scope if getattr(c.factors, axis) is not None}
        found = {(_line_of(c), getattr(c.factors, axis)): c for c in panel.conditions}
        missing += [f"{name}: {gap}" for gap in gaps({"method": sorted(sized), axis: sizes_of(scope, axis)}, found)]
    notes = [f"{run_counts(conditions)}; bars span the lowest to the highest.", *caveats(conditions)]
    if any(_value_of(condition) is not None for condition in conditions):
        note = "A number beside a point is its w or mu, chosen on dev for that size and treebank."
        notes.insert(1, f"{note} That choice flatters its dev score." if options.split == "dev" else note)
    if len(figure.axes) > len(panels):
        notes.append("The source-only strip has its own scale.")
    if any(row["split"] == "published dev" for row in rows):
        notes.append("Faint lines: Dakota et al. 2021, with their network and UD 2.7.")
    return Plot(kind, group.title, heading, notes, rows, figure, missing, conditions=conditions)


def _panel(
    axes: Axes, panel: Group, axis: str, sizes: list[Any], options: Options, *, by_role: bool
) -> list[dict[str, Any]]:
    rows = []
    lines = split_by(
        panel.conditions, lambda condition: (condition.factors.role, condition.factors.treebank, _line_of(condition))
    )
    strip = _strip_below(axes, panel.conditions, options.split)
    for (role, treebank, approach), line in sorted(lines.items()):
        method, is_tuned = line[0].factors.approach, _value_of(line[0]) is not None
        name = approach.replace(method, _NAMES.get(line[0].paper_method or "", method), 1)
        style = drawing.tuned_style_of(line[0]) if is_tuned else drawing.style_of(line[0])
        style = {**style, "linestyle": {"large": "-", "small": "--"}.get(role, "-.")}
        if role == "small":
            style["markerfacecolor"] = "white"
        if _source_only(line[0]):
            name, style = "source only", {**style, "linestyle": ":"}
        # A baseline that ignores this axis is the same at every size.
        at = {size: c for c in line for size in sizes if getattr(c.factors, axis) in (size, None)}
        shown = [size for size in sizes if size in at]
        label = f" {role if by_role else treebank}: {name}"
        place = strip if _source_only(line[0]) else axes
        drawing.curve(
            place, [sizes.index(s) for s in shown], [at[s] for s in shown], options.split, label=label, **style
        )
        rows += [{**asdict(condition.factors), **condition.spread(options.split)} for condition in line]
        for size in shown if is_tuned else ():
            label_point(place, f"{_value_of(at[size]):g}", (sizes.index(size), at[size].las(options.split)))
        if options.published and axis == "size" and options.split == "dev" and not is_tuned:
            theirs = published.by_size(panel.name_of("large"), panel.name_of("small"), line[0])
            theirs = {size: las for size, las in theirs.items() if size in sizes}
            axes.plot([sizes.index(size) for size in theirs], list(theirs.values()), **style, alpha=0.3, linewidth=3)
            base = asdict(line[0].factors)
            rows += [{**base, "size": size, "split": "published dev", "las": las} for size, las in theirs.items()]
    strip.set_xticks(range(len(sizes)), map(size_label, sizes))
    strip.set_xlim(-0.3, len(sizes) - 0.7)
    varied = panel.shared["large" if axis == "size" else "small"] or "the large treebank"
    strip.set_xlabel(f"training sentences of {varied}")
    axes.set_ylabel(f"{options.split} {options.label}")
    return rows


def _value_of(condition: Condition) -> float | None:
    return condition.factors.mu if condition.factors.w is None else condition.factors.w


def _source_only(condition: Condition) -> bool:
    return (condition.traits.role, condition.paper_method) == ("small", "stl_large")


def _strip_below(axes: Axes, conditions: list[Condition], split: str) -> Axes:
    """Return the axes for the source-only baseline. It gets its own if it would squash the other curves."""
    low, rest = (
        [condition.las(split) for condition in conditions if _source_only(condition) == wanted]
        for wanted in (True, False)
    )
    if not (low and rest and max(low) < min(rest)):
        return axes
    strip = make_axes_locatable(axes).append_axes("bottom", size="20%", pad=0.12, sharex=axes)
    strip.margins(y=0.25)
    strip.locator_params(axis="y", nbins=3)
    axes.tick_params(bottom=False, labelbottom=False)
    return strip
