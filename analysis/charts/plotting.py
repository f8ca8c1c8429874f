"""The one function that plots a measure over any setting."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from treeshift.analysis.charts import drawing, published
from treeshift.analysis.charts.artifacts import Options, Plot, Row
from treeshift.analysis.charts.caveats import caveats, run_counts
from treeshift.analysis.charts.names import CHOSEN, Names
from treeshift.analysis.charts.panels import Panel, panel_columns, panels_of
from treeshift.analysis.charts.point_labels import label_point
from treeshift.analysis.charts.scales import Scale
from treeshift.analysis.charts.selection import Selection, hidden_columns, select, settings_of
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.charts.styles import Series, Styles
from treeshift.analysis.charts.tabulating import baseline_name
from treeshift.analysis.charts.training_curves import HISTORY_AXES, curves_of
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import gaps, partition
from treeshift.analysis.records.results import documented
from treeshift.parser.errors import DataError


def plot_of(conditions: Sequence[Condition], spec: PlotSpec, options: Options, subject: str = "") -> Plot:
    """Return the figure of a specification. Call it inside `drawing.styled`.

    Settings that vary and that the specification does not name get lines of their own, or panels in a heat map.
    """
    names = Names(spec.names, options.publication)
    if spec.x in HISTORY_AXES:
        return curves_of(conditions, spec, options, names, subject)
    axes = [spec.x, *filter(None, [spec.y])]
    shown = [*axes, *spec.hue, *spec.style, *panel_columns(spec)]
    selection = select(conditions, spec, shown) if conditions else Selection([])
    panels = panels_of(selection.conditions, spec, axes, names)
    if not spec.command and not any(panel.conditions for panel in panels):
        raise DataError(f"None of the chosen runs has a value of {' and '.join(axes)}.")
    hidden = hidden_columns((panel.conditions for panel in panels), shown)
    return (_HeatMap if spec.y else _Lines)(spec, options, names, selection, panels, hidden, subject).plot()


@dataclass
class _Chart:
    """The base of line plots and heat maps. It collects the plotted numbers and the caption's notes."""

    spec: PlotSpec
    options: Options
    names: Names
    selection: Selection
    panels: list[Panel]
    hidden: list[str]
    subject: str
    rows: list[Row] = field(default_factory=list)

    @property
    def conditions(self) -> list[Condition]:
        return list(dict.fromkeys(condition for panel in self.panels for condition in panel.conditions))

    @property
    def quantity(self) -> str:
        measure = f"{self.spec.split} {self.names.measure(self.spec.measure)}"
        return f"gain in {measure}" if self.spec.baseline else measure

    def measured(self, condition: Condition) -> tuple[float, float, float]:
        """Record a condition's numbers for the CSV, and return its plotted value and the ends of its error bar."""
        spec = self.spec
        columns = [spec.x, *filter(None, [spec.y]), *spec.hue, *spec.style, *spec.panel, *self.hidden]
        row = documented(condition.scores[0].columns) | {column: condition[column] for column in columns}
        row |= condition.spread(spec.split)
        self.rows.append(row)
        if not spec.baseline:
            return row[spec.measure], row["min"], row["max"]
        if gain := self.selection.difference(condition, spec.split):
            row |= {"baseline": gain.first, "gain": gain.difference, "gain low": gain.low, "gain high": gain.high}
            row["gain p"] = gain.p
            return gain.difference, gain.low, gain.high
        level = 0.0 if self.selection.baseline_of(condition) else np.nan
        row["gain"] = level
        return level, level, level

    def finished(self, figure: Figure, bars: str, notes: list[str], missing: list[str], legend: drawing.Legend) -> Plot:
        spec, conditions = self.spec, self.conditions
        has_spread = any(len(condition.scores) > 1 for condition in conditions)
        first = [run_counts(conditions) + (f"; {bars}." if bars and (has_spread or spec.baseline) else ".")]
        if spec.baseline:
            first.append(f"Gains are over {baseline_name(self.selection, spec.baseline, Names())}.")
        used, available = (
            {s for p in self.panels for c in getattr(p, part) for s in c.scores} for part in ("conditions", "whole")
        )
        if any(score.fold is not None for score in available - used):
            first.append("Points are compared on just the folds that all of them have.")
        baselines = filter(None, map(self.selection.baseline_of, conditions))
        axes = " and ".join(map(self.names.column, filter(None, (spec.x, spec.y))))
        plot = Plot(
            f"{self.quantity[0].upper()}{self.quantity[1:]} by {axes}",
            self.subject,
            [*first, *self.selection.notes, *notes, *caveats(conditions)] if conditions else [],
            self.rows,
            figure,
            conditions=[*conditions, *baselines],
            missing=missing,
            own_caption=spec.caption,
            own_names=spec.names,
        )
        return drawing.finish(plot, self.options, legend)


def say_not_run(axes: Axes, command: str) -> None:
    """Fill an empty panel with the command that would give its runs."""
    grid = axes.get_subplotspec().get_topmost_subplotspec().get_gridspec()  # type: ignore[union-attr]
    characters = int((axes.figure.get_figwidth() / grid.ncols - 0.7) * 72 / 4.3)  # type: ignore[union-attr]
    text = f"Not run.\n\n{textwrap.fill(command, characters, break_on_hyphens=False, break_long_words=False)}".strip()
    axes.text(
        0.5, 0.5, text, ha="center", va="center", family="monospace", size=7, transform=axes.transAxes, in_layout=False
    )
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#cccccc")


class _Lines(_Chart):
    def plot(self) -> Plot:
        spec, count = self.spec, len(self.panels)
        per_row = min(count, spec.panels_per_row or drawing.usual_per_row(count))
        figure, rows = drawing.new_figure(count, per_row, self.options)
        styles, grid = (
            Styles(self.conditions, self.hidden, spec.x, spec, self.names),
            figure.add_gridspec(rows, per_row),
        )
        scale = Scale.of(spec.x, {condition[spec.x] for condition in self.conditions} - {None}, spec)
        has_strip = any(map(self._far_below, self.panels))
        if has_strip:
            figure.set_figheight(1.15 * figure.get_figheight())
        scales: list[dict[Any, list[Axes]]] = [{}, {}]
        missing = []
        for number, panel in enumerate(self.panels):
            is_divided = has_strip and panel.conditions
            parts = grid[number].subgridspec(2, 1, height_ratios=(5, 1), hspace=0) if is_divided else None
            stack = [figure.add_subplot(place) for place in ([parts[0], parts[1]] if parts else [grid[number]])]
            stack[0].set_title(panel.title)
            if not panel.conditions:
                say_not_run(stack[0], panel.command)
                continue
            missing += self._draw(panel, stack, styles, scale, figure.get_figwidth() / per_row - 0.55)
            stack[0].set_ylabel(self.quantity if number % per_row == 0 else "")
            treebanks = None if spec.baseline or spec.panels else frozenset(c["treebank"] for c in panel.conditions)
            for groups, axes in zip(scales, stack):
                groups.setdefault(treebanks, []).extend([axes] if axes.has_data() else [])
        for groups in scales:
            drawing.share_scales(groups)

        legend = styles.legend(joined=scale.is_ordered)
        notes = ["The lower panel has its own y scale."] if has_strip else []
        if styles.is_crowded:
            notes.append(f"The points also differ in {', '.join(self.hidden)}.")
        if any(row.get("collapsed") for row in self.rows) and not spec.baseline:
            legend["collapsed run"] = Line2D([], [], marker="x", color="black", linestyle="none")
        if any(row["split"] == published.SPLIT for row in self.rows):
            notes.append(published.NOTE)
        bars = "bars are 95% intervals" if spec.baseline else "bars span the lowest to the highest"
        return self.finished(figure, bars, notes, missing, legend)

    def _far_below(self, panel: Panel) -> list[Condition]:
        """Return the source-only baseline's points, if they would squash all the other curves."""
        low = [c for c in panel.conditions if (c["role"], c.paper_method) == ("small", "stl_large")]
        rest = [condition.mean(self.spec.split) for condition in panel.conditions if condition not in low]
        if self.spec.baseline or self.spec.x == "method" or not low or len(rest) < 3:
            return []
        return low if max(each.mean(self.spec.split) for each in low) < min(rest) - (max(rest) - min(rest)) / 8 else []

    def _draw(self, panel: Panel, stack: list[Axes], styles: Styles, scale: Scale, inches: float) -> list[str]:
        """Draw one panel, and return descriptions of the runs that its grid lacks."""
        members, low = set(panel.conditions), self._far_below(panel)
        lines = [(each, own) for each in styles.series if (own := [c for c in each.conditions if c in members])]
        curves = [series for series, _ in lines if not series.is_level]
        for series, own in lines:
            offset = 0.0
            if not scale.is_ordered and not series.is_level and not styles.is_crowded:
                offset = (curves.index(series) - (len(curves) - 1) / 2) * min(0.15, 0.7 / len(curves))
            axes = stack[-1] if set(own) <= set(low) else stack[0]
            self._line(axes, series, own, styles.of(series) | {"label": styles.label(series)}, scale, offset)
        for axes in stack:
            scale.apply(axes, self.names, inches)
            axes.autoscale(axis="y")
        if self.spec.baseline:
            stack[0].axhline(0, color="black", linewidth=0.8, zorder=1)
        if len(stack) > 1:
            stack[0].tick_params(bottom=False, labelbottom=False)
            stack[1].margins(y=0.3)
            stack[1].locator_params(axis="y", nbins=2)
            if not low:
                stack[1].set_yticks([])
        stack[-1].set_xlabel(self.names.column(self.spec.x))

        whole, raw = {id(condition.key): condition for condition in panel.whole}, Names()
        cells = {
            (raw.settings((*series.hue, *series.other)), raw.setting(scale.column, each[scale.column])): whole[
                id(each.key)
            ]
            for series, own in lines
            for each in own
            if not series.is_level
        }
        return (
            [] if styles.is_crowded and len(cells) == len(lines) else [f"{panel.title}: {gap}" for gap in gaps(cells)]
        )

    def _line(
        self, axes: Axes, series: Series, own: list[Condition], style: dict[str, Any], scale: Scale, offset: float
    ) -> None:
        spec = self.spec
        if series.is_level:
            for value, low, high in map(self.measured, own):
                axes.axhline(value, **style)
                axes.axhspan(low, high, color=style["color"], alpha=0.1, linewidth=0)
        else:
            own = sorted(own, key=lambda condition: scale.place(condition[spec.x]))
            places = [scale.place(condition[spec.x]) + offset for condition in own]
            values, lows, highs = zip(*map(self.measured, own))
            (line,) = axes.plot(places, values, **style)
            line.set_linestyle(style["linestyle"] if scale.is_ordered else "none")
            axes.vlines(places, lows, highs, color=style["color"], alpha=0.6, linewidth=1)
            for place, value, low, condition in zip(places, values, lows, own):
                if condition.collapsed() and not spec.baseline:
                    axes.plot([place], [low], "x", color="black", markersize=8)
                if chosen := [
                    f"{condition[key]:g}" for key, own in condition.key.items() if own == CHOSEN and key in ("w", "mu")
                ]:
                    label_point(axes, ", ".join(chosen), (place, value))
        if self.options.published and (spec.split, spec.measure, spec.baseline) == ("dev", "las", None):
            theirs = {
                x: las
                for x, las in published.curve(own[0], spec.x, self.conditions).items()
                if x in scale.values or (spec.x == "w" and scale.kind != "categorical")
            }
            axes.plot(
                list(map(scale.place, theirs)),
                list(theirs.values()),
                color=style["color"],
                linestyle=style["linestyle"],
                alpha=0.3,
                linewidth=3,
            )
            base = documented(own[0].scores[0].columns)
            self.rows += [base | {spec.x: x, "split": published.SPLIT, "las": las} for x, las in theirs.items()]


class _HeatMap(_Chart):
    def plot(self) -> Plot:
        spec, x, y = self.spec, self.spec.x, str(self.spec.y)
        points = [each for each in self.conditions if each[x] is not None and each[y] is not None]
        scales = [Scale.of(column, {each[column] for each in points}, spec) for column in (x, y)]
        apart = [*self.hidden, *spec.hue, *spec.style]
        maps = [
            (", ".join(filter(None, (panel.title, self.names.settings(settings_of(group))))), group.conditions)
            for panel in self.panels
            for group in partition([each for each in panel.conditions if each in points], apart)
        ]
        self.panels = [Panel(p.title, [c for c in p.conditions if c in points], p.whole) for p in self.panels]
        per_row = min(len(maps), spec.panels_per_row or min(2, drawing.usual_per_row(len(maps))))
        figure, all_axes = drawing.panels(len(maps), per_row, self.options)
        grids, missing = [], []
        for title, own in maps:
            grid = np.full([len(scale.values) for scale in reversed(scales)], np.nan)
            for each in own:
                grid[scales[1].values.index(each[y]), scales[0].values.index(each[x])] = self.measured(each)[0]
            grids.append(grid)
            cells = {(Names().setting(y, each[y]), Names().setting(x, each[x])): each for each in own}
            missing += [f"{title}: {gap}" for gap in gaps(cells)]
        for axes, (title, own), grid in zip(all_axes, maps, grids):
            alike = [
                g for g, (_, other) in zip(grids, maps) if spec.baseline or other[0]["treebank"] == own[0]["treebank"]
            ]
            self._draw(axes, grid, scales, (np.nanmin(alike), np.nanmax(alike)), figure.get_figwidth() / per_row - 1.2)
            axes.set(title=title, xlabel=self.names.column(x), ylabel=self.names.column(y))
        return self.finished(figure, "", [], missing, {})

    def _draw(
        self, axes: Axes, grid: np.ndarray, scales: list[Scale], limits: tuple[float, float], inches: float
    ) -> None:
        low, high = (-max(map(abs, limits)), max(map(abs, limits))) if self.spec.baseline else limits
        colours = "RdBu" if self.spec.baseline else "viridis"
        image = axes.imshow(grid, colours, vmin=low, vmax=high, origin="lower", aspect="auto", interpolation="none")
        Scale(scales[0].column, scales[0].values, "categorical").apply(axes, self.names, inches)
        axes.set_xlim(-0.5, grid.shape[1] - 0.5)
        axes.set_yticks(range(len(grid)), [self.names.value(scales[1].column, value) for value in scales[1].values])
        axes.grid(visible=False)
        axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label=self.quantity)
        for (row, column), value in np.ndenumerate(grid if inches / grid.shape[1] > 0.33 else np.empty((0, 0))):
            if not np.isnan(value):
                is_dark = np.dot(image.to_rgba(np.array([value]))[0][:3], (0.3, 0.59, 0.11)) < 0.5
                axes.text(column, row, f"{value:.1f}", ha="center", va="center", color="white" if is_dark else "black")
