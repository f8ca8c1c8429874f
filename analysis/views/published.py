"""The scores that the two papers report. None was measured by this project; published.json has the credits."""

import json
from functools import cache
from importlib import resources
from typing import Any

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import size_label

SIZES = (1000, 2000, 4000, 8000, "full")
WEIGHTS = tuple(step / 20 for step in range(1, 20))


@cache
def scores() -> dict[str, Any]:
    """Return all the published scores."""
    return json.loads(resources.files(__package__).joinpath("published.json").read_text("utf-8"))


def by_size(large: str | None, small: str | None, condition: Condition) -> dict[Any, float]:
    """Return the first paper's dev LAS for a condition's method, by the large treebank's size."""
    key = f"{large} {small} {condition.traits.embedding} {condition.paper_method} {condition.traits.treebank}"
    return {size: las for size, las in zip(SIZES, scores()["by_size"].get(key, ())) if las}


def by_w(condition: Condition) -> dict[float, float]:
    """Return the first paper's dev LAS for a condition's size, by w."""
    traits = condition.traits
    if (traits.embedding, condition.paper_method) != ("word_pos", "mtl_shared"):
        return {}
    key = f"{traits.large} {traits.small} {size_label(traits.size)} {traits.treebank}"
    return dict(zip(WEIGHTS, scores()["by_w"].get(key, ())))


def by_mu(condition: Condition) -> dict[float, float]:
    """Return the second paper's test LAS for a condition's genre, at its baseline and its best mu."""
    entry = scores()["by_mu"].get(condition.traits.treebank) if "gum" in condition.record.origins else None
    return {0.1: entry[1], entry[0]: entry[2]} if entry else {}
