"""The one rule for replacing a command's output.

A file is replaced only if treeshift wrote it, from the same input, and nobody has changed it since. Otherwise a copy
is kept beside it. What was written is recorded in a hidden folder, as a stamp for each file.
"""

import hashlib
import logging
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

import msgspec

from treeshift.parser.system.files import PARTIAL, file_checksum, shortened
from treeshift.parser.system.locks import locked

log = logging.getLogger(__name__)

STATE = ".treeshift"
_COPY_MARK = re.compile(r"-[0-9a-f]{8}(?=\.|$)")


class Stamp(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The record of how an output file was made.

    The writer gives its command and inputs, and `Outputs` adds its checksum.
    """

    command: str = "parse"
    inputs: list[str] | None = None  # digests or paths. A later output from all of these, or more, may replace it
    made_from: str = ""  # a digest of everything that decides its content, so that a repeat can skip it
    source: bytes = b""  # the path of its input, in a folder of parses
    shard: str = ""
    checksum: str = ""
    size: int = 0


def short_digest(*texts: str) -> str:
    """Return a checksum of some texts, for the name of a file."""
    return hashlib.sha256("\0".join(texts).encode(errors="surrogateescape")).hexdigest()[:24]


def places(paths: Iterable[str | Path]) -> list[str]:
    """Return identifiers of folders of runs for a stamp's `inputs`, which stay the same as runs are added."""
    return sorted(short_digest(os.path.realpath(path)) for path in paths)


class Outputs:
    """The files that treeshift writes into one folder, by their paths within it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.state = folder, folder / STATE

    def prepare(self) -> None:
        """Make the hidden .treeshift folder, which git is told to ignore."""
        if not self.state.is_dir():
            self.state.mkdir(parents=True, exist_ok=True)
            (self.state / ".gitignore").write_text("*\n")

    def _stamp_path(self, name: str) -> Path:
        return self.state / f"{short_digest(name)}.json"

    def stamp(self, name: str) -> Stamp | None:
        """Return the record of a file, if treeshift has written it."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._stamp_path(name).read_bytes(), type=Stamp)
        return None

    def is_untouched(self, name: str) -> bool:
        """Return whether a file is just as treeshift wrote it."""
        stamp, path = self.stamp(name), self.folder / name
        return stamp is not None and path.is_file() and file_checksum(path) == stamp.checksum

    def has_written(self, name: str, command: str) -> bool:
        """Return whether a file is an output of that command, or a copy that was kept of one."""
        names = [name, *(name[: found.start()] + name[found.end() :] for found in _COPY_MARK.finditer(name))]
        return any(stamp.command == command for stamp in filter(None, map(self.stamp, names)))

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Return the lock under which a file is replaced. A few locks serve any number of files."""
        self.prepare()
        return locked(self.state / f"{short_digest(name)[0]}.lock")

    def adopt(self, name: str, stamp: Stamp) -> None:
        """Record an existing file as treeshift's own output, when the caller knows that it is unchanged."""
        path = self.folder / name
        self.prepare()
        complete = msgspec.structs.replace(stamp, checksum=file_checksum(path), size=path.stat().st_size)
        self._stamp_path(name).write_bytes(msgspec.json.encode(complete))

    @contextmanager
    def writing(self, name: str, stamp: Stamp, *, is_locked: bool = False) -> Iterator[IO[bytes]]:
        """Yield a file that takes the place of `name` if the block succeeds."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_name(f".{uuid.uuid4().hex[:12]}{PARTIAL}")
        if self.state.is_dir() and is_locked:
            scratch = self.state / f"{short_digest(name)}{PARTIAL}"  # the next job reuses what a killed one leaves
        try:
            with scratch.open("wb") as file:
                if path.is_file():
                    shutil.copymode(path, scratch)
                yield file
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            with nullcontext() if is_locked else self.lock(name):
                self._replace(name, scratch, stamp)
        finally:
            scratch.unlink(missing_ok=True)

    def write(self, name: str, content: bytes, stamp: Stamp) -> None:
        """Write a file, whole or not at all."""
        with self.writing(name, stamp) as file:
            file.write(content)

    def _replace(self, name: str, scratch: Path, stamp: Stamp) -> None:
        path = self.folder / name
        if path.is_file() and path.stat().st_size and (found := file_checksum(path)) != file_checksum(scratch):
            old = self.stamp(name)
            if old is None:
                _keep_copy(path, found, "is not known as an output of treeshift")
            elif old.checksum != found:
                _keep_copy(path, found, "has been changed since it was written")
            elif not _has_same_input(old, stamp, path):
                _keep_copy(path, found, "was made from another input")
        self._stamp_path(name).unlink(missing_ok=True)  # so that the old stamp never vouches for the new file
        scratch.replace(path)
        self.adopt(name, stamp)

    def remove(self, name: str, successor: Stamp, *, is_locked: bool = False) -> None:
        """Delete an obsolete output, but only if an output with this stamp would be allowed to overwrite it."""
        with nullcontext() if is_locked else self.lock(name):
            old, path = self.stamp(name), self.folder / name
            if old and self.is_untouched(name) and _has_same_input(old, successor, path):
                path.unlink()
                self._stamp_path(name).unlink()


def _has_same_input(old: Stamp, new: Stamp, output: Path) -> bool:
    if old.command != new.command:
        return False
    if old.inputs is not None:
        return set(old.inputs) <= set(new.inputs or ())
    # A stamp of format 2 has only its input's path. That file is the same if it is older than the output.
    source = Path(os.fsdecode(old.source))
    return bool(old.source) and old.source == new.source and source.stat().st_mtime <= output.stat().st_mtime


def copy_name(path: Path, checksum: str) -> Path:
    """Return the path for a backup copy of a file or folder."""
    stem, dot, suffixes = path.name.partition(".")
    return path.with_name(f"{shortened(stem, 200)}-{checksum[:8]}{dot}{suffixes}")


def _keep_copy(path: Path, checksum: str, reason: str) -> None:
    aside = copy_name(path, checksum)
    while aside.exists() and file_checksum(aside) != checksum:  # an earlier copy that has been edited in its turn
        aside = copy_name(path, short_digest(aside.name))
    shutil.copy2(path, aside)
    log.info("Note: %s %s, so a copy of it is kept as %s.", path, reason, aside.name)
