"""The dependency parser. Reading and scoring import without torch; `Parser` loads it on first use."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treeshift.parser.model import Parser
    from treeshift.parser.scoring.evaluation import evaluate

# By default OpenMP's idle threads spin, and beside other work they starve the one that has something to do.
# torch reads this when it is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

__all__ = ["Parser", "evaluate"]


def __getattr__(name: str) -> Any:
    if name == "Parser":
        from treeshift.parser.model import Parser

        return Parser
    if name == "evaluate":
        from treeshift.parser.scoring.evaluation import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
