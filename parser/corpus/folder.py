"""A folder with one output for each input, which any number of jobs may fill at once.

Its hidden folder has a stamp for each finished output, and the pieces of those that are not finished.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec

from treeshift.parser.corpus.batching import Span
from treeshift.parser.corpus.outputs import short_digest
from treeshift.parser.corpus.parts import Joiner, Parts
from treeshift.parser.corpus.sources import Source, output_names, stem_of
from treeshift.parser.errors import SettingsError
from treeshift.parser.formats.output import compressing
from treeshift.parser.formats.provenance import keep_copy
from treeshift.parser.formats.writers import Writer
from treeshift.parser.locks import locked

_STATE = ".treeshift"


class _Stamp(msgspec.Struct):
    made_from: str  # a digest of the model, the options and the input
    checksum: str  # of the output
    size: int
    source: bytes  # the input's path


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _place_of(source: Source) -> bytes:
    return os.fsencode(os.path.realpath(source.path))


class FolderOutput:
    """This writes each source's output under its name, with that `suffix`.

    settings: a text with everything but the input that decides an output.
    """

    def __init__(self, folder: Path, sources: Sequence[Source], suffix: str, writer: Writer, settings: str) -> None:
        self.folder, self.writer, self._settings = folder, writer, settings
        self._suffix = suffix
        self._state = folder / _STATE
        self._names = output_names(sources, suffix)
        self._in_pieces: set[Source] = set()
        self.edited: list[Path] = []  # finished outputs that someone has changed since
        self.waiting: list[Source] = []  # this job's share of them is done, and other shards have the rest
        if folder.exists() and not folder.is_dir():
            raise SettingsError(f"{folder} is a file, so it cannot be the folder for the outputs.")
        self._require_inputs_safe(sources)

    def _require_inputs_safe(self, sources: Sequence[Source]) -> None:
        inputs = {os.path.realpath(source.path) for source in sources}
        for source in sources:
            if os.path.realpath(self.path(source)) in inputs:
                raise SettingsError(f"{self.path(source)} is also an input, and would be lost. Choose another folder.")

    def path(self, source: Source) -> Path:
        """Return where a source's output goes."""
        return self.folder / self._names[source]

    def _key(self, source: Source) -> str:
        return short_digest(self._names[source])

    def _made_from(self, source: Source) -> str:
        return short_digest(self._settings, source.digest)

    def _parts(self, source: Source) -> Parts:
        return Parts(self._state / f"{self._key(source)}.parts" / self._made_from(source))

    def _stamp_path(self, name: str) -> Path:
        return self._state / f"{short_digest(name)}.json"

    def _stamp(self, name: str) -> _Stamp | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._stamp_path(name).read_bytes(), type=_Stamp)
        return None

    def _turn(self, source: Source) -> AbstractContextManager[None]:
        """Return the lock under which an output is replaced. A few hundred locks serve any number of files."""
        return locked(self._state / f"{self._key(source)[:2]}.lock")

    def is_finished(self, source: Source) -> bool:
        """Return whether the output was made from this input, by this model and with these options."""
        stamp, path = self._stamp(self._names[source]), self.path(source)
        if stamp is None or not Path(source.path).exists():
            return False
        if stamp.made_from != self._made_from(source) or not path.is_file():
            return False
        size = path.stat().st_size
        if size and size != stamp.size:
            self.edited.append(path)
        if size or not stamp.size:
            self._drop_parts(source)  # a job may have been killed before it did
            return True
        return False

    @contextmanager
    def opened(self, sources: Sequence[Source]) -> Iterator[None]:
        """Take pieces, and at the end join those that other shards or earlier jobs have completed."""
        self._state.mkdir(parents=True, exist_ok=True)
        yield
        self.waiting = [source for source in sources if source in self._in_pieces and not self._join(source)]

    def needs(self, source: Source, span: Span) -> bool:
        """Return whether no job has left this piece."""
        if span == Span(0, None):
            return True
        self._in_pieces.add(source)
        return not self._parts(source).has(span)

    def add(self, source: Source, span: Span, content: bytes) -> None:
        """Write the output if this is its only or its last piece, and otherwise keep the piece."""
        if span == Span(0, None):
            with self._turn(source):
                self._write(source, [content])
            return
        self._parts(source).save(span, content)
        if span.stop is None and self._join(source):
            self._in_pieces.discard(source)

    def _join(self, source: Source) -> bool:
        """Write an output from its pieces if all are there, and return whether it is finished."""
        with self._turn(source):
            if self.is_finished(source):
                return True
            if (pieces := self._parts(source).whole()) is None:
                return False
            self._write(source, map(Path.read_bytes, pieces))
            return True

    def _write(self, source: Source, pieces: Iterable[bytes]) -> None:
        path, scratch = self.path(source), self._state / f"{self._key(source)}.partial"
        with scratch.open("wb") as raw:
            if path.is_file():
                shutil.copymode(path, scratch)
            with compressing(raw, path) as file:
                joiner = Joiner(file)
                file.write(self.writer.head)
                for piece in pieces:
                    joiner.write(source, piece)
                file.write(self.writer.tail)
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        stamp = _Stamp(self._made_from(source), _checksum(scratch), scratch.stat().st_size, _place_of(source))
        if path.is_file():
            self._keep_users_work(source, stamp)
        stamp_path = self._stamp_path(self._names[source])
        stamp_path.unlink(missing_ok=True)  # so that the old stamp never vouches for the new output
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(path)
        stamp_path.write_bytes(msgspec.json.encode(stamp))
        self._drop_parts(source)
        self._drop_other_name(source)

    def _drop_other_name(self, source: Source) -> None:
        """Remove this input's untouched output from before a namesake came or went, which has changed its name."""
        for name in {stem_of(source.name) + self._suffix, source.name + self._suffix} - {self._names[source]}:
            stamp, path = self._stamp(name), self.folder / name
            if stamp and stamp.source == _place_of(source) and path.is_file() and _checksum(path) == stamp.checksum:
                self._stamp_path(name).unlink()
                path.unlink()

    def _keep_users_work(self, source: Source, new: _Stamp) -> None:
        """Copy aside a file in the output's place, unless it is just as a job wrote it from this input."""
        old, path = self._stamp(self._names[source]), self.path(source)
        if not path.stat().st_size or (found := _checksum(path)) == new.checksum:
            return
        if old is None or found != old.checksum:
            keep_copy(path)
        elif old.source != new.source and Path(os.fsdecode(old.source)).exists():
            keep_copy(path, f"was made from another input, {os.fsdecode(old.source)}")

    def _drop_parts(self, source: Source) -> None:
        shutil.rmtree(self._parts(source).folder.parent, ignore_errors=True)
