"""Generated tables in Markdown pages: each follows a line `<!-- table: NAME -->`."""

import re
from collections.abc import Callable, Sequence

Row = dict[str, str]
_SLOT = re.compile(r"^<!-- table: (.*) -->\n(?:\|.*\n)*", re.M)


def _markdown(rows: Sequence[Row]) -> str:
    columns = [key for key in max(rows, key=len, default={}) if any(row.get(key) for row in rows)] or ["not run"]
    lines = [columns, ["---"] * len(columns), *([row.get(key, "") for key in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_tables(page: str, rows_of: Callable[[str], Sequence[Row]]) -> str:
    """Return a page with each of its generated tables written anew."""
    return _SLOT.sub(lambda slot: f"<!-- table: {slot[1]} -->\n{_markdown(rows_of(slot[1]))}", page)
