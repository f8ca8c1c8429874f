"""Writing files so that a reader sees all of one or none of it."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and vanishes if not.

    A symbolic link is followed, and a file that is already there passes on its permissions.
    """
    if path.is_symlink():
        path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}{PARTIAL}")
    try:
        if path.is_file():
            scratch.touch(mode=0o600)  # a private file's new content is never open to others
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if path.is_file():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def new_folder(folder: Path, scratch_in: Path | None = None) -> Iterator[Path]:
    """Yield a path at which to build a folder, which is renamed to `folder` if the block succeeds.

    If another process has made that folder meanwhile, its version stays. `scratch_in` must be on the same file system.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch_in or folder.parent, prefix=".") as scratch:
        yield Path(scratch, "new")
        if not folder.exists():
            Path(scratch, "new").rename(folder)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text with plain line ends, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    """Write a value as JSON, whole or not at all."""
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def file_checksum(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_hidden(path: Path, folder: Path) -> bool:
    """Return whether a file within a folder is hidden, or lies in a hidden folder."""
    return any(part.startswith(".") for part in path.relative_to(folder).parts)


def remove_partial(folder: Path) -> None:
    """Delete the scratch files of killed writers. The caller must be the folder's only writer."""
    for leftover in folder.rglob(f".*{PARTIAL}"):
        leftover.unlink(missing_ok=True)


def shortened(name: str, most: int) -> str:
    """Return a name of at most so many bytes. A name that is cut ends in a digest of the whole."""
    whole = name.encode()
    return name if len(whole) <= most else f"{whole[: most - 9].decode(errors='ignore')}-{zlib.crc32(whole):08x}"
