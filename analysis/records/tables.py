"""A run's history and counts, as CSV files of columns."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from treeshift.parser.formats.cells import csv_text, from_csv_text
from treeshift.parser.sentence import Sentence
from treeshift.parser.system.files import shortened, write_text

Columns = dict[str, list[Any]]
HISTORY = "history"
_KEY_BYTES = 236  # with the longest ending, the 255 that a file name may have


def table_name(key: str, split: str, kind: str) -> str:
    """Return the name of a treebank's counts. `kind` is "sentences" or "relations"."""
    return f"{shortened(key, _KEY_BYTES)}-{split}-{kind}"


def tables_of(key: str) -> list[tuple[str, str, str]]:
    """Return the split, the kind and the name of each of a target's tables."""
    return [(s, kind, table_name(key, s, kind)) for s in ("dev", "test") for kind in ("sentences", "relations")]


def table_file(table: str) -> str:
    """Return a table's path within its run's directory."""
    return f"{table}.csv" if table == HISTORY else f"counts/{table}.csv"


def table_path(folder: Path, table: str) -> Path:
    """Return where a run keeps a table."""
    return folder / table_file(table)


def predictions_path(folder: Path, key: str, split: str) -> Path:
    """Return where a run keeps its parses of one split."""
    return folder / "predictions" / f"{shortened(key, _KEY_BYTES)}-{split}.conllu"


def gold_path(folder: Path, key: str) -> Path:
    """Return the file of a test set's gold heads and relations, which the report draws. It holds no words."""
    return folder / "gold" / f"{shortened(key, _KEY_BYTES)}-test.jsonl"


def probabilities_path(folder: Path, key: str) -> Path:
    """Return where a fold's run keeps the probability that its network gives to each gold arc of the test set."""
    return folder / "gold" / f"{shortened(key, _KEY_BYTES)}-test-chances.jsonl"


def tree_line(sentence: Sentence) -> str:
    """Return a sentence's heads and relations as a line of JSON."""
    return json.dumps(sentence.tree, separators=(",", ":")) + "\n"


def write_table(folder: Path, table: str, columns: Columns) -> None:
    """Write one of a run's tables."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return f"{value:.6g}" if value == value else ""
        return csv_text(value) if isinstance(value, str) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *(map(cell, row) for row in zip(*columns.values()))])
    write_text(table_path(folder, table), text.getvalue())


def read_table(folder: Path, table: str) -> Columns:
    """Read one of a run's tables, or raise OSError or ValueError."""
    with table_path(folder, table).open(encoding="utf-8", newline="") as lines:
        try:
            header, *rows = csv.reader(lines)
        except csv.Error as error:
            raise ValueError(error) from None
    return {name: _values(name, column) for name, column in zip(header, zip(*rows, strict=True), strict=True)}


def _values(name: str, column: tuple[str, ...]) -> list[Any]:
    if name == "relation":
        return [from_csv_text(text) for text in column]
    return [int(text) if text.isdigit() else float(text) if text else None for text in column]
