"""The auxiliary losses, the encoder and the metrics that a config names, checked before any data is read."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from treeshift.experiments.config import components
from treeshift.parser.errors import SettingsError

WEIGHT = "weight"  # a key of an auxiliary loss's node, and no argument of its class
Node = dict[str, Any]
_NAME = re.compile(r"[A-Za-z]\w{0,39}")


def named_nodes(section: str, nodes: Mapping[str, Any]) -> Iterator[tuple[str, Node]]:
    """Yield the entries of `auxiliary` or `metrics`, except those whose `_target_` is null."""
    for name, node in sorted(nodes.items()):
        if node is not None and (not isinstance(node, dict) or "_target_" not in node):
            shown = name if isinstance(node, dict) else "NAME"
            raise SettingsError(
                f"{section}.{name} names no class or function. Add +{section}.{shown}._target_=MODULE.NAME."
            )
        if not _NAME.fullmatch(name) or name == "name":
            raise SettingsError(f"{section}.{name}: use a name of letters, digits and _, other than `name`.")
        if node and node["_target_"]:
            yield name, node


def auxiliary_losses(nodes: Mapping[str, Any]) -> dict[str, Node]:
    """Return each auxiliary loss's config node, including its weight, by its name."""
    found = {name: {WEIGHT: 1} | node for name, node in named_nodes("auxiliary", nodes)}
    for name, node in found.items():
        if type(weight := node[WEIGHT]) not in (int, float) or not 0 <= weight < math.inf:
            raise SettingsError(f"auxiliary.{name}.weight must be a number of at least 0, got {weight}.")
        components.check_signature(
            f"auxiliary.{name}", without_weight(node), ("setup",), ("states", "batch", "progress")
        )
    return found


def without_weight(node: Node) -> Node:
    """Return the part of an auxiliary loss's node that describes its class."""
    return {key: value for key, value in node.items() if key != WEIGHT}


def own_encoder(node: Node) -> Node | None:
    """Return the node of the user's encoder, if there is one."""
    if not node.get("_target_"):
        return None
    if not hasattr(components.locate("encoder", node), "forward"):
        raise SettingsError(f"encoder: {node['_target_']} must be a torch module, with a method forward(self, batch).")
    components.check_signature("encoder", node, ("built_in", "vocabulary"), ("batch",))
    return node
