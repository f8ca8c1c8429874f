"""The dependency parser. Reading and scoring import without torch; `Parser` loads it on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treeshift.parser.model import Parser

__all__ = ["Parser"]


def __getattr__(name: str) -> Any:
    if name == "Parser":
        from treeshift.parser.model import Parser

        return Parser
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
