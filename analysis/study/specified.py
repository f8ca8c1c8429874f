"""The docs' tables that an ordinary figure specification describes, in `docs/tables/EXPORT.yaml`."""

from functools import cache
from pathlib import Path

from treeshift.analysis.charts.artifacts import Table
from treeshift.analysis.charts.names import Names
from treeshift.analysis.charts.specs import TableSpec, read_specs
from treeshift.analysis.charts.tabulating import table_of
from treeshift.analysis.records.conditions import Condition, conditions_of
from treeshift.analysis.records.runs import find_runs
from treeshift.analysis.study.evidence import NOT_RUN
from treeshift.parser.errors import DataError


@cache
def conditions_in(docs: Path, export: str) -> list[Condition]:
    """Return the conditions of one of the committed exports."""
    return conditions_of(find_runs(docs / "results" / export).runs)


def table(docs: Path, name: str) -> Table:
    """Return the table that is called `EXPORT/TABLE`."""
    export, _, entry = name.partition("/")
    path = docs / "tables" / f"{export}.yaml"
    spec = read_specs(path.read_bytes(), path)[entry]
    assert isinstance(spec, TableSpec)
    return table_of(conditions_in(docs, export), spec)


def markdown(docs: Path, name: str) -> str:
    """Return that table's rows. A study that has only begun may have no run for it."""
    try:
        found = table(docs, name)
    except DataError:
        return f"| {NOT_RUN} |\n| --- |\n"
    return found.markdown_rows(Names(found.own_names, in_words=True))
