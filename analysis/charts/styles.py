"""Which conditions make one line, how that line looks, and what the legend calls it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D

from treeshift.analysis.charts import drawing
from treeshift.analysis.charts.names import Names
from treeshift.analysis.charts.selection import in_order, settings_of, shown_value
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.analysis.records.conditions import Condition, split_by
from treeshift.analysis.records.grouping import partition
from treeshift.analysis.records.labels import as_text
from treeshift.parser.errors import SettingsError

Settings = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Series:
    """One line: the conditions that differ only along the axis. `hue` sets its colour, and `other` its dashes."""

    conditions: list[Condition]
    hue: Settings
    other: Settings
    is_level: bool  # it lacks the setting of the axis, and is a horizontal line


class Styles:
    """The lines of a whole figure, so that one line looks the same in every panel.

    Without a `hue`, colours tell all lines apart. Where there are too many, the settings that are not shown get no
    style and no entry in the legend.
    """

    def __init__(
        self, conditions: Sequence[Condition], hidden: list[str], axis: str | None, spec: PlotSpec, names: Names
    ) -> None:
        self._spec, self._names, self._axis = spec, names, axis
        self.series: list[Series] = []
        for (hue, style, is_level), own in split_by(conditions, self._shown).items():
            for group in partition(own, hidden):
                other = (*style, *settings_of(group))
                self.series.append(Series(group.conditions, *((hue, other) if hue else (other, ())), is_level))
        curves = {(each.hue, each.other) for each in self.series if not each.is_level}
        for number, each in enumerate(self.series):
            if each.is_level and (each.hue, each.other) in curves:
                self.series[number] = replace(each, other=(*each.other, (str(axis), None)))
        self.series.sort(key=lambda each: (each.is_level, self._order(each.hue), self._order(each.other)))
        hues, others = (list(dict.fromkeys(getattr(each, part) for each in self.series)) for part in ("hue", "other"))
        self.is_crowded = len(others) > len(drawing.DASHES) if spec.hue else len(hues) > len(drawing.PALETTE)
        self._hues = [()] if self.is_crowded and not spec.hue else hues
        self._with_curves = {other for _, other in curves}
        others.sort(key=lambda other: (other not in self._with_curves, self._order(other)))
        self._others = [()] if self.is_crowded else others
        self._colours = self._chosen_colours()

    def _shown(self, condition: Condition) -> tuple[Settings, Settings, bool]:
        hue, style = (
            tuple((c, shown_value(condition, c)) for c in each) for each in (self._spec.hue, self._spec.style)
        )
        return hue, style, self._axis is not None and condition[self._axis] is None

    def _order(self, settings: Settings) -> list[Any]:
        return in_order(self._spec, (value for _, value in settings))

    def _chosen_colours(self) -> dict[Settings, str]:
        """Return each line's colour. The user's choice wins; otherwise a method has the same colour in every figure."""
        colours: dict[Settings, str] = {}
        for hue in self._hues:
            keys = [text for column, value in hue for text in (f"{column}={as_text(value)}", as_text(value))]
            given = [(column, value) for column, value in hue if value not in (None, "")]
            if own := next(filter(None, map(self._spec.colours.get, keys)), None):
                if not is_color_like(own):
                    raise SettingsError(
                        f"colours: {own!r} is no colour. Use a name such as navy, or '#0072B2' in quotes."
                    )
                colours[hue] = own
            elif len(given) == 1 and given[0][0] == "method" and given[0][1] in drawing.METHOD_COLOURS:
                colours[hue] = drawing.METHOD_COLOURS[given[0][1]]
        free = cycle([colour for colour in drawing.PALETTE if colour not in colours.values()] or drawing.PALETTE)
        return {hue: colours.get(hue) or next(free) for hue in self._hues}

    def of(self, series: Series) -> dict[str, Any]:
        """Return a line's colour, dashes and marker."""
        hue, other = (
            each if each in known else () for each, known in ((series.hue, self._hues), (series.other, self._others))
        )
        dashes = drawing.DASHES[self._others.index(other)]
        style = {"color": self._colours[hue], "marker": drawing.MARKERS[self._hues.index(hue) % len(drawing.MARKERS)]}
        if len(self._others) == 1 and series.is_level:
            dashes = "--"
        hollow = {"markerfacecolor": "white"} if self._others.index(other) % 2 else {}
        return style | hollow | {"linestyle": dashes} | ({"marker": ""} if series.is_level else {})

    def label(self, series: Series) -> str:
        """Return a line's name."""
        return self._named((*series.hue, *series.other), series.is_level)

    def _named(self, settings: Settings, is_level: bool = False) -> str:
        """Return a line's settings for its label.

        A baseline that would get a curve's label is named by the setting that it lacks.
        """
        lacking = (str(self._axis), None)
        given = [(column, value) for column, value in settings if value not in (None, "")]
        if lacking in settings or (is_level and not given):
            return ", ".join(filter(None, (self._names.settings(given), self._names.setting(*lacking))))
        return self._names.settings(settings)

    def legend(self, *, joined: bool, markers: bool = True) -> dict[str, Line2D]:
        """Return an entry for each line; or, if two settings tell them apart, for each colour and dash pattern."""

        def handle(style: dict[str, Any], is_level: bool = False) -> Line2D:
            plain: dict[str, Any] = ({} if joined or is_level else {"linestyle": "none"}) | (
                {} if markers else {"marker": ""}
            )
            return Line2D([], [], **style | plain)

        if self.is_crowded and not self._spec.hue:
            return {}
        if len(self.series) <= max(len(self._hues), len(self._others)) and not self.is_crowded:
            entries = {self.label(each): handle(self.of(each), each.is_level) for each in self.series}
            return {label: entry for label, entry in entries.items() if label}
        entries = {}
        for hue in self._hues:
            first = next(each for each in self.series if each.hue == hue)
            style = self.of(first) | {"linestyle": "-", "markerfacecolor": None}
            entries[self._names.settings(hue)] = handle(style, first.is_level)
        for number, other in enumerate(self._others if len(self._others) > 1 else ()):
            is_level = other not in self._with_curves
            style = {"color": "black", "linestyle": drawing.DASHES[number], "marker": "" if is_level else "o"}
            if label := self._named(other):
                entries[label] = handle(style | {"markerfacecolor": "white" if number % 2 else None}, is_level)
        return entries
