"""Pages: HTML templates, and generated tables in Markdown, each of which follows a line `<!-- table: NAME -->`."""

import re
from collections.abc import Callable, Sequence

import jinja2

Row = dict[str, str]
_SLOT = re.compile(r"^<!-- table: (.*) -->\n(?:\|.*\n)*", re.M)


def _markdown(rows: Sequence[Row] | str) -> str:
    if isinstance(rows, str):
        return rows
    columns = [key for key in max(rows, key=len, default={}) if any(row.get(key) for row in rows)] or ["not run"]
    lines = [columns, ["---"] * len(columns), *([row.get(key, "") for key in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_tables(page: str, rows_of: Callable[[str], Sequence[Row] | str]) -> str:
    """Return a page with each of its generated tables written anew, from its rows or as the Markdown given."""
    return _SLOT.sub(lambda slot: f"<!-- table: {slot[1]} -->\n{_markdown(rows_of(slot[1]))}", page)


def template(name: str) -> jinja2.Template:
    """Return one of this folder's HTML templates, which escapes all that it is given."""
    loader = jinja2.PackageLoader(__package__, ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True).get_template(name)
