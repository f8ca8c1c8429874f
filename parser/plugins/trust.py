"""Classes that a saved model or an export names. Such files come from strangers, so nothing is imported unasked."""

import importlib
import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from treeshift.parser.errors import ModelError
from treeshift.parser.plugins import user_code

log = logging.getLogger(__name__)

TARGET, CODE_DIGEST = "_target_", "_code_"


def targets_in(value: Any) -> Iterator[str]:
    """Yield every class or function that a config names, at any depth."""
    if isinstance(value, Mapping):
        if value.get(TARGET):
            yield str(value[TARGET])
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            yield from targets_in(item)


def is_trusted(module: str, trust: Collection[str]) -> bool:
    """Return whether the user has allowed a module, or a package that holds it."""
    return any(module == name or module.startswith(f"{name}.") for name in trust)


def require_trusted(node: Mapping[str, Any], trust: Collection[str]) -> None:
    """Raise unless a model's encoder may be imported. Warn if its code has changed since the model was trained."""
    sources: user_code.Sources = {}
    for target in targets_in(node):
        if not is_trusted(module := target.rpartition(".")[0], trust):
            raise ModelError(
                f"This model's encoder needs {target}, which is not part of treeshift, and nothing has been imported. "
                f"To allow it, add --trust {module} (in Python or in a config, trust=[{module!r}])."
            )
    for module in (target.rpartition(".")[0] for target in targets_in(node)):
        sources |= user_code.project_sources(module)
    if sources and user_code.digest_of(sources) != node.get(CODE_DIGEST):
        log.warning("Warning: the module of %s has been edited since this model was trained.", node[TARGET])


def instantiate(value: Any, *positional: Any) -> Any:
    """Return the object that a node describes. Its other keys are arguments, which may be such nodes themselves."""
    if isinstance(value, list):
        return list(map(instantiate, value))
    if not isinstance(value, Mapping):
        return value
    arguments = {key: instantiate(item) for key, item in value.items() if key not in (TARGET, CODE_DIGEST)}
    if TARGET not in value:
        return arguments
    module, _, name = value[TARGET].rpartition(".")
    try:
        make = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise ModelError(f"Cannot import {value[TARGET]} ({error}). Put its folder on PYTHONPATH.") from None
    return make(*positional, **arguments)
