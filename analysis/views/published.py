"""The scores that the two papers report. None was measured by this project; published.json has the credits."""

import json
from functools import cache
from importlib import resources
from typing import Any

from treeshift.analysis.records.grouping import size_label
from treeshift.analysis.records.tidy import Cell

SIZES = (1000, 2000, 4000, 8000, "full")
WEIGHTS = tuple(step / 20 for step in range(1, 20))


@cache
def scores() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("published.json").read_text("utf-8"))


def _plain(label: str | None) -> str:
    return (label or "").partition(" (")[0]


def by_size(large: str | None, small: str | None, cell: Cell) -> dict[Any, float]:
    key = (
        _plain(large),
        _plain(small),
        _plain(cell.factors.embedding),
        cell.factors.approach,
        cell.factors.treebank,
    )
    return {size: las for size, las in zip(SIZES, scores()["by_size"].get(" ".join(key), ())) if las}


def by_w(cell: Cell) -> dict[float, float]:
    factors = cell.factors
    if (_plain(factors.embedding), factors.approach) != ("word_pos", "mtl_shared"):
        return {}
    key = _plain(factors.large), _plain(factors.small), size_label(factors.size), factors.treebank
    return dict(zip(WEIGHTS, scores()["by_w"].get(" ".join(key), ())))


def by_mu(cell: Cell) -> dict[float, float]:
    entry = scores()["by_mu"].get(cell.factors.treebank) if "gum" in cell.result["origins"] else None
    return {0.1: entry[1], entry[0]: entry[2]} if entry else {}
