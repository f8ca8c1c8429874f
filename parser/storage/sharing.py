"""Copying a model so that it works anywhere, and tells nothing of this machine or of anyone in its training text."""

import json
import logging
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from treeshift.parser.errors import ModelError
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
from treeshift.parser.storage.manifest import MANIFEST, is_whole, read_manifest, verify, write_manifest
from treeshift.parser.storage.privacy import without_private_text
from treeshift.parser.system.files import is_hidden, new_folder, write_json, write_text
from treeshift.parser.system.overwriting import Outputs, copy_name
from treeshift.parser.tokeniser.multiwords import public_rules

log = logging.getLogger(__name__)

CARD = "README.md"
# What transformers reads of an encoder's folder. Code, notes and a trainer's state stay behind.
_DESCRIBING = ("config.json", "*token*.json", "vocab.*", "merges.txt", "bpe.codes", "dict.txt", "*.model")
_SAFE_WEIGHTS, _OLDER_WEIGHTS = "model*.safetensors*", "pytorch_model*.bin*"
_CONFIGS = ("config.json", "tokenizer_config.json")


def copy_for_sharing(
    model: Description, folder: Path, routes: Mapping[str, Route], *, seen: str | None = None, **entries: Any
) -> None:
    """Copy a model with only these routes into a new folder. A frozen transformer that is not on the hub is copied too.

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


@contextmanager
def replacing_model(folder: Path, *, is_kept: bool = False) -> Iterator[Path]:
    """Yield a path for a new model, which takes the place of `folder` if the block succeeds.

    The old folder is moved aside, unless it is an unchanged copy of the same model, or the caller says that it
    `is_kept`. Its hidden files, such as a git repository, stay where they are.
    """
    folder = folder.resolve()  # a link to the folder stays a link
    outputs = Outputs(folder.parent)
    with outputs.lock(folder.name), new_folder(folder, outputs.state) as new:
        yield new
        if folder.exists():
            shutil.copymode(folder, new)
            old = new.with_name("old")
            if _visible_files(folder) and not (is_kept or _is_same_model(folder, new)):
                old = copy_name(folder, uuid.uuid4().hex)
                log.info("Note: %s held another model, or a changed one. That is now %s.", folder, old.name)
            for hidden in folder.glob(".*"):
                copy = shutil.copytree if hidden.is_dir() and not hidden.is_symlink() else shutil.copy2
                copy(hidden, new / hidden.name)
            folder.rename(old)


def _visible_files(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if path.is_file() and not is_hidden(path, folder))
    return {path.relative_to(folder).as_posix() for path in files}


def other_files(folder: Path) -> set[str]:
    """Return the files in a folder that are no part of a model, of its card, or hidden."""
    try:
        return _visible_files(folder) - {*read_manifest(folder)["sha256"], MANIFEST, CARD}
    except ModelError:
        return _visible_files(folder)


def _is_same_model(old: Path, new: Path) -> bool:
    def weights(folder: Path) -> dict[str, str]:
        return {name: each for name, each in read_manifest(folder)["sha256"].items() if name.startswith(WEIGHTS)}

    return is_whole(old) and not other_files(old) and weights(old) == weights(new)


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
        raise ModelError(
            f"The model's transformer is no longer in {source}. Put it back, so that it can be copied with the model."
        )
    target.mkdir()
    for path in {*weights, *(path for pattern in _DESCRIBING for path in source.glob(pattern))}:
        shutil.copyfile(path, target / path.name)


def _remove_paths(path: Path) -> None:
    """Remove the local paths that the transformers library writes into its config files."""
    config = json.loads(path.read_bytes())
    places = [key for key in config if key.endswith(("name_or_path", "_file", "_dir"))]
    write_json(path, {key: value for key, value in config.items() if key not in places})
