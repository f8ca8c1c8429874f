"""Pretrained models: finding them before training, and naming them without their paths."""

import hashlib
from functools import cache
from pathlib import Path

from treeshift.experiments.config.schema import EmbeddingConfig
from treeshift.experiments.data.treebanks import MissingDataError


def model_identity(embedding: EmbeddingConfig) -> str | None:
    """A hub model's name, or a digest of a folder's files."""
    return _identity(embedding.model) if embedding.transformer else None


@cache
def _identity(model: str) -> str:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    total = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return f"folder-{total.hexdigest()[:16]}"


def require_model(model: str, *, downloads: bool) -> None:
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").exists():
            raise MissingDataError(f"embedding.model: the folder {model} has no config.json.")
        return
    import huggingface_hub

    try:
        if isinstance(huggingface_hub.try_to_load_from_cache(model, "config.json"), str):
            return
        if downloads:
            huggingface_hub.hf_hub_download(model, "config.json")
            return
        reason = "is not in the Hugging Face cache; it would be downloaded"
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        reason = f"is neither a folder nor a model that can be downloaded ({type(error).__name__})"
    raise MissingDataError(f"embedding.model: {model} {reason}.")
