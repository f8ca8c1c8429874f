"""Samplers and weightings, named in the config by `_target_` and built from its other keys."""

import importlib
import inspect
from collections.abc import Mapping
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from treeshift.experiments.config.caching import cached_by_value
from treeshift.parser.errors import SettingsError

_NOT_ARGUMENTS = ("_target_", "name", "favour")


def _locate(key: str, node: Mapping[str, Any]) -> Any:
    module, _, name = str(node.get("_target_", "")).rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(f"{key}._target_: cannot import {node.get('_target_')!r} ({error}).") from None


def _arguments(node: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if name not in _NOT_ARGUMENTS and value is not None}


def build(key: str, node: Mapping[str, Any], *positional: Any) -> Any:
    """Make the component that a config's node describes. `key` is the node's place, for messages."""
    try:
        make = instantiate({"_target_": _locate(key, node), **_arguments(node)}, _partial_=True, _convert_="all")
        return make(*positional)
    except SettingsError as error:
        raise SettingsError(str(error) if str(error).startswith(key) else f"{key}: {error}") from None
    except (TypeError, ValueError, InstantiationException) as error:
        raise SettingsError(f"{key} cannot be built from {_arguments(node)}: {error}.") from None


@cached_by_value
def check(key: str, node: Mapping[str, Any], *positional: Any) -> None:
    """Raise unless the component can be made."""
    build(key, node, *positional)


@cached_by_value
def requires(key: str, node: Mapping[str, Any], argument: str) -> bool:
    """Return whether a component's class has an argument of that name without a default."""
    parameter = inspect.signature(_locate(key, node)).parameters.get(argument)
    return parameter is not None and parameter.default is parameter.empty


@cached_by_value
def without_defaults(key: str, node: Mapping[str, Any]) -> dict[str, Any]:
    """Return the node without the arguments that are at their defaults, which are the same as none."""
    parameters = inspect.signature(_locate(key, node)).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {name: value for name, value in node.items() if value is not None and value != defaults.get(name)}
