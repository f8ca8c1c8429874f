"""The recipe values that depend on the amount of training data."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

from treeshift.conf.declarations import Count, Index
from treeshift.conf.recipe_schema import RecipeConfig

WHOLE_NUMBERS = {field.name for field in fields(RecipeConfig) if field.type in (Count, Count | None, Index)}
_MULTIPLES = {"lstm_hidden": 16, "arc_dim": 16}  # whole vectors of the CPU kernel


def value_at(table: Mapping[str, Sequence[float]], key: str, words: int) -> float:
    """Interpolate a key of `recipe.by_size`, on a logarithmic scale of the training words."""
    import numpy as np  # slow to import

    value, step = float(np.interp(np.log(words), np.log(table["words"]), table[key])), _MULTIPLES.get(key, 1)
    return max(1, round(value / step)) * step if key in WHOLE_NUMBERS else float(f"{value:.3g}")
