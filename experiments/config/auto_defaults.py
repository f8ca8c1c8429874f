"""The embedding, the recipe and `predict`, where a config leaves them at `auto`.

Each option's YAML says what it `brings`, and a warm start brings its model's own. Hydra's defaults lists cannot say
this, since a recipe and an embedding may each bring the other.
"""

from collections.abc import Mapping, Sequence

from omegaconf import DictConfig, OmegaConf

from treeshift.experiments.config.models import described, embedding_of
from treeshift.experiments.config.overrides import written
from treeshift.parser.errors import SettingsError
from treeshift.parser.storage.description import Description

_GROUPS = ("predict", "embedding", "recipe")  # what a later one brings wins


def implied(config: DictConfig, recipes: Sequence[str]) -> list[str]:
    """Return the overrides that complete a composed config. `recipes` are the ones that there are."""
    left_open = [group for group in _GROUPS if config.hydra.runtime.choices.get(group) == "auto"]
    brought: dict[str, str] = {}
    for group in _GROUPS:
        brings = OmegaConf.select(config, f"{group}.brings") or {}
        if not isinstance(brings, Mapping) or not set(brings) <= set(_GROUPS):
            raise SettingsError(f"{group}.brings must map some of {', '.join(_GROUPS)} to an option; got {brings}.")
        brought |= brings
    details = []
    if isinstance(place := config.get("init"), str):
        start = described("init", place)
        embedding = embedding_of(start)
        predict = "all" if len(start.vocabulary.outputs) > 1 else "trees"
        brought = {"embedding": embedding.name, "recipe": _recipe_of(start, recipes), "predict": predict}
        if "embedding" in left_open or config.embedding.name == embedding.name:
            keys = [key for key in vars(embedding) if key not in ("name", "brings")]
            details = [f"embedding.{key}={written(getattr(embedding, key))}" for key in keys]
    return [*(f"{group}={brought[group]}" for group in left_open if group in brought), *details]


def _recipe_of(model: Description, recipes: Sequence[str]) -> str:
    """Return a saved model's recipe, or the most similar built-in one if that is not available."""
    if model.recipe in recipes and model.recipe != "auto":
        return str(model.recipe)
    if model.shape.encoder:
        return "transformer"
    if embedding_of(model).name == "word_char_bert":
        return "accurate"
    return "compact" if len(model.vocabulary.outputs) > 1 else "fast"
