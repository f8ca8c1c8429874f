"""Command-line overrides as people type them."""

import re

from hydra.errors import HydraException

from treeshift.experiments.config.hydra_internals import Override, parse_override
from treeshift.parser.errors import SettingsError

_PATH_KEY = re.compile(r"(_dir|^done_in|\.(dir|train|dev|test|file|model)|\.files\.[^.]+|\.pattern)$")


def parse(line: str) -> Override:
    try:
        return parse_override(line)
    except HydraException as error:
        raise SettingsError(f"Cannot read the override {line!r}: {str(error).splitlines()[0]}") from None


def quote(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + ("\\'" if m[2] else ""), text) + "'"


def quoted(argument: str) -> str:
    """Quote what Hydra's grammar would refuse: accents anywhere, and brackets or apostrophes in a path."""
    key, equals, value = argument.partition("=")
    if not equals:
        return argument
    try:
        parse(argument)
    except SettingsError:
        if value.startswith("[") and value.endswith("]") and not key.endswith(".pattern"):
            return f"{key}=[{','.join(map(quote, value[1:-1].split(',')))}]"
        if _PATH_KEY.search(key) or key.endswith(".name"):
            return f"{key}={quote(value)}"
        if value.isascii():
            raise
        return f"{key}={','.join(map(quote, value.split(',')))}"
    return argument
