"""From run directories to tables, statistics, figures and reports. It never imports torch."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treeshift.analysis.api import compare, load_history, load_relations, load_results, plot, table

__all__ = ["compare", "load_history", "load_relations", "load_results", "plot", "table"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        from treeshift.analysis import api  # pandas is slow to import

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
