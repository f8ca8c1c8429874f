"""The trained models that a config names."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from treeshift.experiments.config.schema import Config, EmbeddingConfig
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.storage.description import Description
from treeshift.parser.storage.manifest import MANIFEST

_FIXED_BY_START = {None: (), "finetuned": ("depth", "pooling"), "frozen": ("depth", "pooling", "layers", "pieces")}


def described(key: str, place: str) -> Description:
    path = Path(place).expanduser().absolute()
    try:
        return _described(
            path,
            tuple(each.stat().st_mtime_ns for each in (path / MANIFEST, path / "model" / MANIFEST) if each.exists()),
        )
    except ModelError as error:
        raise SettingsError(f"{key}: {error}") from None


@lru_cache(maxsize=16)
def _described(path: Path, modified: tuple[int, ...]) -> Description:
    return Description(path)


def teachers_of(config: Config) -> list[Description]:
    places = [config.teacher] if isinstance(config.teacher, str) else config.teacher or []
    return [described("teacher", place) for place in places]


def embedding_of(model: Description) -> EmbeddingConfig:
    shape, tags = model.shape, model.vocabulary.tag_column
    found = EmbeddingConfig("bert", None, False, "finetuned", shape.encoder, depth=shape.depth, pooling=shape.pooling)
    if shape.encoder and not shape.thawed:
        return found
    source, spelled = shape.frozen_model or shape.encoder, bool(shape.char_dim)
    name = "word" + ("_pos" if tags else "_char" * (spelled or bool(source))) + "_bert" * bool(source)
    name += "_char" * (name == "word_pos" and spelled)
    if not source:
        return EmbeddingConfig(name, tags, spelled)
    sizes: dict[str, Any] = {"layers": shape.frozen_layers, "pieces": shape.frozen_pieces, "rounded": shape.rounded}
    return replace(found, name=name, tags=tags, characters=spelled, transformer="frozen", model=source, **sizes)


def start_of(config: Config) -> Description | None:
    """Raises unless the config's network can take over its weights."""
    if config.init is None:
        return None
    start = described("init", config.init)
    theirs, ours = embedding_of(start), config.embedding
    if (bool(theirs.tags), theirs.characters, theirs.transformer) != (
        bool(ours.tags),
        ours.characters,
        ours.transformer,
    ):
        raise SettingsError(f"init: that model has embedding={theirs.name}, so this run cannot have {ours.name}.")
    for key in _FIXED_BY_START[theirs.transformer]:
        if getattr(theirs, key) != getattr(ours, key):
            raise SettingsError(f"init: that model has embedding.{key}={getattr(theirs, key)}, which cannot change.")
    if start.shape.thawed and not config.recipe.tuned_layers:
        raise SettingsError("init: that model's transformer has been tuned, so it needs recipe.tuned_layers.")
    return start
