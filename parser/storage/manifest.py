"""A saved model's list of contents. It can be read and checked without torch."""

import json
from pathlib import Path
from typing import Any

from treeshift.parser.errors import ModelError
from treeshift.parser.system.files import file_checksum, write_json
from treeshift.parser.system.json_checksums import sealed, unsealed

FORMAT = 2
MANIFEST = "model.json"
_REMEDY = "To train it again, repeat its command with save_model=true."


def write_manifest(folder: Path, entries: dict[str, Any]) -> None:
    """Write a model's manifest with a checksum of every file.

    It is written last, so it marks the folder as complete.
    """
    files = {
        path.relative_to(folder).as_posix(): file_checksum(path) for path in sorted(folder.rglob("*")) if path.is_file()
    }
    write_json(folder / MANIFEST, sealed({"format": FORMAT, "sha256": files, **entries}))


def damaged(folder: Path, cause: object) -> ModelError:
    """Return the error for a model that cannot be read."""
    return ModelError(f"The model in {folder} is damaged: {cause}. {_REMEDY}")


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return a model's manifest, or raise if it is damaged or has a newer format."""
    try:
        plain = json.loads((folder / MANIFEST).read_bytes())
        if plain["format"] <= FORMAT:
            if any(name.startswith("/") or ".." in name.split("/") for name in dict(plain["sha256"])):
                raise ValueError("it names a file outside the model's folder")
            return unsealed(plain) | {"sha256": dict(plain["sha256"])}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(folder, f"{MANIFEST} cannot be read ({error})") from None
    raise ModelError(
        f"{folder} has model format {plain['format']}, which is newer than this "
        f"release reads ({FORMAT}). Upgrade treeshift."
    )


def verify(folder: Path, checksums: dict[str, str | None]) -> None:
    """Raise unless these files of a model are there and match their checksums."""
    for name, expected in checksums.items():
        if not (folder / name).is_file() or file_checksum(folder / name) != expected:
            raise damaged(folder, f"{name} is missing, or does not match its recorded checksum")


def is_whole(folder: Path) -> bool:
    """Return whether a folder has a model with all its files intact."""
    try:
        verify(folder, read_manifest(folder)["sha256"])
    except ModelError:
        return False
    return True
