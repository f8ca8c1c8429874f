"""The trained models that a config names, and the settings that they and other choices imply."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from treeshift.experiments.config.overrides import parse, written
from treeshift.experiments.config.schema import Config, EmbeddingConfig
from treeshift.parser.description import Description
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.manifest import MANIFEST

_OF_RECIPE = {
    "accurate": {"embedding": "word_char_bert"},
    "transformer": {"embedding": "bert", "embedding.depth": "0.75"},
}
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


def implied(lines: Sequence[str]) -> list[str]:
    """The overrides that go without saying beside these. Any that are given win."""
    given = {line.partition("=")[0]: line.partition("=")[2] for line in lines}
    found = dict(_OF_RECIPE.get(given.get("recipe", ""), {}))
    if given.get("embedding") == "word_char_bert":
        found["recipe"] = "accurate"
    start = parse(f"init={given.get('init') or 'null'}")
    if not start.is_sweep_override() and isinstance(place := start.value(), str):
        found |= _of_start(described("init", place))
    if "embedding" in given and given["embedding"] != found.get("embedding"):
        found = {key: value for key, value in found.items() if not key.startswith("embedding.")}
    return [f"{key}={value}" for key, value in found.items() if key not in given]


def without_implied(lines: Sequence[str]) -> list[str]:
    """The same command, less the description of its start's embedding."""
    said = [line for line in implied([line for line in lines if line.startswith("init=")]) if line.startswith("embed")]
    return [line for line in lines if line not in said] if set(said) <= set(lines) else list(lines)


def _of_start(model: Description) -> dict[str, str]:
    embedding, whole = embedding_of(model), len(model.vocabulary.outputs) > 1
    plain = "accurate" if embedding.name == "word_char_bert" else "compact" if whole else "fast"
    recipe = "transformer" if model.shape.encoder else plain
    found = {"embedding": embedding.name, "recipe": recipe, "predict": "all" if whole else "trees"}
    for key, value in vars(embedding).items():
        if key != "name":
            found[f"embedding.{key}"] = written(value)
    return found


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
