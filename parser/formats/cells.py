"""Text in the cells of a CSV file, which a spreadsheet must not run as a formula."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def csv_text(text: str) -> str:
    """Return text that a spreadsheet will not run. What starts with = + - or @ gets an apostrophe before it."""
    return "'" + text if _FORMULA.match(text) else text


def from_csv_text(text: str) -> str:
    """Undo `csv_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
