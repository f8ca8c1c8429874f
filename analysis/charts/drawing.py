"""The look and the layout that all figures share. Colours are from Okabe and Ito's palette."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, MaxNLocator

from treeshift.analysis.charts.artifacts import Options, Plot
from treeshift.analysis.charts.caveats import SYNTHETIC
from treeshift.analysis.charts.latex import COLUMN_INCHES, PAGE_INCHES
from treeshift.analysis.charts.point_labels import part_labels

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY = "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "#000000", "#8C6D31", "#999933", "#882255", "#332288", "#999999")
MARKERS = "os^Dv<>PXhp*"
DASHES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))
METHOD_COLOURS = {
    "stl_small": RED,
    "stl_large": GREY,
    "mtl_shared": GREEN,
    "mtl_unshared": BLUE,
    "pooled": ORANGE,
    "finetune": PURPLE,
    "domain_embedding": SKY,
    "recommended": "#000000",
}
_STYLE: dict[Any, Any] = {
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
    "legend.fontsize": 8.5,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.4,
    "svg.hashsalt": "treeshift",
    "savefig.dpi": 130,
}
_PRINT_STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,  # publishers ask for TrueType; embedding it takes as long as drawing the figure
    "font.size": 7.5,
    "axes.titlesize": 8,
    "legend.fontsize": 7.5,
    "lines.markersize": 3.2,
    "lines.linewidth": 1.1,
    "savefig.dpi": 250,
}
_PANEL_WIDTH, _PANEL_HEIGHT, _LEAST_WIDTH = 3.9, 3.2, 6.8
_HANDLE, _COLUMN_GAP = 2.2, 1.2  # of a legend, in ems
Legend = Mapping[str, Artist]


@contextmanager
def styled(*, publication: bool = False) -> Iterator[None]:
    """Draw and save in treeshift's style inside the block."""
    with matplotlib.rc_context(_STYLE | (_PRINT_STYLE if publication else {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(count: int, per_row: int, options: Options) -> tuple[Figure, int]:
    """Return a figure sized for the given number of panels, and its number of rows.

    In a paper, a single panel is one column wide.
    """
    per_row = min(per_row, count)
    rows = math.ceil(count / per_row)
    if not options.publication:
        return Figure((max(_LEAST_WIDTH, _PANEL_WIDTH * per_row), _PANEL_HEIGHT * rows + 0.5 * (count == 1))), rows
    height = min(rows * (2.1 if rows == 1 else 1.75), 7.4)
    return Figure((COLUMN_INCHES if per_row == 1 else PAGE_INCHES, height)), rows


def panels(count: int, per_row: int, options: Options) -> tuple[Figure, list[Axes]]:
    """Return a figure with a grid of empty panels."""
    figure, rows = new_figure(count, per_row, options)
    grid = figure.add_gridspec(rows, min(per_row, count))
    return figure, [figure.add_subplot(grid[number]) for number in range(count)]


def usual_per_row(count: int) -> int:
    """Return the default number of panels in a row, for a given number of panels."""
    return 2 if count == 4 else 4 if count > 12 else 3


def share_scales(groups: Mapping[Any, Sequence[Axes]]) -> None:
    """Give each group of panels one y axis, and all groups the same span, so that equal gaps look equal."""
    limits = {}
    for key, group in groups.items():
        ends = [end for axes in group if axes.has_data() for end in axes.get_ylim()]
        limits[key] = (min(ends), max(ends)) if ends else None
    span = max((high - low for low, high in filter(None, limits.values())), default=0)
    for key, group in groups.items():
        if own := limits[key]:
            low = sum(own) / 2 - span / 2
            low = max(low, min(own[0], 0))  # a score is never negative
            for axes in group:
                axes.set_ylim(low, low + span)


def text_width(text: str, size: float) -> float:
    """Return a text's width in inches."""
    font = matplotlib.font_manager.FontProperties(size=size)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 72


def wrapped(text: str, inches: float, size: float, *, break_words: bool = True) -> str:
    """Return a text in lines of about that width."""
    if (needed := text_width(text, size)) <= inches:
        return text
    return textwrap.fill(text, max(8, int(0.93 * len(text) * inches / needed)), break_long_words=break_words)


def _legend_layout(labels: Sequence[str], width: float, size: float) -> tuple[int, int]:
    """Return the largest number of legend columns that fits, and the resulting number of lines."""
    widths = [
        max(text_width(line, size) for line in label.split("\n")) + (_HANDLE + 0.6) * size / 72 for label in labels
    ]
    for columns in range(len(labels), 0, -1):
        sizes = [len(labels) // columns + (n < len(labels) % columns) for n in range(columns)]
        spans = [slice(sum(sizes[:n]), sum(sizes[: n + 1])) for n in range(columns)]
        if sum(max(widths[span]) for span in spans) + (columns - 1) * _COLUMN_GAP * size / 72 <= width or columns == 1:
            return columns, max(sum(label.count("\n") + 1 for label in labels[span]) for span in spans)
    return 1, 0


def finish(plot: Plot, options: Options, legend: Legend | None = None) -> Plot:
    """Lay a figure out, with one legend below. Unless it is for a paper, it also gets its title and its notes.

    legend: by default, that of the labelled lines, whose texts are then put into display names.
    """
    figure, names = plot.figure, plot.names(in_words=options.publication)
    width, height = figure.get_size_inches()
    if legend is None:
        found = (pair for axes in figure.axes for pair in zip(*axes.get_legend_handles_labels()))
        legend = {names.text(label): handle for handle, label in found}
        for axes in figure.axes:
            axes.set(title=names.text(axes.get_title()), xlabel=names.text(axes.get_xlabel()))
            axes.set_ylabel(names.text(axes.get_ylabel()))
    size = matplotlib.rcParams["legend.fontsize"]
    for axes in figure.axes:
        spec = axes.get_subplotspec()
        room = width / (spec.get_topmost_subplotspec().get_gridspec().ncols if spec else 1) - 0.45
        axes.set_title(wrapped(axes.get_title(), room, matplotlib.rcParams["axes.titlesize"]))
        axes.set_xlabel(wrapped(axes.get_xlabel(), room, size + 0.5))
    labels = [wrapped(label, width - 0.5, size) for label in legend]
    columns, lines = _legend_layout(labels, width - 0.1, size)

    heading = "" if options.publication else wrapped(plot.title(names), width - 0.3, 11)
    footer = "" if options.publication else wrapped(" ".join(map(names.text, plot.notes)), width - 0.3, 8)
    above = 0.12 + 0.2 * len(heading.splitlines()) if heading else 0
    notes_height = 0.1 + 0.145 * len(footer.splitlines()) if footer else 0
    below = notes_height + (0.06 + 1.42 * size / 72 * lines if legend else 0)
    total = height + above + below
    figure.set_size_inches(width, total)
    figure.set_dpi(matplotlib.rcParams["savefig.dpi"])  # or small text is measured narrower than it is drawn
    _fit(figure, (0, below / total, 1, height / total))
    if heading:
        figure.text(0.5, 1 - 0.1 / total, heading, ha="center", va="top", fontsize=11)
        figure.text(0.12 / width, 0.06 / total, footer, va="bottom", fontsize=8, color="#444444")
    if legend:
        spacing: dict[str, Any] = {
            "handlelength": _HANDLE,
            "handletextpad": 0.6,
            "columnspacing": _COLUMN_GAP,
            "labelspacing": 0.3,
        }
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, (notes_height + 0.03) / total)}
        texts = [f"\u200b{label}" if label.startswith("_") else label for label in labels]  # or matplotlib hides it
        figure.legend(list(legend.values()), texts, ncols=columns, borderaxespad=0, borderpad=0, **spacing, **place)
    for axes in figure.axes:
        part_labels(axes)
    if SYNTHETIC in plot.notes:
        figure.text(
            0.5, 0.6, "SYNTHETIC", ha="center", va="center", fontsize=min(44, 7 * width), alpha=0.1, rotation=15
        )
    return plot


def _fit(figure: Figure, rectangle: tuple[float, float, float, float]) -> None:
    """Fit the panels and their labels into a rectangle of the figure, and then freeze the layout.

    A layout resizes the panels, which would then choose other ticks, whose labels may not fit. So those are fixed.
    """
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_locator(), MaxNLocator):
            low, high = sorted(axis.get_view_interval())
            axis.set_major_locator(FixedLocator([tick for tick in axis.get_majorticklocs() if low <= tick <= high]))
    ConstrainedLayoutEngine(rect=rectangle, h_pad=0.03, w_pad=0.04, hspace=0.02).execute(figure)
