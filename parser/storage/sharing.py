"""Copying a model so that it works anywhere, and tells nothing of this machine or of anyone in its training text."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from treeshift.parser.errors import ModelError
from treeshift.parser.files import write_json, write_text
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.storage.description import (
    ENCODER,
    OWN_ENCODER,
    SEEN,
    TOKENISER,
    WEIGHTS,
    Description,
    Route,
    plain_vocabulary,
)
from treeshift.parser.storage.manifest import read_manifest, verify, write_manifest
from treeshift.parser.storage.privacy import without_private_text
from treeshift.parser.tokeniser.multiwords import public_rules

# What transformers reads of an encoder's folder. Code, notes and a trainer's state stay behind.
_DESCRIBING = ("config.json", "*token*.json", "vocab.*", "merges.txt", "bpe.codes", "dict.txt", "*.model")
_SAFE_WEIGHTS, _OLDER_WEIGHTS = "model*.safetensors*", "pytorch_model*.bin*"
_CONFIGS = ("config.json", "tokenizer_config.json")


def copy_for_sharing(
    model: Description, folder: Path, routes: Mapping[str, Route], *, seen: str | None = None, **entries: Any
) -> None:
    """Copy these routes of a model into a new folder. A frozen transformer that is not on the hub comes along.

    `seen` stands in for the model's own fingerprints, and `entries` go into the manifest.
    """
    manifest = {key: value for key, value in read_manifest(model.folder).items() if key not in ("format", "sha256")}
    manifest |= entries
    checkpoints = {"fixed", manifest["joint"], *(route.checkpoint for route in routes.values())}
    wanted = tuple(f"{WEIGHTS}{checkpoint}." for checkpoint in checkpoints)
    names = [name for name in model.checksums if not name.startswith(WEIGHTS) or name.startswith(wanted)]
    verify(model.folder, {name: model.checksums[name] for name in names})
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model.folder / name, folder / name)

    if seen is not None:
        write_text(folder / SEEN, seen)
    if learned := model.tokeniser_weights():
        (folder / TOKENISER).write_bytes(replace(learned, rules=public_rules(learned.rules)).to_bytes())
    manifest["architecture"] = asdict(_without_local_paths(model.shape, folder))
    manifest["vocabulary"] = plain_vocabulary(without_private_text(model.vocabulary))
    manifest["routes"] = {name: asdict(route) for name, route in routes.items()}
    write_manifest(folder, manifest)


def _without_local_paths(shape: Architecture, folder: Path) -> Architecture:
    if shape.encoder and Path(shape.encoder).is_absolute():
        shape = replace(shape, encoder=Path(shape.encoder).name)
    if shape.frozen_model and Path(shape.frozen_model).is_absolute():
        if not (folder / ENCODER).exists():
            _copy_encoder(Path(shape.frozen_model), folder / ENCODER)
        shape = replace(shape, frozen_model=OWN_ENCODER)
    for path in (folder / ENCODER / name for name in _CONFIGS):
        if path.exists():
            _remove_paths(path)
    return shape


def _copy_encoder(source: Path, target: Path) -> None:
    weights = list(source.glob(_SAFE_WEIGHTS)) or list(source.glob(_OLDER_WEIGHTS))
    if not weights:
        raise ModelError(f"The model's transformer is no longer in {source}. Put it back, so that it can come along.")
    target.mkdir()
    for path in {*weights, *(path for pattern in _DESCRIBING for path in source.glob(pattern))}:
        shutil.copyfile(path, target / path.name)


def _remove_paths(path: Path) -> None:
    """transformers notes in its configs where their files were read from."""
    config = json.loads(path.read_bytes())
    places = [key for key in config if key.endswith(("name_or_path", "_file", "_dir"))]
    write_json(path, {key: value for key, value in config.items() if key not in places})
