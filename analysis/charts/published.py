"""The scores that the two papers report. None was measured by this project; published.json has the credits."""

import json
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.labels import size_label

SPLIT, NOTE = "published dev", "Faint lines: Dakota et al. 2021, with their network and UD 2.7."
SIZES = (1000, 2000, 4000, 8000, "full")
WEIGHTS = tuple(step / 20 for step in range(1, 20))


@cache
def scores() -> dict[str, Any]:
    """Return all the published scores."""
    return json.loads(resources.files(__package__).joinpath("published.json").read_text("utf-8"))


def curve(condition: Condition, x: str, beside: Sequence[Condition]) -> dict[Any, float]:
    """Return the published dev LAS of Dakota et al. 2021 over `size` or `w`, for the curve that a condition is on.

    beside: the figure's conditions, which name the pairing where a single-task baseline has only one treebank.
    """
    large, small = (
        condition[role] or next(filter(None, (c[role] for c in beside)), None) for role in ("large", "small")
    )
    if x == "size" and condition["w"] is None:
        key = f"{large} {small} {condition['embedding']} {condition.paper_method} {condition['treebank']}"
        return {size: las for size, las in zip(SIZES, scores()["by_size"].get(key, ())) if las}
    if (
        x == "w"
        and condition["w"] is not None
        and (condition["embedding"], condition.paper_method) == ("word_pos", "mtl_shared")
    ):
        key = f"{large} {small} {size_label(condition['size'])} {condition['treebank']}"
        return dict(zip(WEIGHTS, scores()["by_w"].get(key, ())))
    return {}


def by_mu(condition: Condition) -> dict[float, float]:
    """Return the published test LAS of Striebel et al. 2024 for a condition's genre, at its baseline and best mu."""
    entry = scores()["by_mu"].get(condition["treebank"]) if "gum" in condition.record.origins else None
    return {0.1: entry[1], entry[0]: entry[2]} if entry else {}
