"""The look that all figures share. Lines differ by marker as well as by colour (Okabe and Ito's palette)."""

import math
import textwrap
import zlib
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import SYNTHETIC
from treeshift.analysis.views.names import readable
from treeshift.analysis.views.point_labels import part_labels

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
_PANEL_WIDTH, _PANEL_HEIGHT, _LEAST_WIDTH = 3.9, 3.0, 6.8
_DARKER = 0.5
COLUMN_INCHES, PAGE_INCHES = 3.03, 6.3  # of the ACL's style
PRINT_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "lines.markersize": 3.5,
    "savefig.dpi": 300,
}
_METHODS = {
    "stl_small": (RED, "o"),
    "stl_large": (RED, "o"),
    "mtl_shared": (GREEN, "^"),
    "mtl_unshared": (BLUE, "s"),
    "pooled": (ORANGE, "v"),
    "finetune": (PURPLE, "X"),
    "domain_embedding": (SKY, "P"),
}


def style_of(condition: Condition) -> dict[str, Any]:
    """Return a condition's colour and marker. A method has one colour everywhere, and its variants differ by marker."""
    colour, marker = _METHODS.get(condition.traits.method, ("black", "*"))
    if condition.source_only:
        colour, marker = GREY, "D"
    if condition.factors.variant or condition.borrows:
        marker = "<>hpd*"[zlib.crc32(condition.factors.approach.encode()) % 6]
    return {"color": colour, "marker": marker}


def tuned_style_of(condition: Condition) -> dict[str, Any]:
    """Return the look of a method at its chosen w or mu: a darker shade of its colour, with a marker of its own."""
    red, green, blue = (_DARKER * part for part in to_rgb(style_of(condition)["color"]))
    return {"color": to_hex((red, green, blue)), "marker": "D" if condition.factors.mu is None else "h"}


def panels(count: int, columns: int) -> tuple[Figure, list[Axes]]:
    """Return a figure with so many panels, in rows of `columns`."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    height = _PANEL_HEIGHT + 0.6 if count == 1 else _PANEL_HEIGHT * rows
    figure = Figure(figsize=(max(_LEAST_WIDTH, _PANEL_WIDTH * columns), height))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def curve(axes: Axes, xs: Sequence[float], conditions: Sequence[Condition], split: str, **style: Any) -> None:
    """Draw means joined by a line, a bar from the lowest run to the highest, and a cross where one collapsed."""
    spreads = [condition.spread(split) for condition in conditions]
    axes.plot(xs, [spread["las"] for spread in spreads], linewidth=1.4, **style)
    axes.vlines(xs, [s["min"] for s in spreads], [s["max"] for s in spreads], color=style["color"], alpha=0.5)
    for x, spread in zip(xs, spreads):
        if spread["collapsed"]:
            axes.plot([x], [spread["min"]], "x", color="black", markersize=8, label=" collapsed run")


def _legend(figure: Figure, width: float) -> tuple[dict[str, Any], int]:
    """Return the legend's entries and columns. Labels start with a space, since matplotlib hides those with `_`."""
    legend = {label[1:]: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels())}
    return legend, max(1, int(width / (0.75 + 0.062 * max(map(len, legend), default=1))))


def _fit(figure: Figure, **layout: Any) -> None:
    """Fit the panels and all their labels into the page.

    A layout resizes the panels, which then choose other ticks, whose labels may not fit. So the ticks that it leads
    to are fixed, and the page is laid out again for those.
    """
    figure.tight_layout(**layout)
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_locator(), MaxNLocator):
            low, high = sorted(axis.get_view_interval())
            axis.set_major_locator(FixedLocator([tick for tick in axis.get_majorticklocs() if low <= tick <= high]))
    for _ in range(2):  # a label at an edge moves with its panel
        figure.tight_layout(**layout)


def finish(figure: Figure, title: str, notes: Sequence[str]) -> None:
    """Grow the figure by a title above, and by one legend and the notes below."""
    width, height = figure.get_size_inches()
    legend, columns = _legend(figure, width)
    heading, footer = textwrap.wrap(title, int(width * 11.5)), textwrap.wrap(" ".join(notes), int(width * 16))
    above, notes_height = 0.15 + 0.2 * len(heading), 0.1 + 0.145 * len(footer)
    below = notes_height + 0.1 + 0.19 * math.ceil(len(legend) / columns)
    total = height + above + below
    figure.set_size_inches(width, total)
    _fit(figure, rect=(0, below / total, 1, 1 - above / total))
    figure.text(0.5, 1 - 0.1 / total, "\n".join(heading), ha="center", va="top", fontsize=11)
    figure.text(0.12 / width, 0.06 / total, "\n".join(footer), va="bottom", fontsize=8, color="#444444")
    if legend:
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, notes_height / total)}
        figure.legend(list(legend.values()), list(legend), ncols=columns, handlelength=3, fontsize=8.5, **place)
    _close(figure, notes)


def finish_for_print(figure: Figure, notes: Sequence[str]) -> None:
    """Fit a figure to a paper's column if it is one panel wide, and otherwise to its page. Only the legend stays."""
    old_width, height = figure.get_size_inches()
    width = COLUMN_INCHES if old_width == _LEAST_WIDTH else PAGE_INCHES
    height *= 0.62 if width == COLUMN_INCHES else max(0.5, min(0.8, 1.1 * width / old_width))
    for axes in figure.axes:
        axes.set_title(textwrap.fill(readable(axes.get_title()), 42))
        axes.set(xlabel=readable(axes.get_xlabel()), ylabel=readable(axes.get_ylabel()))
        if any(label.get_text()[:1].isalpha() for label in axes.get_yticklabels()):
            axes.set_yticks(axes.get_yticks(), [readable(label.get_text()) for label in axes.get_yticklabels()])
    legend, columns = _legend(figure, 1.35 * width)
    below = 0.05 + 0.14 * math.ceil(len(legend) / columns)
    figure.set_size_inches(width, height + below)
    figure.set_dpi(PRINT_STYLE["savefig.dpi"])  # or small text is measured narrower than it is drawn
    _fit(figure, pad=0.6, rect=(0, below / (height + below), 1, 1))
    if legend:
        style: dict[str, Any] = {"loc": "lower center", "borderaxespad": 0, "columnspacing": 1, "handlelength": 2.5}
        figure.legend(list(legend.values()), list(map(readable, legend)), ncols=columns, **style)
    _close(figure, notes)


def _close(figure: Figure, notes: Sequence[str]) -> None:
    for axes in figure.axes:
        part_labels(axes)
    if SYNTHETIC in notes:
        size = min(44, 7 * figure.get_figwidth())
        figure.text(0.5, 0.6, "SYNTHETIC", ha="center", va="center", fontsize=size, alpha=0.1, rotation=15)
