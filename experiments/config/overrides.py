"""Command-line overrides as people type them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from omegaconf import OmegaConf

from treeshift.experiments.config.hydra_internals import Override, parse_override
from treeshift.parser.errors import SettingsError

_PATH_KEY = re.compile(
    r"(_dir|^\+*(done_in|hold_out|init|teacher|unlabelled)|\.(dir|train|dev|test|file|model|bert|corpus)|\.files\.[^.]+)$"
)
_PLAIN = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z/][\w./-]*", re.A | re.I)  # needs no quotes
_TEXT_KEY = re.compile(r"(^\+*domain|\.(name|release|ud|pattern|comment|keep|favour|default_domain))$")
# What Hydra's grammar would take for a number or a truth value, as a whole element.
_NOT_TEXT = re.compile(r"(?<![^,\[])(?:[-+]?[\d.][\d._]*(?:e[-+]?[\d_]+)?|true|false|[-+]?inf|nan)(?![^,\]])", re.I)
_RELEASE_IN_DICT = re.compile(r"(?<=\brelease:)\s*([\d.]+)")


class Assignment(NamedTuple):
    """The parts of an override's text: `+`, `recipe.lr` and `0.1,0.2` in `+recipe.lr=0.1,0.2`."""

    prefix: str  # +, ++ or ~, which add, force and delete a key
    key: str
    value: str

    @classmethod
    def of(cls, line: str) -> "Assignment":
        """Split an override. Its value is not interpreted, so this also takes one that `parse` would refuse."""
        left, _, value = line.partition("=")
        key = left.lstrip("+~")
        return cls(left.removesuffix(key), key, value)

    @property
    def prefixed_key(self) -> str:
        """Return the text before the equals sign."""
        return self.prefix + self.key


def key_of(line: str) -> str:
    """Return the key that an override sets, adds or deletes."""
    return Assignment.of(line).key


def is_override(word: str) -> bool:
    """Return whether a command-line word is an override, and not a name or the path of a file."""
    return "=" in word and not os.path.lexists(word)


def parse(line: str) -> Override:
    """Read one override, or raise an error that names it."""
    try:
        return parse_override(line)
    except Exception as error:  # the grammar's functions raise their own errors
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise SettingsError(f"Cannot read the override {line!r}: {reason}") from None


def names_a_path(key: str) -> bool:
    """Return whether a key's value is a file or a folder."""
    return bool(_PATH_KEY.search(key))


def literal(text: str) -> str:
    """Return text in which OmegaConf finds nothing to interpolate."""
    return re.sub(r"(\\*)\$\{", lambda found: 2 * found[1] + "\\${", text)


def literally(value: Any) -> Any:
    """Escape a resolved config, so that it is not interpolated again when it is read back."""
    if isinstance(value, dict):
        return {key: literally(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literally(item) for item in value]
    return literal(value) if isinstance(value, str) else value


def quote(text: str) -> str:
    """Return text quoted and escaped, so that Hydra reads it literally as an override's value."""
    return _in_quotes(literal(text))


def _in_quotes(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + ("\\'" if m[2] else ""), text) + "'"


def written(value: object) -> str:
    """Return a value as it stands in an override, in quotes only if it needs them."""
    if isinstance(value, str) and not _PLAIN.fullmatch(value):
        return quote(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def quoted(argument: str) -> str:
    """Quote what Hydra's grammar would refuse or change: accents, brackets in a path, and text like 2.10."""
    if "=" not in argument:
        return argument
    assignment = Assignment.of(argument)
    key, value = assignment.prefixed_key, assignment.value
    path, text = names_a_path(key), _TEXT_KEY.search(key)
    if path and "${" in value:  # the name of a file that is there is no interpolation
        in_brackets = value.startswith("[") and value.endswith("]")
        names = value[1:-1].split(",") if in_brackets else [value]
        if all(os.path.lexists(os.path.expanduser(name)) for name in names):  # noqa: PTH111
            listed = ",".join(map(quote, names))
            return f"{key}=[{listed}]" if in_brackets else f"{key}={listed}"
    try:
        parse(argument)
    except SettingsError:
        if value.startswith("[") and value.endswith("]") and not key.endswith(".pattern"):
            return f"{key}=[{','.join(map(_in_quotes, value[1:-1].split(',')))}]"
        if key.endswith(".pattern") or (path and os.path.lexists(value)):
            return f"{key}={quote(value)}"
        if value.isascii() and not (path or key.endswith(".name")):
            raise
        return f"{key}={','.join(map(_in_quotes, value.split(',')))}"
    if (path or text) and not re.search(r"""['"({]""", value):
        return f"{key}={_NOT_TEXT.sub(lambda found: quote(found[0]), value)}"
    return f"{key}={_RELEASE_IN_DICT.sub(lambda found: quote(found[1]), value)}" if value[:1] == "{" else argument


def require_quoted_text(path: Path) -> None:
    """Raise if a YAML file has a name, a path or a release that YAML reads as another number, as 2.10 is 2.1."""
    for key, scalar in _scalars(yaml.compose(path.read_bytes()), path.parent.name):
        if scalar.style is None and (names_a_path(key) or _TEXT_KEY.search(key) or key.endswith(".domain")):
            value = OmegaConf.to_container(OmegaConf.create(f"- {scalar.value}"))[0]  # type: ignore[index]
            if isinstance(value, int | float) and str(value) != scalar.value:
                raise SettingsError(
                    f"{path}, line {scalar.start_mark.line + 1}: YAML reads {scalar.value} as {value}. "
                    f"Quote it: '{scalar.value}'."
                )


def _scalars(node: yaml.Node | None, key: str) -> Iterator[tuple[str, yaml.ScalarNode]]:
    """Yield the scalars of a YAML document, each with its dotted key."""
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            yield from _scalars(value, f"{key}.{name.value}")
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scalars(item, key)
    elif isinstance(node, yaml.ScalarNode) and _NOT_TEXT.fullmatch(node.value):
        yield key, node
