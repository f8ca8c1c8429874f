"""Components: the classes that a config names by `_target_`, and builds from that node's other keys."""

import dataclasses
import functools
import importlib
import inspect
from collections.abc import Mapping
from typing import Any

from treeshift.experiments.config import caching
from treeshift.experiments.config.caching import cached_by_value
from treeshift.parser.errors import SettingsError
from treeshift.parser.plugins import user_code
from treeshift.parser.plugins.trust import CODE_DIGEST, instantiate, targets_in

Node = Mapping[str, Any]
NULLS = "_null_"  # in a run's settings, the arguments that are null in place of their defaults
_NOT_ARGUMENTS = ("_target_", "name", "favour")
_sources: dict[str, user_code.Sources] = {}  # by module, as the current launch has read them


def is_built_in(node: Node) -> bool:
    """Return whether a component's class is part of treeshift."""
    return str(node["_target_"]).startswith("treeshift.")


def use_sources(sources: Mapping[str, user_code.Sources]) -> None:
    """Use these snapshots of the user's modules for a launch or a job.

    Any other module is read from disk when a config names it.
    """
    if _sources != sources:
        caching.clear()
    _sources.clear()
    _sources.update(sources)
    for each in sources.values():
        user_code.activate(each)


def sources_in(config: Any) -> dict[str, user_code.Sources]:
    """Return the source of each module of the user's that a config names."""
    modules = (target.rpartition(".")[0] for target in targets_in(config) if not target.startswith("treeshift."))
    return {module: _source_of(module) for module in modules}


def _source_of(module: str) -> user_code.Sources:
    if module not in _sources:
        _sources[module] = user_code.project_sources(module)
        user_code.activate(_sources[module])
    return _sources[module]


def code_digest(node: Node) -> str | None:
    """Return a digest of the user's code that a config node's `_target_` names, if any. Nothing is imported."""
    sources = {name: source for each in sources_in(node).values() for name, source in each.items()}
    return user_code.digest_of(sources) if sources else None


def locate(key: str, node: Node) -> Any:
    """Return the class or function that a node names. `key` is the node's place in the config, for messages."""
    module, _, name = str(node.get("_target_", "")).rpartition(".")
    sources_in(node)
    try:
        inspect.signature(target := getattr(importlib.import_module(module), name))
        return target
    except Exception as error:  # importing runs the user's code
        raise SettingsError(f"{key}._target_: cannot import {node.get('_target_')!r} ({error}).") from None


def arguments_of(key: str, node: Node) -> dict[str, Any]:
    """Return the constructor arguments in a config node.

    A null is one only if the class has that parameter, since a node keeps the keys of the option that it overrides.
    `mu: ${mu}` is null while mu is unset, which leaves the class its own default.
    """
    nullable = inspect.signature(locate(key, node)).parameters.keys() - {"mu"}
    arguments = {name: value for name, value in node.items() if name not in _NOT_ARGUMENTS}
    return {name: value for name, value in arguments.items() if value is not None or name in nullable}


def build(key: str, node: Node, *positional: Any) -> Any:
    """Make the component that a node describes. An argument that has a `_target_` is built first."""
    from hydra import utils
    from hydra.errors import InstantiationException

    try:
        make = utils.instantiate(
            {"_target_": locate(key, node), **arguments_of(key, node)}, _partial_=True, _convert_="all"
        )
        return make(*positional)
    except SettingsError as error:
        raise SettingsError(str(error) if str(error).startswith(key) else f"{key}: {error}") from None
    except (TypeError, ValueError, InstantiationException) as error:
        raise SettingsError(f"{key} cannot be built from {arguments_of(key, node)}: {error}.") from None


def callable_of(key: str, node: Node, *made_from: Any) -> Any:
    """Return an instance of a node's class, or its function with the node's arguments filled in."""
    target = locate(key, node)
    if inspect.isclass(target):
        return build(key, node, *made_from)
    return functools.partial(target, **{name: instantiate(value) for name, value in arguments_of(key, node).items()})


@cached_by_value
def check(key: str, node: Node, *positional: Any) -> None:
    """Raise unless the component can be made."""
    build(key, node, *positional)


@cached_by_value
def check_signature(key: str, node: Node, made_from: tuple[str, ...], called_with: tuple[str, ...]) -> None:
    """Raise unless a component can be made and called, by its signatures alone.

    A class takes `made_from` and then the node's arguments, and its instances take `called_with`. A function takes
    `called_with` and then the node's arguments.
    """
    target, arguments = locate(key, node), arguments_of(key, node)
    calls: list[tuple[str, Any, tuple[str, ...], dict[str, Any]]] = [("", target, called_with, arguments)]
    if inspect.isclass(target):
        method = "forward" if hasattr(target, "forward") else "__call__"
        if not inspect.isfunction(call := getattr(target, method)) or call.__module__.startswith(
            "torch.nn.modules.module"
        ):
            raise SettingsError(f"{key}: {node['_target_']} needs a method {method}(self, {', '.join(called_with)}).")
        calls = [("", target, made_from, arguments), (f".{method}", call, ("self", *called_with), {})]
    for suffix, function, positional, keywords in calls:
        try:
            inspect.signature(function).bind(*positional, **keywords)
        except TypeError as error:
            wanted = ", ".join([*positional, *(f"{name}=..." for name in keywords)])
            raise SettingsError(f"{key}: {node['_target_']}{suffix} must accept ({wanted}): {error}.") from None


@cached_by_value
def requires(key: str, node: Node, argument: str) -> bool:
    """Return whether a component's class has an argument of that name without a default."""
    parameter = inspect.signature(locate(key, node)).parameters.get(argument)
    return parameter is not None and parameter.default is parameter.empty


@cached_by_value
def recorded(key: str, node: Node) -> dict[str, Any]:
    """Return a config node as a run stores it: with all effective arguments and the digest of the user's code.

    treeshift's own classes go by their names alone, so that they can move.
    """
    defaults, arguments = _defaults(locate(key, node)), arguments_of(key, node)
    values = {name: node[name] for name in _NOT_ARGUMENTS if name in node} | defaults | arguments
    if nulls := sorted(name for name in defaults if values[name] is None):
        values[NULLS] = nulls
    if is_built_in(node):
        values["_target_"] = node["_target_"].rpartition(".")[2]
    if code := code_digest(node):
        values[CODE_DIGEST] = code
    return values


def _defaults(target: Any) -> dict[str, Any]:
    """Return a class's default arguments that can be written in YAML. The code digest covers any others."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(target).parameters.items()}
    if dataclasses.is_dataclass(target):
        factories = {field.name: field.default_factory for field in dataclasses.fields(target) if field.init}
        defaults |= {name: factory() for name, factory in factories.items() if callable(factory)}
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in defaults.items()
        if _is_plain(value) and name not in _NOT_ARGUMENTS
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str | int | float) and _is_plain(item) for item in value)
    return isinstance(value, str | int) or (isinstance(value, float) and abs(value) < float("inf"))
