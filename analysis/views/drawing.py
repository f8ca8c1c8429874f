"""The look that all figures share. Lines differ by marker as well as by colour (Okabe and Ito's palette)."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from treeshift.analysis.records.cells import Cell
from treeshift.analysis.records.grouping import SYNTHETIC

RED, BLUE, GREEN, ORANGE, PURPLE, SKY, GREY = (
    "#D55E00",
    "#0072B2",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#666666",
)
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "treeshift",
    "savefig.dpi": 150,
}
_COLOURS, _MARKERS = (ORANGE, PURPLE, SKY, "black", BLUE, GREEN, RED), "PXv<>*hpd"
_PANEL_WIDTH, _PANEL_HEIGHT = 3.9, 3.0


def nth_style(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def panels(count: int, columns: int) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(6.8, _PANEL_WIDTH * columns), _PANEL_HEIGHT * rows + 0.6 * (count == 1)))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def curve(axes: Axes, xs: Sequence[float], cells: Sequence[Cell], split: str, **style: Any) -> None:
    """Means joined by a line, a bar from the lowest run to the highest, and a cross where one collapsed."""
    spreads = [cell.spread(split) for cell in cells]
    axes.plot(xs, [spread["las"] for spread in spreads], linewidth=1.4, **style)
    axes.vlines(xs, [s["min"] for s in spreads], [s["max"] for s in spreads], color=style["color"], alpha=0.5)
    for x, spread in zip(xs, spreads):
        if spread["collapsed"]:
            axes.plot([x], [spread["min"]], "x", color="black", markersize=8, label=" collapsed run")


def finish(figure: Figure, title: str, notes: Sequence[str]) -> Figure:
    """Grow the figure by a title above, and by one legend and the notes below.

    Labels start with a space, since matplotlib hides those that start with an underscore.
    """
    width, height = figure.get_size_inches()
    legend = {label[1:]: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels())}
    columns = max(1, int(width / (0.75 + 0.062 * max(map(len, legend), default=1))))
    heading, footer = textwrap.wrap(title, int(width * 11.5)), textwrap.wrap(" ".join(notes), int(width * 16))
    above, notes_height = 0.15 + 0.2 * len(heading), 0.1 + 0.145 * len(footer)
    below = notes_height + 0.1 + 0.19 * math.ceil(len(legend) / columns)
    total = height + above + below
    figure.set_size_inches(width, total)
    figure.tight_layout(rect=(0, below / total, 1, 1 - above / total))
    figure.text(0.5, 1 - 0.1 / total, "\n".join(heading), ha="center", va="top", fontsize=11)
    figure.text(0.12 / width, 0.06 / total, "\n".join(footer), va="bottom", fontsize=8, color="#444444")
    if legend:
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, notes_height / total)}
        figure.legend(list(legend.values()), list(legend), ncols=columns, handlelength=3, fontsize=8.5, **place)
    if SYNTHETIC in notes:
        figure.text(0.5, 0.6, "SYNTHETIC", ha="center", va="center", fontsize=44, alpha=0.1, rotation=15)
    return figure
