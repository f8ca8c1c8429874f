"""An axis over a setting: linear, logarithmic or categorical."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, pstdev
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from treeshift.analysis.charts.drawing import text_width, wrapped
from treeshift.analysis.charts.names import Names
from treeshift.analysis.charts.selection import in_order
from treeshift.analysis.charts.specs import PlotSpec
from treeshift.parser.errors import SettingsError

_MOST_TICKS, _MOST_LINES = 7, 3
_LEAST_LOG_RANGE, _LEAST_SHARE = 4, 0.04


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _unevenness(values: Sequence[float]) -> float:
    steps = [after - before for before, after in pairwise(values)]
    return pstdev(steps) / fmean(steps)


def _looks_logarithmic(values: Sequence[float]) -> bool:
    """Return whether the values are more evenly spaced by their ratios. Shares such as w and dropout never are."""
    if len(values) < 3 or values[0] <= 0 or values[-1] < _LEAST_LOG_RANGE * values[0]:
        return False
    are_shares = values[0] >= _LEAST_SHARE and values[-1] <= 1
    return not are_shares and _unevenness(list(map(math.log, values))) < _unevenness(values)


@dataclass(frozen=True)
class Scale:
    """The values of one setting, in the order in which they are drawn."""

    column: str
    values: list[Any]
    kind: str

    @classmethod
    def of(cls, column: str, values: set[Any], spec: PlotSpec) -> "Scale":
        """Return the scale that a specification asks for, or else the one that suits the values."""
        are_numbers = all(map(_is_number, values))
        if spec.scale in ("linear", "log") and not (are_numbers and (spec.scale == "linear" or min(values) > 0)):
            listed = ", ".join(sorted(map(str, values))[:6])
            raise SettingsError(
                f"A {spec.scale} axis needs {'positive ' * (spec.scale == 'log')}numbers; {column} has {listed}."
            )
        if not are_numbers or spec.scale == "categorical" or column in ("seed", "fold"):
            return cls(column, sorted(values, key=lambda value: in_order(spec, [value])), "categorical")
        ordered = sorted(values)
        return cls(column, ordered, spec.scale or ("log" if _looks_logarithmic(ordered) else "linear"))

    @property
    def is_ordered(self) -> bool:
        """Return whether a line may join its points."""
        return self.column not in ("seed", "fold") and all(_is_number(each) or each == "full" for each in self.values)

    def place(self, value: Any) -> float:
        """Return where a value lies on the axis."""
        return self.values.index(value) if self.kind == "categorical" else float(value)

    def apply(self, axes: Axes, names: Names, inches: float) -> None:
        """Set a panel's x axis to this scale, with as many ticks as suit the panel's width."""
        labels = [names.value(self.column, value) for value in self.values]
        size = matplotlib.rcParams["font.size"]
        places = list(map(self.place, self.values))
        if self.kind == "categorical":
            room = 0.9 * inches / max(1, len(labels))
            lines = [wrapped(label, room, size, break_words=False).splitlines() for label in labels]
            if all(len(own) <= _MOST_LINES and text_width(line, size) <= room for own in lines for line in own):
                axes.set_xticks(places, list(map("\n".join, lines)))
            else:
                axes.set_xticks(places, labels, rotation=30, ha="right", rotation_mode="anchor")
            margin = 0.3 if self.is_ordered else 0.5
            axes.set_xlim(-margin, len(labels) - 1 + margin)
            return
        axes.set_xscale(self.kind)
        positions = list(map(math.log, places)) if self.kind == "log" else places
        span = positions[-1] - positions[0]
        room = min((after - before for before, after in pairwise(positions)), default=1) / (span or 1) * inches
        if len(labels) <= _MOST_TICKS and room > 1.15 * max(text_width(label, size) for label in labels):
            axes.set_xticks(places, labels)
        elif self.kind == "log":
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if span < 7 else (1,)))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        else:
            axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_minor_locator(NullLocator())
        if span:
            ends = positions[0] - 0.06 * span, positions[-1] + 0.06 * span
            axes.set_xlim(*(map(math.exp, ends) if self.kind == "log" else ends))
