"""What a UD treebank's files say about it, for a model's card."""

import re
from pathlib import Path

_UD_FILE = re.compile(r"([a-z]{2,3})(_\w+)?-ud-")
_METADATA = re.compile(r"Machine.readable metadata.*?^License: *([^\n]*\S)", re.S | re.M | re.I)


def language_of(path: Path) -> str | None:
    """Return the language code in a name such as it_isdt-ud-train.conllu."""
    found = _UD_FILE.match(path.name)
    return found[1] if found else None


def licence_of(path: Path) -> str | None:
    """Return the licence that the README beside a UD treebank's file states in its metadata."""
    for readme in (path.with_name("README.md"), path.with_name("README.txt")) if language_of(path) else ():
        if readme.is_file() and (found := _METADATA.search(readme.read_text("utf-8", "replace"))):
            return found[1]
    return None
