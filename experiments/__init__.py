"""Config, data, run directories, launching and the commands. `sweep` and `adapt` are imported on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treeshift.experiments.api import adapt, sweep

__all__ = ["adapt", "sweep"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        from treeshift.experiments import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
