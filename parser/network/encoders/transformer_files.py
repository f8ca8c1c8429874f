"""What a transformer's files say, without loading it."""

from collections.abc import Mapping
from typing import Any


def attends_locally(config: Mapping[str, Any]) -> bool:
    """Return whether attention has a window, which the mask of a packed row would replace."""
    kinds = config.get("layer_types") or ()
    return bool(config.get("local_attention") or config.get("sliding_window") or "sliding_attention" in kinds)


def is_weights_file(name: str) -> bool:
    """Return whether a file of a transformer's folder holds weights."""
    return name.endswith((".safetensors", ".bin"))
