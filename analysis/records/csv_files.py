"""Rows as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treeshift.parser.formats.cells import csv_text


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6g}"
    return csv_text(value) if isinstance(value, str) else "" if value is None else str(value)


def csv_of(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Return a table as CSV. If it has accents, it starts with the byte-order mark that Excel needs."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in (header, *rows))
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def csv_of_rows(rows: Sequence[Mapping[str, Any]]) -> str:
    """Return rows as CSV, with a column for every key that any of them has."""
    header = list({key: None for row in rows for key in row})
    return csv_of(header, (map(row.get, header) for row in rows))
