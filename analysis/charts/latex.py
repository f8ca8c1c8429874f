"""Tables and figures as floats that fit a two-column ACL paper, without scaling any text down."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treeshift.analysis.charts import escaping
from treeshift.analysis.charts.artifacts import Mean, Plot, Table
from treeshift.analysis.stats.bootstrap import Difference

COLUMN_INCHES, PAGE_INCHES = 3.03, 6.3  # of the ACL's style
_SIZES = {r"\small": 10, r"\footnotesize": 9, r"\scriptsize": 8}  # in points, in an 11-point paper
_SEPARATION, _BODY_HEIGHT = 4, 540  # in points: half the gap between columns; what a page leaves beside a caption
_HEADING_WIDTH, _TEXT_WIDTHS = 11, (30, 16)  # characters, beyond which a line is wrapped
_WIDTHS = {" .,": 0.25, ":ijlt/": 0.28, "[]()-frI": 0.34, "s": 0.39, "acez": 0.45, "+=FPS": 0.57, "ELTZ": 0.62}
_WIDTHS |= {"±−mw&<>": 0.78, "MW%@": 0.95}
_EMS = {character: width for characters, width in _WIDTHS.items() for character in characters}  # in Times


class _Column(NamedTuple):
    lines: list[list[str]]  # of its heading, and then of each cell
    is_numeric: bool
    bold: set[int]

    def width(self, size: float) -> float:
        """Return the column's width in points, with some room for bold type."""
        return 2 * _SEPARATION + 1.02 * size * max(_ems(line) for lines in self.lines for line in lines)


def _ems(text: str) -> float:
    return sum(_EMS.get(c) or (0.73 if c.isupper() else 0.5 if c.isascii() or c.islower() else 1) for c in text)


def _label(stem: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", stem)


def _columns(table: Table, tightness: int) -> list[_Column]:
    """Return the table's columns as LaTeX cells.

    Tightness 1 wraps headings and long names, and puts an interval under its difference. Tightness 2 also puts a
    standard deviation under its mean.
    """
    names, columns = table.names(in_words=True), []
    for key, heading in zip(table.columns, table.header(names)):
        values = [row.get(key) for row in table.rows]
        is_numeric = any(isinstance(value, float | int | Difference) for value in values)
        cells = [[table.text(value, names)] for value in values]
        if tightness:
            breaks, most = (r" (?=\[)", r" (?=[\[±(])")[tightness - 1], _TEXT_WIDTHS[tightness - 1]
            cells = [re.split(breaks, text, maxsplit=1) if is_numeric else _wrapped(text, most) for (text,) in cells]
        width = max(_HEADING_WIDTH, *(len(line) for lines in cells for line in lines))
        bold = {row for row, value in enumerate(values, 1) if isinstance(value, Mean) and value.is_best}
        columns.append(_Column([_wrapped(heading, width) if tightness else [heading], *cells], is_numeric, bold))
    return columns


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=len(text) > 2 * _TEXT_WIDTHS[0]) or [""]


def _layout(table: Table) -> tuple[str, str, list[list[_Column]]]:
    """Return the float, the font size, and the columns of each part. A table is cut only if nothing else fits."""
    roomy, compact, tight = (_columns(table, tightness) for tightness in range(3))
    small, smaller, smallest = _SIZES
    narrow = [(roomy, small), (roomy, smaller), (compact, smaller)]
    wide = [(roomy, small), (roomy, smaller), (roomy, smallest), (compact, smallest), (tight, smallest)]
    for environment, inches, layouts in (("table", COLUMN_INCHES, narrow), ("table*", PAGE_INCHES, wide)):
        for columns, size in layouts:
            if sum(column.width(_SIZES[size]) for column in columns) <= 72 * inches:
                return environment, size, [columns]
    keys = compact[: next((n for n, column in enumerate(compact) if column.is_numeric), 1)]
    while len(keys) > 1 and sum(column.width(_SIZES[smallest]) for column in keys) > 48 * PAGE_INCHES:
        keys = keys[:-1]
    parts = [list(keys)]
    for column in compact[len(keys) :]:
        if parts[-1] != keys and sum(c.width(_SIZES[smallest]) for c in (*parts[-1], column)) > 72 * PAGE_INCHES:
            parts.append(list(keys))
        parts[-1].append(column)
    return "table*", smallest, parts


def _cell(column: _Column, row: int) -> str:
    lines = list(map(escaping.latex, column.lines[row]))
    if column.is_numeric and row:
        lines = [re.sub(r"(?<!\w)-(?=\d)", "$-$", line) for line in lines]
    if row in column.bold:
        lines = [re.sub(r"^\S+", r"\\textbf{\g<0>}", lines[0]), *lines[1:]]
    if len(lines) == 1:
        return lines[0]
    place, side = "t" if row else "b", "r" if column.is_numeric else "l"
    return rf"\begin{{tabular}}[{place}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _pages(columns: Sequence[_Column], size: float) -> Iterator[list[int]]:
    """Yield the rows that fit on each page."""
    rows: list[int] = []
    height = 0.0
    for row in range(1, len(columns[0].lines)):
        own = 1.25 * size * max(len(column.lines[row]) for column in columns)
        if rows and height + own > _BODY_HEIGHT:
            yield rows
            rows, height = [], 0
        rows.append(row)
        height += own
    yield rows


def table_float(table: Table, stem: str) -> str:
    """Return a table as one float, or as several if it is too wide or too long for a page."""
    environment, size, parts = _layout(table)
    lines = [r"% Needs \usepackage{booktabs}"]
    pieces = [(columns, rows) for columns in parts for rows in _pages(columns, _SIZES[size])]
    for number, (columns, rows) in enumerate(pieces):
        header, *body = (" & ".join(_cell(column, row) for column in columns) + r" \\" for row in (0, *rows))
        caption = escaping.latex(table.caption(table.names(in_words=True)))
        lines += [
            rf"\begin{{{environment}}}[tp]\centering{size}\setlength{{\tabcolsep}}{{{_SEPARATION}pt}}",
            r"\begin{tabular}{" + "".join("r" if column.is_numeric else "l" for column in columns) + "}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
            r"\addtocounter{table}{-1}\caption[]{Continued.}" if number else rf"\caption{{{caption}}}",
            *([] if number else [rf"\label{{tab:{_label(stem)}}}"]),
            rf"\end{{{environment}}}",
        ]
    return "\n".join([*lines, ""])


def figure_float(plot: Plot, stem: str) -> str:
    """Return a float that finds its PDF beside itself, from whichever folder it is input."""
    environment = "figure" if plot.figure.get_figwidth() <= COLUMN_INCHES else "figure*"
    lines = [
        r"% Needs \usepackage{graphicx}",
        rf"\begin{{{environment}}}[tp]\centering",
        rf"\includegraphics{{\ifx\CurrentFilePath\empty\else\CurrentFilePath/\fi {stem}.pdf}}",
        rf"\caption{{{escaping.latex(plot.caption(plot.names(in_words=True)))}}}",
        rf"\label{{fig:{_label(stem)}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join([*lines, ""])
