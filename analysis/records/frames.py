"""Rows as data frames, and those as CSV."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from treeshift.parser.formats.cells import csv_text


def frame(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return rows as a data frame, in which columns of whole numbers stay whole where some are absent."""
    table = pd.DataFrame(rows, dtype=object)
    for name in table:
        if all(isinstance(value, float) or value is None for value in table[name]):
            table[name] = table[name].astype(float)
    return table


def csv_of(table: pd.DataFrame) -> str:
    """Return a data frame as CSV that is safe to open in a spreadsheet."""

    def safe(value: Any) -> Any:
        if isinstance(value, float):
            return None if value != value else f"{value:.6g}"
        return csv_text(value) if isinstance(value, str) else "" if value is None else str(value)

    return table.map(safe).rename(columns=safe).to_csv(index=False, lineterminator="\n")
