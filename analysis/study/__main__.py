"""`python -m treeshift.analysis.study RESULTS PAGE`: rewrite the table after each `<!-- table: NAME -->` in PAGE."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.records.tidy import Cell, cells_of
from treeshift.analysis.study import dakota2021, methods, recipes, striebel2024
from treeshift.analysis.study.evidence import NOT_RUN, Row
from treeshift.parser.files import write_text

TABLES = {
    "dakota2021 claims": dakota2021.claims,
    "dakota2021 scores": dakota2021.scores,
    "dakota2021 test": dakota2021.table4,
    "striebel2024 claims": striebel2024.claims,
    "striebel2024 genres": striebel2024.genres,
    "favour": striebel2024.favour,
    "leakage": striebel2024.leakage,
    "recipes": recipes.to_their_stop,
    "methods": methods.ranking,
}
_SLOT = re.compile(r"^<!-- table: (.*) -->\n(?:\|.*\n)*", re.M)


def _markdown(rows: Sequence[Row]) -> str:
    columns = [key for key in max(rows, key=len, default={}) if any(row.get(key) for row in rows)] or [NOT_RUN]
    lines = [columns, ["---"] * len(columns), *([row.get(key, "") for key in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def filled(page: str, cells: Sequence[Cell]) -> str:
    return _SLOT.sub(lambda slot: f"<!-- table: {slot[1]} -->\n{_markdown(TABLES[slot[1]](cells))}", page)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("page", type=Path)
    options = parser.parse_args()
    write_text(options.page, filled(options.page.read_text("utf-8"), cells_of(find_runs(options.results).runs)))


if __name__ == "__main__":
    main()
