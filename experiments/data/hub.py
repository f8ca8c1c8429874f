"""Pretrained models: finding them before training, and naming them without their paths."""

import fnmatch
import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from treeshift.conf.schema import EmbeddingConfig
from treeshift.experiments.data.digests import digest
from treeshift.parser.errors import MissingDataError, download_failure
from treeshift.parser.system.files import file_checksum

# Its config, weights and vocabulary: of each kind, the first pattern that matches is what gets loaded.
_FILES = (["config.json"], ["model*.safetensors", "pytorch_model*.bin"], ["tokenizer.json", "vocab.*", "*.model"])


def model_identity(embedding: EmbeddingConfig) -> str | None:
    """Return a hub model's name, or a digest of a folder's files; or None if there is no transformer."""
    return _identity(embedding.model) if embedding.transformer else None


@cache
def _identity(model: str) -> str:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    total = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            total.update(bytes.fromhex(file_checksum(path)))
    return f"folder-{total.hexdigest()[:16]}"


def _folder(model: str) -> Path | None:
    """Return where a model's files are, if they are here."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json")
    except ValueError:  # not a hub name
        return None
    return Path(config).parent if isinstance(config, str) else None


def hub_revision(model: str) -> str | None:
    """Return the commit that a hub name stands for in the cache; or None for a folder."""
    folder = _folder(model)
    return folder.name if folder and folder.parent.name == "snapshots" and not Path(model).is_dir() else None


def hub_files(embedding: EmbeddingConfig) -> str | None:
    """Return a digest of a hub model's downloaded files, or None before they are downloaded."""
    model = str(embedding.model)
    if not embedding.transformer or Path(model).expanduser().is_dir() or not (folder := _folder(model)):
        return None
    names = sorted(os.listdir(folder))  # noqa: PTH208
    kinds = [next(filter(None, (fnmatch.filter(names, each) for each in patterns)), []) for patterns in _FILES]
    if not all(kinds):
        return None
    # The cache links to files that are named by their checksums.
    paths = [folder / name for kind in kinds for name in kind]
    return digest(
        path.readlink().name if path.is_symlink() else _checksum(path, path.stat().st_mtime_ns) for path in paths
    )


@cache
def _checksum(path: Path, modified: int) -> str:
    return file_checksum(path)


class EncoderSize(NamedTuple):
    """The size of a transformer. The defaults are those of BERT base."""

    layers: int = 12
    width: int = 768
    pieces: int = 30_000  # in its vocabulary


@cache
def encoder_size(model: str) -> EncoderSize:
    """Return a transformer's size. If its config does not tell, that of a base model stands in."""
    if folder := _folder(model):
        with suppress(OSError, ValueError, TypeError, KeyError):
            config = json.loads((folder / "config.json").read_bytes())
            return EncoderSize(int(config["num_hidden_layers"]), int(config["hidden_size"]), int(config["vocab_size"]))
    return EncoderSize()


def require_model(model: str, *, downloads: bool) -> None:
    """Raise unless a transformer is a local folder, is cached, or can be downloaded."""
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
        reason = f"is neither a folder nor a model that can be downloaded ({download_failure(error)})"
    raise MissingDataError(f"embedding.model: {model} {reason}.")
