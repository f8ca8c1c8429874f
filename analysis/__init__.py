"""From run directories to tables, statistics, figures and reports. It never imports torch."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treeshift.analysis.records.tidy import load_results

__all__ = ["load_results"]


def __getattr__(name: str) -> Any:
    if name == "load_results":
        from treeshift.analysis.records.tidy import load_results  # pandas is slow to import

        return load_results
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
