"""Filling in the parts of a recipe that depend on the amount of data."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from treeshift.experiments.schema import RecipeConfig
from treeshift.parser.errors import SettingsError

_REQUIRED = ("lstm_hidden", "arc_dim", "label_dim", "dropout", "mlp_dropout", "batch_size", "lr", "epochs")
_MULTIPLES = {"lstm_hidden": 16, "arc_dim": 16}  # whole panels of the CPU kernel
_WHOLE = {field.name for field in fields(RecipeConfig) if field.type in (int, int | None)}


def sized(recipe: RecipeConfig, words: int) -> RecipeConfig:
    """Interpolate each null setting in `by_size`, on a log scale of the training words."""
    table = dict(recipe.by_size or {})
    filled: dict[str, Any] = {}
    anchors = table.pop("words", [])
    for key, values in table.items():
        if not hasattr(recipe, key) or not isinstance(values, list) or len(values) != len(anchors):
            raise SettingsError(f"recipe.by_size.{key} must be a recipe setting, with a value for each of `words`.")
        if getattr(recipe, key) is None:
            value, step = float(np.interp(np.log(words), np.log(anchors), values)), _MULTIPLES.get(key, 1)
            filled[key] = max(1, round(value / step)) * step if key in _WHOLE else float(f"{value:.3g}")
    recipe = replace(recipe, **filled)
    if missing := [f"recipe.{key}" for key in _REQUIRED if getattr(recipe, key) is None]:
        raise SettingsError(f"{', '.join(missing)} must be set.")
    if recipe.schedule == "exponential" and not recipe.decay:
        raise SettingsError("recipe.decay must be above 0 for the exponential schedule.")
    return recipe
