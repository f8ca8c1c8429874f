"""Filling in the parts of a recipe that depend on the amount of data."""

import math
from dataclasses import replace
from typing import Any

from treeshift.conf.by_size import WHOLE_NUMBERS, value_at
from treeshift.conf.declarations import settings_of
from treeshift.conf.recipe_schema import RecipeConfig
from treeshift.experiments.config.caching import cached_by_value
from treeshift.experiments.config.validation import value_problem
from treeshift.parser.errors import SettingsError

_REQUIRED = (
    "lstm_layers",
    "lstm_hidden",
    "arc_dim",
    "label_dim",
    "dropout",
    "mlp_dropout",
    "batch_size",
    "lr",
    "epochs",
)
_SETTINGS = {each.key.removeprefix("recipe."): each for each in settings_of(RecipeConfig, "recipe.")}


def _checked(table: Any) -> dict[str, list[float]]:
    lists = isinstance(table, dict) and all(
        isinstance(values, list) and all(isinstance(value, int | float) and 0 <= value < math.inf for value in values)
        for values in table.values()
    )
    if not lists or not table.keys() <= {"words", *_SETTINGS} - {"by_size"} or "words" not in table:
        raise SettingsError("recipe.by_size must map `words`, and recipe settings, to lists of numbers.")
    if len(set(map(len, table.values()))) > 1 or table["words"] != sorted(set(table["words"]) - {0}):
        raise SettingsError("recipe.by_size needs rising `words`, and as many values in each other list.")
    for key, values in table.items():
        if key != "words":
            _check_values(key, *values)
    return dict(table)


def _check_values(key: str, *values: float) -> None:
    for value in values:
        if problem := value_problem(_SETTINGS[key], round(value) if key in WHOLE_NUMBERS else value):
            raise SettingsError(problem.replace("recipe.", "recipe.by_size.", 1))


@cached_by_value
def sized(recipe: RecipeConfig, words: int) -> RecipeConfig:
    """Return the recipe with each null setting interpolated from `by_size`, by the log of the training words."""
    table = _checked(recipe.by_size or {"words": []})
    filled: dict[str, Any] = {
        key: value_at(table, key, words) for key in table if key != "words" and getattr(recipe, key) is None
    }
    recipe = replace(recipe, **filled, select_by=recipe.select_by or "las")
    if missing := [f"recipe.{key}" for key in _REQUIRED if getattr(recipe, key) is None]:
        raise SettingsError(f"{', '.join(missing)} must be set.")
    if recipe.schedule == "exponential" and not recipe.decay:
        raise SettingsError("recipe.decay must be above 0 for the exponential schedule.")
    return recipe
