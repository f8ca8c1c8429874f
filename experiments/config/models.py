"""The trained models that a config names."""

from functools import lru_cache
from pathlib import Path

from treeshift.conf.schema import Config, EmbeddingConfig
from treeshift.parser.errors import ModelError, SettingsError
from treeshift.parser.storage.description import Description, model_folder
from treeshift.parser.storage.manifest import MANIFEST

_FIXED_BY_START = {None: (), "finetuned": ("depth", "pooling"), "frozen": ("depth", "pooling", "layers", "pieces")}


def described(key: str, place: str) -> Description:
    """Open the model that a setting names. `key` is that setting, for messages."""
    path = Path(place).expanduser().absolute()
    try:
        folder = model_folder(path)
        return _described(folder, (folder / MANIFEST).stat().st_mtime_ns)
    except ModelError as error:
        raise SettingsError(f"{key}: {error}") from None


@lru_cache(maxsize=16)
def _described(path: Path, modified: int) -> Description:
    return Description(path)


def teachers_of(config: Config) -> list[Description]:
    """Return the models that label a run's unlabelled text."""
    places = [config.teacher] if isinstance(config.teacher, str) else config.teacher or []
    return [described("teacher", place) for place in places]


def embedding_of(model: Description) -> EmbeddingConfig:
    """Return the embedding that a saved model was trained with."""
    shape = model.shape
    tags = model.vocabulary.tag_column
    spelled = bool(shape.char_dim)
    if shape.encoder and not shape.thawed:
        return EmbeddingConfig(
            "bert", None, False, "finetuned", shape.encoder, depth=shape.depth, pooling=shape.pooling
        )
    transformer = shape.frozen_model or shape.encoder
    if not transformer:
        name = "word_pos" if tags else "word"
        return EmbeddingConfig(f"{name}_char" if spelled else name, tags, spelled)
    return EmbeddingConfig(
        name="word_pos_bert" if tags else "word_char_bert",
        tags=tags,
        characters=spelled,
        transformer="frozen",
        model=transformer,
        layers=shape.frozen_layers,
        pieces=shape.frozen_pieces,
        rounded=shape.rounded,
        depth=shape.depth,
        pooling=shape.pooling,
    )


def start_of(config: Config) -> Description | None:
    """Return the model that a run starts from, if any. Raise unless the config's network can take over its weights."""
    if config.init is None:
        return None
    start = described("init", config.init)
    theirs, ours = embedding_of(start), config.embedding
    same_inputs = bool(theirs.tags) == bool(ours.tags) and theirs.characters == ours.characters
    if not same_inputs or theirs.transformer != ours.transformer:
        raise SettingsError(f"init: that model has embedding={theirs.name}, so this run cannot have {ours.name}.")
    for key in _FIXED_BY_START[theirs.transformer]:
        if getattr(theirs, key) != getattr(ours, key):
            raise SettingsError(f"init: that model has embedding.{key}={getattr(theirs, key)}, which cannot change.")
    if (own := start.shape.own_encoder) and own["_target_"] != config.encoder.get("_target_"):
        raise SettingsError(f"init: that model needs encoder._target_={own['_target_']}, which runs that module.")
    if start.shape.thawed and not config.recipe.tuned_layers:
        raise SettingsError("init: that model's transformer has been fine-tuned, so it needs recipe.tuned_layers.")
    return start
